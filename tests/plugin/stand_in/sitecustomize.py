"""A scripted box of GPUs, for every Python process that has this folder on its path.

It replaces what lies below the plugin: CUDA, NVML's readings, the kernels and the clock. The
script is the JSON file that STAND_IN names; `Box` in conftest.py writes it.
"""

import json
import os
import platform
import signal
import time
import types
import uuid
from pathlib import Path

import pynvml

import npb_kernels.runner
from npb_kernels import devices
from npb_kernels.devices import DeviceError, DeviceInfo, DeviceUnavailable, OutOfMemory, diagnosis
from npb_kernels.limits import GIB, H100
from npb_kernels.verification import Check
from pytest_npb.measure import cards

SCRIPT = Path(os.environ["STAND_IN"])
BOX = json.loads(SCRIPT.read_text())
CARDS = [
    {"name": "Big", "gib": 80, "used": 0.4, "slow": 1, "others": 0, "throttle": 0}
    | {"uuid": f"GPU-{uuid.UUID(int=number + 1)}", "number": number}
    | card
    for number, card in enumerate(BOX["cards"])
]


def visible():
    if (names := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return CARDS
    return [c for name in names.split(",") for c in CARDS if name in (str(c["number"]), c["uuid"])]


def require_gpu(index):
    if index >= len(visible()):
        raise DeviceUnavailable(f"There is no GPU {index}")
    if fault := visible()[index].get("fault"):
        raise DeviceUnavailable(fault)


def log(**event):
    with SCRIPT.with_suffix(".log").open("a") as file:
        print(json.dumps(event | {"pid": os.getpid(), "at": time.monotonic()}), file=file)


def seconds_of(name, take=0):
    factors = BOX["slow"].get(name, BOX["slow"].get("*", 1))
    return 0.001 * (factors[take % len(factors)] if isinstance(factors, list) else factors)


class Card:
    limits = H100

    def __init__(self, device):
        emulated = device == "emulated"
        self.card = card = CARDS[0] if emulated else visible()[device]
        name = "emulated" if emulated else card["name"]
        versions = {} if emulated else {"cuda_driver": "12.9", "nvrtc": "12.9", "cupy": "14.0"}
        self.info = DeviceInfo(name, emulated, card["gib"] * GIB, "9.0", "0:0:0", versions)

    def free_bytes(self):
        return int((self.card["gib"] - self.card["used"]) * GIB)

    def time(self, work):
        work()
        return seconds_of(os.environ["PYTEST_CURRENT_TEST"].split()[0])


real_open, RealRunner = devices.open_device, npb_kernels.runner.Runner


class Runner(RealRunner):
    def __new__(cls, problem, device, mode):
        """The CPU stays real."""
        return RealRunner(problem, device, mode) if device.info.threads else super().__new__(cls)

    def __enter__(self):
        self.name = f"{self.problem.name}-{self.mode}"
        self.fault = BOX["faults"].get(self.name)
        if self.fault == "out of memory":
            raise OutOfMemory("out of GPU memory while allocating u")
        log(event="start", name=self.name, card=self.device.card["number"], parent=os.getppid())
        events = map(json.loads, SCRIPT.with_suffix(".log").read_text().splitlines())
        self.take = sum((e["event"], e["name"]) == ("start", self.name) for e in events) - 1
        self.rounds = 0
        return self

    def __exit__(self, *_):
        log(event="end", name=self.name, card=self.device.card["number"], rounds=self.rounds)

    def round(self):
        self.rounds += 1
        time.sleep(BOX["pause"])
        if self.fault == "crash":
            os.kill(os.getpid(), signal.SIGSEGV)
        if self.fault == "kill pytest once" and not self.take:
            os.kill(os.getppid(), signal.SIGKILL)
            time.sleep(60)
        if self.fault == "hang":
            time.sleep(120)
        if self.fault == "illegal address":
            raise DeviceError("CUDA failed while running kernels: cudaErrorIllegalAddress")
        wrong = self.fault == "wrong in round 2" and self.rounds == 2
        failures = [Check("zeta", 8.5, 8.0, 1e-10)] if wrong else []
        seconds = seconds_of(self.name, self.take) * self.device.card["slow"]
        seconds *= 1 + 0.0002 * (self.rounds % 3 - 1) + 1e-12 * os.getpid()
        return npb_kernels.runner.Outcome(seconds, {}, not failures, failures, seconds / 10)

    def end_to_end(self):
        return 0.05

    def repeat(self, times=1):
        time.sleep(0.01)
        return 0.01 * times


def start_nvml():
    if BOX["driver"] is None:
        raise pynvml.NVMLError(pynvml.NVML_ERROR_LIB_RM_VERSION_MISMATCH)


def unsupported(*_):
    raise pynvml.NVMLError(pynvml.NVML_ERROR_NOT_SUPPORTED)


def replace(module, **replacements):
    for name, replacement in replacements.items():
        assert hasattr(module, name), name
        setattr(module, name, replacement)


if host := os.environ.get("STAND_IN_HOST"):
    replace(platform, node=lambda: host)
replace(devices, open_device=lambda device: real_open(device) if device == "cpu" else Card(device))
replace(npb_kernels.runner, Runner=Runner)
replace(diagnosis, require_gpu=require_gpu, gpu_count=lambda: len(visible()))
replace(cards, _uuid_bytes=lambda index: uuid.UUID(visible()[index]["uuid"][4:]).bytes)
replace(
    pynvml,
    nvmlInit=start_nvml,
    nvmlSystemGetDriverVersion=lambda: BOX["driver"],
    nvmlDeviceGetHandleByUUID=lambda wanted: next(c for c in CARDS if c["uuid"] == wanted),
    nvmlDeviceGetTemperature=lambda card, _: 40 + card["number"],
    nvmlDeviceGetClockInfo=lambda card, _: 1500,
    nvmlDeviceGetMaxClockInfo=lambda card, _: 1980,
    nvmlDeviceGetEnforcedPowerLimit=lambda card: 700_000,
    nvmlDeviceGetCurrentClocksThrottleReasons=lambda card: card["throttle"],
    nvmlDeviceGetComputeRunningProcesses=lambda c: [types.SimpleNamespace()] * (1 + c["others"]),
    # 300 W, counted in steps of 0.1 s
    nvmlDeviceGetTotalEnergyConsumption=lambda card: int(time.monotonic() * 10) * 30_000,
    nvmlDeviceGetPowerUsage=unsupported,
    nvmlDeviceGetVbiosVersion=unsupported,
)
