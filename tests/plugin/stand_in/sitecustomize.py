"""Puts the scripted box in place of the hardware, in each process with this folder on its path."""

import os
import platform

from scripted_box import ScriptedKind

from npb_kernels.devices import KINDS

KINDS.update(cuda=ScriptedKind(), emulated=ScriptedKind(emulated=True))

if host := os.environ.get("STAND_IN_HOST"):
    platform.node = lambda: host
