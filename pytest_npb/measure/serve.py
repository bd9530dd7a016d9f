"""The worker's side: runs the functions that it is sent, one at a time."""

import contextlib
import math
import os
import pickle
import re
import time
import traceback
from typing import Any, BinaryIO

GREETING = b"pytest-npb worker\n"  # what precedes it was printed by a start-up hook of the user's
QUIET_SECONDS = 0.5  # between reports of progress, each of which wakes the parent
STDIN, STDOUT, STDERR = 0, 1, 2

_replies: BinaryIO | None = None
_last_told, _last_kind = -math.inf, ""


def main() -> None:
    """Requests and replies take the standard streams' pipes, which nothing else may then use."""
    global _replies, _last_told
    requests, _replies = os.fdopen(os.dup(STDIN), "rb"), os.fdopen(os.dup(STDOUT), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), STDIN)
    os.dup2(STDERR, STDOUT)
    _replies.write(GREETING)
    with contextlib.suppress(EOFError):
        while True:
            function, arguments = pickle.load(requests)
            _last_told = -math.inf
            try:
                _reply("returned", function(*arguments))
            except Exception as error:
                _reply("raised", _portable(error))


def tell(stage: str) -> None:
    """Lets the parent know what the running function is doing, and that it is alive."""
    global _last_told, _last_kind
    kind = re.sub(r"\d+", "", stage)  # only a count that goes up can wait
    if kind != _last_kind or time.monotonic() - _last_told >= QUIET_SECONDS:
        _last_told, _last_kind = time.monotonic(), kind
        _reply("stage", stage)


def _reply(kind: str, content: Any) -> None:
    if _replies:
        _replies.write(pickle.dumps((kind, content)))
        _replies.flush()


def _portable(error: Exception) -> Exception:
    """Our own errors explain themselves. Others need their traceback, and may not unpickle."""
    if type(error).__module__.startswith(("npb_kernels.", "pytest_npb.")):
        return error
    from npb_kernels.devices import DeviceError

    return DeviceError(f"{error!r}\n\n{traceback.format_exc()}")
