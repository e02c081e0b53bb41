"""What all benchmarks share: inputs of any size, timing of whole commands, peers in processes, and the verdict."""

from __future__ import annotations

import argparse
import gzip
import json
import multiprocessing
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from itertools import cycle, islice
from pathlib import Path
from typing import Any, TypeVar

import psutil

T = TypeVar("T")


@dataclass(frozen=True)
class Timed:
    seconds: float
    peak_bytes: int
    """Of all its processes together, with shared pages counted once."""
    printed: str
    report: dict[str, Any]


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str
    at_least: float | None
    at_most: float | None
    detail: str

    def is_met(self) -> bool:
        return (self.at_least is None or self.value >= self.at_least) and (
            self.at_most is None or self.value <= self.at_most
        )


@dataclass
class Bench:
    options: argparse.Namespace
    scratch: Path
    figures: list[Figure] = field(default_factory=list)
    disagreements: list[str] = field(default_factory=list)

    def data(self, name: str) -> Path:
        return Path(self.options.data) / name

    def wants(self, part: str) -> bool:
        return part in self.options.only

    def scaled(self, count: int) -> int:
        return max(1, round(count * self.options.scale))

    def repeated(self, name: str, records: Sequence[bytes], count: int, header: bytes = b"") -> Path:
        """A file of `count` records, the given ones over and over."""
        path = self.scratch / name
        with path.open("wb") as file:
            file.write(header)
            file.writelines(islice(cycle(records), count))
        return path

    def molbag(self, *arguments: object, workers: int | None = None, stdout: int | None = None) -> Timed:
        """Time the whole command, start-up included."""
        report = self.scratch / "report.json"
        place = ["--workers", str(self.options.workers if workers is None else workers)]
        if self.options.scheduler:
            place = ["--scheduler", self.options.scheduler]
        command = [sys.executable, "-m", "molbag", *arguments, *place, "--report", report, "--overwrite"]
        timed = time_command(command, stdout)
        return Timed(timed.seconds, timed.peak_bytes, timed.printed, json.loads(report.read_text()))

    def in_processes(self, work: Callable[[list[Any]], T], items: Sequence[Any]) -> tuple[float, list[T]]:
        """Time a plain loop on an equal share of the items in each of the processes, start-up not counted."""
        workers = self.options.workers
        shares = [list(items[len(items) * n // workers : len(items) * (n + 1) // workers]) for n in range(workers)]
        with multiprocessing.get_context("fork").Pool(workers) as pool:
            timings = pool.starmap(_timed_call, [(work, share) for share in shares], chunksize=1)
        return max(seconds for seconds, _ in timings), [result for _, result in timings]

    def figure(
        self,
        name: str,
        value: float,
        unit: str = "x",
        at_least: float | None = None,
        at_most: float | None = None,
        detail: str = "",
    ) -> None:
        figure = Figure(name, value, unit, at_least, at_most, detail)
        self.figures.append(figure)
        bound = f"at least {at_least:g}" if at_least is not None else f"at most {at_most:g}" if at_most else ""
        verdict = f"[{bound}: {'met' if figure.is_met() else 'MISSED'}]" if bound else ""
        print(f"{name:<58} {value:>10,.2f} {unit:<5} {verdict} {detail}", flush=True)

    def require_same(self, name: str, ours: object, theirs: object) -> None:
        if ours != theirs:
            self.disagreements.append(name)
            print(f"{name}: THE ANSWERS DIFFER: {str(ours)[:200]} against {str(theirs)[:200]}", flush=True)


def _timed_call(work: Callable[[list[Any]], T], share: list[Any]) -> tuple[float, T]:
    work(share[:2])  # imports and first-use costs
    started = time.perf_counter()
    result = work(share)
    return time.perf_counter() - started, result


def time_command(command: Sequence[object], stdout: int | None = None) -> Timed:
    with tempfile.TemporaryFile() as printed, tempfile.TemporaryFile() as said:
        started = time.perf_counter()
        process = psutil.Popen(list(map(str, command)), stdout=stdout or printed, stderr=said)
        peak, looked = 0, started
        while process.poll() is None:
            time.sleep(0.005)
            if time.perf_counter() - looked > 0.5:
                peak, looked = max(peak, _memory(process)), time.perf_counter()
        seconds = time.perf_counter() - started
        printed.seek(0)
        said.seek(0)
        if process.returncode:
            raise subprocess.SubprocessError(said.read().decode(errors="replace"))
        return Timed(seconds, peak, printed.read().decode(), {})


def _memory(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        usages = [each.memory_info() for each in (process, *process.children(recursive=True))]
        shared = [getattr(usage, "shared", 0) for usage in usages]
        return int(sum(usage.rss for usage in usages) - sum(shared) + max(shared))
    return 0


def lines_of(path: Path) -> list[bytes]:
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return data.splitlines(keepends=True)


def sd_records_of(path: Path) -> list[bytes]:
    return [record + b"$$$$\n" for record in b"".join(lines_of(path)).split(b"$$$$\n") if record.strip()]


@contextmanager
def benchmark(
    description: str | None, parser: argparse.ArgumentParser | None = None, parts: Sequence[str] = ()
) -> Iterator[Bench]:
    """Parse the common options, and end with status 1 if a target is missed or the answers differ."""
    parser = parser or argparse.ArgumentParser()
    parser.description = description
    parser.add_argument("--data", default=Path(__file__).parents[2] / "shared" / "data", help="the folder of samples")
    parser.add_argument("--scale", type=float, default=1.0, help="shrink or grow the inputs; targets are for 1")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--scheduler", help="run molbag on this Dask scheduler")
    parser.add_argument("--scratch", help="where the inputs are built")
    parser.add_argument("--json", type=Path, help="write the figures here")
    if parts:
        parser.add_argument("--only", nargs="+", choices=parts, default=parts, help="run only these parts")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="molbag-benchmark-", dir=options.scratch) as scratch:
        yield (context := Bench(options, Path(scratch)))
    if options.json:
        machine = {"machine": platform.machine(), "cores": psutil.cpu_count(), "workers": options.workers}
        figures = [{**asdict(figure), "met": figure.is_met()} for figure in context.figures]
        options.json.write_text(
            json.dumps({**machine, "figures": figures, "disagree": context.disagreements}, indent=1)
        )
    sys.exit(bool(context.disagreements) or not all(figure.is_met() for figure in context.figures))
