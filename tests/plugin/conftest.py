"""Runs pytest as a user would, in an empty folder, on the emulator or on a scripted box."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import psutil
import pytest

# pytester forgets the modules that an inner run imports, and NumPy cannot be imported twice.
import scipy.stats  # noqa: F401
from interruptible import start_interruptible
from local_github import serving_github

import pytest_npb.plugin.activation  # noqa: F401
from pytest_npb.storage.files import read_run

ROOT = Path(__file__).parents[2]


class Project:
    def __init__(self, pytester):
        self.pytester = pytester
        self.path = pytester.path

    def run(self, arguments, *, own_process=False):
        runner = self.pytester.runpytest_subprocess if own_process else self.pytester.runpytest
        return runner(*arguments.split(), "--junitxml=junit.xml")

    def start(self, arguments):
        command = [sys.executable, "-m", "pytest", *arguments.split()]
        return start_interruptible(command, stderr=subprocess.STDOUT)

    def stop(self, process, how):
        if how == "ctrl-c":
            process.send_signal(signal.SIGINT)
        else:
            process.kill()

    def wait_for(self, condition):
        return wait_for(condition)

    def await_death(self, pid):
        wait_for(lambda: has_ended(int(pid)))

    def json(self, name):
        return json.loads((self.path / name).read_text())

    @property
    def runs(self):
        return sorted(self.path.glob(".npb/runs/*.json"))

    @property
    def last_run(self):
        return read_run(self.runs[-1])

    @property
    def failures(self):
        """What JUnit says of each test that failed."""
        tests = ElementTree.parse(self.path / "junit.xml").iter("testcase")
        return {test.get("name"): item.text for test in tests for item in test.findall("failure")}


class Box:
    """Scripts stand_in/scripted_box.py, which lists what a card may have and a case may suffer.

    Cases are named less their class, as `cg-graph`. Each takes 1 ms unless it is `slow`.
    """

    def __init__(self, path):
        self._path = path
        self._script = {"cards": [{}], "driver": "570.86", "slow": {}, "faults": {}, "pause": 0}
        path.with_suffix(".contexts").mkdir()
        self.set()

    def set(self, **changes):
        self._script |= changes
        self._path.write_text(json.dumps(self._script))
        self._path.with_suffix(".log").write_text("")

    def events(self, kind):
        lines = self._path.with_suffix(".log").read_text().splitlines()
        return [event for event in map(json.loads, lines) if kind in (event["event"], "any")]

    @property
    def opened_cards(self):
        """The number of each card on which a process has made a context."""
        return {int(path.stem) for path in self._path.with_suffix(".contexts").iterdir()}

    def await_start(self, name):
        return wait_for(lambda: [e for e in self.events("start") if e["name"] == name])[0]


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


@pytest.fixture
def project(pytester, monkeypatch, tmp_path):
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
    monkeypatch.setenv("PYTEST_PLUGINS", "pytest_npb.plugin")
    monkeypatch.setenv("NPB_LOCK_DIR", str(tmp_path / "locks"))
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # starting them is most of NumPy's import
    for name in ("CI", "CUPY_GPU_MEMORY_LIMIT", "PYTEST_XDIST_WORKER"):
        monkeypatch.delenv(name, raising=False)
    return Project(pytester)


@pytest.fixture
def box(project, monkeypatch, tmp_path):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).with_name("stand_in")), prepend=os.pathsep)
    monkeypatch.setenv("STAND_IN", str(tmp_path / "box.json"))
    monkeypatch.setenv("PYTEST_ADDOPTS", "--npb-rounds=3 --npb-warmup=0")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    return Box(tmp_path / "box.json")


@pytest.fixture
def github(monkeypatch, tmp_path):
    """With the variables of a runner whose job is for pull request 7."""
    (tmp_path / "event.json").write_text('{"pull_request": {"number": 7}}')
    with serving_github() as server:
        variables = {"API_URL": server.url, "EVENT_PATH": str(tmp_path / "event.json")}
        variables |= {"REPOSITORY": "team/code", "TOKEN": server.token, "WORKFLOW": "GPU"}
        for name, value in variables.items():
            monkeypatch.setenv(f"GITHUB_{name}", value)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server


@pytest.fixture
def no_card(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setattr("npb_kernels.devices.cuda.installation.has_nvidia_card", lambda: False)


@pytest.fixture(autouse=True)
def _quick_machine_info(monkeypatch):
    """pytest-benchmark takes over a second to describe the CPU."""
    monkeypatch.setattr("pytest_benchmark.plugin.get_cpu_info", dict)
