from types import SimpleNamespace

import pytest

from pytest_npb.cli import main


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs `pytest-npb` in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = main(list(map(str, arguments)))
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run
