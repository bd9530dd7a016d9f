"""What is made of NVML's answers, and of its refusals."""

import itertools
from types import SimpleNamespace

import pynvml
import pytest

from npb_kernels.devices import Condition, DeviceError, DeviceInfo, HardwareErrors, Readings
from npb_kernels.devices.cuda import condition, nvml

INFO = DeviceInfo("Big", False, 1, "9.0", "0000:01:00.0", {}, uuid="GPU-1")
PROCESS = SimpleNamespace()


class Library:
    """Has the functions that it is given. A value stands for a function that always gives it."""

    def __init__(self, functions):
        self._functions = {"Init": None} | functions

    def __getattr__(self, name):
        if not name.startswith("nvml"):
            return getattr(pynvml, name)
        if (name := name.removeprefix("nvml").removeprefix("DeviceGet")) not in self._functions:
            raise pynvml.NVMLError(pynvml.NVML_ERROR_NOT_SUPPORTED)
        answer = self._functions[name]
        return answer if callable(answer) else lambda *_: answer


@pytest.fixture
def sensors(monkeypatch):
    def with_functions(**functions):
        handles = {"HandleByUUID": {"GPU-1": "card"}.__getitem__}
        monkeypatch.setattr(nvml, "pynvml", Library(handles | functions))
        nvml._start.cache_clear()
        return nvml.Sensors(INFO)

    yield with_functions
    nvml._start.cache_clear()


def test_a_reading_that_is_missing_costs_only_its_field(sensors):
    card = sensors(
        SystemGetDriverVersion="570.86", EnforcedPowerLimit=700_000, CurrentClocksEventReasons=0x25
    )
    assert card.readings(has_context=True) == Readings(
        driver="570.86",
        power_limit_watts=700,
        throttle_reasons=["power cap", "temperature"],  # and idling, which is none
        mig=False,
    )


def test_a_library_that_does_not_start_gives_nothing_and_is_diagnosed(sensors):
    def mismatch():
        raise pynvml.NVMLError(pynvml.NVML_ERROR_LIB_RM_VERSION_MISMATCH)

    card = sensors(Init=mismatch, SystemGetDriverVersion="570.86")
    assert card.readings(has_context=True) == Readings()
    assert (card.is_busy(), card.free_bytes(), card.energy_meter()) == (None, None, None)
    with pytest.raises(DeviceError, match=r"mismatch.*Runs work"):
        card.require_driver_version()


def test_the_current_calls_are_preferred_and_an_old_driver_gets_the_former(sensors):
    former = {"Temperature": 50, "CurrentClocksThrottleReasons": 0x08}
    old = sensors(**former).readings(has_context=True)
    assert (old.temperature_celsius, old.throttle_reasons) == (50, ["hardware slowdown"])
    new = sensors(**former, TemperatureV=60, CurrentClocksEventReasons=0).readings(has_context=True)
    assert (new.temperature_celsius, new.throttle_reasons) == (60, [])


@pytest.mark.parametrize(
    ("listed", "has_context", "others"),
    [(3, True, 2), (1, True, 0), (0, True, None), (1, False, 1), (0, False, 0)],
)
def test_other_processes_are_those_besides_this_one(sensors, listed, has_context, others):
    card = sensors(ComputeRunningProcesses=[PROCESS] * listed)
    assert card.readings(has_context=has_context).other_processes == others


@pytest.mark.parametrize(("slice_found", "others"), [(True, 0), (False, None)])
def test_a_mig_slices_neighbours_are_not_other_processes(sensors, slice_found, others):
    card = sensors(
        HandleByUUID=({"MIG-1": "slice"} if slice_found else {}).__getitem__,
        HandleByPciBusId="board",
        MigMode=[1, 1],
        ComputeRunningProcesses={"slice": [PROCESS], "board": [PROCESS] * 7}.get,
        UtilizationRates=SimpleNamespace(gpu=100),
        TemperatureV=lambda handle, sensor: {"board": 70}[handle],
        TotalEnergyConsumption=1000,
    )
    found = card.readings(has_context=True)
    assert (found.other_processes, found.mig, found.temperature_celsius) == (others, True, 70)
    assert card.is_busy() is None
    assert card.energy_meter().source == "NVML energy counter of the whole board"


@pytest.mark.parametrize(
    ("percents", "busy"),
    [([0], False), ([100] * 50 + [40] * 50 + [3], False), ([100] * 50 + [45], True)],
    ids=["idle", "our own work fades", "another's goes on"],
)
def test_a_card_is_busy_if_it_works_while_we_are_idle(sensors, monkeypatch, percents, busy):
    ticks, samples = itertools.count(), itertools.chain(percents, itertools.repeat(percents[-1]))
    clock = SimpleNamespace(monotonic=lambda: next(ticks) * nvml.POLL_SECONDS, sleep=lambda _: None)
    monkeypatch.setattr(nvml, "time", clock)
    card = sensors(UtilizationRates=lambda _: SimpleNamespace(gpu=next(samples)))
    assert card.is_busy() is busy


def test_the_energy_counter_is_preferred_to_the_power(sensors):
    meter = sensors(TotalEnergyConsumption=5000, PowerUsage=120_000).energy_meter()
    assert (meter.source, meter.unit, meter.read()) == ("NVML energy counter", "joules", 5)
    meter = sensors(PowerUsage=120_000).energy_meter()
    assert (meter.source, meter.unit, meter.read()) == ("NVML power samples", "watts", 120)
    assert sensors(TotalEnergyConsumption=0, PowerUsage=0).energy_meter() is None


def test_a_cards_condition_and_that_of_one_that_reports_nothing(sensors):
    link = {"CurrPcieLinkGeneration": 4, "CurrPcieLinkWidth": 8, "MaxPcieLinkWidth": 16}
    card = sensors(**link, RemappedRows=(0, 2, 1, 0), PowerManagementDefaultLimit=700_000)
    assert condition.read_condition(card) == Condition(None, True, False, 4, 8, None, 16, None, 700)
    assert condition.read_condition(sensors(RetiredPagesPendingStatus=1)).remapping_pending is True
    assert condition.read_condition(sensors()) == Condition()
    assert condition.ErrorWatch(sensors()).read() == HardwareErrors(None, None)


def test_only_the_xids_of_hardware_are_faults(sensors, monkeypatch):
    queue = [SimpleNamespace(eventData=xid) for xid in (13, 79, 31, 43)]
    card = sensors(
        EventSetCreate="set",
        EventTypeXidCriticalError=8,
        DeviceRegisterEvents=None,
        EventSetWait_v2=lambda *_: queue.pop(),
        TotalEccErrors=lambda _, kind, since: {pynvml.NVML_MEMORY_ERROR_TYPE_UNCORRECTED: 2}[kind],
    )
    monkeypatch.setattr(condition, "pynvml", nvml.pynvml)
    watch = condition.ErrorWatch(card)
    expected = HardwareErrors(2, ("Xid 79 (the card has fallen off the bus)",))
    assert [watch.read(), watch.read()] == [expected] * 2
