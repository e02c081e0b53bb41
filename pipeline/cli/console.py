"""A run as seen from a shell: results on standard output; progress and the summary on standard error."""

from __future__ import annotations

import os
import re
import select
import sys
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..errors import MolbagError
from ..job import Job
from ..report import Monitor, Report, Tally

if TYPE_CHECKING:
    from rich.progress import Progress

_REASONS_SHOWN = 3
_QUIET_SECONDS = 0.7
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


class _ReaderLeftError(Exception):
    """Standard output was closed, as by `head`."""


def run_in_console(job: Job) -> None:
    from ..engine.run import run_job

    console = _Console(prints_results=len(job.outputs()) < max(1, len(job.branches)))
    try:
        report = run_job(job, console.print, console)
    except _ReaderLeftError:
        return
    finally:
        console.hide_bar()
    say("\n".join(summary(report)))


def say(text: str) -> None:
    """Messages quote files, which must not get to steer the terminal."""
    print(_CONTROL_CHARACTERS.sub("?", text), file=sys.stderr, flush=True)


def summary(report: Report) -> Iterator[str]:
    rate = report.tally.read / report.elapsed
    yield f"{_counts(report.tally)} in {report.elapsed:.1f} s ({rate:,.0f} records/s)"
    yield from (f"  {name}: {_counts(tally)}" for name, tally in report.branches.items())
    for reason, count in report.reject_reasons.most_common(_REASONS_SHOWN):
        yield f"  {count:,} rejected: {reason}"
    if report.stopped_by_machine:
        yield f"  {report.stopped_by_machine:,} rejected for time or memory may pass on another machine"
    if report.reject_reasons:
        yield f"rejects: {report.rejects_file}" if report.rejects_file else "  --rejects FILE saves each with its line"
    if report.resumed:
        yield f"resumed: {report.resumed:,} of {report.splits:,} splits were already done"
    yield from (f"wrote {output}" for output in report.outputs)


def _counts(tally: Tally) -> str:
    return f"read {tally.read:,}, kept {tally.kept:,}, filtered {tally.filtered:,}, rejected {tally.rejected:,}"


class _Console(Monitor):
    def __init__(self, prints_results: bool) -> None:
        self._prints_results = prints_results
        self._bar: Progress | None = None
        self._quiet_until = time.monotonic() + _QUIET_SECONDS
        self._activity = "Starting"
        self._total: float | None = None
        self._done = 0.0
        self._records = 0
        self._began = time.monotonic()

    def print(self, data: bytes) -> None:
        if sys.stdout.isatty():
            self.hide_bar()
        try:
            unwritten = memoryview(data)
            while unwritten:
                unwritten = unwritten[os.write(sys.stdout.fileno(), unwritten) :]
        except BrokenPipeError:
            raise _ReaderLeftError from None
        except OSError as error:
            raise MolbagError(f"cannot write to standard output: {error.strerror}") from None

    def notice(self, text: str) -> None:
        self.hide_bar()
        say(text)

    def warn(self, text: str) -> None:
        self.notice(f"molbag: warning: {text}")

    def begin(self, activity: str, total: float | None) -> None:
        self._activity, self._total, self._done = activity, total, 0.0
        if self._bar:
            self.hide_bar()
            self._show_bar()

    def advance(self, done: float, records: int) -> None:
        self._done += done
        self._records += records

    def tick(self) -> None:
        if self._prints_results and _reader_has_left():
            raise _ReaderLeftError
        if not self._bar and sys.stderr.isatty() and time.monotonic() > self._quiet_until:
            self._show_bar()
        if self._bar:
            self._bar.update(self._bar.task_ids[0], completed=self._done, records=self._records_text())

    def _records_text(self) -> str:
        return f"{self._records:,} records, {self._records / (time.monotonic() - self._began):,.0f}/s"

    def _show_bar(self) -> None:
        from rich import progress
        from rich.console import Console

        self._bar = progress.Progress(
            "{task.description}",
            progress.BarColumn(bar_width=20),
            progress.TaskProgressColumn(),
            "{task.fields[records]}",
            *((progress.TimeRemainingColumn(), "left") if self._total else ()),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
            refresh_per_second=4,
            speed_estimate_period=600,
        )
        self._bar.add_task(self._activity, total=self._total, completed=int(self._done), records=self._records_text())
        self._bar.start()

    def hide_bar(self) -> None:
        if self._bar:
            self._bar.stop()
        self._bar, self._quiet_until = None, time.monotonic() + _QUIET_SECONDS


def _reader_has_left() -> bool:
    """So that a search with no further hits still ends at once."""
    pipe = select.poll()
    pipe.register(sys.stdout.fileno(), 0)
    return any(event & select.POLLERR for _, event in pipe.poll(0))
