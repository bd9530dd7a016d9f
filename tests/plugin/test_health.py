"""`--npb-bench=health`, on the scripted box and on the emulator."""

import itertools
import json
import uuid

import pytest

from npb_kernels.devices import Condition
from pytest_npb.cli import main
from pytest_npb.measure.locks import card_lock
from pytest_npb.model.health import CHECKS

pytestmark = pytest.mark.slow

HEALTH, SENSORS = "--npb-bench=health", "--npb-bench=sensors"
HALF_WIDTH = {"pcie_width": 8, "rates": {"h2d-pinned": 20e9}}
GEFORCE = {
    **dict.fromkeys(vars(Condition())),
    **dict.fromkeys(["uncorrectable", "xids", "throttle_reasons", "power_limit_watts"]),
    "name": "GeForce",
    "gib": 3,
}


def verdicts(project):
    return {
        result.name.removeprefix("health-"): result.status for result in project.last_run.health
    }


def status(capsys):
    capsys.readouterr()
    code = main(["status", "--format=json"])
    return code, json.loads(capsys.readouterr().out)["findings"]


def test_a_healthy_gpu_passes_with_no_baseline_in_one_line(project, box, capsys):
    box.set(cards=[{"throttle_reasons": ["power cap"], "corrected_errors": 3}])
    result = project.run(HEALTH)
    result.assert_outcomes(passed=len(CHECKS) - 2, skipped=2)
    assert result.ret == 0
    lines = [
        "*= NAS Parallel Benchmarks =*",
        "Health of * gpu0: Big, 80.00 GiB: 11 passed",
        "Not checked: health-peer-copy: it needs two GPUs*",
        "Not checked: health-nvlink: the GPU has no NVLink in use.",
        "",
    ]
    result.stdout.fnmatch_lines(lines, consecutive=True)
    assert status(capsys) == (0, [])
    project.run(f"{HEALTH} -v -k bandwidth").stdout.fnmatch_lines(
        ["  passed *health-bandwidth: 2,98?.? GB/s, 89% of the peak; expected at least 78% of*"]
    )


FAULTS = {
    "slow memory": ({"rates": {"copy": 2.04e12}}, "bandwidth", "61% of the peak*78%*nvidia-smi"),
    "slow doubles": ({"rates": {"fp64": 16e12}}, "fp64", "48% of the peak*33,500.0 GFLOP/s"),
    "narrow link": (
        {"pcie_width": 8, "slot_width": 16, "rates": {"h2d-pinned": 20e9}},
        "pcie-link",
        "PCIe 5.0 x8 under load*Expected PCIe 5.0 x16*Reseat",
    ),
    "slow transfers": ({"rates": {"d2h-pinned": 9e9}}, "pcie-transfer", "9.0 GB/s, 14%*NUMA"),
    "braked": ({"throttle_reasons": ["power brake"]}, "slowdown", "power brake*power cables"),
    "low limit": ({"power_limit_watts": 350}, "power-limit", "350 W*700 W*nvidia-smi -pl 700"),
    "ecc": ({"uncorrectable": 2}, "ecc", "2 uncorrectable errors*out of service"),
    "remapping pending": ({"remapping_pending": True}, "remapping", "waiting*reboot"),
    "errors under load": (
        {"nvlinks_up": 18, "nvlink_errors": 0, "later": [20, {"nvlink_errors": 3}]},
        "nvlink",
        "3 new NVLink replays",
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_fails_its_own_check_and_says_what_to_do(project, box, fault):
    card, check, message = FAULTS[fault]
    box.set(cards=[card])
    assert ("\nHardware fault: " in project.run(HEALTH).stdout.str()) == (check != "power-limit")
    ((test, text),) = project.failures.items()
    assert test == f"test_npb[health-{check}]"
    pytest.LineMatcher([" ".join(text.split())]).fnmatch_lines([f"health-{check}: *{message}*"])


@pytest.mark.parametrize("arguments", [HEALTH, "--npb-soak=0.1s"])
def test_memory_that_another_process_holds_is_no_pass_and_no_fault(project, box, capsys, arguments):
    box.set(cards=[{"used": 80 - 74 / 1024}])
    result = project.run(arguments)
    assert result.ret == 1
    result.stdout.no_fnmatch_line("Hardware fault*")
    assert {finding["kind"] for finding in status(capsys)[1]} == {"nothing verified"}
    assert project.run(f"{arguments} --npb-vram=50MiB").ret == 1
    box.set(cards=[{"used": 40}])
    assert project.run(arguments).ret == 1
    assert project.run(f"{arguments} --npb-vram=30GiB").ret == 0
    assert status(capsys) == (0, [])


def test_a_desktop_keeps_some_of_its_memory(project, box):
    box.set(cards=[{"gib": 8, "used": 2.5, "desktop": True}])
    assert project.run(f"{HEALTH} -k memory").ret == 0
    assert "no wrong bit in 4.4" in project.last_run.health[0].measured


def test_a_multiprocessor_that_was_not_reached_is_no_pass(project, box):
    box.set(cards=[{"reached": 131}])
    assert project.run(HEALTH).ret == 1
    assert "only 131 of its 132" in project.last_run.health[CHECKS.index("health-compute")].measured


@pytest.mark.parametrize("first", ["--npb-bench=cg", SENSORS])
def test_a_reboot_does_not_hide_an_uncorrectable_error(project, box, capsys, first):
    box.set(cards=[{"lifetime_uncorrectable": 1}])
    assert project.run(first).ret == 0
    box.set(cards=[{"lifetime_uncorrectable": 2}])
    assert project.run(SENSORS).ret == 1
    assert "gained 1 uncorrectable error" in project.failures["test_npb[health-ecc]"]
    assert (project.run(SENSORS).ret, status(capsys)[0]) == (0, 1)


def test_a_link_is_held_to_its_earlier_runs_until_it_is_resolved(project, box, monkeypatch):
    monkeypatch.setattr("pytest_npb.analysis.stores.index.LARGE_STORE_BYTES", 0)
    link = f"{HEALTH} -k pcie-link --npb-node=node1"
    assert project.run(link).ret == 0
    box.set(cards=[HALF_WIDTH])
    assert [project.run(link).ret, project.run(f"{link} -n 1").ret] == [1, 1]
    assert "x16, as in an earlier run" in project.failures["test_npb[health-pcie-link]"]
    assert main(["resolve", "node1", "--note", "moved behind a switch"]) == 0
    assert project.run(link).ret == 0


@pytest.mark.parametrize(
    ("gpus", "behind"),
    [
        ([HALF_WIDTH, HALF_WIDTH], None),
        ([{}, HALF_WIDTH], "8 lanes, 50% below its twins' 16 lanes"),
        ([{"slot_width": 16}, HALF_WIDTH | {"slot_width": 8}], None),
        ([{"nvlinks_up": 12}, {"nvlinks_up": 8}], "8 NVLinks"),
    ],
)
def test_links_are_compared_with_twins(project, box, capsys, gpus, behind):
    box.set(cards=gpus)
    checks = [f"npb::test_npb[health-{name}]" for name in ("pcie-link", "pcie-transfer", "nvlink")]
    assert project.run(f"{' '.join(checks)} --npb-device=all").ret == bool(behind)
    assert [behind in finding["cause"] for finding in status(capsys)[1]] == [True] * bool(behind)


def test_each_gpu_copies_to_each_other(project, box):
    box.set(cards=[{}, {}, {"peer_rates": {"0": 20e9}}])
    project.run(f"{HEALTH} -k peer --npb-device=all -n auto").assert_outcomes(passed=2, failed=1)
    pairs = sorted((event["card"], event["peer"]) for event in box.events("start"))
    assert pairs == list(itertools.permutations(range(3), 2))
    assert "20.0 GB/s to gpu0 over NVLink" in project.failures["test_npb[health-peer-copy-gpu2]"]


def test_a_gpu_whose_copies_are_all_slow_shows_against_twins(project, box, capsys):
    box.set(cards=[{}, {"slow": 2}])
    assert project.run(f"{HEALTH} -k peer --npb-device=all").ret == 1
    assert "50% below its twins" in status(capsys)[1][0]["cause"]


def test_sensors_need_no_context_and_no_lock(project, box):
    box.set(cards=[{}, {"throttle_reasons": ["power brake"], "used": 79}])
    with card_lock(f"GPU-{uuid.UUID(int=1)}", patience=1, waiting=print):
        result = project.run(f"{SENSORS} --npb-device=all --npb-lock-timeout=1")
    assert (result.ret, list(project.failures)) == (1, ["test_npb[health-slowdown-gpu1]"])
    assert box.opened_cards == set()


def test_sensors_close_only_what_needs_no_load(project, box, capsys):
    box.set(cards=[{"throttle_reasons": ["temperature"], "remapping_pending": True}])
    project.run(HEALTH)
    box.set(cards=[{}])
    assert project.run(SENSORS).ret == 0
    assert [finding["cases"] for finding in status(capsys)[1]] == [["health-slowdown"]]


def test_an_xid_fails_the_check_that_it_falls_in(project, box):
    box.set(cards=[{"later": [1, {"xids": ["Xid 48"]}]}])
    project.run(f"{HEALTH} -k fp32").assert_outcomes(failed=1)
    assert "Hardware error: Xid 48" in project.failures["test_npb[health-fp32]"]


def test_a_wrong_bit_in_memory_is_a_wrong_answer_that_no_rerun_undoes(project, box, capsys):
    box.set(faults={"pattern-graph": "wrong in round 2"})
    project.run(f"{HEALTH} -k memory").assert_outcomes(failed=1)
    box.set(faults={})
    project.run(f"{HEALTH} -k memory").assert_outcomes(passed=1)
    assert [entry["kind"] for entry in status(capsys)[1]] == ["wrong answer"]


def test_what_a_geforce_cannot_report_is_not_checked(project, box):
    box.set(cards=[GEFORCE])
    result = project.run(HEALTH)
    result.assert_outcomes(passed=5, skipped=8)
    assert result.ret == 0
    passed = [name for name, verdict in verdicts(project).items() if verdict != "not checked"]
    assert passed == ["bandwidth", "fp64", "fp32", "compute", "memory"]
    result.stdout.fnmatch_lines(["Not checked: health-ecc: the GPU has no ECC*"])


def test_a_run_that_checks_nothing_fails(project, box):
    box.set(cards=[GEFORCE | {"peaks": [None] * 3}])
    result = project.run(f"{HEALTH} -k fp")
    assert (result.ret, verdicts(project)) == (1, {"fp64": "not checked", "fp32": "not checked"})


def test_a_link_that_does_not_carry_the_data_is_not_judged(project, box):
    box.set(cards=[{"pcie_width": 1}])
    project.run(f"{HEALTH} -k pcie").assert_outcomes(skipped=2)


@pytest.mark.parametrize(
    ("tolerance", "code"),
    [("health-bandwidth=5%", 1), ("health-*=5%", 1), ("*=5%", 0), ("5%", 0), ("health*=20%", 0)],
)
def test_a_threshold_is_set_only_by_a_line_that_is_meant_for_it(project, box, tolerance, code):
    assert project.run(f"npb::test_npb[health-bandwidth] --npb-tolerance={tolerance}").ret == code


@pytest.mark.parametrize("workers", ["", "-n auto"])
def test_slow_memory_shows_against_twins(project, box, capsys, workers):
    slower = {"rates": {"copy": 2.65e12}}
    box.set(cards=[{}, slower, slower | {"name": "Other"}])
    result = project.run(f"{HEALTH} -k bandwidth --npb-device=all {workers}")
    result.assert_outcomes(passed=3)
    assert result.ret == 1
    code, (finding,) = status(capsys)
    assert (code, finding["kind"]) == (1, "failed a health check")
    assert (finding["cards"][0].split()[1], finding["cases"]) == ("gpu1", ["health-bandwidth"])
    assert "11% below its twins" in finding["cause"]


def test_a_card_behind_its_twins_also_fails_a_comparison_by_ratios(project, box, capsys):
    box.set(cards=[{}, {"rates": {"copy": 2.65e12}}])
    project.run("--npb-bench=health,cg --npb-device=all")
    capsys.readouterr()
    assert main(["compare", "h100", ".npb"]) == 1
    assert "11% below its twins" in " ".join(capsys.readouterr().out.split())


def test_status_ranks_a_failed_check_second_until_it_passes(project, box, capsys):
    box.set(
        cards=[{"remapping_pending": True}], faults={"cg-graph": "wrong once", "cg-eager": "crash"}
    )
    project.run("--npb-bench=health,cg")
    kinds = [entry["kind"] for entry in status(capsys)[1]]
    assert kinds == ["wrong answer", "failed a health check", "failed"]
    box.set(cards=[{"remapping_pending": None}])
    project.run(f"{HEALTH} -k remapping")
    assert "failed a health check" in [entry["kind"] for entry in status(capsys)[1]]
    box.set(cards=[{}])
    project.run(f"{HEALTH} -k remapping")
    assert "failed a health check" not in [entry["kind"] for entry in status(capsys)[1]]


def test_a_card_that_cannot_be_opened_fails_once(project, box, capsys):
    box.set(cards=[{"fault": "it has fallen off the bus"}])
    project.run(HEALTH).assert_outcomes(failed=1, skipped=len(CHECKS) - 1)
    assert "fallen off" in status(capsys)[1][0]["cause"]
    box.set(cards=[{}])
    project.run(HEALTH)
    assert status(capsys) == (0, [])


def test_an_anonymous_run_keeps_its_figures(project, box, monkeypatch):
    monkeypatch.setenv("STAND_IN_HOST", "secret")
    project.run(f"{HEALTH} --npb-anonymous")
    assert "secret" not in project.runs[-1].read_text()
    assert "GB/s" in project.last_run.health[0].measured


def test_the_emulator_has_its_units_and_its_memory_checked(project):
    project.run(f"{HEALTH} --npb-device=emulated").assert_outcomes(passed=2, skipped=11)


@pytest.mark.gpu
def test_a_real_card_is_healthy(project):
    assert project.run(HEALTH).ret == 0
