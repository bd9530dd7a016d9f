"""Several cards, several hosts and several runs at once."""

import contextlib
import os
import re
import subprocess
import sys
from collections import Counter

import pytest

from pytest_npb.cli import main
from pytest_npb.measure.locks import card_lock

pytestmark = pytest.mark.slow

GRAPH = "--npb-mode=graph"
UUID = "GPU-00000000-0000-0000-0000-00000000000{}"


def assert_never_shared(box):
    events = sorted(box.events("any"), key=lambda event: event["at"])
    for card in {event["card"] for event in events}:
        kinds = [event["event"] for event in events if event["card"] == card]
        assert kinds == ["start", "end"] * (len(kinds) // 2)


def test_two_workers_time_store_and_gate_as_one_does(project, box):
    options = "--npb-class=S --npb-device=emulated -n 2"
    result = project.run(
        f"{options} --benchmark-json=out.json --benchmark-only --benchmark-sort=min"
    )
    result.assert_outcomes(passed=16)
    result.stdout.fnmatch_lines(["*benchmark 'npb class S (emulated)': 16 tests*"])
    assert "disabled" not in result.stdout.str() + result.stderr.str()
    assert [
        len(benchmark["stats"]["data"]) for benchmark in project.json("out.json")["benchmarks"]
    ] == [3] * 16
    assert len(project.runs) == 1
    assert_never_shared(box)

    assert main(["promote", "out.json"]) == 0
    box.set(slow={"cg-graph": 1.1})
    project.run(f"{options} --npb-compare").assert_outcomes(passed=15, failed=1)
    assert "slower" in project.failures["test_npb[cg-S-graph]"]


def test_auto_starts_a_worker_for_each_visible_card(project, box, monkeypatch):
    box.set(cards=[{}, {}, {}, {}])
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", f"{UUID.format(4)},1")
    result = project.run("--npb-bench=cg,mg -n auto")
    result.assert_outcomes(passed=4)
    result.stdout.fnmatch_lines(["2 workers *"])
    places = [result.where for result in project.last_run.results]
    joined = {(where.index, where.uuid, where.temperature_celsius) for where in places}
    assert joined == {(0, UUID.format(4), 43), (1, UUID.format(2), 41)}


def test_a_replaced_worker_returns_to_its_own_card(project, box):
    box.set(cards=[{}, {}, {}], faults={"mg-eager": "kill pytest once"})
    project.run("--npb-bench=mg,cg,ep -n 2 --dist=each").assert_outcomes(passed=11, failed=1)
    cards = {event["parent"]: event["card"] for event in box.events("start")}
    assert len(cards) == 3
    assert set(cards.values()) == {0, 1}


def test_a_box_of_four_mixed_cards_with_a_crash_and_a_slow_card(project, box):
    cards = [{}, {}, {}, {"name": "Small", "gib": 3, "slow": 9}]
    options = f"--npb-class=C --npb-bench=ep,ft,cg {GRAPH} --npb-device=all -n auto"
    box.set(cards=cards)
    project.run(options).assert_outcomes(passed=11, skipped=1)
    assert_never_shared(box)
    assert main(["promote", "latest"]) == 0
    assert len(list(project.path.glob(".npb/baselines/*.json"))) == 4

    cards[1] = {"slow": 1.2}
    box.set(cards=cards, faults={"cg-graph": "kill pytest once"})
    result = project.run(f"{options} --npb-compare --benchmark-json=out.json")
    result.stdout.fnmatch_lines(
        ["replacing crashed worker*", "Slower than the baseline: * on * gpu1, +20.0%*"]
    )
    assert len(re.findall("Slower than", result.stdout.str())) == 1
    slower = {name for name, text in project.failures.items() if "slower" in text}
    assert {"test_npb[ep-C-graph-gpu1]", "test_npb[ft-C-graph-gpu1]"} <= slower
    assert all("gpu1" in name for name in slower)
    document = project.json("out.json")
    names = Counter(benchmark["name"] for benchmark in document["benchmarks"])
    assert set(names.values()) == {1}
    assert {f"test_npb[ep-C-graph-gpu{card}]" for card in range(4)} <= set(names)
    assert [entry["environment"]["device"] for entry in document["npb"]["skipped"]] == ["Small"]


def test_one_broken_card_fails_a_run_that_others_pass(project, box):
    box.set(cards=[{}, {"fault": "fell off the bus"}])
    project.run("--npb-bench=ep --npb-device=0,1").assert_outcomes(passed=2, failed=1, skipped=1)
    assert project.failures == {"test_npb[ep-A-eager-gpu1]": "fell off the bus"}


@contextlib.contextmanager
def socket_server(folder, visible):
    folder.mkdir()
    script = """
import execnet.script.socketserver as server
from execnet.gateway_base import get_execmodel
server.execmodel = model = get_execmodel("main_thread_only")
listening = server.bind_and_listen("127.0.0.1:0", model)
print("port", listening.getsockname()[1], flush=True)
server.startserver(listening, loop=True)
"""
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": visible, "STAND_IN_HOST": folder.name}
    with subprocess.Popen(
        [sys.executable, "-c", script],
        cwd=folder,
        env=environment,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            port = next(line.split()[1] for line in process.stdout if line.startswith("port"))
            yield f"--tx socket=127.0.0.1:{port}"
        finally:
            process.kill()


def test_other_hosts_join_and_need_not_see_the_store(project, box, tmp_path):
    box.set(cards=[{}, {}])
    record = project.run(f"--npb-bench=ep {GRAPH} --npb-device=all")
    assert (record.ret, main(["promote", "latest"])) == (0, 0)
    box.set(cards=[{}, {"slow": 1.5}])
    with (
        socket_server(tmp_path / "east", "0") as east,
        socket_server(tmp_path / "west", "1") as west,
    ):
        result = project.run(f"--npb-bench=ep {GRAPH} --npb-compare --dist=each {east} {west}")
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["Slower than the baseline: * on west gpu0, +50.0%*"])
    places = {(result.where.host, result.where.uuid) for result in project.last_run.results}
    assert places == {("east", UUID.format(1)), ("west", UUID.format(2))}
    assert not list(tmp_path.glob("*st/**/.npb"))


def test_two_runs_take_turns_on_a_card_and_both_are_saved(project, box):
    box.set(pause=0.05)
    runs = [
        project.start(f"--npb-bench={name} {GRAPH} --npb-save-baseline") for name in ("cg", "mg")
    ]
    for process in runs:
        output, _ = process.communicate()
        assert process.returncode == 0, output
    assert_never_shared(box)
    assert len(project.runs) == 2
    project.run(f"--npb-bench=cg,mg {GRAPH} --npb-compare").assert_outcomes(passed=2)


def test_a_gate_lists_the_cases_that_it_left_out_on_its_own_node_alone(project, box, monkeypatch):
    for number, host in enumerate(["east", "west"], 1):
        monkeypatch.setenv("STAND_IN_HOST", host)
        box.set(cards=[{"uuid": UUID.format(number)}])
        project.run(f"--npb-bench=cg,mg {GRAPH} --npb-save-baseline").assert_outcomes(passed=2)
    result = project.run(f"--npb-bench=cg {GRAPH} --npb-compare")
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines(["Not in the new run: mg-A-graph on west gpu0."])
    result.stdout.no_fnmatch_line("*east gpu0*")


def test_waiting_for_a_card_is_shown_and_bounded(project, box, monkeypatch):
    monkeypatch.setattr("pytest_npb.plugin.context.FIRST_PROGRESS", 0)
    with card_lock(UUID.format(1), 1, print):
        result = project.run("--npb-bench=ep --npb-lock-timeout=0.2")
    result.stdout.fnmatch_lines(["*waiting for another test to release the GPU*"])
    assert "still held the GPU after 0.2 s" in project.failures["test_npb[ep-A-eager]"]
    assert box.events("start") == []


@pytest.mark.linux
def test_locks_are_open_to_other_users(project, tmp_path):
    umask = os.umask(0o077)
    try:
        with card_lock("card", 1, print):
            modes = [path.stat().st_mode & 0o7777 for path in (tmp_path / "locks").glob("**/*")]
    finally:
        os.umask(umask)
    assert modes == [0o666]
    assert (tmp_path / "locks").stat().st_mode & 0o7777 == 0o777
