"""BT, SP and LU: the paths that only large grids or small cards take, and bad parameters."""

import dataclasses

import pytest
from support import OFF_CLASS, emulate, mismatches

from npb_kernels.catalogue import find_problem
from npb_kernels.limits import H100, KIB


def with_shared_memory(kib):
    return dataclasses.replace(
        H100, shared_per_block=kib * KIB, shared_per_multiprocessor=(kib + 1) * KIB
    )


@pytest.mark.parametrize("reverse", [False, True], ids=["forward", "reverse"])
@pytest.mark.parametrize(
    ("key", "limits", "path"),
    [
        ("sp-4", with_shared_memory(40), {"LINES": 4, "ON_CHIP": True}),
        ("sp-4", with_shared_memory(25), {"LINES": 4, "RESIDENT": 1}),
        ("sp-4", dataclasses.replace(H100, shared_per_block=13 * KIB), {"ON_CHIP": False}),
    ],
)
def test_each_way_to_sweep_matches_nasa(key, limits, path, reverse):
    name, parameters = key[:2], OFF_CLASS[key]["parameters"]
    sweep = find_problem(name, parameters).plan(limits).loops[0].body[-1]
    assert path.items() <= dict(sweep.source.defines).items()
    outcome = emulate(name, parameters, limits=limits, reverse=reverse)
    assert mismatches(name, parameters, outcome.values, OFF_CLASS[key]["expected"]) == []


@pytest.mark.parametrize("name", ["bt", "sp", "lu"])
@pytest.mark.parametrize(
    ("parameter", "value"),
    [("n", 7), ("n", 12.0), ("n", 4097), ("niter", 0), ("dt", 0), ("dt", float("nan"))],
)
def test_a_bad_parameter_is_named(name, parameter, value):
    with pytest.raises(ValueError, match=f"^{parameter} must be"):
        find_problem(name, {"n": 8, "niter": 1, "dt": 0.1, parameter: value})


@pytest.mark.parametrize("omega", [0, 2, "1.2"])
def test_over_relaxation_must_converge(omega):
    with pytest.raises(ValueError, match=r"^omega must be"):
        find_problem("lu", {"n": 8, "niter": 1, "dt": 0.1, "omega": omega})
