"""Adds the NPB tests to a session, whatever folder it runs in."""

import re
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from ..measure.rounds import Rounds
from ..model.case import GROUPS, Case, problems, variants
from ..model.device import HOST_CPU, DeviceChoice
from ..model.result import Result
from .context import Context
from .ids import TEST_ID
from .timed_tests import TIMED_TEST, TimedTest

Choice = tuple[Case, int | None]  # the card, where it is part of the test's id


class Collection:
    def __init__(self, context: Context) -> None:
        self._context = context
        config = context.config
        pasted = [match for match in map(TEST_ID.fullmatch, config.args) if match]
        paths_given = config.args_source == pytest.Config.ArgsSource.ARGS
        config.args[:] = [arg for arg in config.args if paths_given and not TEST_ID.fullmatch(arg)]
        self._cases = [_parse(match) for match in pasted if match["case"] is not None]
        if not self._cases or len(self._cases) < len(pasted):
            self._cases = [(case, None) for case in _chosen(context)]
        folder = context.settings.cpu_binaries
        if folder and any(case.on_cpu for case, _ in self._cases) and not folder.is_dir():
            raise pytest.UsageError(f"--npb-cpu-binaries: {folder} is not a folder")

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if isinstance(collector, pytest.Session):
            suite = Suite.from_parent(
                collector, name="npb", nodeid="npb", path=collector.config.rootpath / "npb"
            )
            suite.context, suite.choices = self._context, self._choices()
            report.result.insert(0, suite)  # before the user's own tests fill the card
        return report

    def _choices(self) -> list[Choice]:
        devices = self._context.pool.devices
        cards = [device.index for device in devices] if len(devices) > 1 else [None]
        anywhere = [case for case, card in self._cases if card is None and not case.on_cpu]
        placed = [(case, card) for case, card in self._cases if card is not None or case.on_cpu]
        return list(dict.fromkeys([(case, card) for card in cards for case in anywhere] + placed))


def _chosen(context: Context) -> list[Case]:
    """What the options ask for, less the combinations that do not exist."""
    settings = context.settings
    benchmarks = settings.benchmarks or GROUPS["npb"]
    if context.config.option.npb_size and set(benchmarks) <= {*GROUPS["npb"], *GROUPS["driver"]}:
        raise pytest.UsageError(
            "--npb-size: NPB's benchmarks have classes, not sizes. Add --npb-bench=dense."
        )
    if context.config.option.npb_ptx and set(benchmarks).isdisjoint(GROUPS["npb"]):
        raise pytest.UsageError("--npb-ptx varies NPB's benchmarks alone. Add npb to --npb-bench.")
    cases = []
    for problem in problems(benchmarks, settings.classes or "A", settings.sizes):
        try:
            problem.problem()
        except ValueError as error:
            flag = "--npb-size" if isinstance(problem.scale, int) else "--npb-class"
            raise pytest.UsageError(f"{flag}: {error}") from None
        cases += variants(problem, settings.modes, settings.hosts, settings.cpu, settings.ptx)
    if all(case.impossibility for case in cases if not case.on_cpu):
        raise pytest.UsageError(f"--npb-mode: {cases[0].impossibility}")
    return [case for case in cases if not case.impossibility]


def _parse(test_id: re.Match[str]) -> Choice:
    try:
        case = Case.named(test_id["case"])
        if case.on_cpu and test_id["card"]:
            raise ValueError("a CPU case runs on no card")
        return case, int(test_id["card"]) if test_id["card"] else None
    except ValueError as error:
        raise pytest.UsageError(f"{test_id.string}: {error}") from None


class Suite(pytest.Collector):
    """Not a module: `--lf` would drop it, and a project's naming rules and fixtures would apply."""

    context: Context
    choices: list[Choice]

    def collect(self) -> Iterator[pytest.Item]:
        for case, card in self.choices:
            name = f"test_npb[{case.name}{'' if card is None else f'-gpu{card}'}]"
            device = self.context.pool.own_device if card is None else DeviceChoice.gpu(card)
            timed = TimedTest(
                self.context, Result.planned(case), HOST_CPU if case.on_cpu else device
            )
            yield NpbTest.from_parent(
                self, name=name, nodeid=f"npb::{name}", case=case, timed=timed
            )


class NpbTest(pytest.Item):
    def __init__(self, *, case: Case, timed: TimedTest, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._case = case
        self._timed = self.stash[TIMED_TEST] = timed
        self.add_marker("npb")

    def runtest(self) -> None:
        timed, pool = self._timed, self._timed.context.pool

        def measure_take(rounds: Rounds) -> Result:
            number = len(timed.result.takes)
            extras = timed.context.timing and number == 0
            return pool.measure(
                self._case, timed.device, rounds, timed.waiting, take_number=number, extras=extras
            )

        with timed.on_card(pool.peer_of(timed.device) if self._case.needs_peer else None):
            timed.measure(measure_take)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name
