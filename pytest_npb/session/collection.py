"""Adds the NPB tests to a session, whatever folder it runs in."""

import re
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from ..cases import GROUPS, Case, combine
from ..measure.rounds import Rounds
from ..plugin import TEST_ID
from ..results.result import Result
from .context import Context
from .trials import TRIAL, Trial

Choice = tuple[Case, int | None]  # the card, where it is part of the test's id


class Collection:
    def __init__(self, context: Context) -> None:
        self._context = context
        config = context.config
        self._pasted = [match for match in map(TEST_ID.fullmatch, config.args) if match]
        paths_given = config.args_source == pytest.Config.ArgsSource.ARGS
        config.args[:] = [arg for arg in config.args if paths_given and not TEST_ID.fullmatch(arg)]
        self._named = [_parse(match) for match in self._pasted if match["case"] is not None]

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
        if self._named and len(self._named) == len(self._pasted):
            cases = self._named
        else:
            settings = self._context.settings
            benchmarks, classes = settings.benchmarks or GROUPS["npb"], settings.classes or "A"
            cases = [(case, None) for case in combine(benchmarks, classes, settings.modes)]
        devices = self._context.station.devices
        cards = [int(device) for device in devices] if len(devices) > 1 else [None]
        choices = [(case, card) for card in cards for case, named in cases if named is None]
        return list(dict.fromkeys(choices + [each for each in cases if each[1] is not None]))


def _parse(test_id: re.Match[str]) -> Choice:
    try:
        return Case.named(test_id["case"]), int(test_id["card"]) if test_id["card"] else None
    except ValueError as error:
        raise pytest.UsageError(f"{test_id.string}: {error}") from None


class Suite(pytest.Collector):
    """Not a module: `--lf` would drop it, and a project's naming rules and fixtures would apply."""

    context: Context
    choices: list[Choice]

    def collect(self) -> Iterator[pytest.Item]:
        for case, card in self.choices:
            name = f"test_npb[{case.name}{'' if card is None else f'-gpu{card}'}]"
            device = self.context.station.own_device if card is None else card
            trial = Trial(self.context, case.blank_result(), device)
            yield NpbTest.from_parent(self, name=name, case=case, trial=trial)


class NpbTest(pytest.Item):
    def __init__(self, *, case: Case, trial: Trial, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._case = case
        self._trial = self.stash[TRIAL] = trial
        self.add_marker("npb")

    def runtest(self) -> None:
        trial, station = self._trial, self._trial.context.station

        def take(rounds: Rounds) -> Result:
            if trial.result.takes:
                station.stop_workers()  # only a new process shows how runs differ
            return station.take(self._case, trial.device, rounds, trial.waiting)

        with trial.on_card():
            trial.measure(take)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name
