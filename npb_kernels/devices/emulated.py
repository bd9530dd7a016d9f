"""The CPU standing in for a card: the same `.cu` files, built by the host's C++ compiler."""

import ctypes
import os
import platform
import shlex
import shutil
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..limits import GTX_1060, Limits
from ..plan import PACKAGE, Buffer, Launch, Source
from .base import Action, DeviceInfo, Memory, PackedArguments
from .cache import cached, define_options
from .diagnosis import require_linux
from .errors import DeviceError, DeviceUnavailable, OutOfMemory

HEADERS = [Path(__file__).with_name(name) for name in ("emulator.h", "fiber.h")]
OPTIONS = ["-std=c++17", "-O2", "-fno-strict-aliasing", "-fno-math-errno", "-fvisibility=hidden"]
GUARD_BYTES = 256  # on both sides of each buffer; also its alignment, as on a card
GUARD_PATTERN = 0xFF


class EmulatedDevice:
    """`reverse` runs threads and blocks last to first, which exposes other missing barriers."""

    def __init__(self, limits: Limits = GTX_1060, *, reverse: bool = False) -> None:
        require_linux()
        self.limits = limits
        self._reverse = reverse
        self._compiler, version = find_compiler()
        self.info = DeviceInfo(
            name="emulated",
            emulated=True,
            memory_bytes=os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"),
            compute_capability=None,
            pci_bus_id=None,
            versions={"compiler": version},
        )

    def free_bytes(self) -> int:
        fields = dict(line.split()[:2] for line in Path("/proc/meminfo").read_text().splitlines())
        return int(fields["MemAvailable:"]) * 1024

    @contextmanager
    def allocate(self, buffer: Buffer) -> Iterator[Memory]:
        memory = HostMemory(buffer)
        try:
            yield memory
            memory.check_guards()
        finally:
            memory.free()

    def compile(self, source: Source, kernels: Sequence[str]) -> Path:
        table = ", ".join(f'{{"{name}", emulator::entry<({name})>}}' for name in kernels)
        unit = f'#include "{source.path.relative_to(PACKAGE)}"\nEMULATOR_KERNELS({table})\n'
        command = [*self._compiler, *OPTIONS, *shlex.split(os.environ.get("CXXFLAGS", ""))]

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

        headers = [header.read_text(encoding="utf-8") for header in HEADERS]
        recipe = [self.info.versions["compiler"], platform.machine(), *command, *headers, unit]
        return cached(source, recipe, build)

    def load(self, binary: Path) -> "HostModule":
        return HostModule(binary, self.limits, self._reverse)

    def capture(self, actions: Sequence[Action]) -> Action:
        def replay() -> None:
            for action in actions:
                action()

        return replay

    def synchronize(self) -> None:
        """Launches have finished when they return."""

    def time(self, work: Action) -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start


class HostMemory:
    def __init__(self, buffer: Buffer) -> None:
        self._name = buffer.name
        try:
            block = np.full(buffer.nbytes + 3 * GUARD_BYTES, GUARD_PATTERN, np.uint8)
        except (MemoryError, ValueError) as error:
            raise OutOfMemory(f"out of memory while allocating {buffer.name}") from error
        start = GUARD_BYTES + -block.ctypes.data % GUARD_BYTES
        before, inside, after = np.split(block, [start, start + buffer.nbytes])
        self._guards = before, after
        self._array = inside.view(buffer.dtype)
        self.address = int(inside.ctypes.data)

    def poison(self) -> None:
        self._array.view(np.uint8).fill(0xFF)

    def upload(self, array: NDArray[Any]) -> None:
        self._array[: array.size] = array.ravel()

    def download(self) -> NDArray[Any]:
        return self._array.copy()

    def check_guards(self) -> None:
        if any((guard != GUARD_PATTERN).any() for guard in self._guards):
            raise DeviceError(f"a kernel wrote outside the buffer {self._name}")

    def free(self) -> None:
        del self._array, self._guards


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
        packed = PackedArguments(launch, memory)
        shape = (ctypes.c_uint * 7)(*launch.grid, *launch.block, launch.shared_bytes)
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
    chosen = shlex.split(os.environ.get("CXX", ""))
    for command in [chosen] if chosen else [["c++"], ["g++"], ["clang++"]]:
        if shutil.which(command[0]):
            done = subprocess.run([*command, "--version"], capture_output=True, text=True)
            if done.returncode == 0:
                return command, done.stdout.partition("\n")[0]
    fault = f"CXX={chosen[0]} does not run" if chosen else "none was found"
    raise DeviceUnavailable(
        f"The emulated device needs a C++17 compiler, and {fault}. Install g++ "
        "(apt install g++, or dnf install gcc-c++), or name a compiler in CXX."
    )
