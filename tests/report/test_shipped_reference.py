"""The run that ships with the package."""

import itertools
import re
from pathlib import Path

import pytest
from report_inputs import SMALL, store, timed

from npb_kernels.catalogue import BENCHMARKS
from pytest_npb.cli import main
from pytest_npb.storage import references
from pytest_npb.storage.files import read_run

FILE = references.FOLDER / "h100.json"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_it_holds_classes_w_to_c_by_the_published_protocol():
    run = read_run(FILE)
    wanted = itertools.product(BENCHMARKS, "WABC", ["eager", "graph"])
    assert run.complete
    assert {each.name for each in run.results if each.takes} == set(map("-".join, wanted))
    assert all("H100" in each.where.device and len(each.rounds) == 10 for each in run.results)


def test_it_names_no_machine():
    assert all(each == each.anonymous() for each in read_run(FILE).results)
    assert not re.search(r"GPU-[0-9a-f]{8}|[\"' ]/\w+/", FILE.read_text())


def test_a_file_of_that_name_comes_first():
    assert references.locate("H100") == FILE
    Path("h100").mkdir()
    assert references.locate("h100") == Path("h100")


def test_both_commands_take_it_by_name(tmp_path, capsys):
    theirs = next(each for each in read_run(FILE).results if each.name == "cg-A-graph")
    mine = timed("cg-A-graph", 4 * theirs.median, SMALL, revision=theirs.revision)
    store(tmp_path / "mine", [[mine]])
    main(["compare", "h100", "mine"])
    assert "4.00x slower" in capsys.readouterr().out
    assert main(["report", "mine", "h100", "--output=r.html"]) == 0
    expected = "Small GPU is 4.00x slower than H100 80GB HBM3 reference"
    assert expected in Path("r.html").read_text(encoding="utf-8")
