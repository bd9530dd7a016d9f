"""The dense group and the transfer test: plans made of library calls."""

from .factorisations import Cholesky, Lu
from .fft import Fft
from .gemm import Gemm
from .problem import SizedProblem
from .sort import Sort
from .tiled import TiledCholesky, TiledLu
from .transfers import PageableDownload, PageableUpload, PinnedDownload, PinnedUpload

PROBLEMS: dict[str, type[SizedProblem]] = {
    problem.name: problem
    for problem in (
        *(Gemm, Lu, Cholesky, Fft, Sort, TiledCholesky, TiledLu),
        *(PinnedUpload, PageableUpload, PinnedDownload, PageableDownload),
    )
}
