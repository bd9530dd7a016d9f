"""Finds the runs in the text that NPB programs print, and reads each one's report block."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from npb_kernels import catalogue

from . import LeftOut, names_a_cpu

LONGEST_LINE = 1000  # NPB's own are under 100 characters
# None is anchored at the start: srun, mpirun and CI put a rank or a time before each line.
NAME = r"(?P<name>[A-Z]{2}(?:-MZ)?)"
BANNER = re.compile(rf"NAS Parallel Benchmarks (?P<edition>.{{1,100}}?) -+ {NAME} Benchmark")
# NASA's Java edition and its translations frame their report in stars, under such a line.
FRAMED = re.compile(rf"\* NAS Parallel Benchmarks (?P<edition>.{{1,100}}?) {NAME} \*")
COMPLETED = re.compile(rf"\b{NAME} Benchmark Completed")
FIGURE = re.compile(
    r"\b(class(?:_npb)?|time in seconds|mop/?s total|(?:total |(?<!avail ))threads"
    r"|(?:total|active) processes|verification) ?= ?(.*)",
    re.IGNORECASE,
)
DETAIL = re.compile(
    r"\b(Version|[CG]PU device|Device (?:name|type)|Threads requested|CUDA version"
    r"|Implementation|Mode"
    r"|F77|FC|CC|MPI(?:F77|FC|CC)|[CF]FLAGS) ?= ?(.*)"
)
FORMULA_SLACK = 0.01  # between editions' operation counts for one problem
# The editions that are known by their banners. Any other is named as its banner names it.
NASA = re.compile(r"\(NPB ?\d[\d.]*-(SER|OMP|MPI)\)|\d[\d.]*")
NPB_CPP = re.compile(
    r"4\.\d+ (Serial C\+\+ version|Parallel C\+\+ version with (OpenMP|(Intel )?TBB|FastFlow))"
)
NPB_GPU = re.compile(r"4\.\d+ (CUDA|HIP|GSPar\w*) C\+\+ version")
GPU_ONLY = re.compile(r"CUDA|HIP|GSPar")
PORTABLE = re.compile(r"ACC|OCL|OpenCL|SYCL")  # these run on a GPU or a CPU


@dataclass
class LoggedRun:
    """One start of one program. Its properties raise `LeftOut`."""

    line: int
    name: str  # as printed: CG, LU-MZ
    edition: str = ""  # the middle of the banner, if the log has one
    given_device: str | None = None  # by the user, for a log that names none
    framed: bool = False
    writes_files: bool = False
    completed: bool = False
    fields: dict[str, str] = field(default_factory=dict)  # of the report block, by lower-case label

    def require_usable(self) -> None:
        if "MZ" in self.name or "MZ" in self.edition:
            raise LeftOut("multi-zone, which is another benchmark")
        if self.writes_files:
            raise LeftOut("BT-IO, which is another benchmark")
        if self.name.lower() not in catalogue.BENCHMARKS:
            raise LeftOut("not one of the eight benchmarks")
        verification = self.verification
        if verification != "SUCCESSFUL" and "SUCCESSFUL".startswith(verification):
            raise LeftOut("cut off before its report was complete")
        if self.problem_class not in catalogue.CLASSES:
            known = ", ".join(catalogue.CLASSES)
            raise LeftOut(f"unknown class {self.problem_class!r}, not one of {known}")
        if verification != "SUCCESSFUL" and not self.is_wrong:
            raise LeftOut(f"not verified: the log says {verification}")

    @property
    def verification(self) -> str:
        return self._first("verification").upper()

    @property
    def is_wrong(self) -> bool:
        return self.verification in ("UNSUCCESSFUL", "FAILED")

    @property
    def problem_class(self) -> str:
        return self._first("class", "class_npb").upper()

    @property
    def operations(self) -> float:
        return float(catalogue.find_problem(self.name, self.problem_class).operations)

    @property
    def seconds(self) -> float:
        """The printed time, or the one that Mop/s implies where that has more digits."""
        time, time_error = _rounded(self._first("time in seconds"))
        mops, mops_error = _rounded(self._first("mop/s total", "mops total"))
        if not mops:
            if not time:
                raise LeftOut("it gives neither a time nor Mop/s above zero")
            return time
        implied = self.operations / mops / 1e6
        implied_error = implied * mops_error / mops
        if abs(implied - time) > time_error + implied_error + FORMULA_SLACK * implied:
            raise LeftOut(
                f"{time:g} s at {mops:g} Mop/s is not the work of class {self.problem_class}"
            )
        return time if time and time_error <= implied_error else implied

    @property
    def on_gpu(self) -> bool:
        # Some of NPB-GPU's programs kept the banner of the serial code that they came from.
        if "gpu device" in self.fields or GPU_ONLY.search(self.edition):
            return True
        if not ("device name" in self.fields or PORTABLE.search(self.edition)):
            return False
        if not (model := self._first("device name") or self.given_device):
            raise LeftOut(f"{self._unsaid}. Name it with --device")
        return not (self._first("device type").upper() == "CPU" or names_a_cpu(model))

    @property
    def device(self) -> str | None:
        named = self._first("gpu device" if self.on_gpu else "cpu device", "device name")
        return named or self.given_device

    @property
    def threads(self) -> int | None:
        """Threads or MPI processes; None on a GPU."""
        if self.on_gpu:
            return None
        count = self._first(
            "total threads", "threads", "threads requested", "active processes", "total processes"
        )
        if self.framed and count in ("", "0"):
            return 1
        if not count and self.edition and not re.search("SER|[Ss]erial", self.edition):
            raise LeftOut(f"{self._unsaid}: it gives no GPU, threads or processes")
        if not re.fullmatch(r"|[1-9][0-9]{0,8}", count):
            raise LeftOut(f"{count!r} is not a number of threads or processes")
        return int(count or 1)

    @property
    def implementation(self) -> str:
        if named := self._first("implementation"):
            return named
        edition = self.edition
        if NPB_CPP.fullmatch(edition) or NPB_GPU.fullmatch(edition):
            is_cpp = True
        elif not edition or NASA.fullmatch(edition):
            is_cpp = not edition and "class_npb" in self.fields
        else:
            own = edition[1:-1] if re.fullmatch(r"\([^()]*\)", edition) else edition
            own = re.sub(r" version\b", "", own)
            return own if own.startswith("NPB") else f"NPB {own}"
        family = "NPB" if not is_cpp else "NPB-GPU" if self.on_gpu else "NPB-CPP"
        version = re.search(r"\d+\.\d+", f"{edition} {self._first('version')}")
        return " ".join(filter(None, [family, version and version[0], self._parallelism]))

    @property
    def compiler(self) -> str | None:
        command = self._first("mpifc", "mpif77", "mpicc", "fc", "f77", "cc")
        return f"{command} {self._first('fflags', 'cflags')}".strip() or None

    @property
    def _parallelism(self) -> str:
        if named := re.search(r"HIP|GSPar|TBB|FastFlow", self.edition):
            return named[0]
        if self.on_gpu:  # NASA's own editions never are
            return "GPU port" if NASA.fullmatch(self.edition) else ""
        if "total processes" in self.fields:
            return "MPI"
        if self._first("total threads", "threads"):
            return "OpenMP"
        return "serial"

    @property
    def _unsaid(self) -> str:
        return f"the edition {self.edition!r} does not say what it ran on"

    def _first(self, *labels: str) -> str:
        return next(filter(None, map(self.fields.get, labels)), "")


def logged_runs(text: str, device: str | None = None) -> Iterator[LoggedRun]:
    """A run starts at its banner or, where that was trimmed away, at its report block."""
    run = None
    for number, printed in enumerate(text.splitlines(), 1):
        line = " ".join(printed[:LONGEST_LINE].split())
        if banner := BANNER.search(line):
            yield from filter(None, [run])
            run = LoggedRun(number, banner["name"], banner["edition"], device)
        elif frame := FRAMED.search(line):
            yield from filter(None, [run])
            run = LoggedRun(
                number, frame["name"], frame["edition"], device, framed=True, completed=True
            )
        elif block := COMPLETED.search(line):
            if not run or run.completed or run.name != block["name"]:
                yield from filter(None, [run])
                run = LoggedRun(number, block["name"], given_device=device)
            run.completed = True
        elif run and run.completed:
            # The figures end at the verdict, so that a job script's own lines cannot add to them.
            if found := (DETAIL if "verification" in run.fields else FIGURE).search(line):
                run.fields.setdefault(
                    found[1].lower(), found[2].rstrip(" *") if run.framed else found[2]
                )
        elif run and "BTIO --" in line:
            run.writes_files = True
    yield from filter(None, [run])


def _rounded(printed: str) -> tuple[float, float]:
    """A number and the most that rounding took from it. Fortran prints stars if it is too long."""
    match = re.fullmatch(r"(\d{0,15})[.,](\d{1,20})(?:[DE]([-+]?\d{1,2}))?", printed.upper())
    if not match:
        return 0, math.inf
    scale = 10.0 ** int(match[3] or 0)
    return float(f"{match[1]}.{match[2]}") * scale, 0.5 * 10.0 ** -len(match[2]) * scale
