"""The worker's side: runs the functions that it is sent, one at a time."""

import contextlib
import ctypes
import math
import os
import re
import signal
import time
import traceback
from multiprocessing.connection import Connection

PR_SET_PDEATHSIG = 1
QUIET_SECONDS = 0.5  # between reports of progress, each of which wakes the parent

_parent: Connection | None = None
_last_told, _last_kind = -math.inf, ""


def serve(descriptor: int, parent_id: int) -> None:
    global _parent, _last_told
    # An orphan would keep the card, however its parent died.
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent_id:
        return
    _parent = Connection(descriptor)
    with contextlib.suppress(EOFError):
        while True:
            function, arguments = _parent.recv()
            _last_told = -math.inf
            try:
                _parent.send(("returned", function(*arguments)))
            except Exception as error:
                _parent.send(("raised", _portable(error)))


def tell(stage: str) -> None:
    """Lets the parent know what the running function is doing, and that it is alive."""
    global _last_told, _last_kind
    kind = re.sub(r"\d+", "", stage)  # only a count that goes up can wait
    if _parent and (kind != _last_kind or time.monotonic() - _last_told >= QUIET_SECONDS):
        _last_told, _last_kind = time.monotonic(), kind
        _parent.send(("stage", stage))


def _portable(error: Exception) -> Exception:
    """Our own errors explain themselves. Others need their traceback, and may not unpickle."""
    if type(error).__module__.startswith(("npb_kernels.", "pytest_npb.")):
        return error
    from npb_kernels.devices import DeviceError

    return DeviceError(f"{error!r}\n\n{traceback.format_exc()}")
