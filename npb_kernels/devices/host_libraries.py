"""The library routines on the CPU: the BLAS, LAPACK and FFT that SciPy ships, and NumPy's sort."""

import ctypes
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np
import scipy.fft
from numpy.typing import NDArray
from scipy.linalg import cython_blas, cython_lapack
from threadpoolctl import ThreadpoolController

from ..plan import Block, Buffer, Call
from .base import Action, Libraries, Memory
from .libraries import Routines

KEYS_PER_THREAD = 2**16  # with fewer, handing them out costs more than sorting them


def blas_libraries() -> Any:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def host_libraries(threads: int) -> Iterator[Libraries]:
    with blas_libraries().limit(limits=threads), ThreadPoolExecutor(threads) as pool:
        yield HostLibraries(threads, pool)


class HostLibraries:
    """Calls run one after another as they are issued, each on all the threads."""

    def __init__(self, threads: int, pool: Executor) -> None:
        self.versions: dict[str, str] = {}
        self._threads = threads
        self._pool = pool

    def bind(self, calls: Sequence[Call], memory: Mapping[Buffer, Memory]) -> dict[Call, Action]:
        routines = HostRoutines(memory, self._threads, self._pool)
        return {call: routines.bind(call) for call in calls}


class HostRoutines(Routines):
    def __init__(self, memory: Mapping[Buffer, Memory], threads: int, pool: Executor) -> None:
        super().__init__(memory)
        self._threads = threads
        self._pool = pool

    def blas(self, name: str, *arguments: Any) -> Action:
        return functools.partial(fortran_routine(name), *map(self._reference, arguments))

    def dpotrf(self, a: Block) -> Action:
        return self.blas("dpotrf", "L", a.rows, a, a.stride, 0)

    def dgetrf(self, a: Block, pivots: Block) -> Action:
        narrow, wanted = np.empty(pivots.rows, np.int32), self._array(pivots)
        factor = self.blas("dgetrf", a.rows, a.columns, a, a.stride, narrow, 0)

        def run() -> None:
            factor()
            wanted[:] = narrow

        return run

    def dlaswp(self, a: Block, pivots: Block) -> Action:
        return self.blas("dlaswp", a.columns, a, a.stride, 1, pivots.rows, pivots, 1)

    def fft2(self, a: Block) -> Action:
        data = self._array(a).reshape(a.columns, a.rows)
        return functools.partial(scipy.fft.fft2, data, overwrite_x=True, workers=self._threads)

    def sort(self, keys: Block) -> Action:
        data = self._array(keys)
        threads = min(self._threads, data.size // KEYS_PER_THREAD)
        if threads < 2:
            return data.sort
        return functools.partial(sample_sort, data, np.ones_like(data), threads, self._pool)

    def copy(self, source: Block, target: Block) -> Action:
        return functools.partial(np.copyto, self._array(target), self._array(source))

    def _array(self, block: Block) -> NDArray[Any]:
        """A block with no gaps between its columns, flat."""
        memory = (ctypes.c_char * block.nbytes).from_address(self.address(block))
        return np.frombuffer(memoryview(memory), block.buffer.dtype)

    def _reference(self, argument: Any) -> Any:
        """Fortran takes everything by reference."""
        if isinstance(argument, Block):
            return ctypes.c_void_p(self.address(argument))
        if isinstance(argument, str):
            return argument.encode()
        scalar_type = np.int32 if isinstance(argument, int) else None
        return np.asarray(argument, scalar_type).ctypes.data_as(ctypes.c_void_p)


@functools.cache
def fortran_routine(name: str) -> Callable[..., None]:
    """From SciPy's interface for Cython. Its Python wrappers would copy a part of a matrix."""
    capsule = (cython_blas.__pyx_capi__ | cython_lapack.__pyx_capi__)[name]
    get_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)
    get_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    signature = get_name(("PyCapsule_GetName", ctypes.pythonapi))(capsule)
    address = get_pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, signature)
    return ctypes.CFUNCTYPE(None)(address)


def sample_sort(keys: NDArray[Any], scratch: NDArray[Any], threads: int, pool: Executor) -> None:
    """NumPy sorts on one core. So each thread sorts a share, then a range of all shares' values."""
    shares = np.array_split(keys, threads)
    list(pool.map(np.ndarray.sort, shares))
    samples = np.sort(np.concatenate([share[:: max(1, share.size // 256)] for share in shares]))
    splitters = samples[np.arange(1, threads) * samples.size // threads]
    cuts = [np.split(share, np.searchsorted(share, splitters)) for share in shares]
    ranges = list(zip(*cuts, strict=True))
    ends = np.cumsum([sum(map(len, pieces)) for pieces in ranges])[:-1]

    def merge(pieces: Sequence[NDArray[Any]], into: NDArray[Any]) -> None:
        np.concatenate(pieces, out=into).sort()

    merged = np.split(scratch, ends)
    list(pool.map(merge, ranges, merged))
    list(pool.map(np.copyto, np.split(keys, ends), merged))
