"""All that the judge is given: runs and decisions, reduced to what a verdict needs."""

import functools
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from ...model.decision import Decision
from ...model.environment import Place
from ...model.health import HealthResult
from ...model.result import Result
from ...model.run import Report, Run
from ..health.earlier import Marks
from ..selection import horizon, identity, latest
from . import opened
from .digests import DigestVotes
from .findings import Finding, Kind
from .fleet import Gpu, Sighting, sightings_in, sightings_of
from .history import History
from .proofs import Event, Proof, Proofs, on, passing


class Uncollected(NamedTuple):
    at: str
    reason: str
    gated: bool


class Record:
    """Takes runs one at a time, in any order, so that a store of any length fits in memory."""

    def __init__(self, runs: Iterable[Run] = (), known: Iterable[Gpu] = ()) -> None:
        self.known = list(known)  # from runs that are not given here
        self.options: tuple[str, ...] = ()  # by which a command finds the store and the baseline
        self.decisions: list[Decision] = []
        self.unreadable: list[str] = []
        self.opened: list[Finding] = []
        self.sightings: list[Sighting] = []
        self.running: list[Run] = []
        self.failed_checks: list[HealthResult] = []
        self.uncollected: dict[tuple[str | None, str], Uncollected] = {}  # by host and file
        self.digests = DigestVotes()
        self.history = History()
        self.marks = Marks()
        self._proofs = Proofs()
        self._horizon = horizon()
        # The last report of each test with each outcome on each device, and its run's start.
        self._last: dict[Hashable, tuple[Report, str]] = {}
        for run in runs:
            self.add(run)

    def add(self, run: Run) -> None:
        for cached in ("latest", "timings"):
            vars(self).pop(cached, None)
        reports, started_at = run.everything, run.started_at
        host = run.scope.host if run.scope else next((report.host for report in reports), None)
        node, ended_at = Place(host), max([started_at, *(report.measured_at for report in reports)])
        self.opened += opened.failures(run, node)
        self.failed_checks += (check for check in run.health if check.failed)
        self.sightings += sightings_in(run, node, ended_at)
        soaked = (case for check in run.health for case in check.soaked_cases)
        for result in (*run.results, *soaked):
            self.digests.add(result)
        if run.alive:  # until it ends, only its failures count
            self.running.append(run)
            reports = [report for report in reports if report.failed]
        else:
            self.history.add(run)
            self.opened += opened.omissions(run, node, ended_at)
        for report in reports:
            self._keep(report, started_at)
        if ended_at > self._horizon:  # it must close nothing, or it would hide all until then
            future = (report for report in reports if report.measured_at > self._horizon)
            self.opened += (Finding.of(Kind.FUTURE, report, detail=run.source) for report in future)
        elif not run.alive:
            self.marks.add(run)
            self._note_whole_run(run, node)

    def add_baseline(self, results: list[Result]) -> None:
        """Its GPUs are expected, and its digests have a vote."""
        self.sightings += sightings_of(results)
        for result in results:
            self.digests.add(result, in_baseline=True)

    @property
    def reports(self) -> list[Report]:
        return [report for report, _ in self._last.values()]

    @functools.cached_property
    def latest(self) -> list[Result]:
        """Of each case on each device. A run with timing turned off hides no timing."""
        timed = set(map(identity, timings := self.timings))
        untimed = (result for result in self._results if not result.takes)
        shown = (result for result in untimed if not (result.passed and identity(result) in timed))
        return latest([*timings, *shown])

    @functools.cached_property
    def timings(self) -> list[Result]:
        """The latest of each case on each device, whatever has been skipped or has failed since."""
        return latest(result for result in self._results if result.takes)

    @property
    def _results(self) -> list[Result]:
        return [report for report in self.reports if isinstance(report, Result)]

    @property
    def proofs(self) -> Proofs:
        for report, started_at in self._last.values():
            unfinished = isinstance(report, HealthResult) and report.is_unfinished
            if report.environment and report.measured_at <= self._horizon and not unfinished:
                self._proofs.add_report(report, started_at)
        return self._proofs

    def _keep(self, report: Report, started_at: str) -> None:
        gpu, at = report.environment, report.measured_at
        if isinstance(report, Result):
            passed_gate = report.gate and report.gate.passed
            outcome: Hashable = report.implementation, not report.takes, passed_gate
        else:
            outcome = passing(report, "")
        where = (gpu.card, gpu.host, gpu.index) if gpu else report.place
        key = where, report.name, report.status, outcome, at > self._horizon
        if key not in self._last or self._last[key][0].measured_at <= at:
            self._last[key] = report, started_at

    def _note_whole_run(self, run: Run, node: Place) -> None:
        shown = [Proof(Event.COMPLETED, on(node))] if run.complete else []
        if opened.has_compared(run):
            shown.append(Proof(Event.COMPARED, on(node)))
        unopened = {report.host for report in run.everything if report.failed and report.place}
        for gpu in run.devices:
            if not gpu.on_cpu:
                has_driver = gpu.is_gpu and gpu.host not in unopened
                places = [gpu.place, Place(gpu.host)] if has_driver else [gpu.place]
                shown += (Proof(Event.OPENED, on(where)) for where in places)
                shown.append(Proof(Event.OPENED, on(gpu)))
        for host, found in opened.gpus_found(run, node).items():
            shown.append(Proof(Event.COUNTED, on(host), str(found)))
            if run.scope and run.scope.gpus_expected == found:
                shown.append(Proof(Event.COUNTED, on(host), opened.AS_EXPECTED))
        for proof in shown:
            self._proofs.add(proof, run.started_at)
        if scope := run.scope:
            for path, reason in scope.uncollected.items():
                seen, key = Uncollected(scope.started_at, reason, scope.gated), (node.host, path)
                self.uncollected[key] = max(self.uncollected.get(key, seen), seen)
