"""Each reason why no device can be used has one message, with its cure."""

import sys
from types import SimpleNamespace

import pytest

from npb_kernels.devices import DeviceUnavailable, diagnosis, open_device


class CudaError(RuntimeError):
    def __init__(self, status):
        self.status = status


def stand_in_cupy(*, status=0, driver=12080, architecture=86, nvrtc=(12, 9), oldest=50):
    def count():
        if status:
            raise CudaError(status)
        return 1

    def nvrtc_version():
        if not nvrtc:
            raise OSError("libnvrtc.so.12: cannot open shared object file")
        return nvrtc

    return SimpleNamespace(
        cuda=SimpleNamespace(
            runtime=SimpleNamespace(
                CUDARuntimeError=CudaError, getDeviceCount=count, driverGetVersion=lambda: driver
            ),
            nvrtc=SimpleNamespace(
                getVersion=nvrtc_version, getSupportedArchs=lambda: [oldest, 86, 90]
            ),
            Device=lambda index: SimpleNamespace(compute_capability=str(architecture)),
        )
    )


@pytest.mark.parametrize(
    ("cupy", "card", "message"),
    [
        (None, True, r"CuPy is not installed.*pip install"),
        (stand_in_cupy(status=35, driver=0), False, r"No NVIDIA GPU or driver.*emulated"),
        (stand_in_cupy(status=35, driver=0), True, r"driver is not installed.*nvidia-smi"),
        (stand_in_cupy(status=35, driver=11040), True, r"too old: it supports CUDA 11\.4.*525"),
        (stand_in_cupy(status=100), True, r"sees no GPU.*CUDA_VISIBLE_DEVICES"),
        (stand_in_cupy(status=803), True, r"different versions.*Reboot"),
        (stand_in_cupy(nvrtc=None), True, r"NVRTC.* is missing.*pip install"),
        (stand_in_cupy(architecture=61, nvrtc=(13, 0), oldest=75), True, r"too new.*cuda12"),
        (stand_in_cupy(architecture=120, nvrtc=(12, 4)), True, r"too old for this card.*upgrade"),
    ],
)
def test_a_broken_installation_is_explained(cupy, card, message, monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    monkeypatch.setattr(diagnosis, "has_nvidia_card", lambda: card)
    with pytest.raises(DeviceUnavailable, match=message):
        open_device(0)


def test_a_card_that_is_not_there_lists_those_that_are(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", stand_in_cupy())
    with pytest.raises(DeviceUnavailable, match=r"no GPU 3.*Choose from 0"):
        open_device(3)


@pytest.mark.parametrize("device", [0, "emulated"])
def test_other_systems_are_told_what_works_there(device, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(DeviceUnavailable, match=r"Linux and WSL2.*can still be read"):
        open_device(device)


def test_the_emulator_says_which_compiler_to_install(monkeypatch, tmp_path):
    monkeypatch.delenv("CXX", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(DeviceUnavailable, match=r"apt install g\+\+"):
        open_device("emulated")


def test_the_watchdog_is_named():
    cuda = pytest.importorskip("npb_kernels.devices.cuda", reason="needs CuPy")
    with pytest.raises(cuda.DeviceError, match="watchdog"), cuda.explained("running kernels"):
        raise cuda.runtime.CUDARuntimeError(cuda.LAUNCH_TIMEOUT)
