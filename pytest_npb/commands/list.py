"""List the problems, the memory that each needs, and which fit."""

import argparse
from typing import Any

from npb_kernels.catalogue import CLASSES
from npb_kernels.devices import DeviceError
from npb_kernels.limits import H100, Limits

from ..cases import GROUPS, combine
from ..measure import cards
from ..measure.memory import Room, find_room
from ..measure.station import Station
from ..settings import Settings
from ..sheet import FORMATS, Sheet
from ..units import format_bytes
from . import add_settings, read_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", choices=FORMATS, default="table")
    add_settings(parser, "benchmarks", "classes", "devices", "vram")


def run(options: argparse.Namespace) -> int:
    settings = read_settings(options)
    sheet = Sheet("Each problem is two cases, eager and graph. One marked * does not fit.")
    records = []
    with Station(settings) as station:
        devices = station.devices
    for device in devices:
        title, limits, room = _survey(device, settings, sheet.remarks)
        rows: dict[str, dict[str, Any]] = {}
        benchmarks = settings.benchmarks or GROUPS["npb"]
        for case in combine(benchmarks, settings.classes or CLASSES, ["graph"]):
            needed = case.problem().plan(limits).device_bytes
            fits = room and needed <= room.available
            row = rows.setdefault(case.benchmark, {"": case.benchmark})
            row[case.problem_class] = ("* " if fits is False else "") + format_bytes(needed)
            problem = {"benchmark": case.benchmark, "class": case.problem_class}
            records.append({"device": device, **problem, "bytes": needed, "fits": fits})
        has = f" has {format_bytes(room.available)} ({room.set_by})" if room else ""
        sheet.tables.append((title + has, [*rows.values()]))
    sheet.data["problems"] = records
    print(sheet.render(options.format))
    return 0


def _survey(
    device: int | str, settings: Settings, remarks: list[str]
) -> tuple[str, Limits, Room | None]:
    """Without a card the sizes are still of use, and `--vram` can stand for one."""
    try:
        opened, where = cards.opened(device), cards.describe(device)
        room = find_room(opened, settings.vram, where.other_processes)
    except DeviceError as error:
        remarks.append(f"Sizes are as on an H100, and differ little on other cards. {error}")
        if settings.vram:
            return "The imagined card", H100, Room(settings.vram, "--vram")
        return "No card: give --vram to see what would fit one", H100, None
    return f"{where.label} ({where.device})", opened.limits, room
