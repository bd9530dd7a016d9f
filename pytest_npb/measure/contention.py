"""Imitates a slow or busy host: the calling thread gets one core, and has to share it."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

RIVALS = 3  # which leave the thread a quarter of the core

# Each spins only while its parent lives, so not even a SIGKILL leaves it behind.
SPIN = "import os; print(flush=True)\nwhile os.getppid() == {parent}: sum(range(10_000))"


@dataclass
class Contention:
    core_share: float = 1.0  # of the wall time that the thread ran for. Known once it has ended


@contextmanager
def contended(card: int) -> Iterator[Contention]:
    """Each card has a core of its own, as far as they go."""
    cores = sorted(os.sched_getaffinity(0))
    contention = Contention()
    with ExitStack() as stack:
        stack.callback(os.sched_setaffinity, 0, cores)
        os.sched_setaffinity(0, [cores[-1 - card % len(cores)]])  # which the rivals inherit
        command = [sys.executable, "-I", "-S", "-c", SPIN.format(parent=os.getpid())]
        for _ in range(RIVALS):
            rival = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
            stack.callback(rival.kill)
            assert rival.stdout
            rival.stdout.readline()
        wall, own = time.monotonic(), time.thread_time()
        yield contention
        contention.core_share = (time.thread_time() - own) / (time.monotonic() - wall)
