"""Results in pytest-benchmark's JSON, and back. docs/file-format.md describes it."""

import dataclasses
import itertools
import math
import types
import typing
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import pytest_benchmark
from pytest_benchmark.stats import Stats

from .environment import Environment
from .profile import Profile
from .result import FAILED, RATE_UNITS, SKIPPED, VERIFIED, Result, now

SCHEMA = 1
RENAMED = {"problem_class": "class"}  # a keyword in Python
SHORTEST, LONGEST = 1e-12, 1e9  # seconds that a round can have taken
SMALLEST, LARGEST = 1e-30, 1e30  # for any other figure


@dataclass(frozen=True)
class Run:
    results: list[Result] = field(default_factory=list)
    complete: bool = True  # false while it runs, and for good if it was stopped
    commit: dict[str, Any] = field(default_factory=dict)  # pytest-benchmark's commit_info


def encode(run: Run) -> dict[str, Any]:
    return {
        "machine_info": {},  # a run can span machines, so each result describes its own
        "commit_info": run.commit,
        "benchmarks": [encode_entry(result) for result in run.results if result.takes],
        "datetime": now(),
        "version": pytest_benchmark.__version__,
        "npb": encode_header(run),
    }


def encode_header(run: Run) -> dict[str, Any]:
    untimed = {
        status: [_encode_fields(result) for result in run.results if result.status == status]
        for status in (SKIPPED, FAILED)
    }
    return {"schema": SCHEMA, "complete": run.complete, **untimed}


def encode_entry(result: Result) -> dict[str, Any]:
    stats: Any = Stats()  # type: ignore[no-untyped-call]
    stats.data = result.rounds
    fullname = f"npb::test_npb[{result.name}]" if result.benchmark else result.name
    params: dict[str, Any] = {
        "benchmark": result.benchmark,
        "class": result.problem_class,
        "mode": result.mode,
    }
    if result.size:
        params |= {"size": result.size}
    return {
        "group": _group(result),
        "name": fullname.partition("::")[2] or fullname,
        "fullname": fullname,
        "params": params,
        "param": result.name if result.benchmark else None,
        "extra_info": {"npb": _encode_fields(result)},
        "options": {},
        "stats": stats.as_dict() | {"data": stats.data, "iterations": 1},
    }


def _group(result: Result) -> str:
    """What pytest-benchmark sets side by side in one table."""
    if result.size:
        group = f"{'transfer' if result.unit == 'GB/s' else 'dense'} {_scale(result)}"
    else:
        group = f"npb {_scale(result)}" if result.benchmark else "gpu_benchmark"
    kinds = {"emulated": result.where.emulated, "CPU": result.on_cpu, "contended": result.contended}
    return group + "".join(f" ({kind})" for kind, holds in kinds.items() if holds)


def _scale(result: Result) -> str:
    return f"class {result.problem_class}" if result.problem_class else f"n={result.size}"


def _encode_fields(result: Result) -> dict[str, Any]:
    plain = dataclasses.replace(result, takes=[]).to_plain()
    del plain["status"]
    return {
        "schema": SCHEMA,
        **{RENAMED.get(name, name): value for name, value in plain.items()},
        "verified": result.status == VERIFIED,
        "mops": result.mops,
        "takes": [len(take) for take in result.takes],
    }


def decode(document: Any) -> Run:
    """Raises a `ValueError` that says what is wrong with the document."""
    if not isinstance(document, dict) or not isinstance(document.get("benchmarks"), list):
        raise ValueError("no NPB results: it is not pytest-benchmark's JSON")
    try:
        header = document.get("npb", {"schema": SCHEMA})
        _require_schema(header)
        entries = [each for each in document["benchmarks"] if "npb" in each.get("extra_info", ())]
        results = [_decode_entry(entry) for entry in entries]
        for status in (SKIPPED, FAILED):
            results += [_decode_fields(each, status, []) for each in header.get(status, [])]
    except KeyError as error:
        raise ValueError(f"damaged: the field {error} is missing") from None
    except (AttributeError, TypeError) as error:
        raise ValueError(f"damaged: {error}") from None
    if not results:
        raise ValueError("no NPB results: none of its benchmarks was recorded by pytest-npb")
    return Run(results, header.get("complete", True) is True, document.get("commit_info") or {})


def _require_schema(fields: dict[str, Any]) -> None:
    if not isinstance(fields["schema"], int):
        raise TypeError(f"the schema is {fields['schema']!r}, not a number")
    if fields["schema"] > SCHEMA:
        raise ValueError(
            f"its schema is {fields['schema']}, newer than the {SCHEMA} that this version reads. "
            "Upgrade pytest-npb"
        )


def _decode_entry(entry: dict[str, Any]) -> Result:
    fields = entry["extra_info"]["npb"]
    _require_schema(fields)
    if fields["verified"] is not True:
        return _decode_fields(fields | {"reason": "not verified"}, FAILED, [])
    rounds = entry["stats"]["data"]
    if not (rounds and SHORTEST < min(rounds) <= max(rounds) < LONGEST and sum(rounds) > 0):  # NaN
        raise TypeError(f"the rounds of {fields['name']} are not all times above zero")
    if fields["environment"] is None:
        raise TypeError(f"{fields['name']} has a timing but no environment")
    return _decode_fields(fields, VERIFIED, _split(rounds, fields.get("takes", [])))


def _split(rounds: list[float], sizes: list[int]) -> list[list[float]]:
    if sum(sizes) != len(rounds) or min(sizes) < 1:
        return [rounds]
    bounds = itertools.pairwise(itertools.accumulate(sizes, initial=0))
    return [rounds[start:end] for start, end in bounds]


def _decode_fields(fields: dict[str, Any], status: str, takes: list[list[float]]) -> Result:
    environment = fields["environment"]
    if environment is not None:
        environment = Environment(**_checked(environment, ENVIRONMENT_TYPES, ["device", "card"]))
    fields = fields | {"environment": environment, "status": status, "takes": takes}
    fields |= {ours: fields.get(theirs) for ours, theirs in RENAMED.items()}
    fields["measured_at"] = _in_utc(fields["measured_at"])
    result = Result(**_checked(fields, RESULT_TYPES, ["name"]))
    _require_figures(result)
    Profile.of(result)
    return result


def _require_figures(result: Result) -> None:
    """Everything that a ratio is made of."""
    if result.unit not in RATE_UNITS:
        raise TypeError(f"the unit of {result.name} cannot be {result.unit!r:.40}")
    figures = {name: getattr(result, name) for name in ("size", "end_to_end", "operations", "peak")}
    figures = {name: value for name, value in figures.items() if value is not None}
    figures |= {name: result.extras[name] for name in ["price"] if name in result.extras}
    if "energy" in result.extras:
        energy = result.extras["energy"]
        figures |= {name: energy[name] for name in ("joules", "watts")}
        if not isinstance(energy["source"], str):
            raise TypeError(f"the energy of {result.name} has no source")
    for name, value in figures.items():
        if not (isinstance(value, int | float) and SMALLEST < value < LARGEST):
            raise TypeError(f"the {name} of {result.name} cannot be {value!r:.40}")
    for name, value in result.overheads.items():
        if not (isinstance(value, int | float) and math.isfinite(value)):
            raise TypeError(f"the {name} time of {result.name} cannot be {value!r:.40}")


def _in_utc(moment: str) -> str:
    """One spelling, so that moments sort as text."""
    try:
        return datetime.fromisoformat(moment).astimezone(UTC).isoformat(timespec="microseconds")
    except (OverflowError, ValueError):
        raise TypeError(f"measured_at is {moment!r}, not an ISO 8601 time") from None


def _checked(
    fields: dict[str, Any], kinds: dict[str, tuple[type, ...]], required: Iterable[str]
) -> dict[str, Any]:
    """The fields that this version knows. Later ones may add more within a schema."""
    known = {name: fields[name] for name in (*required, *fields) if name in kinds}
    for name, value in known.items():
        if not isinstance(value, kinds[name]):
            raise TypeError(f"the field {name!r} cannot be {value!r:.40}")
    return known


def _json_types(hint: Any) -> tuple[type, ...]:
    if isinstance(hint, types.UnionType):
        return tuple(kind for part in typing.get_args(hint) for kind in _json_types(part))
    return (int, float) if hint is float else (typing.get_origin(hint) or hint,)


RESULT_TYPES, ENVIRONMENT_TYPES = (
    {each.name: _json_types(each.type) for each in dataclasses.fields(cls)}
    for cls in (Result, Environment)
)
