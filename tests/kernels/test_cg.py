"""CG against a dense, draw-by-draw reference, in every layout that its classes use."""

import dataclasses
import functools

import numpy as np
import pytest
from support import CARDS, emulate

from npb_kernels.catalogue import find_problem
from npb_kernels.cg.layout import Layout
from npb_kernels.devices import DeviceError
from npb_kernels.devices.emulated import EmulatedDevice
from npb_kernels.limits import GTX_1060, H100
from npb_kernels.runner import Runner

pytestmark = pytest.mark.slow


def draws():
    state = 314159265
    while True:
        state = state * 5**13 % 2**46
        yield state / 2**46


def dense_matrix(na, nonzer, shift, rcond):
    random = draws()
    next(random)
    power_of_two = max(2, 2 ** (na - 1).bit_length())
    matrix = np.zeros((na, na))
    for i in range(na):
        vector = {}
        while len(vector) < nonzer:
            element, index = next(random), int(power_of_two * next(random))
            if index < na:
                vector.setdefault(index, element)
        vector[i] = 0.5
        indices, elements = list(vector), list(vector.values())
        matrix[np.ix_(indices, indices)] += rcond ** (i / na) * np.outer(elements, elements)
    return matrix + (rcond - shift) * np.eye(na)


@functools.cache
def reference(na, nonzer, niter, shift, rcond):
    matrix = dense_matrix(na, nonzer, shift, rcond)
    x = np.ones(na)
    for _ in range(niter):
        z, r, p = np.zeros(na), x, x
        for _ in range(25):
            rho, q = r @ r, matrix @ p
            if rho < 1e-200:
                break
            alpha = rho / (p @ q)
            z, r = z + alpha * p, r - alpha * q
            p = r + (r @ r) / rho * p
        zeta, rnorm = shift + 1 / (x @ z), np.linalg.norm(x - matrix @ z)
        x = z / np.linalg.norm(z)
    return {
        "zeta": pytest.approx(zeta, rel=1e-10),
        "rnorm": pytest.approx(rnorm, rel=1e-4, abs=1e-12),
        "nnz": np.count_nonzero(matrix),
    }


def parameters(na, nonzer, niter=2, shift=20.0, rcond=0.1):
    return {"na": na, "nonzer": nonzer, "niter": niter, "shift": shift, "rcond": rcond}


@pytest.mark.parametrize(
    "problem",
    [
        pytest.param(parameters(1, 1), id="one row"),
        pytest.param(parameters(33, 33, shift=-300), id="every index in every vector"),
        pytest.param(parameters(256, 20, shift=-50.0, rcond=3), id="repeats in most vectors"),
        pytest.param(parameters(2049, 1, niter=3, rcond=1e-9), id="nearly diagonal"),
        pytest.param(parameters(700, 6, niter=1, shift=-0.3), id="not converged"),
    ],
)
def test_unusual_problems_match_the_reference(problem):
    assert emulate("cg", problem).values == reference(**problem)


@pytest.mark.parametrize("reverse", [False, True], ids=["forward", "reverse"])
@pytest.mark.parametrize(
    "shape",
    [
        pytest.param((3, 2, 3, 64, 12), id="several parts and tiles"),
        pytest.param((2, 1, 2, 32, 4), id="many bridging zeros"),
        pytest.param((7, 5, 8, 32, 20), id="empty cells and idle threads"),
    ],
)
def test_the_layouts_of_large_problems_work_on_a_small_one(shape, reverse, monkeypatch):
    problem = parameters(601, 4)
    groups, parts, tiles, threads, gap_bits = shape
    layout = dataclasses.replace(
        Layout.choose(601, 4, GTX_1060),
        groups=groups,
        rows=-(-601 // groups),
        parts=parts,
        tiles=tiles,
        width=-(-601 // (16 * parts * tiles)) * 16,
        threads=threads,
        gap_bits=gap_bits,
    )
    monkeypatch.setattr(Layout, "choose", lambda *_: layout)
    assert emulate("cg", problem, reverse=reverse).values == reference(**problem)


@pytest.mark.parametrize(
    "problem",
    [
        pytest.param(parameters(1, 1), id="one row"),
        pytest.param(parameters(256, 20, shift=-50.0, rcond=3), id="repeats in most vectors"),
    ],
)
def test_a_matrix_in_registers_matches_the_reference(problem):
    assert find_problem("cg", problem).plan(H100).loops[-1].body[0].cooperative
    assert emulate("cg", problem, limits=H100).values == reference(**problem)


def test_what_a_full_cell_leaves_out_of_the_registers_is_read_from_memory(monkeypatch):
    problem = parameters(601, 4)
    layout = dataclasses.replace(
        Layout.choose(601, 4, H100), groups=2, rows=304, parts=2, tiles=1, width=304
    )
    assert layout.in_registers(H100).packets_per_thread == 2
    monkeypatch.setattr(Layout, "choose", lambda *_: layout)
    monkeypatch.setattr(Layout, "packets_per_thread", 1)
    assert emulate("cg", problem, limits=H100).values == reference(**problem)


@pytest.mark.parametrize(("architecture", "held"), [(61, ""), (75, ""), (86, "S"), (90, "SWA")])
def test_the_classes_whose_matrix_stays_in_registers(architecture, held):
    plans = {letter: find_problem("cg", letter).plan(CARDS[architecture]) for letter in "SWABC"}
    assert {letter for letter in plans if plans[letter].loops[-1].body[0].cooperative} == set(held)


def test_a_cooperative_launch_of_too_many_blocks_is_refused(monkeypatch):
    problem = find_problem("cg", parameters(256, 20, shift=-50.0, rcond=3))
    plan = problem.plan(H100)
    monkeypatch.setattr(type(problem), "plan", lambda *_: plan)
    device = EmulatedDevice(dataclasses.replace(H100, multiprocessors=2))
    with pytest.raises(DeviceError, match="more blocks than"), Runner(problem, device, "eager"):
        pass


def test_rounds_repeat_exactly():
    problem = find_problem("cg", parameters(700, 6, niter=1, shift=0.0))
    with Runner(problem, EmulatedDevice(), "eager") as runner:
        assert runner.round().values == runner.round().values


@pytest.mark.parametrize(("letter", "limits"), [("S", GTX_1060), ("C", GTX_1060), ("C", H100)])
def test_an_outer_iteration_has_26_products(letter, limits):
    iteration = find_problem("cg", letter).plan(limits).loops[-1].body
    assert sum("multiply" in launch.kernel for launch in iteration) == 26


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("na", 0),
        ("na", 100.0),
        ("na", 2**31),
        ("nonzer", 0),
        ("nonzer", 101),
        ("niter", 0),
        ("shift", float("nan")),
        ("shift", "10"),
        ("rcond", 0),
    ],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(ValueError, match=f"^{name} must be"):
        find_problem("cg", {**parameters(100, 5), name: value})
