"""What `pytest-npb compare` prints where there can be no verdict: ratios, and what limits them."""

import itertools
import statistics
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from ..analysis.hardware import Speedup, host_difference, price_of
from ..analysis.ratios import caveat, platform
from ..model.prices import Prices
from ..model.result import Result, order
from .numbers import format_ratio, format_seconds
from .output import Output
from .table import Table

Pairs = list[tuple[Result, Result]]  # old and new timings, of one platform on each side
Record = dict[str, Any]


def ratios_output(why: str, platforms: list[Pairs], prices: Prices) -> Output:
    output = Output(f"No verdict: {why}", data={"ratios": [], "geometric_means": []})
    add_ratios(output, platforms, prices)
    output.remarks += host_difference(itertools.chain(*platforms))
    if not platforms:
        output.remarks.append(
            "No case is in both. Emulated times are never set against hardware's."
        )
    return output


def add_ratios(output: Output, platforms: list[Pairs], prices: Prices | None = None) -> None:
    """A table for each pair of platforms."""
    if not platforms:
        return
    ratios: list[Record] = []
    means: list[Record] = []
    remarks: list[str] = []
    for unordered in platforms:
        pairs = sorted(unordered, key=lambda pair: (order(pair[1]), order(pair[0])))
        before, after = pairs[0]
        records = [_record(old, new) for old, new in pairs]
        mean = statistics.geometric_mean(record["speedup"] for record in records)
        ratios += records
        paid, asked = price_of(before, prices), price_of(after, prices)
        value = mean * paid / asked if paid and asked else None
        sides = _side("old", before) | _side("new", after)
        means.append({**sides, "speedup": mean, "speedup_for_the_money": value})
        rows = [_row(record, with_end_to_end=before.on_cpu != after.on_cpu) for record in records]
        for name, ratio in [("geometric mean", mean), ("for the same money", value)]:
            if ratio:
                rows.append(
                    dict.fromkeys(rows[0]) | {"Case": name, "Speed-up": format_ratio(ratio)}
                )
        output.tables.append(
            Table.of(f"{platform(before)} (old) against {platform(after)} (new)", rows)
        )
        remarks += [*_caveats(records), *_cautions(pairs)]
    output.remarks += dict.fromkeys(remarks)
    output.data |= {"ratios": ratios, "geometric_means": means}


def _side(side: str, result: Result) -> Record:
    return {
        f"{side}_device": result.where.device,
        f"{side}_threads": result.where.threads,
        f"{side}_implementation": result.implementation,
    }


def _record(old: Result, new: Result) -> Record:
    return {
        "case": old.name if new.implementation and not old.implementation else new.name,
        **_side("old", old),
        **_side("new", new),
        "old_seconds": old.median,
        "new_seconds": new.median,
        "speedup": old.median / new.median,
        "end_to_end_speedup": old.end_to_end and new.end_to_end and old.end_to_end / new.end_to_end,
        "caveat": caveat(old, new),
    }


def _row(record: Record, *, with_end_to_end: bool) -> Record:
    row = {
        "Case": record["case"],
        "Old": format_seconds(record["old_seconds"]),
        "New": format_seconds(record["new_seconds"]),
        "Speed-up": format_ratio(record["speedup"]),
    }
    if with_end_to_end:
        in_all = record["end_to_end_speedup"]
        row["End to end"] = in_all and format_ratio(in_all)
    return row


def _caveats(records: list[Record]) -> Iterator[str]:
    cases = defaultdict(list)
    for record in records:
        if record["caveat"]:
            cases[record["caveat"]].append(record["case"])
    for text, names in cases.items():
        subject = "These ratios are" if len(names) == len(records) > 1 else f"{', '.join(names)}:"
        yield f"{subject} {text}"


def _cautions(pairs: Pairs) -> Iterator[str]:
    for pair in pairs:
        yield from (f"{r.name}: {r.caution}" for r in pair if r.caution)
        cpu, gpu = sorted(pair, key=lambda each: not each.on_cpu)
        if cpu.on_cpu and not gpu.on_cpu:
            speedup = Speedup(gpu, cpu)
            if speedup.warning:
                yield speedup.warning
            if not speedup.end_to_end:
                yield "A log has only its timed region: --npb-cpu-binaries gives both ratios"
