"""Builds a `.cu` file as a shared library for the host, and launches its kernels."""

import contextlib
import ctypes
import math
import os
import platform
import shlex
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from ...limits import GTX_1060, Limits
from ...plan import PACKAGE, Buffer, Launch, Source
from ..base import Action, DeviceInfo, Memory, PackedArguments
from ..cache import cached, define_options
from ..errors import DeviceError, DeviceUnavailable
from ..host import HostDevice
from ..machine import require_system, total_memory

HEADERS = [Path(__file__).with_name(name) for name in ("emulator.h", "fiber.h")]
OPTIONS = ["-std=c++17", "-O2", "-fno-strict-aliasing", "-fno-math-errno", "-fvisibility=hidden"]
VERSION_SECONDS = 30  # for a compiler to say which it is


class EmulatedDevice(HostDevice):
    """`reverse` runs threads and blocks last to first, which exposes other missing barriers."""

    def __init__(self, limits: Limits = GTX_1060, *, reverse: bool = False) -> None:
        self.limits = limits
        self._reverse = reverse
        self._compiler, version = find_compiler()
        self.info = DeviceInfo(
            name="emulated",
            emulated=True,
            memory_bytes=total_memory(),
            compute_capability=None,
            pci_bus_id=None,
            versions={"compiler": version},
            limits=limits,
        )

    def compile(self, source: Source, kernels: Sequence[str]) -> Path:
        table = ", ".join(f'{{"{name}", emulator::entry<({name})>}}' for name in kernels)
        unit = f'#include "{source.path.relative_to(PACKAGE)}"\nEMULATOR_KERNELS({table})\n'
        command = [*self._compiler, *OPTIONS, *_words_of("CXXFLAGS")]

        def build(path: Path) -> None:
            # The constants follow the emulator's header, whose own names they could clash with.
            defines = [option[2:].replace("=", " ", 1) for option in define_options(source)]
            text = "".join(f"#define {define}\n" for define in defines) + unit
            includes = [f"-I{PACKAGE}", "-include", str(HEADERS[0])]
            done = subprocess.run(
                [*command, *includes, "-shared", "-fPIC", "-o", str(path), "-xc++", "-"],
                input=text,
                capture_output=True,
                text=True,
                errors="replace",
            )
            if done.returncode:
                raise DeviceError(f"{command[0]} could not compile {source.path}:\n{done.stderr}")
            if not path.exists():
                raise DeviceUnavailable(f"{command[0]} built nothing. Name a C++ compiler in CXX.")

        headers = [header.read_text(encoding="utf-8") for header in HEADERS]
        recipe = [self.info.versions["compiler"], platform.machine(), *command, *headers, unit]
        return cached(source, recipe, build)

    def load(self, binary: Path) -> "HostModule":
        return HostModule(binary, self.limits, self._reverse)


class HostModule:
    def __init__(self, binary: Path, limits: Limits, reverse: bool) -> None:
        try:
            self._launch = ctypes.CDLL(str(binary)).emulator_launch
        except OSError as error:
            raise DeviceError(
                f"{error}. Delete that file, or set NPB_CACHE_DIR to a folder that allows programs."
            ) from error
        self._launch.restype = ctypes.c_char_p
        self._limits = limits
        self._reverse = reverse

    def bind(self, launch: Launch, memory: Mapping[Buffer, Memory]) -> Action:
        if launch.shared_bytes > self._limits.shared_per_block:
            raise DeviceError(f"{launch.kernel} asks for more shared memory than a block has")
        if launch.cooperative and math.prod(launch.grid) > self._limits.multiprocessors:
            raise DeviceError(f"{launch.kernel} has more blocks than are sure to run at once")
        packed = PackedArguments(launch, memory)
        sizes = *launch.grid, *launch.block, launch.shared_bytes, self._limits.multiprocessors
        shape = (ctypes.c_uint * (len(sizes) + 1))(*sizes, launch.cooperative)
        kinds = "".join(
            "p" if isinstance(argument, Buffer) else "f" if isinstance(argument, float) else "i"
            for argument in launch.arguments
        )

        def run() -> None:
            arguments = ctypes.c_void_p(packed.address)
            fault = self._launch(
                launch.kernel.encode(), shape, kinds.encode(), arguments, self._reverse
            )
            if fault:
                raise DeviceError(f"{launch.kernel}: {fault.decode()}")

        return run


def find_compiler() -> tuple[list[str], str]:
    """The C++ compiler's command, and its version."""
    if (system := require_system()) != "Linux":
        raise DeviceUnavailable(
            f"The emulated device runs on Linux and WSL2, not on {system}. Use a GPU, or WSL2."
        )
    chosen = _words_of("CXX")
    for command in [chosen] if chosen else [["c++"], ["g++"], ["clang++"]]:
        with contextlib.suppress(OSError, subprocess.SubprocessError):
            done = subprocess.run(
                [*command, "--version"],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=VERSION_SECONDS,
                check=True,
            )
            return command, done.stdout.partition("\n")[0]
    fault = f"CXX={shlex.join(chosen)} does not run" if chosen else "none was found"
    raise DeviceUnavailable(
        f"The emulated device needs a C++17 compiler, and {fault}. Install g++ "
        "(apt install g++, or dnf install gcc-c++), or name a compiler in CXX."
    )


def _words_of(variable: str) -> list[str]:
    text = os.environ.get(variable, "")
    try:
        return shlex.split(text)
    except ValueError as error:
        raise DeviceUnavailable(f"{variable}={text} is not a command line: {error}.") from None
