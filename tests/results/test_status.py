"""`pytest-npb status`, and the same findings in `history`, `compare` and the report."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from fleets import gpu, moment, nightly, slowed, stored
from prometheus_client.parser import text_string_to_metric_families

STORE = Path(".npb")


def two_events(night, result):
    if night >= 8:
        result = slowed(result, 1.12 if result.name == "cg-A-graph" else 1, driver="580.159")
    return slowed(result, 1.18) if night >= 14 and result.card == "n1g2" else result


def on(card, nights, change):
    return lambda night, each: change(each) if each.card == card and night in nights else each


def wrong(result):
    return replace(result.without_timing("failed", "Wrong result: zeta"), wrong=True)


def kinds(command, *options):
    done = command("status", "--format=json", *options)
    return done.status, [(e["kind"], e["cards"]) for e in json.loads(done.out)["findings"]]


@pytest.mark.parametrize(("baseline_night", "than"), [(None, "before"), (0, "the baseline")])
def test_two_events_are_two_lines_wherever_they_are_shown(command, baseline_night, than):
    stored(STORE, nightly(3, 4, 20, two_events), baseline_night=baseline_night)
    done = command("status")
    card, driver, _, headline = done.out.splitlines()
    assert done.status == 1
    assert card.startswith(f"Slower than {than}: cg-A-graph, mg-A-graph and ft-A-eager"[:15])
    assert " on node1 gpu2, +18." in card or " on node1 gpu2, +17." in card
    assert card.endswith(f"since {moment(5)[:10]}: nothing recorded changed.")
    assert driver.startswith(f"Slower than {than}: cg-A-graph on 12 cards (node0 gpu0, ")
    assert driver.endswith(f"since {moment(11)[:10]}: driver 570.86 -> 580.159.")
    assert headline == "2 findings, on 12 of 12 cards on 3 nodes"

    assert command("history").out.splitlines()[:3] == [card, driver, ""]
    command("report", "--output=r.html")
    page = Path("r.html").read_text(encoding="utf-8").partition('class="counts"')[0]
    assert card in page
    assert driver.replace("->", "\N{RIGHTWARDS ARROW}") in page


def test_compare_groups_a_fleets_failures_before_its_table(command):
    runs = nightly(3, 4, 20, two_events)
    for folder, wanted in [("before", 0), ("after", 19)]:
        stored(Path(folder), {key: run for key, run in runs.items() if key[0] == wanted})
    card, driver, gap, *_ = command("compare", "before", "after").out.splitlines()
    assert ("on node1 gpu2" in card, "cg-A-graph on 11 cards" in driver, gap) == (True, True, "")


def test_a_sound_fleet_is_one_line(command):
    stored(STORE, nightly(2, 2, 10), baseline_night=0)
    done = command("status")
    assert (done.status, done.out) == (0, "Nothing is wrong with 4 cards on 2 nodes\n")


def test_a_wrong_answer_comes_first_and_stays_for_the_period(command):
    slow = on("n0g0", range(6, 12), lambda each: slowed(each, 1.2))
    stored(STORE, nightly(1, 2, 12, lambda n, e: on("n0g1", [7], wrong)(n, slow(n, e))))
    slower = ("slower than before", ["node0 gpu0"])
    assert kinds(command) == (1, [("wrong answer", ["node0 gpu1"]), slower])
    assert (
        kinds(command, "--since=3d") == kinds(command, f"--since={moment(2)[:10]}") == (1, [slower])
    )


def test_a_slowdown_ends_when_it_is_undone_or_accepted(command):
    undone = on("n0g0", range(4, 8), lambda each: slowed(each, 1.2))
    assert kinds(command, stored(Path("a"), nightly(1, 1, 12, undone))) == (0, [])
    lasting = nightly(1, 1, 12, on("n0g0", range(4, 12), lambda each: slowed(each, 1.2)))
    assert kinds(command, stored(Path("b"), lasting, baseline_night=9)) == (0, [])


def test_a_card_that_was_always_slow_is_found_by_its_twins(command):
    stored(STORE, nightly(1, 4, 5, on("n0g3", range(5), lambda each: slowed(each, 1.2))))
    assert kinds(command) == (1, [("slower than its twins", ["node0 gpu3"])])


@pytest.mark.parametrize(
    ("silent_nights", "found"), [(1, []), (4, [("stopped reporting", ["node1 gpu0"])])]
)
def test_a_node_that_stops_reporting_is_found(command, silent_nights, found):
    stored(STORE, nightly(2, 1, 12, on("n1g0", range(12 - silent_nights, 12), lambda each: None)))
    assert kinds(command)[1] == found


def test_a_card_that_its_host_no_longer_shows_is_found_at_once(command):
    stored(STORE, nightly(1, 2, 12, on("n0g1", [11], lambda each: None)))
    assert kinds(command) == (1, [("card missing", ["node0 gpu1"])])


def test_a_card_that_was_replaced_does_not_keep_the_fleet_red(command):
    def change(night, each):
        if each.card == "n0g1" and night >= 8:
            return replace(each, environment=replace(gpu(0, 1), card="fresh"))
        return on("n0g1", [7], wrong)(night, each)

    stored(STORE, nightly(1, 2, 12, change), baseline_night=0)
    assert kinds(command) == (0, [])


def test_a_run_that_may_still_be_going_is_not_called_stopped(command):
    for hours, found in [(0.1, []), (1.5, ["run stopped"])]:
        runs, at = nightly(1, 1, 3), moment((hours - 2) / 24)
        last = runs[2, 0]
        runs[3, 0] = replace(
            last, results=[], complete=False, scope=replace(last.scope, started_at=at)
        )
        assert [kind for kind, _ in kinds(command, stored(Path(str(hours)), runs))[1]] == found


def test_it_cannot_tell_from_no_recent_run_or_past_a_bad_file(command):
    assert command("status").status == 2
    stored(STORE, nightly(1, 1, 1))
    assert command("status", "--since=1h").status == 2
    (STORE / "runs/cut.json").write_text("{")
    assert kinds(command) == (2, [("unreadable", [])])


def test_json_and_prometheus_give_a_verdict_for_each_card(command):
    stored(STORE, nightly(2, 2, 3, on("n1g0", [1], wrong)))
    document = json.loads(command("status", "--format=json").out)
    assert [each["verdict"] for each in document["cards"]] == ["ok", "ok", "wrong answer", "ok"]
    assert document["nodes"] == [
        {"node": "node0", "verdict": "ok"},
        {"node": "node1", "verdict": "wrong answer"},
    ]
    done = command("status", "--format=prometheus")
    metrics = {each.name: each.samples for each in text_string_to_metric_families(done.out)}
    assert done.status == 1
    assert [e.labels["card"] for e in metrics["npb_card_ok"] if not e.value] == ["node1 gpu0"]
    assert [e.labels["kind"] for e in metrics["npb_findings"] if e.value] == ["wrong answer"]
    assert len(metrics["npb_card_last_report_timestamp_seconds"]) == 4
    assert all(sample.timestamp is None for samples in metrics.values() for sample in samples)
