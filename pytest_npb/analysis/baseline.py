"""Finds the earlier result that a new one is to be set against."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from ..model.result import SKIPPED, Result
from ..storage.store import Store

RECORD = "Record one with --npb-save-baseline."


class NotInBaseline(Exception):
    """The message gives the cause and the cure."""


class UnknownCase(NotInBaseline):
    """The baseline suits the card, but has never seen this case."""


def belongs_in_a_baseline(result: Result) -> bool:
    """A timing does, and so does a skip. What was slowed on purpose does not."""
    usable = bool(result.takes) or result.status == SKIPPED
    return usable and result.environment is not None and not result.contended


def save_baseline(store: Store, results: Iterable[Result]) -> int:
    """Returns the number of timings. With none, nothing changes."""
    chosen = list(filter(belongs_in_a_baseline, results))
    if timed := sum(bool(result.takes) for result in chosen):
        store.write_baselines(chosen)
    return timed


class Baseline:
    def __init__(self, results: Iterable[Result], faults: Mapping[str, str] | None = None) -> None:
        self.results = list(filter(belongs_in_a_baseline, results))
        self.faults = dict(faults or {})  # why a card's own file could not be read
        self._models = {result.where.device for result in self.results}
        self._by_case: dict[tuple[str, str], list[Result]] = defaultdict(list)
        for result in self.results:
            self._by_case[result.where.device, result.name].append(result)

    def find(self, new: Result) -> Result:
        """The card's own result for this case and revision, else the latest of a twin's."""
        model = new.where.device
        if fault := self.faults.get(new.where.card):
            raise NotInBaseline(f"{fault}. Restore that file, or delete it and record it again.")
        if model not in self._models and new.on_cpu:
            raise NotInBaseline(f"The baseline has no result from this CPU ({model}). {RECORD}")
        if model not in self._models:
            models = ", ".join(sorted(self._models)) or "none"
            raise NotInBaseline(
                f"The baseline is from another GPU model ({models}), not {model}. {RECORD}"
            )
        held = self._by_case.get((model, new.name))
        if not held:
            raise UnknownCase(f"The baseline has no result for this case on {model}. {RECORD}")
        usable = [old for old in held if old.revision == new.revision]
        if not usable:
            revisions = ", ".join(sorted({str(old.revision) for old in held}))
            raise NotInBaseline(
                f"The baseline holds kernel revision {revisions} of this case, and this is "
                f"revision {new.revision}: the timed work differs. {RECORD}"
            )
        alike = [
            old
            for old in usable
            if old.implementation == new.implementation or not (old.takes and new.takes)
        ]
        if not alike:
            theirs, ours = (each.implementation or "pytest-npb" for each in (usable[0], new))
            raise NotInBaseline(f"The baseline holds this case from {theirs}, not {ours}. {RECORD}")
        return max(alike, key=lambda old: (old.card == new.card, bool(old.takes), old.measured_at))
