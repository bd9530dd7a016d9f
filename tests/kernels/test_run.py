"""`npb_kernels.run` and the runner beneath it."""

import numpy as np
import pytest
from support import OFF_CLASS, emulate, mismatches

import npb_kernels
from npb_kernels import runner
from npb_kernels.catalogue import find_problem
from npb_kernels.devices import DeviceError
from npb_kernels.devices.emulated import EmulatedDevice


def test_a_class_is_verified_however_it_is_spelled():
    outcome = npb_kernels.run(" MG", "s", mode="eager", device="emulated")
    assert outcome.verified is True
    assert outcome.seconds > 0
    assert outcome.values["rnm2"] == pytest.approx(0.5307707005734e-4, rel=1e-8)


def test_a_class_is_known_by_its_parameters():
    parameters = {"n": np.int64(32), "niter": 4}
    assert npb_kernels.run("mg", parameters, device="emulated").verified is True


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"name": "ua"}, "name must be one of bt, sp"),
        ({"problem": "F"}, "problem must be a class"),
        ({"problem": {"n": 8}}, "missing parameter 'niter'"),
        ({"problem": {"n": 8, "niter": 1, "nx": 8}}, "unknown parameter 'nx'"),
        ({"mode": "lazy"}, "mode must be one of eager, graph"),
        ({"device": -1}, "device must be"),
        ({"device": "gpu"}, "device must be"),
    ],
)
def test_a_bad_argument_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        npb_kernels.run(**{"name": "mg", "problem": "S", "device": "emulated"} | arguments)


def test_a_run_too_long_for_one_graph_is_replayed_loop_by_loop(monkeypatch):
    monkeypatch.setattr(runner, "MAX_GRAPH_NODES", 1)
    parameters, expected = OFF_CLASS["lu-3"]["parameters"], OFF_CLASS["lu-3"]["expected"]
    assert mismatches("lu", parameters, emulate("lu", parameters).values, expected) == []


def test_a_graph_that_cannot_be_captured_is_not_run_eagerly(monkeypatch):
    def refuse(*_):
        raise DeviceError("no capture")

    monkeypatch.setattr(EmulatedDevice, "capture", refuse)
    with pytest.raises(DeviceError, match="no capture"):
        npb_kernels.run("mg", "S", mode="graph", device="emulated")


def test_compiling_setting_up_and_capturing_are_timed_apart():
    with runner.Runner(find_problem("mg", "S"), EmulatedDevice(), "graph") as ready:
        assert all(ready.overheads[name] > 0 for name in ("compile", "setup", "capture"))
