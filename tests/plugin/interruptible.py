"""Starts a process that a test can interrupt."""

import signal
import subprocess
import sys


def start_interruptible(command, **options):
    # A suite that runs in the background would hand down its deafness to Ctrl-C.
    before = None if sys.platform == "win32" else _hear_ctrl_c
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, preexec_fn=before, **options
    )


def _hear_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)
