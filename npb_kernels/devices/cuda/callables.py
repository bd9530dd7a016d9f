"""A user's callable as work for the clock, launched as it is or replayed as a CUDA graph."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from cupy.cuda.runtime import deviceSynchronize

from ..base import Action
from ..errors import CannotCapture
from . import driver


@contextmanager
def bind_callable(call: Action, mode: str, stream: Any) -> Iterator[Action]:
    def call_and_wait() -> None:
        call()
        deviceSynchronize()  # it may have used streams of its own

    deviceSynchronize()  # the test made its inputs on another stream
    with stream:
        if mode == "eager":
            yield call_and_wait
        else:
            call_and_wait()  # compiles its kernels, which a capture cannot do
            graph = _capture(call, stream)
            yield lambda: graph.launch(stream)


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
    _, nodes = driver.call("cuGraphGetNodes", graph.graph)
    if not nodes:
        raise CannotCapture(
            "The callable cannot be captured as a CUDA graph: it put no work on the current "
            "stream, so there is nothing to time. Use that stream, or mode='eager'."
        )
    return graph
