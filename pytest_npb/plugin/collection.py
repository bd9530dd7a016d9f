"""Adds the NPB tests to a session, whatever folder it runs in."""

import re
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from ..measure.rounds import Rounds
from ..model.case import GROUPS, Case, problems, variants
from ..model.device import HOST_CPU, DeviceChoice
from ..model.health import CHECKS, HEALTH, SOAK
from ..model.result import Result
from .context import Context
from .health_tests import HealthTest, SoakTest
from .ids import TEST_ID, chooses_cases
from .timed_tests import TIMED_TEST, TimedTest

# A case, or the name of a health check or the soak; and the card, if it is part of the test's id.
Choice = tuple[Case | str, int | None]


class Collection:
    def __init__(self, context: Context) -> None:
        self._context = context
        config = context.config
        pasted = [match for match in map(TEST_ID.fullmatch, config.args) if match]
        paths_given = config.args_source == pytest.Config.ArgsSource.ARGS
        config.args[:] = [arg for arg in config.args if paths_given and not TEST_ID.fullmatch(arg)]
        self._tests = [_parse(match) for match in pasted if match["case"] is not None]
        if len(self._tests) < len(pasted) or (not pasted and chooses_cases(config)):
            self._tests = [(test, None) for test in _chosen_tests(context)]
        soak_named = any(test == SOAK for test, _ in self._tests)
        if soak_named and not context.settings.soak:
            raise pytest.UsageError("The soak needs a length, such as --npb-soak=10m.")
        if context.settings.soak and not soak_named:
            self._tests.append((SOAK, None))
        self._soaked = _soaked(context, self._tests) if context.settings.soak else []
        folder = context.settings.cpu_binaries
        if folder and any(_on_cpu(test) for test, _ in self._tests) and not folder.is_dir():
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
            suite.context, suite.choices, suite.soaked = (
                self._context,
                self._choices(),
                self._soaked,
            )
            report.result.insert(0, suite)  # before the user's own tests fill the card
        return report

    def _choices(self) -> list[Choice]:
        devices = self._context.pool.devices
        cards = [device.index for device in devices] if len(devices) > 1 else [None]
        anywhere = [test for test, card in self._tests if card is None and not _on_cpu(test)]
        placed = [(test, card) for test, card in self._tests if card is not None or _on_cpu(test)]
        return list(dict.fromkeys([(test, card) for card in cards for test in anywhere] + placed))


def _on_cpu(test: Case | str) -> bool:
    return isinstance(test, Case) and test.on_cpu


def _chosen_tests(context: Context) -> list[Case | str]:
    named = context.settings.benchmarks or ()
    checks = CHECKS if HEALTH in named else ()
    return [*checks, *([] if named == (HEALTH,) else _chosen(context))]


def _soaked(context: Context, tests: list[Choice]) -> list[Case]:
    """With none, the soak chooses. Each variant of a problem stands for the problem itself."""
    cases = [test for test, _ in tests if isinstance(test, Case)]
    if not cases and (
        context.settings.classes or set(context.settings.benchmarks or ()) - {HEALTH}
    ):
        cases = _chosen(context)
    return [Case(each.benchmark, each.scale, each.mode) for each in cases if not each.is_driver]


def _chosen(context: Context) -> list[Case]:
    """What the options ask for, less the combinations that do not exist."""
    settings = context.settings
    benchmarks = [name for name in settings.benchmarks or () if name != HEALTH] or GROUPS["npb"]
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
    card = int(test_id["card"]) if test_id["card"] else None
    if test_id["case"] in (*CHECKS, SOAK):
        return test_id["case"], card
    try:
        if test_id["case"].startswith(HEALTH):
            raise ValueError(f"the health checks are {', '.join(CHECKS)}")
        case = Case.named(test_id["case"])
        if case.on_cpu and test_id["card"]:
            raise ValueError("a CPU case runs on no card")
        return case, card
    except ValueError as error:
        raise pytest.UsageError(f"{test_id.string}: {error}") from None


class Suite(pytest.Collector):
    """Not a module: `--lf` would drop it, and a project's naming rules and fixtures would apply."""

    context: Context
    choices: list[Choice]
    soaked: list[Case]

    def collect(self) -> Iterator[pytest.Item]:
        for test, card in self.choices:
            subject = test.name if isinstance(test, Case) else test
            name = f"test_npb[{subject}{'' if card is None else f'-gpu{card}'}]"
            ids = {"name": name, "nodeid": f"npb::{name}"}
            device = self.context.pool.own_device if card is None else DeviceChoice.gpu(card)
            on_card = {"context": self.context, "device": device}
            if isinstance(test, Case):
                device = HOST_CPU if test.on_cpu else device
                timed = TimedTest(self.context, Result.planned(test), device)
                yield NpbTest.from_parent(self, **ids, case=test, timed=timed)
            elif test == SOAK:
                yield SoakTest.from_parent(self, **ids, **on_card, cases=self.soaked)
            else:
                yield HealthTest.from_parent(self, **ids, **on_card, check=test)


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
