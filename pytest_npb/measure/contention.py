"""Imitates a slow or busy host: the calling thread gets one core, and has to share it."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

RIVALS = 3  # which leave the thread a quarter of the core
SLICES_SECONDS = 0.012  # a whole number of the scheduler's time slices, or at least one
GOLDEN = 0.618034  # whose multiples spread most evenly over an interval

# Each spins only while its parent lives, so not even a SIGKILL leaves it behind.
SPIN = "import os; print(flush=True)\nwhile os.getppid() == {parent}: sum(range(10_000))"


@dataclass
class Contention:
    core_share: float = 1.0  # of the wall time that the thread ran for. Known once it has ended
    phase: float = 0.0

    def stagger(self) -> None:
        """Uses up another part of a time slice before each round.

        Rounds would fall in step with the scheduler, and all escape it or all be hit by it.
        """
        self.phase = (self.phase + GOLDEN) % 1
        end = time.thread_time() + self.phase * SLICES_SECONDS
        while time.thread_time() < end:
            pass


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
