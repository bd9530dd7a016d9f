"""Energy from stand-ins for meters and RAPL, and from a real card."""

import time

import pytest

from npb_kernels.devices import KINDS, EnergyMeter
from npb_kernels.devices.cpu import rapl
from pytest_npb.measure import energy


@pytest.fixture
def measure(monkeypatch):
    monkeypatch.setattr(energy, "WINDOW_SECONDS", 0.3)
    return lambda meter: energy.measure_energy(meter, lambda: time.sleep(0.01), 0.002)


@pytest.mark.parametrize("phase", [0.001, 0.045, 0.095])
def test_a_stepping_counter_is_read_from_step_to_step(phase):
    moments = [phase + poll / 100 for poll in range(35)]
    samples = [(moment, 5000 + 30 * (moment // 0.1)) for moment in moments]
    assert energy.watts_from_counter(samples) == pytest.approx(300)
    assert energy.watts_from_counter(samples[:10]) is None


def test_a_card_without_a_counter_has_its_power_sampled(measure):
    found = measure(EnergyMeter("NVML power samples", lambda: 120, "watts"))
    assert (found.source, found.watts, found.joules) == ("NVML power samples", 120, 0.24)


@pytest.mark.parametrize(
    "meter",
    [None, EnergyMeter("stuck", lambda: 7, "joules"), EnergyMeter("lost", lambda: None, "watts")],
)
def test_what_cannot_be_measured_is_absent(measure, meter):
    assert measure(meter) is None


@pytest.mark.linux
def test_rapl_adds_up_the_packages_and_survives_a_wrap(monkeypatch, tmp_path):
    monkeypatch.setattr(rapl, "POWERCAP", tmp_path)
    assert KINDS["cpu"].energy(0) is None
    zones = {"0": "package-0", "1": "package-1", "0:0": "core", "2": "psys"}

    def show(*joules):
        for (zone, name), count in zip(zones.items(), joules, strict=True):
            folder = tmp_path / f"intel-rapl:{zone}"
            folder.mkdir(exist_ok=True)
            (folder / "name").write_text(f"{name}\n")
            (folder / "energy_uj").write_text(f"{count}000000\n")
            (folder / "max_energy_range_uj").write_text("100000000\n")

    show(10, 95, 1, 1)
    meter = KINDS["cpu"].energy(0)
    before = meter.read()
    show(30, 5, 50, 50)
    assert (meter.source, meter.read() - before) == ("RAPL", 30)
    (tmp_path / "intel-rapl:1" / "energy_uj").unlink()
    assert KINDS["cpu"].energy(0) is None


def test_energy_is_measured_when_asked_and_outside_the_rounds(project, box):
    project.run("--npb-bench=ep --npb-mode=graph")
    assert project.last_run.results[0].energy is None
    box.set()
    done = project.run("--npb-bench=ep --npb-mode=graph --npb-energy --npb-price=2000")
    (result,) = project.last_run.results
    assert [event["rounds"] for event in box.events("end")] == [3]
    found = result.energy
    assert found.seconds > 1
    assert found.watts == pytest.approx(300, rel=0.3)
    assert found.joules == pytest.approx(found.watts * result.median)
    done.stdout.fnmatch_lines(
        ["Energy*(NVML energy counter)", "ep-A-graph * mJ * W * Mop/J", "ep-A-graph * 268 Mop/s"]
    )


def test_the_summary_says_what_has_no_energy_or_price(project, box):
    box.set(driver=None)
    done = project.run("--npb-bench=ep --npb-energy --npb-price=Small=300")
    done.assert_outcomes(passed=2)
    assert [result.energy for result in project.last_run.results] == [None, None]
    done.stdout.fnmatch_lines(["No energy is given for 2 cases*", "*names no price for Big."])


@pytest.mark.gpu
def test_a_real_card_draws_a_plausible_power(project):
    project.run("--npb-bench=ep --npb-mode=graph --npb-energy").assert_outcomes(passed=1)
    (result,) = project.last_run.results
    if not result.energy:
        pytest.skip("NVML gives no power for this card")
    assert 5 < result.energy.watts < 1.2 * (result.where.power_limit_watts or 2000)
