"""What a person sees of a run: a progress bar on standard error, and a closing summary."""

from __future__ import annotations

import re
import sys
import threading
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..job.monitor import Monitor
from ..job.report import Report
from ..records.tally import Tally

if TYPE_CHECKING:
    import rich.progress

_REASONS_SHOWN = 3
_QUIET_SECONDS = 0.7
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def say(text: str) -> None:
    print(harmless(text), file=sys.stderr, flush=True)


def harmless(text: str) -> str:
    """Messages quote files, which must not get to steer the terminal."""
    return _CONTROL_CHARACTERS.sub("?", text)


def summary(report: Report) -> Iterator[str]:
    if report.was_finished:
        yield f"nothing to do: this job has already written {', '.join(report.outputs)} ({counts(report.tally)})"
        return
    rate = report.tally.read / report.elapsed
    yield f"{counts(report.tally)} in {report.elapsed:.1f} s ({rate:,.0f} records/s)"
    yield from (f"  {name}: {counts(tally)}" for name, tally in report.branches.items())
    for other in report.other_inputs:
        matches = "" if other.matched is None else f"; {other.matched:,} matched, and {other.unmatched:,} did not"
        yield f"  {other.stage} with {other.input}: {counts(other.tally)}{matches}"
    yield from (f"  {remark}" for remark in report.columns_taken[:_REASONS_SHOWN])
    commonest = report.reject_reasons.most_common(_REASONS_SHOWN)
    yield from (f"  {count:,} rejected: {reason}" for reason, count in commonest)
    if others := report.reject_reasons.total() - sum(count for _, count in commonest):
        yield f"  {others:,} rejected for other reasons"
    if report.stopped_by_machine:
        yield f"  {report.stopped_by_machine:,} rejected for time or memory may pass on another machine"
    if (saved := report.rejects_location) and saved.protocol != "memory":
        yield f"rejects: {saved.name}"
    elif report.reject_reasons and not saved:
        yield "  --rejects FILE saves each with its line"
    if report.resumed:
        yield f"resumed: {report.resumed:,} of {report.splits:,} splits were already done"
    yield from (f"wrote {output}" for output in report.outputs)


def counts(tally: Tally) -> str:
    return f"read {tally.read:,}, kept {tally.kept:,}, filtered {tally.filtered:,}, rejected {tally.rejected:,}"


class Progress(Monitor):
    def __init__(self, shows_bar: bool) -> None:
        self._shows_bar = shows_bar
        self._bar: rich.progress.Progress | None = None
        self._quiet_until = time.monotonic() + _QUIET_SECONDS
        self._activity = "Starting"
        self._total: float | None = None
        self._done = 0.0
        self._records = 0
        self._began = time.monotonic()
        self._turn = threading.RLock()  # a notice may come from another thread

    def notice(self, text: str) -> None:
        with self._turn:
            self.hide_bar()
            say(text)

    def warn(self, text: str) -> None:
        self.notice(f"molbag: warning: {text}")

    def begin(self, activity: str, total: float | None) -> None:
        self._activity, self._total, self._done = activity, total, 0.0
        with self._turn:
            if self._bar:
                self.hide_bar()
                self._show_bar()

    def advance(self, done: float, records: int) -> None:
        self._done += done
        self._records += records

    def tick(self) -> None:
        with self._turn:
            if not self._bar and self._shows_bar and time.monotonic() > self._quiet_until:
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
        with self._turn:
            if self._bar:
                self._bar.stop()
            self._bar, self._quiet_until = None, time.monotonic() + _QUIET_SECONDS
