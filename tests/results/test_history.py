"""Lasting steps, and `pytest-npb history`."""

import json
from pathlib import Path

import numpy as np
import pytest
from made_up import card, result, saved

from pytest_npb.analysis.history import NO_SEARCH, WINDOW, can_find_steps, gather
from pytest_npb.model.run import Run

needs_ruptures = pytest.mark.skipif(not can_find_steps(), reason=NO_SEARCH)


def steps(results):
    (series,) = gather(Run([each]) for each in results)
    return series.steps()


@needs_ruptures
@pytest.mark.parametrize("noise", [0, 0.005])
@pytest.mark.parametrize(
    ("levels", "places"),
    [
        ([1] * 300, []),
        ([1] * 3 + [1.1] * 3, [3]),
        ([1] * 20 + [1.04] * 20, [20]),
        ([1] * 20 + [1.005] * 20, []),
        ([1] * 20 + [3] * 2 + [1] * 20, []),
        ([1] * 20 + [3], []),
        ([1] * 20 + [1.2] * 9 + [0.9] * 20, [20, 29]),
        ([1] * WINDOW + [1.1] * (WINDOW + 1) + [1] * 60, [WINDOW, 2 * WINDOW + 1]),
    ],
)
def test_only_what_lasts_is_a_step(levels, places, noise):
    timings = levels * np.random.default_rng(0).normal(1, noise, len(levels))
    assert [step.index for step in steps(map(result, timings))] == places


@needs_ruptures
@pytest.mark.parametrize(
    ("after", "causes"),
    [
        ({"on": card(driver="580.159")}, ["driver 570.86 -> 580.159"]),
        ({"revision": 2}, ["kernel revision 1 -> 2"]),
        ({"on": card(throttle_reasons=["power cap"])}, ["the card was throttled (power cap)"]),
        ({"on": card(driver=None)}, []),
    ],
)
def test_a_step_names_what_changed(after, causes):
    (step,) = steps([result() for _ in range(5)] + [result(1.1, **after) for _ in range(5)])
    assert step.causes == causes


@pytest.fixture
def upgraded(command):
    """Files are named against the order of time."""
    for day in range(8):
        driver, ms = ("570.86", 1) if day < 4 else ("580.159", 1.1)
        results = result(ms, on=card(driver=driver)), result(2, on=card("node2", driver=driver))
        saved(Path(f".npb/runs/{9 - day}.json"), *results)


@needs_ruptures
@pytest.mark.usefixtures("upgraded")
def test_each_card_is_shown_over_its_drivers_past_a_bad_file(command):
    Path(".npb/runs/bad.json").write_text("{")
    done = command("history", "--format=json")
    assert (done.status, Path(".npb/runs/bad.json").read_text()) == (0, "{")
    assert "bad.json: cut off" in done.err
    document = json.loads(done.out)
    assert [(s["card"], s["driver"], s["runs"], s["seconds"]) for s in document["spans"]] == [
        ("node1 gpu0", "570.86", 4, 0.001),
        ("node1 gpu0", "580.159", 4, 0.0011),
        ("node2 gpu0", "570.86", 4, 0.002),
        ("node2 gpu0", "580.159", 4, 0.002),
    ]
    *_, step, _, headline = command("history").out.splitlines()
    assert step.startswith("cg-A-graph on node1 gpu0: +10.0% from 2026-")
    assert step.endswith(": driver 570.86 -> 580.159")
    assert headline == "1 lasting step in 2 cases"


@pytest.mark.usefixtures("upgraded")
def test_without_its_library_it_does_not_claim_that_there_is_no_step(command, monkeypatch):
    for module in ("cli.commands", "analysis"):
        monkeypatch.setattr(f"pytest_npb.{module}.history.can_find_steps", lambda: False)
    shown = command("history").out
    assert "+10.0%" in shown
    assert shown.splitlines()[-1] == NO_SEARCH


@pytest.mark.usefixtures("upgraded")
@pytest.mark.parametrize(
    ("argument", "cause"), [("--case=mg", "of a case like 'mg'"), ("--store=x", "cannot be read")]
)
def test_nothing_to_show_is_an_error(command, argument, cause):
    done = command("history", argument)
    assert done.status == 2
    assert cause in done.err
