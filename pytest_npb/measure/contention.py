"""Imitates a slow or busy host: the calling thread gets one core, and has to share it."""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import psutil

RIVALS = 3  # which leave the thread a quarter of the core
SLICES_SECONDS = 0.012  # a whole number of the scheduler's time slices, or at least one
GOLDEN = 0.618034  # whose multiples spread most evenly over an interval

# Each spins only while its parent keeps its input open, so not even a crash leaves it behind.
SPIN = """
import os, threading
threading.Thread(target=lambda: os._exit(len(os.read(0, 1)))).start()
print(flush=True)
while True: sum(range(10_000))
"""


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
    process = psutil.Process()
    cores = sorted(process.cpu_affinity())
    contention = Contention()
    with ExitStack() as stack:
        stack.callback(process.cpu_affinity, cores)
        process.cpu_affinity([cores[-1 - card % len(cores)]])  # which the rivals inherit
        command = [sys.executable, "-I", "-S", "-c", SPIN]
        for _ in range(RIVALS):
            rival = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            stack.enter_context(rival)
            stack.callback(rival.kill)
            assert rival.stdout
            rival.stdout.readline()
        wall, own = time.monotonic(), time.thread_time()
        yield contention
        contention.core_share = (time.thread_time() - own) / (time.monotonic() - wall)
