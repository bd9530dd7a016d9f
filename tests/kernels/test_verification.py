"""No wrong value passes, and neither does a round that did no work."""

import copy
import math

import pytest
from support import OFF_CLASS, mismatches

from npb_kernels.catalogue import BENCHMARKS, CLASSES, find_problem
from npb_kernels.devices.emulated import EmulatedDevice
from npb_kernels.runner import MODES, Runner
from npb_kernels.verification import Check

NASA_TOLERANCES = {
    **dict.fromkeys(["bt", "sp", "lu", "mg", "ep"], 1e-8),
    **{"cg": 1e-10, "ft": 1e-12, "is": 0},
}
IN_ORDER = {"keys_out_of_order": 0, "keys_lost": 0}  # IS's checks that need no reference


def places(container):
    """Each number in nested dicts and lists, as its container and key."""
    for key in container if isinstance(container, dict) else range(len(container)):
        if isinstance(container[key], dict | list):
            yield from places(container[key])
        else:
            yield container, key


@pytest.mark.parametrize("letter", CLASSES)
@pytest.mark.parametrize("name", BENCHMARKS)
def test_each_value_fails_when_perturbed_or_nan(name, letter):
    problem = find_problem(name, letter)
    assert problem.tolerance == NASA_TOLERANCES[name]
    values = copy.deepcopy(problem.expected) | (IN_ORDER if name == "is" else {})
    assert mismatches(name, letter, values, problem.expected) == []
    for container, key in places(values):
        right = container[key]
        near = right + 1 if isinstance(right, int) else right * (1 + 3 * problem.tolerance)
        for container[key] in (near, math.nan, math.inf):
            assert len(mismatches(name, letter, values, problem.expected)) == 1
        container[key] = right


def test_a_failure_gives_every_figure():
    assert str(Check("zeta", 8.6, 8.5, 1e-10)) == (
        "zeta = 8.6, reference 8.5, error 1.18e-02, tolerance 1e-10"
    )


@pytest.mark.parametrize("name", BENCHMARKS)
def test_a_replay_that_did_nothing_fails(name, monkeypatch):
    parameters, expected = OFF_CLASS[f"{name}-1"]["parameters"], OFF_CLASS[f"{name}-1"]["expected"]
    device = EmulatedDevice()
    with Runner(find_problem(name, parameters), device, "graph") as runner:
        for _ in range(2):
            assert mismatches(name, parameters, runner.round().values, expected) == []
        monkeypatch.setattr(device, "time", lambda work: 1e-6)
        assert mismatches(name, parameters, runner.round().values, expected)


@pytest.mark.parametrize("name", BENCHMARKS)
def test_both_modes_give_the_same_bits(name):
    problem = find_problem(name, OFF_CLASS[f"{name}-1"]["parameters"])
    values = []
    for mode in MODES:
        with Runner(problem, EmulatedDevice(), mode) as runner:
            values.append(runner.round().values)
    assert values[0] == values[1]
