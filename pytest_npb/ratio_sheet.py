"""What `pytest-npb compare` prints where there can be no verdict: ratios, and what limits them."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from .cases import order
from .results.hardware import Speedup
from .results.ratios import caveat, platform
from .results.result import Result
from .sheet import Sheet
from .units import format_seconds

Pairs = list[tuple[Result, Result]]  # old and new timings, of one platform on each side
Record = dict[str, Any]


def add_ratios(sheet: Sheet, platforms: Iterable[Pairs]) -> None:
    """A table for each pair of platforms."""
    ratios: list[Record] = []
    means: list[Record] = []
    remarks: list[str] = []
    for unordered in platforms:
        pairs = sorted(unordered, key=lambda pair: (order(pair[1]), order(pair[0])))
        before, after = pairs[0]
        records = [_record(old, new) for old, new in pairs]
        mean = statistics.geometric_mean(record["speedup"] for record in records)
        ratios += records
        means.append({**_side("old", before), **_side("new", after), "speedup": mean})
        rows = [_row(record, with_end_to_end=before.on_cpu != after.on_cpu) for record in records]
        rows.append(dict.fromkeys(rows[0]) | {"Case": "geometric mean", "Speed-up": f"{mean:.2f}x"})
        sheet.tables.append((f"{platform(before)} (old) against {platform(after)} (new)", rows))
        remarks += [*_caveats(records), *_cautions(pairs)]
    sheet.remarks += dict.fromkeys(remarks)
    sheet.data |= {"ratios": ratios, "geometric_means": means}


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
        "Speed-up": f"{record['speedup']:.2f}x",
    }
    if with_end_to_end:
        row["End to end"] = record["end_to_end_speedup"] and f"{record['end_to_end_speedup']:.2f}x"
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
        yield from (f"{r.name}: {r.extras['caution']}" for r in pair if "caution" in r.extras)
        cpu, gpu = sorted(pair, key=lambda each: not each.on_cpu)
        if cpu.on_cpu and not gpu.on_cpu:
            speedup = Speedup(gpu, cpu)
            if speedup.warning:
                yield speedup.warning
            if not speedup.end_to_end:
                yield "A log has only its timed region: --npb-cpu-binaries gives both ratios"
