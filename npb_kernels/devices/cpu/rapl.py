"""The energy counters of Intel's and AMD's processors, as Linux shows them."""

from pathlib import Path

POWERCAP = Path("/sys/class/powercap")


class Rapl:
    """The CPU packages' counters as one that never wraps. Most systems let only root read them."""

    def __init__(self) -> None:
        self._zones = list(POWERCAP.glob("intel-rapl:*"))  # AMD's go by that name too
        self._last: dict[Path, int] = {}
        self._total = 0

    def joules(self) -> float | None:
        try:
            for zone in self._zones:
                # The other zones are parts of a package, or the whole platform.
                if (zone / "name").read_text().startswith("package"):
                    self._total += self._advance(zone)
        except (OSError, ValueError):
            return None
        return self._total / 1e6

    def _advance(self, zone: Path) -> int:
        now = int((zone / "energy_uj").read_text())
        if (step := now - self._last.get(zone, 0)) < 0:
            step += int((zone / "max_energy_range_uj").read_text())
        self._last[zone] = now
        return step
