"""What is installed is all that the checkout has."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
PACKAGES = ("npb_kernels", "pytest_npb")


def test_the_wheel_holds_every_file_of_both_packages(tmp_path):
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    for name in PACKAGES:
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    files = (path for name in PACKAGES for path in (tmp_path / name).rglob("*") if path.is_file())
    expected = {path.relative_to(tmp_path).as_posix() for path in files}
    assert {".py", ".cu", ".cuh", ".h"} <= {Path(name).suffix for name in expected}

    build = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=tmp_path, check=True)
    (wheel,) = tmp_path.glob("dist/*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected
