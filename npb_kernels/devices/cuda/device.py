"""A CUDA card, through CuPy. All kernels go to one stream."""

import copy
import dataclasses
import functools
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import Any

import cupy
import numpy as np
from cupy.cuda import driver, runtime
from numpy.typing import NDArray

from ...plan import Buffer, Launch, Source
from ..base import Action, DeviceInfo, Libraries, Memory, PackedArguments
from ..calls import CallTimer, Prepare
from ..errors import DeviceError, DeviceUnavailable
from ..host import HostMemory
from ..machine import available_memory
from . import allocations, frameworks, installation, nvml, nvrtc
from .callables import open_timer
from .errors import DEVICE_TAKEN, explained

HANDOVER_SECONDS = 10
HOPPER = 90


class CudaDevice:
    """Makes the card's primary context, and no other. It lasts as long as the process."""

    def __init__(self, index: int, info: DeviceInfo) -> None:
        self.info = info
        self.limits = info.limits
        self._architecture = int(str(info.compute_capability).replace(".", ""))
        self._card = cupy.cuda.Device(index)
        try:
            with explained(f"opening GPU {index}"):
                self._make_context()
                self.stream = cupy.cuda.Stream(non_blocking=True)
                self._start, self._stop = cupy.cuda.Event(), cupy.cuda.Event()
        except DeviceError as error:
            raise DeviceUnavailable(
                f"{error}. Check with nvidia-smi whether another process holds the card."
            ) from error

    def _make_context(self) -> None:
        """An exclusive card's last user lets go of the lock a moment before its context is gone."""
        deadline = time.monotonic() + HANDOVER_SECONDS
        while True:
            try:
                self._card.use()
                runtime.free(0)
            except runtime.CUDARuntimeError as error:
                if error.status != DEVICE_TAKEN or time.monotonic() > deadline:
                    raise
                time.sleep(0.1)
            else:
                return

    def free_bytes(self) -> int:
        if self.info.integrated:  # CUDA would count the page cache as taken
            return available_memory()
        with explained("reading the free memory"):
            return int(self._card.mem_info[0])

    @contextmanager
    def allocate(self, buffer: Buffer) -> Iterator[Memory]:
        memory: CudaMemory | HostMemory
        with explained(f"allocating {buffer.name}"):
            if buffer.place == "device":
                memory = CudaMemory(buffer, self.stream)
            else:
                memory = HostMemory(buffer, _pinned if buffer.place == "pinned" else None)
        try:
            yield memory
        finally:
            memory.free()

    def compile(self, source: Source, kernels: Sequence[str]) -> Path:
        ptx = None
        if target := self.info.versions.get("ptx"):
            driver_version = nvml.ask("SystemGetDriverVersion") or self.info.versions["cuda_driver"]
            ptx = nvrtc.Ptx(target, driver_version)
        return nvrtc.compile_source(source, kernels, self._architecture, ptx)

    def load(self, binary: Path) -> "CudaModule":
        with explained("loading kernels"):
            return CudaModule(nvrtc.Cubin.read(binary), self.stream)

    def with_ptx(self) -> "CudaDevice":
        return self._compiled_by_driver

    @functools.cached_property
    def _compiled_by_driver(self) -> "CudaDevice":
        versions = self.info.versions | {"ptx": installation.ptx_target(self._architecture)}
        twin = copy.copy(self)
        twin.info = dataclasses.replace(self.info, versions=versions)
        return twin

    def libraries(self) -> AbstractContextManager[Libraries]:
        from .libraries import CudaLibraries

        return closing(CudaLibraries(self.stream))

    def capture(self, actions: Sequence[Action]) -> Action:
        with explained("capturing the graph"):
            self.stream.begin_capture()
            try:
                for action in actions:
                    action()
            finally:
                graph = self.stream.end_capture()
            graph.upload(self.stream)
        return functools.partial(graph.launch, self.stream)

    def make_current(self) -> None:
        self._card.use()
        frameworks.make_current(self._card.id)

    def release_cached_memory(self) -> None:
        frameworks.release_cached_memory()

    def call_timer(self, mode: str, *, cold: bool) -> AbstractContextManager[CallTimer]:
        return open_timer(self, mode, cold=cold)

    def peak_bytes(self, prepare: Prepare) -> int | None:
        return allocations.peak_bytes(prepare())

    def synchronize(self) -> None:
        with explained("running kernels"):
            self.stream.synchronize()

    def time(self, work: Action) -> float:
        with explained("running kernels"):
            # Behind a busy stream, launches would queue up before the clock starts.
            self.stream.synchronize()
            self._start.record(self.stream)
            work()
            self._stop.record(self.stream)
            self._stop.synchronize()
            return float(cupy.cuda.get_elapsed_time(self._start, self._stop)) / 1000


def _pinned(count: int) -> NDArray[np.uint8]:
    """Page-locked bytes from outside CuPy's pool, which would keep them."""
    pointer = cupy.cuda.PinnedMemoryPointer(cupy.cuda.PinnedMemory(count), 0)
    return np.frombuffer(pointer, np.uint8, count)


class CudaMemory:
    def __init__(self, buffer: Buffer, stream: Any) -> None:
        self._buffer = buffer
        self._stream = stream
        self._pointer = cupy.cuda.alloc(buffer.nbytes)
        self.address = int(self._pointer.ptr)

    def poison(self) -> None:
        with explained(f"clearing {self._buffer.name}"):
            self._pointer.memset_async(0xFF, self._buffer.nbytes, self._stream)

    def upload(self, array: NDArray[Any]) -> None:
        array = np.ascontiguousarray(array, self._buffer.dtype)
        assert array.size <= self._buffer.count
        with explained(f"writing {self._buffer.name}"):
            self._pointer.copy_from_host_async(array.ctypes.data, array.nbytes, self._stream)
            self._stream.synchronize()

    def download(self, into: NDArray[Any] | None = None) -> NDArray[Any]:
        array = np.empty(self._buffer.count, self._buffer.dtype) if into is None else into
        with explained(f"reading {self._buffer.name}"):
            self._pointer.copy_to_host_async(array.ctypes.data, array.nbytes, self._stream)
            self._stream.synchronize()
        return array

    def free(self) -> None:
        del self._pointer
        cupy.get_default_memory_pool().free_all_blocks()  # or the pool would keep it


class CudaModule:
    def __init__(self, cubin: nvrtc.Cubin, stream: Any) -> None:
        self._stream = stream
        self._module = cupy.cuda.Module()
        self._module.load(cubin.code)
        self.functions = {
            kernel: self._module.get_function(symbol) for kernel, symbol in cubin.symbols.items()
        }

    def bind(self, launch: Launch, memory: Mapping[Buffer, Memory]) -> Action:
        function = self.functions[launch.kernel].ptr
        dynamic_shared = driver.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
        with explained(f"preparing {launch.kernel}"):
            if launch.shared_bytes > driver.funcGetAttribute(dynamic_shared, function):
                driver.funcSetAttribute(function, dynamic_shared, launch.shared_bytes)
        # Calling a RawKernel would pack the arguments again at every launch.
        packed = PackedArguments(launch, memory)
        if launch.early and _waits_for_previous_launch(function):
            return _early_launch(launch, function, packed, self._stream.ptr)
        shape = (*launch.grid, *launch.block, launch.shared_bytes, self._stream.ptr)

        def enqueue() -> None:
            try:
                if launch.cooperative:
                    driver.launchCooperativeKernel(function, *shape, packed.address)
                else:
                    driver.launchKernel(function, *shape, packed.address, 0)
            except driver.CUDADriverError:
                with explained(f"launching {launch.kernel}"):
                    raise

        return enqueue


def _waits_for_previous_launch(function: int) -> bool:
    """Code for an older GPU lacks the wait, even where the driver compiles it for a newer one."""
    target: int = driver.funcGetAttribute(driver.CU_FUNC_ATTRIBUTE_PTX_VERSION, function)
    return target >= HOPPER


def _early_launch(launch: Launch, function: int, packed: PackedArguments, stream: int) -> Action:
    """CuPy has no programmatic dependent launch, so this goes through cuda-bindings."""
    cuda = installation.import_bindings()
    early = cuda.CUlaunchAttribute()
    early.id = cuda.CUlaunchAttributeID.CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION
    early.value.programmaticStreamSerializationAllowed = 1
    config = cuda.CUlaunchConfig()
    config.gridDimX, config.gridDimY, config.gridDimZ = launch.grid
    config.blockDimX, config.blockDimY, config.blockDimZ = launch.block
    config.sharedMemBytes, config.hStream = launch.shared_bytes, cuda.CUstream(stream)
    config.attrs, config.numAttrs = [early], 1
    kernel = cuda.CUfunction(function)

    def enqueue() -> None:
        (status,) = cuda.cuLaunchKernelEx(config, kernel, packed.address, 0)
        if status:
            with explained(f"launching {launch.kernel}"):
                raise driver.CUDADriverError(int(status))

    return enqueue
