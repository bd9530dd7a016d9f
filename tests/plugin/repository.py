"""A real git repository, as a team that gates its code has."""

import os
import subprocess
import sys
import sysconfig
import textwrap
import venv
from pathlib import Path

from interruptible import start_interruptible

MAIN = "import sys; from pytest_npb.cli import main; sys.exit(main())"


class Repository:
    """With a branch `main`, and a branch `change` that is checked out."""

    def __init__(self, path, files):
        self.path, self.python = path, sys.executable
        path.mkdir(exist_ok=True)
        self.git("init", "-b", "main")
        self.base = self.commit({"pytest.ini": "[pytest]\nfilterwarnings = error"} | files)
        self.git("switch", "-c", "change")

    def git(self, *arguments):
        who = ["-c", "user.name=a", "-c", "user.email=a@example.com"]
        command = ["git", *who, "-c", "protocol.file.allow=always", *arguments]
        ran = subprocess.run(command, cwd=self.path, check=True, capture_output=True, text=True)
        return ran.stdout.strip()

    def write(self, files):
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(textwrap.dedent(text))

    def commit(self, files):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-m", "A change")
        return self.git("rev-parse", "HEAD")[:7]

    def start(self, *arguments):
        command = [self.python, "-P", "-c", MAIN, "gate", *arguments]
        return start_interruptible(command, cwd=self.path, stderr=subprocess.PIPE)

    def gate(self, *arguments, exits):
        process = self.start(*arguments)
        self.out, self.err = process.communicate()
        assert process.returncode == exits, self.out + self.err
        assert not self.leftovers()

    def leftovers(self):
        return [*Path(os.environ["TMPDIR"]).iterdir(), *self.path.glob(".git/**/worktrees/*")]

    def install(self, *options):
        """Into an environment inside the repository, which also sees this one's packages."""
        venv.create(self.path / ".venv")
        self.python = str(self.path / ".venv/bin/python")
        (packages,) = self.path.glob(".venv/lib/*/site-packages")
        (packages / "outer.pth").write_text(sysconfig.get_path("purelib"))
        offline = ["--no-build-isolation", "--no-deps", "--no-index", "--no-cache-dir"]
        command = [self.python, "-m", "pip", "install", "-q", *offline, *options, "."]
        subprocess.run(command, cwd=self.path, check=True)
