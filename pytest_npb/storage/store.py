"""The folder that keeps every run, and a baseline for each card."""

import contextlib
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock

from ..model.result import Result
from ..model.run import Run
from .files import (
    BASELINES,
    FileError,
    accessing,
    is_folder,
    json_files,
    read_run,
    require_writable,
    write_run,
)

LOCK_SECONDS = 60


@dataclass(frozen=True)
class Store:
    folder: Path
    baseline_file: Path | None = None  # holds every card's baseline, in place of the folder

    @property
    def baselines(self) -> Path:
        return self.baseline_file or self.folder / BASELINES

    def new_run_path(self) -> Path:
        moment = datetime.now(UTC).strftime("%Y%m%dT%H%M%S.%fZ")
        return self.folder / "runs" / f"{moment}-{uuid.uuid4().hex[:8]}.json"

    def latest_run_path(self) -> Path:
        if not (paths := _files_in(self.folder / "runs")):
            raise FileError(f"{self.folder}: no run is stored there")
        return max(paths)

    def latest_runs(self, count: int) -> Iterator[Run]:
        """The latest first, less those that cannot be read."""
        for path in sorted((self.folder / "runs").glob("*.json"), reverse=True)[:count]:
            with contextlib.suppress(FileError):
                yield read_run(path)

    def read_baselines(self) -> tuple[list[Result], dict[str, str]]:
        """As `read_baseline_files`, but raises `FileError` if there is no result."""
        if self.baseline_file and _exists(self.baseline_file):
            return read_run(self.baseline_file).results, {}
        results, faults = read_baseline_files(_files_in(self.baselines))
        if not results:
            raise FileError("\n".join(faults.values()) or f"{self.baselines}: no baseline is there")
        return results, faults

    def require_writable_baseline(self) -> None:
        """Finds out before a long run what saving would find out after it."""
        if self.baseline_file and _exists(self.baseline_file):
            read_run(self.baseline_file)
        folder = self.baseline_file.parent if self.baseline_file else self.baselines
        require_writable(folder, folder)

    def write_baselines(self, results: Iterable[Result]) -> None:
        """Other cases stay as they are, and a skip does not replace a timing."""
        by_file = defaultdict(list)
        for result in results:
            if not (card := result.where.card).isalnum():
                raise FileError(f"{self.baselines}: {card!r} is not a card's id")
            by_file[self.baseline_file or self.baselines / f"{card}.json"].append(result)
        for path, new in by_file.items():
            lock = FileLock(path.with_name(f".{path.name}.lock"), LOCK_SECONDS, mode=0o666)
            with accessing(path, "written"), lock:
                held = {old.key: old for old in read_run(path).results} if _exists(path) else {}
                for result in new:
                    if result.takes or not held.get(result.key, result).takes:
                        held[result.key] = result
                write_run(path, Run(list(held.values()), is_baseline=True))


def read_baseline_files(files: Iterable[Path]) -> tuple[list[Result], dict[str, str]]:
    """The results, and for each card whose file is bad, why."""
    results, faults = [], {}
    for file in files:
        try:
            results += read_run(file).results
        except FileError as error:
            faults[file.stem] = str(error)
    return results, faults


def baseline_files(path: Path) -> list[Path]:
    """Of a store, or of a fleet's stores gathered in one folder."""
    files = json_files(path, lambda fault: None) if is_folder(path) else []  # its runs will say
    return [file for file in files if file.parent != path and file.parent.name == BASELINES]


def _exists(path: Path) -> bool:
    with accessing(path, "read"), contextlib.suppress(FileNotFoundError):
        return bool(path.stat())  # where `exists` would take a loop of links for nothing
    return False


def _files_in(folder: Path) -> list[Path]:
    def fail(fault: str) -> None:
        raise FileError(fault)

    files = json_files(folder, fail) if is_folder(folder) else []
    return [file for file in files if file.parent == folder]
