"""Compiles CUDA sources with the NVRTC that CuPy loads. Needs neither a card nor a driver."""

import json
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from cupy.cuda import nvrtc

from ..plan import PACKAGE, Source
from .cache import cached, define_options
from .errors import DeviceError

# A constant that overflows or is truncated is an index too narrow for its problem.
OPTIONS = [
    "--std=c++17",
    "--device-as-default-execution-space",
    "--generate-line-info",
    "--diag-error=61,68,69",
    "--ptxas-options=-v",
]


@dataclass(frozen=True)
class Cubin:
    code: bytes
    symbols: dict[str, str]  # each kernel's mangled name
    log: str  # with each kernel's registers, spills and static shared memory

    def write(self, path: Path) -> None:
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("code.cubin", self.code)
            archive.writestr("symbols.json", json.dumps(self.symbols))
            archive.writestr("compiler.log", self.log)

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            with zipfile.ZipFile(path) as archive:
                symbols = json.loads(archive.read("symbols.json"))
                return cls(
                    archive.read("code.cubin"), symbols, archive.read("compiler.log").decode()
                )
        except zipfile.BadZipFile as error:
            raise DeviceError(f"{path} in the compile cache is damaged: delete it") from error


def version() -> str:
    return "{}.{}".format(*nvrtc.getVersion())


def compile_source(source: Source, kernels: Sequence[str], architecture: int) -> Path:
    """The cached `Cubin` for an architecture such as 90."""
    options = [*OPTIONS, f"--gpu-architecture=sm_{architecture}"]
    recipe = [version(), *options, *kernels]
    return cached(source, recipe, lambda path: _compile(source, kernels, options).write(path))


def _compile(source: Source, kernels: Sequence[str], options: Sequence[str]) -> Cubin:
    text = source.path.read_text(encoding="utf-8")
    program = nvrtc.createProgram(text, str(source.path), (), ())
    try:
        for kernel in kernels:
            nvrtc.addNameExpression(program, kernel)
        nvrtc.compileProgram(program, [*options, *define_options(source), f"-I{PACKAGE}"])
        symbols = {kernel: nvrtc.getLoweredName(program, kernel) for kernel in kernels}
        return Cubin(nvrtc.getCUBIN(program), symbols, nvrtc.getProgramLog(program))
    except nvrtc.NVRTCError as error:
        log = nvrtc.getProgramLog(program)
        raise DeviceError(f"NVRTC could not compile {source.path.name}:\n{log}") from error
    finally:
        nvrtc.destroyProgram(program)
