"""Where the runs were made. Runs with the same card and software share a row."""

from typing import Any

from ....analysis.dataset import Dataset, Setup
from ....model.units import format_bytes
from ...numbers import format_count, format_period, format_watts
from ...table import Column, Table, count_column
from ...text import listed
from ..parts import Section

SOFTWARE = {
    "driver": Column("Driver"),
    "cuda_driver": Column("CUDA"),
    "cuda_runtime": Column("CUDA runtime"),
    "nvrtc": Column("NVRTC"),
    "cupy": Column("CuPy"),
    "python": Column("Python"),
    "pytest_npb": Column("pytest-npb"),
}
HARDWARE = {
    "device": Column("Device", prose=True),
    "memory_bytes": Column("Memory", format_bytes, "bytes"),
    "compute_capability": Column("Compute capability", str),
    "power_limit_watts": Column("Power limit", format_watts, "W"),
    "max_sm_clock_mhz": Column("Top SM clock", lambda mhz: f"{format_count(mhz)} MHz", "MHz"),
    "cpu": Column("CPU", prose=True),
    "threads": count_column("Threads"),
    "os": Column("OS", prose=True),
}


def section(dataset: Dataset) -> Section | None:
    setups = sorted(dataset.setups.values(), key=lambda each: (_place(each), each.first))
    if not setups:
        return None
    hardware = dict.fromkeys(
        (_place(each), *(getattr(each.environment, name) for name in HARDWARE)) for each in setups
    )
    software = [
        (
            *(_place(each), each.runs, format_period(each.first, each.last)),
            *(getattr(each.environment, name) for name in SOFTWARE),
        )
        for each in setups
    ]
    columns = [Column("Place"), count_column("Runs"), Column("When")]
    programs = dict.fromkeys(
        (_place(each), *program)
        for each in setups
        for program in sorted(each.programs, key=str)
        if any(program)
    )
    tables = [
        _known_only("Hardware", [Column("Place"), *HARDWARE.values()], list(hardware)),
        _known_only("Software", [*columns, *SOFTWARE.values()], software),
    ]
    if programs:
        titles = [Column(title, prose=True) for title in ("Program", "Compiler", "Libraries")]
        tables.append(_known_only("Programs and libraries", [columns[0], *titles], list(programs)))
    return Section("Environments", _finding(setups), [*tables])


def _place(setup: Setup) -> str:
    where = setup.environment
    if not (where.host or where.pytest_npb):
        return f"imported {where.card[:6]}"
    return "reference" if setup.is_reference else where.label


def _finding(setups: list[Setup]) -> str:
    in_turn = sorted(setups, key=lambda each: each.first)
    text = f"Measured on {listed(each.model for each in in_turn)}"
    if drivers := list(dict.fromkeys(filter(None, (each.environment.driver for each in in_turn)))):
        text += f", with {'drivers' if len(drivers) > 1 else 'driver'} {listed(drivers)}"
    return f"{text}."


def _known_only(title: str, columns: list[Column], rows: list[tuple[Any, ...]]) -> Table:
    return Table(title, columns, rows).without_empty_columns()
