"""Verified, skipped, failed, regressed."""

from collections import Counter
from collections.abc import Iterator

from ....analysis.dataset import Dataset
from ....analysis.gate import Comparison, Verdict
from ....model.grouping import grouped
from ....model.result import FAILED, SKIPPED, VERIFIED, Origin, Result, order
from ....model.units import counted
from ...numbers import format_change, format_moment
from ...table import Cell, Column, Table, Tone, count_column, time_column
from ...text import listed
from ...verdicts import grounds, notes, tally
from .. import charts
from ..names import EMULATED_NOTE, card_names, typeset
from ..parts import Chart, Count, Section

TONES: dict[str, Tone] = {
    FAILED: "bad",
    Verdict.SLOWER: "bad",
    Verdict.INCOMPARABLE: "warn",
    Verdict.NOISY: "warn",
    SKIPPED: "warn",
    Verdict.FASTER: "good",
}
LOOKS = {
    Verdict.SLOWER: {"color": charts.VERMILION, "symbol": "triangle-right", "size": 11},
    Verdict.NOISY: {"color": charts.ORANGE, "symbol": "diamond", "size": 9},
    Verdict.FASTER: {"color": charts.BLUE, "symbol": "triangle-left", "size": 11},
    Verdict.SAME: {"color": charts.GREY, "symbol": "circle", "size": 7},
}
MOST_CASES_DRAWN = 32
MOST_CAUTIONS = 8


def section(dataset: Dataset) -> Section:
    results = [each for each in dataset.own() if not each.is_program] or dataset.shipped()
    if dataset.own() and not results:
        finding = "These are imported profiles: nothing was verified."
        return Section("Verdict", finding, cautions=dataset.warnings, tone="warn")
    cards = card_names(results)
    timed = sorted((e for e in dataset.comparisons if e.change), key=lambda each: order(each.new))
    statuses = Counter(result.status for result in results)
    regressed = sum(each.verdict == Verdict.SLOWER for each in timed) if timed else None
    finding, tone = _finding(dataset, results, timed)
    found = Section("Verdict", finding, tone=tone)
    found.counts = [
        Count(VERIFIED, statuses[VERIFIED], "good"),
        Count(SKIPPED, statuses[SKIPPED], "warn"),
        Count(FAILED, statuses[FAILED], "bad"),
        Count("regressed" if timed else "not compared", regressed, "bad"),
    ]
    found.cautions = list(_cautions(dataset, results, cards))
    if len(found.cautions) > MOST_CAUTIONS:
        rows = [[caution] for caution in found.cautions]
        found.cautions[MOST_CAUTIONS:] = [f"And {len(rows) - MOST_CAUTIONS} more, listed below."]
        found.parts.append(
            Table("All cautions", [Column("Caution", prose=True)], rows, folded=True)
        )
    if timed:
        found.parts.append(_changes_chart(dataset, timed, cards))
    if trouble := _trouble(results, dataset.comparisons, cards):
        found.parts.append(trouble)
    if len(cards) > 1:
        found.parts.append(_by_card(results, timed, cards))
    if timed:
        found.parts.append(_changes_table(timed, cards))
    return found


def _finding(dataset: Dataset, results: list[Result], timed: list[Comparison]) -> tuple[str, Tone]:
    by_status = grouped(results, lambda result: result.status)
    verified, failed = by_status.get(VERIFIED, []), by_status.get(FAILED, [])
    judged = grouped(dataset.comparisons, lambda each: each.verdict)
    slower = judged.get(Verdict.SLOWER, [])
    undecided = [
        each
        for each in dataset.comparisons
        if each.verdict in (Verdict.NOISY, Verdict.INCOMPARABLE)
    ]
    sentences = []
    if failed:
        sentences.append(
            f"{counted(len(failed), 'case')} failed: {listed(e.name for e in failed)}."
        )
    if slower:
        worst = max(slower, key=_estimate)
        sentences.append(
            f"{counted(len(slower), 'case')} regressed, {'most of all ' * (len(slower) > 1)}"
            f"{worst.new.name} by {_estimate(worst):.1%}."
        )
    if not verified:
        sentences.append("Nothing was verified.")
    elif len(verified) == len(results) > 1:
        sentences.append(f"All {len(results)} cases were verified.")
    else:
        sentences.append(f"{len(verified)} of {counted(len(results), 'case')} verified.")
    if undecided:
        sentences.append(f"Against the baseline: {tally(dataset.comparisons)}.")
    elif timed and not slower:
        sentences.append(f"None of the {len(timed)} compared with the baseline regressed.")
    if failed or slower or not verified:
        return " ".join(sentences), "bad"
    return " ".join(
        sentences
    ), "warn" if undecided or dataset.warnings or dataset.stopped else "good"


def _estimate(each: Comparison) -> float:
    assert each.change
    return each.change.estimate


def _cautions(dataset: Dataset, results: list[Result], cards: dict[str, str]) -> Iterator[str]:
    yield from dataset.warnings
    if stopped := dataset.stopped:
        yield (
            f"The latest results of {counted(len(stopped), 'case')} come from a run that was "
            "stopped before its end, so other cases may be missing."
        )
    reached = [result.where for result in results if result.environment]
    if any(where.emulated for where in reached):
        yield EMULATED_NOTE
    if imported := sum(each.origin == Origin.IMPORTED for each in results):
        yield f"For {counted(imported, 'imported case')}, the verdict is that of the log."
    disturbed = Counter(
        (cards[where.card], each) for where in reached for each in where.disturbances
    )
    for (card, disturbance), count in disturbed.items():
        yield f"{card} was {disturbance} in {counted(count, 'case')}."
    changes = [
        difference
        for each in dataset.comparisons
        if each.old
        for difference in each.new.where.changes_since(each.old.where)
    ]
    if changes:
        yield f"Changed since the baseline: {typeset('; '.join(dict.fromkeys(changes)))}."


def _trouble(
    results: list[Result], comparisons: list[Comparison], cards: dict[str, str]
) -> Table | None:
    gated = [each for each in comparisons if not each.passed and each.new.status != FAILED]
    outcomes = [
        (e.new, e.verdict.value, "; ".join([grounds(e).rstrip("."), *notes(e)])) for e in gated
    ]
    explained = {(each.new.card, each.new.name) for each in gated if each.old}
    outcomes += [
        (each, each.status, each.reason or "")
        for each in results
        if each.status != VERIFIED and (each.card, each.name) not in explained
    ]
    outcomes.sort(key=lambda outcome: list(TONES).index(outcome[1]))
    alike = grouped(outcomes, lambda each: (each[1], each[2], each[0].card))
    rows = [
        [
            ", ".join(result.name for result, _, _ in same),
            Cell(outcome, outcome, TONES[outcome]),
            typeset(why),
            *[cards.get(card or "")] * (len(cards) > 1),
        ]
        for (outcome, why, card), same in alike.items()
    ]
    columns = [Column("Cases", prose=True), Column("Outcome"), Column("Why", prose=True)]
    columns += [Column("Card")] * (len(cards) > 1)
    return Table("Cases that need a look", columns, rows) if rows else None


def _by_card(results: list[Result], timed: list[Comparison], cards: dict[str, str]) -> Table:
    compared = grouped(timed, lambda each: each.new.card)
    rows = []
    for card, own in grouped(
        (each for each in results if each.card), lambda e: e.where.card
    ).items():
        statuses = Counter(result.status for result in own)
        slower = sum(each.verdict == Verdict.SLOWER for each in compared.get(card, []))
        rows.append(
            [
                cards[card],
                statuses[VERIFIED],
                _alarm(statuses[SKIPPED], "warn"),
                _alarm(statuses[FAILED], "bad"),
                _alarm(slower, "bad") if card in compared else None,
                format_moment(max(result.measured_at for result in own)),
            ]
        )
    counts = map(count_column, ["Verified", "Skipped", "Failed", "Regressed"])
    columns = [Column("Card", prose=True), *counts, Column("Last run")]
    return Table("By card", columns, sorted(rows, key=lambda row: str(row[0])))


def _alarm(count: int, tone: Tone) -> Cell:
    return Cell(str(count), count, tone if count else "quiet")


def _changes_chart(dataset: Dataset, timed: list[Comparison], cards: dict[str, str]) -> Chart:
    by_size = sorted(timed, key=lambda each: (each.passed, -abs(_estimate(each))))
    largest = list(dict.fromkeys(each.new.name for each in by_size))
    drawn = [each for each in timed if each.new.name in largest[:MOST_CASES_DRAWN]]
    names = list(dict.fromkeys(each.new.name for each in drawn))
    chart = charts.figure(
        {"title": "Change in time (right is slower)", "tickformat": "+~%", "zeroline": True},
        charts.named_axis(names, downwards=True),
        charts.rows_height(len(names), 20),
    )
    for row, name in enumerate(names):
        allowed = dataset.settings.tolerances.of(name)
        chart.add_shape(
            type="rect", x0=-allowed, x1=allowed, y0=row - 0.5, y1=row + 0.5,
            fillcolor="#eef3f7", line_width=0, layer="below",
        )  # fmt: skip
    widest = max(map(dataset.settings.tolerances.of, names))
    chart.update_xaxes(autorangeoptions_include=[-1.3 * widest, 1.3 * widest])
    for verdict, look in LOOKS.items():
        if own := [(e.new, e.change) for e in drawn if e.verdict == verdict and e.change]:
            chart.add_scatter(
                name=verdict.value,
                x=[found.estimate for _, found in own],
                y=[names.index(new.name) for new, _ in own],
                error_x={
                    "array": [found.high - found.estimate for _, found in own],
                    "arrayminus": [found.estimate - found.low for _, found in own],
                    "color": look["color"],
                    "thickness": 1.2,
                    "width": 3,
                },
                mode="markers",
                marker=look,
                showlegend=True,
                **charts.hover(
                    f"{new.name}: {format_change(found.estimate)}\n{cards[new.where.card]}"
                    for new, found in own
                ),
            )
    charts.stamp_if_emulated(chart, min((e.new.where for e in drawn), key=lambda e: not e.emulated))
    note = "Bars are 95% intervals. The shaded band is the tolerance."
    if len(largest) > len(names):
        note += f" These are the {len(names)} of {len(largest)} cases that changed most."
    return Chart("Change since the baseline", chart, note)


def _changes_table(timed: list[Comparison], cards: dict[str, str]) -> Table:
    columns = [
        Column("Case"),
        time_column("Before"),
        time_column("Now"),
        Column("Change", format_change, "fraction"),
        Column("From", format_change, "fraction", "95% interval"),
        Column("To", format_change, "fraction", "95% interval"),
        Column("Verdict"),
        Column("Card"),
    ]
    rows = [
        [
            each.new.name,
            each.old.median,
            each.new.median,
            *(each.change.estimate, each.change.low, each.change.high),
            Cell(each.verdict.value, each.verdict.value, TONES.get(each.verdict, "plain")),
            cards[each.new.where.card],
        ]
        for each in timed
        if each.old and each.change
    ]
    return Table("Each case against the baseline", columns, rows, folded=True)
