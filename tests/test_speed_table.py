"""The script behind docs/performance.md, on the shipped reference."""

import json
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
REFERENCE = ROOT / "pytest_npb/references/h100.json"


def test_the_ratio_is_the_peers_time_over_ours():
    command = [sys.executable, ROOT / "benchmarks/speed.py", REFERENCE]
    table = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    rows = [[cell.strip() for cell in line.split("|")[1:3]] for line in table.splitlines()]
    entries = json.loads(REFERENCE.read_text())["benchmarks"]
    (ours,) = (each["stats"]["median"] for each in entries if each["param"] == "bt-C-graph")
    first = rows.index(["Class C, ms", f"{ours * 1e3:.0f}"])
    assert rows[first + 1 : first + 3] == [
        ["NPB-GPU, ms", "4297"],
        ["Ratio", f"{4.297 / ours:.1f}x"],
    ]
