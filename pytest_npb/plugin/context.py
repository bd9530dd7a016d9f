"""What the parts of one pytest process share: the settings, the cards and the gate."""

import contextlib
import dataclasses
import functools
import os
import sys
import time
from pathlib import Path
from typing import Any

import msgspec
import pytest

from ..analysis.stores.own_run import earlier_marks
from ..analysis.verdicts.baseline import RECORD, Baseline
from ..analysis.verdicts.gate import Gate
from ..measure import cards
from ..measure.pool import DevicePool
from ..measure.rounds import Rounds
from ..measure.worker import Waiting
from ..model.device import EMULATOR, DeviceChoice, DeviceSelection
from ..model.health import Mark
from ..model.result import Result
from ..model.settings import Settings
from ..model.tolerances import Tolerances
from ..storage.files import FileError
from ..storage.store import Store
from ..views.text import plain
from .ids import asks_for_health, wants_npb_tests
from .soak_barrier import SoakBarrier

FIRST_PROGRESS, NEXT_PROGRESS = 5.0, 15.0  # seconds
PROGRESS_SHARE = 0.1  # of the time so far, if that is longer, so that a soak's log stays short
# pytest's options with which a session runs no test.
DRY_RUNS = (
    "collectonly", "setuponly", "setupplan", "showfixtures", "show_fixtures_per_test", "cacheshow",
)  # fmt: skip
EARLIER_RUNS = 100


class Context:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.settings = settings = choose_settings(config)
        self.store = Store(settings.store, settings.baseline)
        self._from_controller: dict[str, Any] = getattr(config, "workerinput", {})
        self.runs_every_test: bool = self._from_controller.get("npb_every_test", True)
        if settings.node:
            variables = pytest.MonkeyPatch()
            variables.setenv(cards.NODE_VARIABLE, settings.node)  # which the workers inherit
            config.add_cleanup(variables.undo)
        self.pool = DevicePool(settings, self._from_controller.get("npb_slot", 0))
        config.add_cleanup(lambda: self.pool.close(process_stays=bool(self._from_controller)))
        self.soak_barrier = None
        if folder := self._from_controller.get("npb_soak_barrier"):
            self.soak_barrier = SoakBarrier(Path(folder), settings.lock_timeout)
            config.pluginmanager.register(self.soak_barrier)

        given = config.getoption
        self.timing = not given("benchmark_disable", False) or given("benchmark_enable", False)
        self.skipping = given("benchmark_skip", False) and not given("benchmark_only", False)
        self.dry_run = any(given(name, False) for name in DRY_RUNS)
        self._refuse_contradictions()
        self.gate = self._open_gate() if settings.compare and not self.dry_run else None

    def rounds(self, name: str, device: DeviceChoice) -> Rounds:
        if not self.timing:
            return Rounds(timed=1, warmup=0)
        if device == EMULATOR:
            return Rounds(self.settings.rounds or 1, self.settings.warmup or 0)
        return Rounds(self.settings.rounds, self.settings.warmup, Tolerances().of(name))

    @functools.cached_property
    def earlier_own_results(self) -> list[Result]:
        """The timings of users' own benchmarks in the store's last runs, the latest first."""
        runs = self.store.latest_runs(EARLIER_RUNS)
        return [
            result
            for run in runs
            for result in run.results
            if result.takes and not result.benchmark
        ]

    @functools.cached_property
    def marks(self) -> list[Mark]:
        """What earlier runs read of the GPUs. A worker on another host cannot read the store."""
        if "npb_marks" in self._from_controller:
            return msgspec.convert(self._from_controller["npb_marks"], list[Mark])
        return earlier_marks(self.settings)

    @property
    def may_use_several_gpus(self) -> bool:
        return self.settings.devices.may_be_several or bool(self._from_controller)

    def progress(self, subject: str) -> Waiting:
        """Says now and then what a long wait is for."""
        start, due = time.monotonic(), FIRST_PROGRESS

        def waiting(stage: str) -> None:
            nonlocal due
            if (elapsed := time.monotonic() - start) >= due:
                due = elapsed + max(NEXT_PROGRESS, PROGRESS_SHARE * elapsed)
                self.say(f"{subject}: {stage} ({elapsed:.0f} s so far)")

        return waiting

    def say(self, line: str) -> None:
        capture = self.config.pluginmanager.getplugin("capturemanager")
        terminal = self.config.pluginmanager.getplugin("terminalreporter")
        with capture.global_and_fixture_disabled() if capture else contextlib.nullcontext():
            if terminal and not self._from_controller:
                terminal.write(
                    "\n" if self.config.get_terminal_writer().width_of_current_line else ""
                )
                terminal.write(f"{line}\n", flush=True)
            else:  # of an xdist worker's streams, only this one reaches the user
                print(f"\n{line}", file=sys.stderr, flush=True)

    def _refuse_contradictions(self) -> None:
        for key in ("npb_size", "npb_cpu", "npb_cpu_binaries", "npb_host", "npb_ptx"):
            if self.config.getoption(key) and not wants_npb_tests(self.config):
                raise pytest.UsageError(
                    f"--{key.replace('_', '-')} varies the NPB tests, and this run has none. Add "
                    "--npb, --npb-class or --npb-bench."
                )
        if self.settings.compare and self.settings.save_baseline:
            raise pytest.UsageError(
                "--npb-compare and --npb-save-baseline exclude each other: a baseline that moved "
                "with every run would let small slowdowns add up."
            )
        if (self.settings.compare or self.settings.save_baseline) and (
            self.skipping or not self.timing
        ):
            raise pytest.UsageError(
                "--npb-compare and --npb-save-baseline need timings, which --benchmark-skip and "
                "--benchmark-disable turn off."
            )

    def _open_gate(self) -> Gate:
        if handed := self._from_controller.get("npb_baseline"):
            baseline = Baseline(map(Result.from_plain, handed["results"]), handed["faults"])
        else:
            try:
                baseline = Baseline(*self.store.read_baselines())
            except FileError as error:
                raise pytest.UsageError(plain(f"--npb-compare: {error}. {RECORD}")) from None
        return Gate(baseline, self.settings.tolerances, self.settings.allow_noisy)


def choose_settings(config: pytest.Config) -> Settings:
    """The settings as given, with what one implies of another and what `--npb` chooses."""
    settings = Settings.read(config)
    if config.option.npb_cpu_binaries:
        settings = dataclasses.replace(settings, cpu=True)
    if config.option.npb_class and not config.option.npb_size:  # a flag overrides the ini file
        settings = dataclasses.replace(settings, sizes=None)
    if not settings.automatic or config.option.npb_class:
        return settings
    gating = settings.compare or settings.save_baseline or settings.baseline
    needs_a_gpu = settings.expected_gpus or asks_for_health(config, settings)
    serious = os.environ.get("CI") or gating or needs_a_gpu
    if not (settings.devices.is_given or serious or cards.has_gpu()):
        settings = dataclasses.replace(settings, devices=DeviceSelection((EMULATOR,)))
    if settings.devices.is_emulated:
        settings = dataclasses.replace(settings, classes=("S",))
    return settings
