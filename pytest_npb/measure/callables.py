"""Times a user's callable, in the process of the test that owns its arrays."""

import ctypes
from collections.abc import Callable
from typing import Any

from npb_kernels.devices import Action, Device

from .rounds import Rounds


class CannotCapture(Exception):
    """The message says what a graph forbids."""


def time_callable(
    work: Callable[[], Any], mode: str, device: Device, rounds: Rounds
) -> tuple[list[float], Any]:
    """The seconds of each round, and what the last call returned."""
    returned = None

    def call() -> None:
        nonlocal returned
        returned = work()

    def sample(action: Action) -> list[float]:
        return rounds.sample(lambda: device.time(action), lambda stage: None)

    if device.info.emulated:
        return sample(call), returned

    from cupy.cuda.runtime import deviceSynchronize

    def call_and_wait() -> None:
        call()
        deviceSynchronize()  # it may have used streams of its own

    deviceSynchronize()  # the test made its inputs on another stream
    with device.stream as stream:  # type: ignore[attr-defined]
        if mode == "eager":
            return sample(call_and_wait), returned
        call_and_wait()  # compiles its kernels, which a capture cannot do
        graph = _capture(call, stream)
        return sample(lambda: graph.launch(stream)), returned


def _capture(call: Action, stream: Any) -> Any:
    stream.begin_capture()
    try:
        try:
            call()
        finally:
            graph = stream.end_capture()
    except Exception as error:
        first = error.__context__ or error  # ending a spoiled capture raises again
        raise CannotCapture(
            f"The callable cannot be captured as a CUDA graph: {first}\nA graph forbids "
            "synchronising, copies to or from the host, the default stream, and CuPy's calls of "
            "cuBLAS, cuSOLVER and cuSPARSE. Move those out of it, or use mode='eager'."
        ) from None
    nodes = ctypes.c_size_t()
    ctypes.CDLL("libcuda.so.1").cuGraphGetNodes(
        ctypes.c_void_p(graph.graph), None, ctypes.byref(nodes)
    )
    if not nodes.value:
        raise CannotCapture(
            "The callable cannot be captured as a CUDA graph: it put no work on the current "
            "stream, so there is nothing to time. Use that stream, or mode='eager'."
        )
    return graph
