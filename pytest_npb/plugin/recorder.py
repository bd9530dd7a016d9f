"""Gathers the results, keeps them in the store, and sees that no empty run ends green."""

import contextlib
import functools
from typing import Any

import pytest
from pytest_benchmark.utils import get_commit_info

from ..analysis.baseline import save_baseline
from ..analysis.gate import Comparison
from ..model.case import Case
from ..model.result import FAILED, VERIFIED, Result
from ..model.run import Run
from ..model.units import counted
from ..storage.files import FileError, write_run
from .context import Context
from .ids import TEST_ID


class Recorder:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.results: list[Result] = []
        self.notices: list[str] = []  # these three are for the closing summary
        self.warnings = list(context.gate.baseline.faults.values()) if context.gate else []
        self.errors: list[str] = []
        self._complete = False
        self._path = context.store.new_run_path()
        self._store_fault: str | None = None
        if context.settings.save_baseline and not context.dry_run:
            try:
                context.store.require_writable_baseline()
            except FileError as error:
                raise pytest.UsageError(f"--npb-save-baseline: {error}") from None

    @property
    def run(self) -> Run:
        return Run(self.results, self._complete, self._commit)

    @functools.cached_property
    def comparisons(self) -> list[Comparison]:
        """For when the run has ended."""
        gate = self.context.gate
        judged = [result for result in self.results if result.card and not result.contended]
        return list(map(gate.judge, judged)) if gate else []

    @functools.cached_property
    def _commit(self) -> dict[str, Any]:
        commit = get_commit_info()  # type: ignore[no-untyped-call]
        return {key: commit[key] for key in ("id", "branch", "dirty") if key in commit}

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if plain := getattr(report, "npb", None):
            self._record(Result.from_plain(plain))

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self, crashitem: str, report: pytest.TestReport) -> None:
        test_id = TEST_ID.fullmatch(crashitem)
        blank = Result.planned(Case.named(test_id["case"])) if test_id else Result(crashitem)
        self._record(blank.without_timing(FAILED, str(report.longrepr)))

    def _record(self, result: Result) -> None:
        if not (self.context.dry_run or self.context.skipping):
            self.results.append(result.anonymous() if self.context.settings.anonymous else result)
            self._write()

    def _write(self) -> None:
        if self.context.timing and any(result.card for result in self.results):
            try:
                write_run(self._path, self.run)
                self._store_fault = None
            except FileError as error:
                self._store_fault = f"The run is not in the store. {error}"

    @pytest.hookimpl(wrapper=True, tryfirst=True)  # before pytest-benchmark writes its JSON
    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> Any:
        ended = exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
        self._complete = ended and not (session.shouldfail or session.shouldstop)
        self._write()
        if self._store_fault:
            self.warnings.append(self._store_fault)
        elif self.context.timing and any(result.card for result in self.results):
            self.notices.append(f"Stored as {self.shown(self._path)}")
        if not self.context.dry_run:
            if self.context.settings.save_baseline:
                self._save_baseline()
            if exitstatus == pytest.ExitCode.OK:
                self._require_evidence()
                if self.errors:
                    session.exitstatus = pytest.ExitCode.TESTS_FAILED
        return (yield)

    def _save_baseline(self) -> None:
        try:
            timed = save_baseline(self.context.store, self.results)
        except FileError as error:
            self.errors.append(f"The baseline was not saved. {error}")
            return
        if not timed:
            self.errors.append("No baseline was saved: no case was verified and timed.")
        else:
            place = self.shown(self.context.store.baselines)
            self.notices.append(f"Saved {counted(timed, 'result')} as the baseline, in {place}")

    def _require_evidence(self) -> None:
        ours = [result for result in self.results if result.benchmark]
        on_gpu = [result for result in ours if not result.on_cpu]  # the CPU cannot vouch for them
        statuses = {result.status for result in on_gpu or ours}
        if statuses and VERIFIED not in statuses:
            self.errors.append(
                "Nothing was verified: every NPB test on the device was skipped, so the run fails."
            )
        elif self.context.gate and not any(each.change for each in self.comparisons):
            self.errors.append(
                "The gate compared nothing, so the run fails. Select a case that the baseline "
                "holds, or record one with --npb-save-baseline."
            )

    def shown(self, path: Any) -> Any:
        with contextlib.suppress(ValueError):
            return path.relative_to(self.context.config.invocation_params.dir)
        return path
