"""Adds a real kernel to the timed work of chosen cases, in each process with this on its path.

SABOTAGE holds JSON such as {"ep-graph": ["spin", 1000]}: a kernel of sabotage.cu and its argument.
With ["flip_bit", 80, "normalise", "x"], the 80th `normalise` leaves one wrong bit in the buffer x.
"""

import json
import os
from pathlib import Path
from unittest import mock

from npb_kernels.devices import KINDS
from npb_kernels.devices.cuda import CudaKind
from npb_kernels.runner import Runner

ORDERS = json.loads(os.environ["SABOTAGE"])


def compiled(kernel):
    import cupy

    source = Path(__file__).with_name("sabotage.cu").read_text()
    return cupy.RawModule(code=source).get_function(kernel)


class FlippingRunner(Runner):
    def _set_up(self):
        super()._set_up()
        kernel, in_call, after, name = ORDERS[f"{self.problem.name}-{self.mode}"]
        (launch,) = (launch for launch in self.plan.launches if after in launch.kernel)
        (memory,) = (memory for buffer, memory in self._memory.items() if buffer.name == name)
        action, flip = self.actions[launch], compiled(kernel)

        def flipping():
            action()
            with self.device.stream:
                flip((1,), (1,), (memory.address, in_call))

        self.actions[launch] = flipping


class SabotagedRunner(Runner):
    kernel = None

    def round(self):
        if not (order := ORDERS.get(f"{self.problem.name}-{self.mode}")):
            return super().round()
        self.kernel = self.kernel or compiled(order[0])
        time = self.device.time

        def sabotaged(work):
            work()
            with self.device.stream:
                self.kernel((1,), (1,), (order[1],))

        with mock.patch.object(self.device, "time", lambda work: time(lambda: sabotaged(work))):
            return super().round()


class SabotagedKind(CudaKind):
    def runner(self, problem, device, mode):
        flips = "flip_bit" in ORDERS.get(f"{problem.name}-{mode}", ())
        return (FlippingRunner if flips else SabotagedRunner)(problem, device, mode)


KINDS["cuda"] = SabotagedKind()
