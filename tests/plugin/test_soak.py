"""`--npb-soak`, on the scripted box and on the emulator."""

import contextlib
import json
import os
import platform
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from npb_kernels.limits import GIB
from pytest_npb.cli import main

pytestmark = pytest.mark.slow

SOAK = "--npb-soak=0.4s"
COLLAPSED = {"sm_clock_mhz": 345, "power_watts": 120, "throttle_reasons": ["power cap"]}


def soak_of(project):
    (result,) = (item for item in project.last_run.health if item.name == "soak")
    return result


def has_a_series(project):
    return any(item.soak and item.soak.series for item in project.last_run.health)


def kinds(capsys, *arguments):
    capsys.readouterr()
    main(["status", "--format=json", *arguments])
    return [finding["kind"] for finding in json.loads(capsys.readouterr().out)["findings"]]


def test_alone_it_chooses_its_cases_and_only_it_runs(project, box):
    result = project.run(SOAK)
    result.assert_outcomes(passed=1)
    assert result.ret == 0
    soak = soak_of(project).soak
    assert (soak.cases[0], len(soak.cases), soak.unwatched) == ("bt-B-graph", 8, [])
    assert 0.9 <= soak.covered_bytes / soak.free_bytes < 0.91
    assert soak.seconds >= 0.4
    loads = {"full-load", "known-answers", "fp32", "pattern"}
    assert loads < {event["name"].removesuffix("-graph") for event in box.events("start")}
    result.stdout.fnmatch_lines(["  Soaked for *, tensor FP16 at 600.0 TFLOP/s, 650 of 700 W"])
    assert soak.series[-1].rate == pytest.approx(1, abs=0.01)
    assert (soak.series[-1].sm_clock_mhz, soak.series[-1].power_watts) == (1500, 650)


def test_it_is_one_more_test_that_repeats_the_chosen_cases(project, box):
    project.run(f"{SOAK} --npb-bench=cg,mg").assert_outcomes(passed=5)
    assert soak_of(project).soak.cases == ["cg-A-graph", "mg-A-graph"]


def test_a_gpu_that_always_gives_other_bits_than_its_twins_fails(project, box, capsys):
    box.set(cards=[{}, {"bits": 2}, {}])
    result = project.run(f"{SOAK} --npb-device=all")
    assert result.ret == 1
    result.stdout.fnmatch_lines(["*differs from that of 2 twins*", "Hardware fault: * gpu1. *"])
    assert kinds(capsys) == ["wrong answer"]
    assert main(["report", "--output=report.html"]) == 0
    assert "differs from that of 2 twins" in Path("report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "options",
    [
        "--npb-class=S --npb-bench=mg --npb-device=emulated",
        pytest.param("--npb-class=A", marks=pytest.mark.gpu),
    ],
)
def test_its_digests_are_those_of_a_plain_run(project, options):
    assert project.run(f"{SOAK} --npb-mode=graph {options}").ret == 0
    plain = {result.name: result.digest for result in project.last_run.results}
    assert plain
    assert soak_of(project).soak.digests == plain


def test_with_several_gpus_a_failure_is_told_at_once(project, box):
    box.set(cards=[{}, {"later": [5, {"xids": ["Xid 79"]}]}])
    result = project.run(f"{SOAK} --npb-device=all")
    result.stdout.fnmatch_lines(["soak on gpu1: failed after *Xid 79*", "*= FAILURES =*"])


def test_cases_take_turns_in_a_small_card_and_one_too_large_is_named(project, box):
    result = project.run(f"{SOAK} --npb-class=C --npb-bench=ft,is,bt,sp --npb-vram=1.5GiB -k soak")
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines(["*Too large for the soak: ft-C-graph."])
    assert soak_of(project).soak.covered_bytes <= 1.5 * GIB
    assert sum(event["name"] == "is-graph" for event in box.events("start")) > 1


def test_a_soak_that_cannot_run_is_no_pass(project, box):
    result = project.run(f"{SOAK} --npb-bench=health,ft --npb-class=C --npb-vram=1GiB")
    assert (result.ret, soak_of(project).status) == (1, "not checked")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"bits": 2}, "-B-graph: Wrong result: round * differs from the first in u"),
        ({"uncorrectable": 1}, "Hardware error: 1 new uncorrectable ECC error"),
        ({"xids": ["Xid 79"]}, "Hardware error: Xid 79"),
        ({"throttle_reasons": ["temperature"]}, "slowed down (temperature)"),
        ({"pcie_generation": 1, "pcie_width": 4}, "the link fell to PCIe 1.0 x4"),
        ({"corrected_errors": 5_000_000}, "5,000,000 new corrected ECC errors"),
        ({**COLLAPSED, "slow": 5.7}, "at 345 MHz and 120 of 700 W"),
        (COLLAPSED, "held down under full load"),
        ({"slow": 1.25}, "the rate sagged to 80% of that at the start"),
        ({"slow": 2, "sm_clock_mhz": 1300, "throttle_reasons": ["power cap"]}, "sagged to 50%"),
    ],
)
def test_a_fault_ends_it_and_is_dated(project, box, change, message):
    box.set(cards=[{"later": [200, change]}])
    project.run("--npb-soak=2s").assert_outcomes(failed=1)
    text = project.failures["test_npb[soak]"].splitlines()[0]
    pytest.LineMatcher([text]).fnmatch_lines([f"soak: after * s: *{message}*"])
    assert soak_of(project).wrong == ("bits" in change)


def test_a_power_cap_is_normal(project, box):
    capped = {"slow": 1.4, "sm_clock_mhz": 1050, "throttle_reasons": ["power cap"]}
    box.set(cards=[{"later": [100, capped]}], pause=0.001)
    project.run("--npb-soak=1s").assert_outcomes(passed=1)
    assert soak_of(project).soak.series[-1].rate == pytest.approx(1 / 1.4, abs=0.01)


def test_a_geforce_may_hold_its_temperature_target_and_give_a_baseline(project, box):
    warm = {"throttle_reasons": ["temperature"], "temperature_celsius": 83}
    slower = {"slow": 1.3, "sm_clock_mhz": 1150}
    box.set(cards=[{"name": "NVIDIA GeForce RTX 3090", **warm, "later": [200, slower]}])
    assert project.run("--npb-soak=1s").ret == 0
    assert project.run("--npb-bench=cg --npb-save-baseline").ret == 0


def test_a_twin_that_is_slow_from_the_start_fails_the_run(project, box, capsys):
    box.set(cards=[{}, {}, {"slow": 2, "sm_clock_mhz": 750, "throttle_reasons": ["power cap"]}])
    result = project.run(f"{SOAK} --npb-device=all")
    assert result.ret == 1
    assert "soak on node1 gpu2" in result.stdout.str().replace(platform.node(), "node1")
    result.stdout.fnmatch_lines(["The GPUs were soaked in turn. Add -n auto*"])
    assert kinds(capsys) == ["failed a health check"]


def test_no_soak_starts_until_every_gpu_has_been_checked(project, box):
    box.set(cards=[{}, {"rates": {"full-load": 20e15}}], pause=0.001)  # which takes many rounds
    project.run(f"{SOAK} npb::test_npb[health-slowdown] --npb-device=all -n auto")
    soak_began = min(e["at"] for e in box.events("start") if e["name"] == "pattern-graph")
    assert next(e["at"] for e in box.events("end") if e["card"] == 1) < soak_began


def test_only_as_long_a_soak_makes_a_failed_one_good(project, box, capsys):
    box.set(faults={"cg-graph": "crash"})
    project.run(SOAK).assert_outcomes(failed=1)
    box.set(faults={})
    project.run("--npb-soak=0.1s")
    assert kinds(capsys) == ["failed a health check"]
    project.run(SOAK)
    assert kinds(capsys) == []


@contextlib.contextmanager
def killed_afterwards(process):
    try:
        yield
    finally:
        for item in [*psutil.Process(process.pid).children(), process]:
            item.kill()
        process.communicate()


def test_each_card_has_a_soak(project, box):
    box.set(cards=[{}, {}], pause=0.001)
    project.run("--npb-soak=1s --npb-device=all -n auto").assert_outcomes(passed=2)
    assert [result.status for result in project.last_run.health] == ["passed"] * 2


def test_all_cards_soak_at_once(project, box):
    box.set(cards=[{}, {}], pause=0.01)

    def soaks(event):
        return [entry for entry in box.events(event) if entry["name"] == "pattern-graph"]

    with killed_afterwards(project.start("--npb-soak=1h --npb-device=all -n auto")):
        project.wait_for(lambda: len(soaks("start")) == 2)
        assert not soaks("end")


@pytest.mark.parametrize("workers", ["", "-n 1"])
def test_a_killed_soak_keeps_what_it_saw_and_is_no_pass(project, box, workers):
    box.set(pause=0.01)
    with killed_afterwards(project.start(f"--npb-soak=1h {workers}")):
        project.wait_for(lambda: project.runs and has_a_series(project))
    assert (soak_of(project).status, project.last_run.complete) == ("unfinished", False)
    assert soak_of(project).measured.endswith("of 1 h")
    assert main(["report", "--output=report.html"]) == 0
    page = (project.path / "report.html").read_text(encoding="utf-8")
    assert "Run stopped: soak" in page
    assert all(title in page for title in ("Temperature, °C", "Power, W", "(unfinished)"))


def test_it_shows_its_progress(project, box, monkeypatch):
    monkeypatch.setattr("pytest_npb.plugin.context.FIRST_PROGRESS", 1.5)
    box.set(pause=0.01)
    result = project.run("--npb-soak=2s")
    result.stdout.fnmatch_lines(["soak: * of 2 s, rate 100%, 1500 MHz, 40 °C, 650 W*"])


def test_a_card_that_reports_nothing_says_what_was_not_checked(project, box):
    box.set(driver=None)
    result = project.run(SOAK)
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines(["*Not checked in the soak: ECC errors, Xids, slowdowns."])


KEPT_REPORTS = """
def pytest_terminal_summary(terminalreporter):
    kept = [report for own in terminalreporter.stats.values() for report in own]
    with_series = sum("series" in repr(vars(report)) for report in kept)
    print(len(kept), "kept,", with_series, "with a series")
"""


@pytest.mark.parametrize("workers", ["", "-n 1"])
def test_no_report_that_pytest_keeps_holds_the_series(project, box, workers):
    """Or memory would grow with each save."""
    project.pytester.makeconftest(KEPT_REPORTS)
    project.run(f"{SOAK} {workers}").stdout.fnmatch_lines(["[1-9] kept, 0 with a series"])
    assert has_a_series(project)


def test_real_kernels_pass_on_the_emulator(project):
    arguments = f"{SOAK} --npb-device=emulated --npb-class=S --npb-bench=is,mg -k soak"
    project.run(arguments).assert_outcomes(passed=1)
    assert soak_of(project).soak.rounds >= 4


@pytest.mark.parametrize("argument", ["--npb-soak=10", "--npb-soak=0s", "npb::test_npb[soak]"])
def test_it_needs_a_length_with_a_unit(project, argument):
    result = project.run(argument)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert "10m" in result.stderr.str()


@pytest.mark.gpu
def test_a_real_card_passes(project):
    project.run("--npb-soak=5s").assert_outcomes(passed=1)


@pytest.mark.gpu
def test_a_bit_that_is_really_flipped_fails_it(project, monkeypatch):
    """It is the lowest of a value that the next iteration overwrites."""
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).with_name("sabotage")), prepend=os.pathsep)
    monkeypatch.setenv(
        "SABOTAGE", json.dumps({"cg-graph": ["flip_bit", 65, "normalise", "report"]})
    )
    project.run("--npb-soak=1m --npb-bench=cg -k soak").assert_outcomes(failed=1)
    assert "round 5 differs from the first in report after" in project.failures["test_npb[soak]"]


SECOND_PROCESS = """
import sys
from npb_kernels import devices, loads, runner
card = devices.open_device(0)
with runner.Runner(loads.MultiplyAdd.filling(card.limits, 10), card, "graph") as load:
    input("ready\\n")
    while True:
        load.round()
"""


@pytest.mark.gpu
def test_a_second_process_that_starts_to_load_the_card_fails_it(project):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", SECOND_PROCESS], **pipes) as other:
        try:
            assert other.stdout.readline() == "ready\n"
            with project.start("--npb-soak=30s --npb-bench=cg -k soak") as soaking:
                project.wait_for(lambda: project.runs and has_a_series(project))
                print(file=other.stdin, flush=True)
                soaking.communicate()
        finally:
            other.kill()
    assert soaking.returncode == 1
    assert "the rate sagged" in soak_of(project).measured
