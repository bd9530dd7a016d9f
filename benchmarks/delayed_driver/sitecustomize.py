"""Lengthens the timed work of each driver case by twice its tolerance, in each process that has
this folder on its path. For driver_gate.py."""

import time

from npb_kernels.devices import KINDS
from npb_kernels.devices.cuda import CudaKind, driver_runner
from pytest_npb.model.tolerances import DRIVER_TOLERANCES

undelayed = driver_runner.seconds_of


def delay(work, share):
    seconds, returned = undelayed(work)
    end = time.perf_counter() + share * seconds
    while time.perf_counter() < end:
        pass
    return returned


class DelayedKind(CudaKind):
    def runner(self, problem, device, mode):
        share = 2 * DRIVER_TOLERANCES[problem.name]
        driver_runner.seconds_of = lambda work: undelayed(lambda: delay(work, share))
        return super().runner(problem, device, mode)


KINDS["cuda"] = DelayedKind()
