"""What a timed case, a health check and a soak share: reserve, measure, judge, record."""

import contextlib
import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator
from typing import Generic, TypeVar

import msgspec
import pytest

from npb_kernels.devices import (
    CannotTime,
    DeviceError,
    DeviceUnavailable,
    MissingLibrary,
    Unsupported,
)

from ..measure.cards import NodeUnusable, node_name
from ..measure.memory import DoesNotFit
from ..measure.programs import NoProgram
from ..measure.verification import HardwareFault, WrongAnswer, WrongResult
from ..model.device import DeviceChoice
from ..model.environment import Place
from ..model.health import HealthResult
from ..model.result import Fault, Result, ResultKind, now
from .context import Context
from .ids import TEST_ID

AnyReport = TypeVar("AnyReport", Result, HealthResult)

GPU_TEST = pytest.StashKey["GpuTest[Result] | GpuTest[HealthResult]"]()
# For each unusable device, the test that fails with its fault. The others are skipped.
EXPLAINED = pytest.StashKey[dict[DeviceChoice, str]]()
FAULTS = {
    HardwareFault: Fault.HARDWARE,
    NodeUnusable: Fault.NODE,
    MissingLibrary: Fault.NODE,
    DeviceUnavailable: Fault.UNOPENED,
}


class GpuTest(ABC, Generic[AnyReport]):
    """One test's work on one device. `result` is what is known so far.

    It `begin`s with each run of its test, and measures inside `on_card`. The hooks then `note` how
    each phase of the test ended, fail it if there is an `objection`, and put the result on the last
    report, which carries it to the recorder.
    """

    def __init__(self, context: Context, blank: AnyReport, device: DeviceChoice) -> None:
        self.context = context
        self.device = device
        self._blank: AnyReport = blank
        self.result: AnyReport = blank

    @abstractmethod
    def ended_early(self, reason: str, *, failed: bool) -> AnyReport:
        """The result of a test that was skipped, or failed, before it had a verdict."""

    @abstractmethod
    def objection(self) -> str | None:
        """Why a test fails that otherwise passed or was skipped."""

    @property
    def is_final(self) -> bool:
        """A faulty GPU fails only now and then, so no rerun or xfail undoes these."""
        return self.result.wrong or self.result.fault == Fault.HARDWARE

    @property
    def title(self) -> str:
        """For lines that are printed while it runs."""
        name = self.result.name
        return f"{name} on {self.device.slot}" if self.context.may_use_several_gpus else name

    def begin(self) -> None:
        if not self.is_final:
            self.result = dataclasses.replace(self._blank, measured_at=now())
        self.waiting = self.context.progress(self.title)

    def identify(self) -> None:
        if self.result.environment is None and not self.context.skipping:
            with contextlib.suppress(DeviceError):
                where = self.context.pool.describe(self.device, self.waiting)
                self.result = dataclasses.replace(self.result, environment=where)

    @contextlib.contextmanager
    def on_card(self, peer: DeviceChoice | None = None) -> Iterator[None]:
        """Holds the card, and turns what can go wrong there into a skip or a plain failure."""
        with self.explaining(), self.context.pool.reserve(self.device, self.waiting, peer) as where:
            self.result = dataclasses.replace(self.result, environment=where)
            yield

    @contextlib.contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except (DoesNotFit, NoProgram, Unsupported) as error:
            raise skip(str(error)) from None
        except (CannotTime, DeviceError, WrongResult) as error:
            if isinstance(error, DeviceUnavailable):
                explained, test = (
                    self.context.config.stash.setdefault(EXPLAINED, {}),
                    self.result.name,
                )
                if (
                    explained.setdefault(self.device, test) != test
                ):  # a rerun of that one fails again
                    raise skip("the device cannot be used: see the first failure") from None
            raise pytest.fail.Exception(str(error), pytrace=False) from None

    def note(self, report: pytest.TestReport, error: BaseException | None) -> None:
        if report.passed or self.result.failed:
            return
        # An assertion of the user's is that test's verification, unless it is expected to fail.
        asserted = isinstance(error, AssertionError) and report.failed and report.when == "call"
        reason = str(error or report.longrepr) or repr(error)
        self.note_end(reason, error, failed=report.failed, wrong=asserted)

    def note_end(
        self, reason: str, error: BaseException | None, *, failed: bool, wrong: bool = False
    ) -> None:
        self.identify()
        wrong = wrong or isinstance(error and error.__context__, WrongAnswer)
        fault = fault_of(error)
        failed = failed or wrong or fault == Fault.HARDWARE
        self.result = dataclasses.replace(
            self.ended_early(reason, failed=failed),
            wrong=wrong,
            fault=fault if failed else None,
            place=None if self.result.environment else Place(node_name(), self.device.slot),
        )


def fault_of(error: BaseException | None) -> Fault | None:
    """The first of `FAULTS` among the errors that led to this one."""
    chain = []
    while error is not None:
        chain.append(error)
        error = error.__context__
    found = (
        fault for kind, fault in FAULTS.items() if any(isinstance(cause, kind) for cause in chain)
    )
    return next(found, None)


def skip(reason: str) -> BaseException:
    """A skip that is reported at the test, not in this plugin."""
    return pytest.skip.Exception(reason, _use_item_location=True)


def attach(report: pytest.TestReport, result: Result | HealthResult) -> None:
    """Only a report reaches the process that writes files."""
    vars(report)["npb" if isinstance(result, Result) else "npb_health"] = result.to_plain()


class LifeCycle:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._cards: set[str] = set()  # those that the selected tests' ids name

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        test_ids = (TEST_ID.fullmatch(item.nodeid) for item in session.items)
        self._cards = {match["card"] for match in test_ids if match and match["card"]}

    @property
    def _leaves_cards_out(self) -> bool:
        """Whether `-k`, `--lf` or the like has narrowed `--npb-device=all` to some of the cards."""
        context = self._context
        if context.skipping or not context.settings.devices.every_gpu:
            return False
        return max(len(self._cards), 1) < len(context.pool.devices)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, None, None]:
        if test := item.stash.get(GPU_TEST, None):
            test.begin()
        yield
        if test and test.result.kind != ResultKind.OWN:
            test.identify()  # so that a run that is killed in this test has named its GPU

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        test = item.stash.get(GPU_TEST, None)
        if test and test.is_final:
            pytest.fail(f"{test.objection()}\nNo rerun undoes that.", pytrace=False)
        return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if not (test := item.stash.get(GPU_TEST, None)):
            return report
        vars(report).update(npb=None, npb_cards_left_out=self._leaves_cards_out)
        test.note(report, call.excinfo.value if call.excinfo else None)
        decided = report.skipped or (report.passed and report.when == "call")
        if decided and (objection := test.objection()):
            report.outcome, report.longrepr = "failed", objection
            vars(report).pop("wasxfail", None)
        if (gpu := test.result.environment) and report.when != "call":
            vars(report)["npb_gpu"] = msgspec.to_builtins(gpu)
        if report.when == "teardown":  # only then is it known that the test has not failed
            attach(report, test.result)
        return report
