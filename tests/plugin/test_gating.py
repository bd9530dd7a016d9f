"""Baselines and the gate, through pytest. tests/analysis has the finer cases."""

import platform

import pytest

from pytest_npb.analysis.verdicts.gate import Takes
from pytest_npb.cli import main

pytestmark = pytest.mark.slow

CG = "--npb-bench=cg --npb-mode=graph"
TEST = "test_npb[cg-A-graph]"


def record(project, arguments=CG):
    """Quicker than --npb-save-baseline, which takes each case three times."""
    project.run(arguments)
    assert main(["promote", "latest"]) == 0


def baselines(project):
    return {path: path.read_bytes() for path in project.path.glob(".npb/baselines/*.json")}


def test_a_slowdown_fails_its_own_test_and_fails_again(project, box):
    project.run("--npb-bench=cg --npb-save-baseline").assert_outcomes(passed=2)
    assert [len(result.takes) for result in project.last_run.results] == [3, 3]
    saved = baselines(project)
    box.set(driver="580.159", slow={"cg-graph": 1.1, "cg-eager": 0.5})
    for _ in range(2):
        result = project.run("--npb-bench=cg --npb-compare")
        assert result.ret == 1
        result.stdout.fnmatch_lines(["Gate: 1 faster, 1 slower"])
        assert project.failures == {
            TEST: "cg-A-graph: slower: 1.000 ms -> 1.100 ms, +10.0% (95% interval +9.5% to "
            "+10.5%), tolerance 5%\nEnvironment: driver 570.86 -> 580.159"
        }
    assert baselines(project) == saved
    assert project.last_run.results[1].median == pytest.approx(0.0011, rel=1e-3)


def test_a_suspect_is_measured_again_in_new_processes(project, box):
    record(project)
    box.set(slow={"cg-graph": [1.3, 1, 1]})
    project.run(f"{CG} --npb-compare").assert_outcomes(passed=1)
    assert len({event["pid"] for event in box.events("start")}) == 3


@pytest.mark.parametrize(("allowed", "status"), [("false", 1), ("true", 0)])
def test_too_noisy_fails_unless_the_ini_file_allows_it(project, box, monkeypatch, allowed, status):
    few = Takes(for_a_baseline=3, before_slower=3, before_too_noisy=3)
    monkeypatch.setattr("pytest_npb.analysis.verdicts.gate.UNSTEADY", few)
    record(project)
    box.set(slow={"cg-graph": [1.05, 1.2, 0.9]})
    project.pytester.makeini(f"[pytest]\nnpb_allow_noisy = {allowed}")
    result = project.run(f"{CG} --npb-compare")
    assert result.ret == status
    result.stdout.fnmatch_lines(["Gate: 1 too noisy"])


def test_tolerances_are_set_for_each_case(project, box):
    record(project, "--npb-bench=cg")
    box.set(slow={"*": 1.04})
    project.pytester.makeini("[pytest]\nnpb_tolerance =\n 50%\n *-eager = 7.5%")
    project.run("--npb-bench=cg --npb-compare --npb-tolerance=2.5%")
    assert list(project.failures) == [TEST]


@pytest.mark.parametrize(
    ("change", "option", "message"),
    [
        ({"cards": [{"name": "Other"}]}, "", "another GPU model (Big), not Other"),
        ({}, "--npb-class=B", "no result for this case"),
        ({}, "--npb-vram=1KiB", "holds this case, but it was skipped: needs"),
    ],
)
def test_the_gate_never_passes_by_accident(project, box, change, option, message):
    record(project)
    box.set(**change)
    assert project.run(f"{CG} --npb-compare {option}").ret == 1
    (failure,) = project.failures.values()
    assert message in failure


def test_a_skip_marker_does_not_get_past_the_gate(project, box):
    record(project, "--npb-bench=cg")
    project.pytester.makeconftest(
        "def pytest_collection_modifyitems(items): items[1].add_marker('skip')"
    )
    result = project.run("--npb-bench=cg --npb-compare")
    result.assert_outcomes(passed=1, errors=1)


def test_a_case_too_large_then_and_now_stays_a_skip(project, box):
    options = "--npb-bench=ep,ft --npb-mode=graph --npb-vram=50MiB"
    project.run(f"{options} --npb-save-baseline")
    result = project.run(f"{options} --npb-compare")
    result.assert_outcomes(passed=1, skipped=1)
    assert result.ret == 0


def test_a_gate_that_compared_nothing_fails(project, box):
    record(project)
    project.pytester.makepyfile(test_own="def test_own(): pass")
    result = project.run("--npb-compare")
    result.assert_outcomes(passed=1)
    assert result.ret == 1
    result.stdout.fnmatch_lines(["Nothing compared*"])


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "no baseline is there"), ('{"benchmarks": [', "cut off"), ("{}", "no NPB results")],
)
def test_a_missing_or_unreadable_baseline_stops_the_run(project, content, message):
    if content:
        (project.path / "base.json").write_text(content)
    result = project.run(f"{CG} --npb-compare --npb-baseline=base.json")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines([f"*base.json: {message}*--npb-save-baseline*"])


def test_only_verified_results_are_saved(project, box):
    box.set(faults={"cg-graph": "wrong in round 2"})
    result = project.run(f"{CG} --npb-save-baseline")
    result.stdout.fnmatch_lines(["No baseline was saved*"])
    assert baselines(project) == {}


def test_an_unwritable_store_is_a_warning_unless_a_baseline_is_saved(project, box):
    (project.path / "file").touch()
    result = project.run(f"{CG} --npb-store=file/store")
    assert result.ret == 0
    at_once, at_the_end = "npb: the run is not being stored*file*", "The run is not in the store*"
    result.stdout.fnmatch_lines([at_once, "collected*", at_the_end])
    assert result.stdout.str().count("not being stored") == 1
    result = project.run(f"{CG} --npb-store=file/store --npb-save-baseline")
    assert result.ret == pytest.ExitCode.USAGE_ERROR


def test_anonymous_results_name_no_host_path_or_uuid_and_can_be_gated(project, box, monkeypatch):
    record(project, f"{CG} --npb-anonymous")
    box.set(cards=[{}, {"fault": f"{project.path}/x failed on GPU-0123abcd"}])
    project.run(f"{CG} --npb-anonymous --npb-compare --npb-device=all --benchmark-json=out.json")
    assert list(project.failures) == ["test_npb[cg-A-graph-gpu1]"]
    for path in [project.path / "out.json", *project.path.glob(".npb/*/*.json")]:
        for private in (f'"{platform.node()}"', "GPU-0", str(project.path)):
            assert private not in path.read_text()


def test_emulated_runs_are_gated_against_emulated_runs(project):
    case = "npb::test_npb[mg-S-graph] --npb-device=emulated --npb-baseline=base.json"
    case += " --npb-tolerance=1000000%"
    project.run(f"{case} --npb-save-baseline").assert_outcomes(passed=1)
    result = project.run(f"{case} --npb-compare")
    assert result.ret == 0
    result.stdout.fnmatch_lines(["Gate: 1 same"])
