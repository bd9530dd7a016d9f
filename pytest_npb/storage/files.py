"""Reading and writing run files."""

import json
import os
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ..model.result import Origin
from ..model.run import Run
from ..model.units import format_bytes
from .decoding import decode
from .encoding import encode
from .references import is_reference

MAX_FILE_BYTES = 256 * 2**20


class FileError(Exception):
    """The message names the file and the cause."""


@contextmanager
def accessing(path: Path, verb: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FileError(f"{path}: cannot be {verb}: {error.strerror or error}") from None


def read_run(path: Path) -> Run:
    with accessing(path, "read"):
        if path.stat().st_size > MAX_FILE_BYTES:
            raise FileError(f"{path}: larger than the limit of {format_bytes(MAX_FILE_BYTES)}")
        content = path.read_bytes()
    try:
        document = json.loads(content)
    except (RecursionError, ValueError) as error:
        raise FileError(f"{path}: cut off, or not JSON: {error}") from None
    try:
        run = decode(document)
    except ValueError as error:
        raise FileError(f"{path}: {error}") from None
    if is_reference(path):
        return Run([replace(result, origin=Origin.REFERENCE) for result in run.results])
    return run


def read_runs(path: Path, complain: Callable[[str], None]) -> Iterator[Run]:
    """The runs in a file, a store or any folder, one at a time. A folder may hold bad files."""
    if not path.is_dir():
        yield read_run(path)
        return
    folder = path / "runs" if (path / "runs").is_dir() else path
    for file in sorted(folder.rglob("*.json")):
        if file.parent != path and file.match("baselines/*"):
            continue  # a store's baselines repeat its runs
        try:
            yield read_run(file)
        except FileError as error:
            complain(str(error))


def require_writable(folder: Path, named: Path) -> None:
    """Makes the folder and tries it. A fault is reported against `named`."""
    with accessing(named, "written"):
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()


def write_run(path: Path, run: Run) -> None:
    with accessing(path, "written"):
        Path(os.path.realpath(path)).parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, json.dumps(encode(run)) + "\n")


def write_whole(path: Path, text: str) -> None:
    """Written aside and renamed, so that neither a reader nor a crash meets half a file."""
    target = Path(os.path.realpath(path))  # a link to a shared baseline stays a link
    scratch = target.parent / f".{uuid.uuid4().hex}.tmp"
    with accessing(path, "written"):
        try:
            with scratch.open("x", encoding="utf-8", errors="replace") as file:
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
