"""Say whether this machine can run the benchmarks, and how to mend it. Exit 1 if it cannot."""

import argparse
import ctypes
import tempfile
import textwrap
from collections.abc import Callable

from npb_kernels.devices import DeviceError, diagnosis
from npb_kernels.devices.cache import is_writable, preferred_cache_folder
from npb_kernels.devices.emulated import find_compiler

from ...measure import cards, nvml
from ...measure.locks import lock_folder
from ...measure.memory import DoesNotFit
from ...measure.rounds import Rounds
from ...measure.station import Station
from ...measure.take import WrongResult
from ...model.case import Case
from ...model.environment import EMULATED, Environment
from ...views.numbers import format_seconds
from . import add_settings, read_settings

SMALL_CASE = Case("ep", "S", "graph")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_settings(parser, "devices", "lock_timeout")


def run(options: argparse.Namespace) -> int:
    settings = read_settings(options)
    emulated = settings.devices == (EMULATED,)
    if not _check("system", _system):
        return 1
    _check("compile cache", _cache, needed=False)
    ready = [_check("locks", _locks), _check("C++ compiler", _compiler, needed=emulated)]
    if not emulated:
        ready += [_check("CuPy", _cupy), _check("driver", _driver)]
        ready.append(all(ready) and _check("CUDA", lambda: f"sees {cards.count()} GPU(s)"))
    if all(ready):
        with Station(settings) as station:
            devices = station.devices if settings.devices else range(station.count_gpus())
            ready += [_check_card(station, device) for device in devices]
    print("\nThis machine can run the benchmarks." if all(ready) else "\nMend each FAULT above.")
    return 0 if all(ready) else 1


def _check(subject: str, probe: Callable[[], str], *, needed: bool = True) -> bool:
    """Prints what the probe says or raises, and returns whether a run can go ahead."""
    try:
        mark, finding = "ok", probe()
    except (DeviceError, DoesNotFit, OSError, WrongResult) as error:
        mark, finding = "FAULT" if needed else "note", str(error)
    print(textwrap.fill(f"{mark:6}{subject:15}{finding}", 100, subsequent_indent=" " * 21))
    return mark != "FAULT"


def _check_card(station: Station, device: int | str) -> bool:
    def where() -> Environment:
        return station.describe(device, lambda stage: None)

    def kernel() -> str:
        with station.reserve(device, lambda stage: None):
            result = station.take(SMALL_CASE, device, Rounds(1, 0), lambda stage: None)
        return f"{result.name} verified in {format_seconds(result.median)}"

    if not _check("device", lambda: f"{where().description}; {where().versions}"):
        return False
    if device != EMULATED:
        _check("NVRTC", lambda: f"builds for compute capability {where().compute_capability}")
        _check("NVML", lambda: _nvml(where()), needed=False)
    return _check("kernel", kernel)


def _system() -> str:
    diagnosis.require_linux()
    return "Linux"


def _cache() -> str:
    if not is_writable(folder := preferred_cache_folder()):
        raise OSError(f"{folder} cannot be written, so each run compiles. Set NPB_CACHE_DIR.")
    return str(folder)


def _locks() -> str:
    try:
        tempfile.TemporaryFile(dir=lock_folder()).close()
    except OSError as error:
        raise OSError(f"{error}. Set NPB_LOCK_DIR to a folder that all users can write.") from None
    return str(lock_folder())


def _compiler() -> str:
    return find_compiler()[1]


def _cupy() -> str:
    return str(diagnosis.import_cupy().__version__)


def _driver() -> str:
    """Asked directly, so that a missing CuPy does not hide a missing driver."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        if diagnosis.has_nvidia_card():
            raise OSError("Install the NVIDIA driver; start a container with --gpus all.") from None
        raise OSError(f"No NVIDIA GPU or driver was found. {diagnosis.EMULATE}") from None
    version = ctypes.c_int()
    driver.cuDriverGetVersion(ctypes.byref(version))
    return f"supports CUDA {diagnosis.cuda_version(version.value)}"


def _nvml(where: Environment) -> str:
    try:
        nvml.handle(where)
    except Exception as error:
        raise OSError(
            f"{error}. Runs work, but record no driver version, clocks or throttling. Check "
            "nvidia-smi; a container needs NVIDIA_DRIVER_CAPABILITIES=compute,utility."
        ) from None
    return "; ".join([f"driver {where.driver}", *where.disturbances])
