"""One take of one side: a pytest process that runs only the timed tests, and judges nothing."""

import ast
import hashlib
import inspect
import pickle
import sys
import textwrap
from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from ...model.settings import Settings
from ..skips import skip_reason
from .imports import BUILD, Redirect, Trees, compiled_modules, shared_code

ANSWER = "answer.pickle"
# In place of what the arguments or the ini file say: one process, which keeps nothing elsewhere.
OVERRIDES = {
    "numprocesses": 0,
    "dist": "no",
    "distload": False,
    "tx": [],
    "npb_compare": None,
    "npb_save_baseline": None,
    "npb_report": None,
    "benchmark_save": None,
    "benchmark_autosave": None,
    "benchmark_compare": [],
    "benchmark_compare_fail": None,
}


@dataclass(frozen=True)
class Answer:
    """What a take found, besides the run that it stored."""

    settings: Settings
    tests: dict[str, str]  # the id of each timed test, with its fingerprint
    untimed: int  # tests that use pytest-benchmark's fixture, for which no mode was given
    skipped: dict[str, list[str]]  # the ids of the skipped tests, by reason
    compiled_modules: list[str]
    fault: str | None  # why its timings are not those of its tree's code


@dataclass(frozen=True)
class Request:
    trees: Trees
    arguments: list[str]
    store: Path  # a new folder, which also takes the answer
    tests: set[str] | None  # None is all
    head: Answer | None  # for the base: what the working tree's first take found


def main() -> None:
    request: Request = pickle.load(sys.stdin.buffer)
    if not request.head:  # this is the user's own folder, where nothing is to be left
        sys.dont_write_bytecode = True
    redirect = Redirect(request.trees)
    redirect.install()
    sys.exit(pytest.main(request.arguments, [Take(request, redirect)]))


class Take:
    def __init__(self, request: Request, redirect: Redirect) -> None:
        self._request = request
        self._redirect = redirect
        self._named: list[tuple[Path, str]] = []  # each argument's path, and what follows its ::
        self._tests: dict[str, str] = {}
        self._untimed = 0
        self._skipped: dict[str, list[str]] = {}

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, Any, Any]:
        vars(config.option).update(OVERRIDES, npb_store=str(self._request.store))
        if head := self._request.head:
            # The pull request that first asks for a mode can then be gated too.
            config.option.npb_benchmark_mode = head.settings.benchmark_mode
            if not config.option.pyargs:
                self._allow_new_tests(config)
        return (yield)

    def _allow_new_tests(self, config: pytest.Config) -> None:
        """An argument may name a file or a test that the base lacks, which pytest would refuse."""
        parts = [argument.partition("::") for argument in config.args]
        self._named = [(Path(path).resolve(), test) for path, _, test in parts]
        paths = dict.fromkeys(path for path, _, _ in parts if Path(path).exists())
        config.args = list(paths) or [str(self._request.store)]

    def _is_named(self, item: pytest.Item) -> bool:
        own = item.nodeid.partition("::")[2]
        return not any(test for _, test in self._named) or any(
            item.path.resolve().is_relative_to(path)
            and (test in ("", own) or own.startswith((f"{test}::", f"{test}[")))
            for path, test in self._named
        )

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        timed, wanted = [], self._request.tests
        for item in filter(self._is_named, items):
            fixtures = getattr(item, "fixturenames", ())
            if "gpu_benchmark" not in fixtures:
                self._untimed += "benchmark" in fixtures
            elif wanted is None or item.nodeid in wanted:
                timed.append(item)
        items[:] = timed
        self._tests = {item.nodeid: _fingerprint(item) for item in timed}

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if (reason := skip_reason(report)) is not None:
            self._skipped.setdefault(reason, []).append(report.nodeid)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        trees, head = self._request.trees, self._request.head
        # Code that falls back to Python without one would make the base slow, and so pass anything.
        unbuilt = sorted(self._redirect.missing.intersection(head.compiled_modules if head else ()))
        faults = [f"It lacks the compiled module {name}. {BUILD}" for name in unbuilt]
        answer = Answer(
            settings=Settings.read(session.config),
            tests=self._tests,
            untimed=self._untimed,
            skipped=self._skipped,
            compiled_modules=compiled_modules(trees),
            fault=next(iter(faults), None) or next(shared_code(trees), None),
        )
        (self._request.store / ANSWER).write_bytes(pickle.dumps(answer))


def _fingerprint(item: Any) -> str:
    """Of a test's body and parameters, which stay the same when it is renamed or moved."""
    try:
        definition: Any = ast.parse(textwrap.dedent(inspect.getsource(item.function))).body[0]
        body = "".join(map(ast.dump, definition.body))
    except (AttributeError, OSError, SyntaxError, TypeError):
        body = item.nodeid
    return hashlib.sha256(ascii([body, item.name.partition("[")[2]]).encode()).hexdigest()
