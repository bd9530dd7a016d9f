"""Adds a real kernel to the timed work of chosen cases, in each process with this on its path.

SABOTAGE holds JSON such as {"ep-graph": ["spin", 1000]}: a kernel of sabotage.cu and its argument.
"""

import json
import os
from pathlib import Path
from unittest import mock

from npb_kernels.devices import KINDS
from npb_kernels.devices.cuda import CudaKind
from npb_kernels.runner import Runner

ORDERS = json.loads(os.environ["SABOTAGE"])


class SabotagedRunner(Runner):
    kernel = None

    def round(self):
        if not (order := ORDERS.get(f"{self.problem.name}-{self.mode}")):
            return super().round()
        if not self.kernel:
            import cupy

            source = Path(__file__).with_name("sabotage.cu").read_text()
            self.kernel = cupy.RawModule(code=source).get_function(order[0])
        time = self.device.time

        def sabotaged(work):
            work()
            with self.device.stream:
                self.kernel((1,), (1,), (order[1],))

        with mock.patch.object(self.device, "time", lambda work: time(lambda: sabotaged(work))):
            return super().round()


class SabotagedKind(CudaKind):
    def runner(self, problem, device, mode):
        return SabotagedRunner(problem, device, mode)


KINDS["cuda"] = SabotagedKind()
