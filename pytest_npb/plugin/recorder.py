"""Gathers the results, keeps them in the store, and ends the run as its findings demand."""

import contextlib
import dataclasses
import functools
from typing import Any

import msgspec
import pytest
from pytest_benchmark.utils import get_commit_info

from npb_kernels.devices import DeviceError

from ..analysis.stores.own_run import judge_run
from ..analysis.stores.reading import store_options
from ..analysis.verdicts.findings import Finding
from ..analysis.verdicts.gate import Gate
from ..analysis.verdicts.judge import judge
from ..analysis.verdicts.judgement import Judgement
from ..analysis.verdicts.promotion import NoBaseline, promote
from ..analysis.verdicts.record import Record
from ..measure.cards import node_name
from ..measure.skips import skip_reason
from ..model.case import Case
from ..model.device import FIRST_GPU
from ..model.environment import Environment, Place
from ..model.health import CHECKS, SOAK, CheckStatus, HealthResult
from ..model.result import FAILED, GateOutcome, Result
from ..model.run import CardsAsked, Report, Reports, Run, Scope
from ..model.units import counted
from ..storage.files import FileError
from ..storage.run_writer import RunWriter
from ..views.text import plain
from ..views.verdicts import refusals
from .context import Context
from .ids import TEST_ID, stored_name, wants_npb_tests

ACCEPTED = GateOutcome("new baseline", passed=True)
MOST_BAD_FILES = 3  # that are named


class Recorder:
    """Lives in the one process that writes files: pytest's own, or xdist's controller.

    The run is stored as incomplete before anything is measured, so that however it dies, no
    earlier run is taken for it. At the end it is judged, may become the baseline, and sets the
    exit status.
    """

    def __init__(self, context: Context) -> None:
        self.context = context
        settings = context.settings
        self._reports = Reports()
        self.judgement = judge(Record(), Gate())  # these two are filled in when the run has ended
        self.earlier: list[Finding] = []
        self.notices: list[str] = []  # these three are for the closing summary
        self.warnings = list(context.gate.baseline.faults.values()) if context.gate else []
        self.errors: list[str] = []
        self._scope = Scope(
            host=None if settings.anonymous else node_name(),
            cards=_cards_asked(context),
            gpus_expected=settings.expected_gpus,
            gated=bool(context.gate),
        )
        self._unfinished: set[str] = set()  # the ids of the timed tests that have yet to end
        self._begun_on: dict[tuple[object, str], Environment] = {}  # by xdist's worker, and test
        self._complete = False
        self._recording = not (context.dry_run or context.skipping)
        asked = context.gate or settings.save_baseline or settings.expected_gpus
        self._worth_keeping = bool(asked or wants_npb_tests(context.config))
        self._writer = RunWriter(context.store.new_run_path())
        if settings.save_baseline and not context.dry_run:
            try:
                context.store.require_writable_baseline()
            except FileError as error:
                raise pytest.UsageError(plain(f"--npb-save-baseline: {error}")) from None

    @property
    def results(self) -> list[Result]:
        return self._reports.results

    @property
    def run(self) -> Run:
        health, source = self._reports.health, str(self._writer.path)
        return Run(self.results, self._complete, self._commit, self._scope, False, health, source)

    @functools.cached_property
    def _commit(self) -> dict[str, Any]:
        commit = get_commit_info()  # type: ignore[no-untyped-call]
        return {key: commit[key] for key in ("id", "branch", "dirty") if key in commit}

    @pytest.hookimpl(tryfirst=True)  # before the header asks a driver that may hang
    def pytest_sessionstart(self) -> None:
        self._write()

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if (reason := skip_reason(report)) is not None:
            self._scope.uncollected[self._name(report.nodeid)] = (
                "..." if self.context.settings.anonymous else reason
            )

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        own = [
            item for item in session.items if "gpu_benchmark" in getattr(item, "fixturenames", ())
        ]
        self._expect([item.nodeid for item in session.items], [item.nodeid for item in own])

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        if not self._scope.cases:  # every worker collects the same
            self._expect(ids, [])

    def _expect(self, test_ids: list[str], own_tests: list[str]) -> None:
        self._unfinished = {*filter(TEST_ID.fullmatch, test_ids), *own_tests}
        matches = [match for match in map(TEST_ID.fullmatch, test_ids) if match]
        cases = [*(match["case"] for match in matches), *map(self._name, own_tests)]
        self._scope = dataclasses.replace(self._scope, cases=list(dict.fromkeys(cases)))
        for match in (match for match in matches if match["card"]):
            self._scope.slots.setdefault(f"gpu{match['card']}", []).append(match["case"])
        self._write()

    def _name(self, test_id: str) -> str:
        return stored_name(test_id, self.context.config, self.context.settings)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "teardown":
            self._unfinished.discard(report.nodeid)
        if getattr(report, "npb_cards_left_out", False):
            self._scope = dataclasses.replace(self._scope, cards=CardsAsked.NAMED)
        if plain := getattr(report, "npb_gpu", None):
            self._note_gpu(gpu := msgspec.convert(plain, Environment))
            self._begun_on[getattr(report, "node", None), report.nodeid] = gpu
        if plain := getattr(report, "npb", None):
            self._record(Result.from_plain(plain))
        if plain := vars(report).pop("npb_health", None):  # pytest keeps each of a soak's reports
            self._record(HealthResult.from_plain(plain))

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self, crashitem: str, report: pytest.TestReport) -> None:
        """The failure is of the GPU on which the test had begun or, if none, of its node."""
        self._unfinished.discard(crashitem)
        reason, test_id = str(report.longrepr), TEST_ID.fullmatch(crashitem)
        failure: Report
        if not test_id:
            failure = Result(self._name(crashitem), status=FAILED, reason=reason)
        elif test_id["case"] in (*CHECKS, SOAK):
            failure = HealthResult(test_id["case"], CheckStatus.FAILED, reason)
        else:
            failure = Result.planned(Case.named(test_id["case"])).without_timing(FAILED, reason)
        gpu = self._begun_on.get((getattr(report, "node", None), crashitem))
        gpu = None if failure.name == SOAK else gpu  # which keeps what it saw, as unfinished
        place = None if gpu else Place(node_name())
        self._record(dataclasses.replace(failure, environment=gpu, place=place))

    def _note_gpu(self, gpu: Environment) -> None:
        if all(known.card != gpu.card for known in self._scope.gpus):
            self._scope.gpus.append(gpu.anonymous() if self.context.settings.anonymous else gpu)
            self._worth_keeping = True
            self._write()

    def _record(self, report: Report) -> None:
        if not self._recording:
            return
        report = report.anonymous() if self.context.settings.anonymous else report
        self._reports.add(report)
        self._worth_keeping |= report.failed or bool(report.card)  # xdist may have woken this late
        if self._writer.has_begun:
            self._writer.append(report)
        if self._writer.is_behind:
            self._write()

    def _write(self) -> None:
        if self._recording and self._worth_keeping:
            was_stored = not self._writer.fault
            self._writer.write(self.run)
            if was_stored and self._writer.fault:  # told now, since the run may have hours to go
                self.context.say(plain(f"npb: the run is not being stored. {self._writer.fault}"))

    @pytest.hookimpl(wrapper=True, tryfirst=True)  # before pytest-benchmark writes its JSON
    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> Any:
        ended = exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
        all_in = not (
            self._unfinished or any(check.is_unfinished for check in self._reports.health)
        )
        self._complete = ended and all_in and not (session.shouldfail or session.shouldstop)
        if self._recording and self._worth_keeping:
            self._conclude()
        if exitstatus == pytest.ExitCode.OK and (self.errors or not self.judgement.passed):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        return (yield)

    def _conclude(self) -> None:
        context, writer = self.context, self._writer
        if context.settings.expected_gpus and not self._scope.gpus:  # no test has counted them
            with contextlib.suppress(DeviceError):
                self._note_gpu(context.pool.describe(FIRST_GPU, context.progress("npb")))
        writer.finish(self.run)
        verdict = judge_run(self.run, context.gate, context.settings)
        self.judgement, self.earlier = verdict.own, verdict.earlier
        self.warnings += verdict.store.record.unreadable[:MOST_BAD_FILES]
        if context.settings.save_baseline:
            self._save_baseline(verdict.store)
        if not writer.fault:
            self.notices.insert(0, f"Stored as {self.shown(writer.path)}")
        elif self.judgement.passed:
            self.warnings.append(f"The run is not in the store. {writer.fault}")
        else:
            self.errors.append(
                "The faults above were not stored, so `pytest-npb status` will not show them. "
                f"The run is not in the store. {writer.fault}"
            )

    def _save_baseline(self, judgement: Judgement) -> None:
        try:
            promotion = promote(self.run, judgement)
            self.context.store.write_baselines(promotion.results)
        except NoBaseline as error:
            self.errors.append(f"No baseline was saved: {error}.")
        except FileError as error:
            self.errors.append(f"The baseline was not saved. {error}")
        else:
            options = store_options([self.context.settings.store], self.context.settings)
            self.errors += refusals(promotion, self.shown(self._writer.path), options)
            if promotion.timings:
                saved, place = counted(promotion.timings, "result"), self.context.store.baselines
                self.notices.append(f"Saved {saved} as the baseline, in {self.shown(place)}")
                # Whoever reads the store may not have a baseline that is kept in another file.
                for result in promotion.results:
                    self._reports.add(dataclasses.replace(result, gate=ACCEPTED))
                self._writer.write(self.run)

    def shown(self, path: Any) -> Any:
        with contextlib.suppress(ValueError):
            return path.relative_to(self.context.config.invocation_params.dir)
        return path


def _cards_asked(context: Context) -> CardsAsked:
    devices = context.settings.devices
    if devices.every_gpu:
        return CardsAsked.ALL
    return CardsAsked.NAMED if devices.is_given else CardsAsked.ANY
