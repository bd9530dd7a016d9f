"""One lock for each card, shared by every process and user on the machine."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import filelock

from npb_kernels.devices import DeviceUnavailable

from .system import shared_folder


def lock_folder() -> Path:
    folder = Path(os.environ.get("NPB_LOCK_DIR") or shared_folder() / "pytest-npb-locks")
    with contextlib.suppress(FileExistsError):
        folder.mkdir(parents=True)
        folder.chmod(0o777)  # not sticky: Linux would then keep users out of each other's files
    return folder


@contextlib.contextmanager
def card_lock(identity: str, patience: float, waiting: Callable[[str], None]) -> Iterator[None]:
    """The system frees the lock when its holder dies."""
    try:
        lock = filelock.FileLock(lock_folder() / f"{identity}.lock", mode=0o666)
        _acquire(lock, patience, waiting)
    except OSError as error:
        raise DeviceUnavailable(
            f"The GPU's lock cannot be taken: {error}. "
            "Set NPB_LOCK_DIR to a folder that every user of the GPU can write."
        ) from None
    try:
        yield
    finally:
        lock.release()


def _acquire(lock: filelock.BaseFileLock, patience: float, waiting: Callable[[str], None]) -> None:
    deadline = time.monotonic() + patience
    while (left := deadline - time.monotonic()) > 0:
        with contextlib.suppress(filelock.Timeout):
            lock.acquire(timeout=min(left, 1))
            return
        waiting("waiting for another test to release the GPU")
    raise DeviceUnavailable(
        f"Another run still held the GPU after {patience:g} s ({lock.lock_file}). "
        "Let it end, or raise --npb-lock-timeout."
    )
