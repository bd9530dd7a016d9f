"""The verdict on a pytest run that has just ended, and on its store with it."""

import contextlib
from dataclasses import dataclass, replace

from ...model.health import Mark
from ...model.result import Result
from ...model.run import Run
from ...model.settings import Settings
from ...storage.files import FileError
from ...storage.store import Store, read_baseline_files
from ..verdicts.events import merged
from ..verdicts.findings import Finding, Kind, Subject
from ..verdicts.gate import Gate
from ..verdicts.judge import judge
from ..verdicts.judgement import Expect, Judgement
from ..verdicts.record import Record
from ..verdicts.status import matters
from .index import IndexedStore
from .reading import closing_options


@dataclass(frozen=True)
class RunVerdict:
    own: Judgement  # what the run found or could not measure, which decides its exit status
    store: Judgement
    earlier: list[Finding]  # that are open on its GPUs besides


def earlier_marks(settings: Settings) -> list[Mark]:
    """For a run that is about to check its GPUs' health."""
    past, _ = IndexedStore(settings.store).read(Run(), settings)
    return past.marks.in_force(past.decisions)


def judge_run(run: Run, gate: Gate | None, settings: Settings) -> RunVerdict:
    indexed = IndexedStore(settings.store)
    # Only what has been read in full may clear a GPU for a baseline.
    past, stores_gate = indexed.read(run, settings, whole=settings.save_baseline)
    past.options = closing_options([settings.store], settings)
    named: list[Result] = []
    if settings.baseline:
        with contextlib.suppress(FileError):  # a run that needs it has already refused to start
            named, _ = read_baseline_files(
                Store(settings.store, settings.baseline).baseline_files()
            )

    alone = Record([run], known=past.known)
    alone.options, alone.decisions = past.options, past.decisions
    alone.sightings += past.sightings
    alone.add_baseline(stores_gate.baseline.results + named)
    if gate:
        own = judge(alone, gate, Expect.COMPARABLE_RESULTS)
    else:
        own = judge(alone, Gate(tolerances=settings.tolerances))
    hosts = {run.scope and run.scope.host, *(report.host for report in run.everything)}

    def is_its_own(finding: Finding) -> bool:
        on_its_nodes = (finding.card.host or None) in hosts
        if finding.kind == Kind.NOT_RUN:  # a shared store has the baselines of a whole fleet
            return on_its_nodes or finding.subject == Subject.CODE
        if not finding.last_at:
            return finding.kind != Kind.UNKNOWN
        return finding.last_at >= run.started_at and on_its_nodes

    past.add(run)
    past.add_baseline(named)
    indexed.save(store := judge(past, stores_gate))
    cards = {device.card for device in run.devices}
    found = list(filter(is_its_own, own.open))
    wrong = {finding.about for finding in found if finding.kind == Kind.WRONG}
    found += (  # the store's other runs have a vote on its digests too
        finding
        for finding in filter(is_its_own, store.open)
        if finding.kind == Kind.WRONG and finding.about not in wrong
        if finding.card.id in cards and finding.subject == Subject.GPU
    )
    own = replace(own, open=found)
    told = {finding.about for finding in own.open if matters(finding)}
    earlier = (
        finding
        for finding in store.open
        if finding.card.id in cards and matters(finding) and finding.about not in told
    )
    return RunVerdict(own, store, merged(earlier))
