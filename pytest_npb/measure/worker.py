"""A process to do GPU work in. A fault spoils a process, and only a kill ends a hung kernel."""

import contextlib
import math
import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any, TypeVar

from npb_kernels.devices import DeviceError
from npb_kernels.devices.cache import cache_folder
from npb_kernels.devices.diagnosis import require_linux

from .memory import DoesNotFit

T = TypeVar("T")

# Not multiprocessing's spawn, which would import the parent's main module again.
BOOTSTRAP = (
    "import sys; sys.path[:] = sys.argv[3:]; from pytest_npb.measure.serve import serve; "
    "serve(*map(int, sys.argv[1:3]))"
)
SILENCE_SECONDS = 180.0  # enough to start CUDA on a cold machine, or to compile
EXIT_SECONDS = 5
LAST_WORDS_BYTES = 4000


class Worker:
    """Starts when it is first called, and again after it was stopped."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def call(
        self,
        function: Callable[..., T],
        *arguments: Any,
        deadline: float = math.inf,
        silence: float = SILENCE_SECONDS,
        waiting: Callable[[str], None] = lambda stage: None,
    ) -> T:
        """`deadline` bounds the whole call in seconds, and `silence` each stage of it."""
        if not self._process:
            self._start()
        try:
            self._connection.send((function, arguments))
            returned: T = self._await_reply(deadline, silence, waiting)
        except (EOFError, ConnectionError):
            raise DeviceError(self._post_mortem()) from None
        except DoesNotFit:
            raise
        except BaseException:
            self.stop(patience=0)
            raise
        return returned

    def stop(self, patience: float = EXIT_SECONDS) -> None:
        if process := self._process:
            self._process = None
            self._connection.close()
            self._output.close()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(patience)
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # with any compiler that it started
            process.wait()

    def _start(self) -> None:
        require_linux()
        self._connection, theirs = multiprocessing.Pipe()
        self._output = tempfile.TemporaryFile()  # noqa: SIM115
        with theirs:
            arguments = [str(theirs.fileno()), str(os.getpid()), *sys.path]
            self._process = subprocess.Popen(
                [sys.executable, "-c", BOOTSTRAP, *arguments],
                stdin=subprocess.DEVNULL,
                stdout=self._output,
                stderr=self._output,
                pass_fds=[theirs.fileno()],
                # Even a temporary cache has to outlive each worker.
                env=os.environ | {"NPB_CACHE_DIR": str(cache_folder())},
                process_group=0,  # Ctrl-C is for pytest, which then stops this
            )

    def _await_reply(self, deadline: float, silence: float, waiting: Callable[[str], None]) -> Any:
        stage = "starting"
        start = heard = time.monotonic()
        while (left := min(start + deadline, heard + silence) - time.monotonic()) > 0:
            if self._connection.poll(min(left, 1)):
                kind, content = self._connection.recv()
                if kind == "returned":
                    return content
                if kind == "raised":
                    raise content
                stage, heard = content, time.monotonic()
            waiting(stage)
        raise DeviceError(
            f"Timed out after {time.monotonic() - start:.1f} s ({stage}), and was killed. "
            "If it is only slow, raise --npb-timeout."
        )

    def _post_mortem(self) -> str:
        process = self._process
        assert process
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(EXIT_SECONDS)
        self._output.seek(0)
        last_words = self._output.read()[-LAST_WORDS_BYTES:].decode(errors="replace")
        self.stop(patience=0)
        status = process.returncode
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return f"The worker process crashed ({cause}).\n{last_words}".strip()
