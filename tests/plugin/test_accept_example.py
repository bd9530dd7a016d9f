"""docs/examples/accept.sbatch, with shell functions in the place of Slurm's commands."""

import os
import signal
import sys
from pathlib import Path

import pytest
from interruptible import start_interruptible

pytestmark = [pytest.mark.slow, pytest.mark.linux]

JOB = Path(__file__).parents[2] / "docs/examples/accept.sbatch"
DRAINED = "scontrol update NodeName=node7 State=DRAIN"
STAND_INS = f"""
    srun() {{ while [[ $1 == --* ]]; do shift; done; SLURMD_NODENAME=node7 exec "$@"; }}
    scontrol() {{ echo "scontrol $*"; }}
    pytest() {{ "{sys.executable}" -m pytest "$@"; }}
    export -f scontrol pytest
    export SLURM_GPUS_ON_NODE=2
    source "$0"
"""


def submit(arguments):
    command = ["bash", "-c", STAND_INS, JOB, *arguments.split()]
    return start_interruptible(command, start_new_session=True)


@pytest.mark.parametrize(
    ("script", "arguments", "passed", "drained"),
    [
        ({}, "store 0.2s", True, False),
        ({"cards": [{}, {"remapping_failed": True}]}, "store 0.2s", False, True),
        ({"faults": {"driver-peer-copy": "wrong in round 2"}}, "store 0.2s", False, True),
        ({"cards": [{}]}, "store 0.2s", False, True),
        ({"cards": [{}, {"fault": "it has fallen off the bus"}]}, "store 0.2s", False, True),
        ({"cards": [{"fault": "NVRTC is missing"}] * 2}, "store 0.2s", False, False),
        ({"cards": [{}, {"bits": 2}]}, "store 0.2s", False, True),
        ({"faults": {"copy-graph": "crash"}}, "store 0.2s", False, False),
        ({}, "/dev/null/store 0.2s", True, False),
        ({}, "store soon", False, False),
    ],
)
def test_it_drains_only_for_hardware(project, box, script, arguments, passed, drained):
    box.set(**{"cards": [{}, {}]} | script)
    job = submit(arguments)
    assert (DRAINED in job.communicate()[0]) == drained
    assert (job.returncode == 0) == passed


@pytest.mark.parametrize("faulty", [False, True])
def test_at_its_time_limit_it_drains_for_what_it_has_found(project, box, faulty):
    def soaking():
        runs = [project.last_run] if project.runs else []
        return sum(check.name == "soak" for run in runs for check in run.health) == 2

    assert "#SBATCH --signal=INT@" in JOB.read_text()
    box.set(cards=[{}, {"remapping_failed": faulty}], pause=0.01)
    job = submit(".npb 1h")
    try:
        project.wait_for(soaking)
    finally:
        os.killpg(job.pid, signal.SIGINT)
    assert (DRAINED in job.communicate()[0]) == faulty
    assert job.returncode == pytest.ExitCode.INTERRUPTED
