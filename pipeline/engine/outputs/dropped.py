"""The records that did not get through: saved, summed up by reason, and held to a limit."""

from __future__ import annotations

import json
import re
import shutil
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa

from ...errors import MolbagError, ResumableError
from ...pictures.cards import drawable, shortened
from ...pictures.drops import EXAMPLES
from ...pictures.report_data import Reject
from ...records.tally import StageTally
from ...secrecy.masking import masked
from ...stages.whole_input.interface import Places
from ...storage.location import Location
from ..worker.guard import TOO_LARGE, TOO_SLOW

_FIELDS = ("file", "line", "id", "stage", "reason", "record")
_ENCODER = json.JSONEncoder(ensure_ascii=False)
_ROWS_AT_ONCE = 10_000
_PARTICULARS = re.compile(
    r" (while parsing|for input):.*| Unkekulized atoms:.*| ?# ?\d+| (on|at) line ?\d+.*|(?<=atom) \d+|(?<=: )['\"].*"
)
_DANGERS = (TOO_SLOW, TOO_LARGE, "crashed the process")
_MOST_REASONS = 200
_RECORDS_BEFORE_JUDGING, _REJECTS_BEFORE_JUDGING = 1000, 100
_NEARLY_ALL = 0.95


class RejectLimitError(MolbagError):
    pass


class _UsersRejectLimitError(RejectLimitError, ResumableError):
    """The user may raise the limit and resume."""


def with_places(dropped: list[dict[str, Any]], places: Places) -> list[dict[str, Any]]:
    """Gives each its file and line, and hides any secrets in it."""
    for record in dropped:
        file, first_line = places[record["block"]]
        reason, _, details = record["reason"].partition("\n")
        record.update(file=record["file"] or file, line=record["line"] + first_line, reason=reason, details=details)
        record.update({key: masked(record[key]) for key in ("file", "id", "reason", "record") if record[key]})
    return dropped


def as_saved(record: dict[str, Any]) -> dict[str, Any]:
    return {key: record[key] for key in _FIELDS}


@dataclass
class Spool:
    """JSON lines, on the client's disk until the run ends."""

    path: Path
    lines: int = 0

    def extend(self, dropped: list[dict[str, Any]]) -> None:
        if dropped:
            text = "".join(_ENCODER.encode(as_saved(record)) + "\n" for record in dropped)
            Location(str(self.path)).attempt("write", lambda: self._append(text.encode(errors="replace")))
            self.lines += len(dropped)

    def _append(self, data: bytes) -> None:
        with self.path.open("ab") as file:
            file.write(data)

    def copy_to(self, sink: BinaryIO) -> None:
        if self.lines:
            with self.path.open("rb") as file:
                shutil.copyfileobj(file, sink)


def _example(reject: dict[str, Any]) -> Reject:
    is_safe = reject["structure"] is not None and not reject["reason"].startswith(_DANGERS)
    id, stage, reason, record = (shortened(reject[key] or "") for key in ("id", "stage", "reason", "record"))
    place = f"{reject['file'].rpartition('/')[2]}, line {reject['line']:,}"
    return Reject(place, id, stage, reason, record, drawable(reject["structure"]) if is_safe else None)


class DroppedRecords:
    def __init__(self, folder: Path, max_rejects: str | None, keeps_rejects: bool) -> None:
        self.rejects = Spool(folder / "rejects")
        self.filtered = Spool(folder / "filtered")
        self.reasons: Counter[str] = Counter()
        self.examples: dict[str, list[Reject]] = {}
        """The first few for each of the reasons."""
        self.stopped_by_machine = 0
        self._keeps_rejects = keeps_rejects
        self._limit = max_rejects
        self._count = self._count_before = 0
        self._firsts: dict[str, str] = {}
        self._by_stage: Counter[str] = Counter()

    def start_input(self) -> None:
        """A limit that is a share holds for each of a job's inputs by itself."""
        self._count_before = self._count

    def add(self, table: pa.Table, places: Places, read_before: int | None) -> None:
        """`read_before` is None in a pass that reads no input."""
        for batch in table.sort_by("origin").to_batches(_ROWS_AT_ONCE):
            self._add(with_places(batch.to_pylist(), places), read_before)

    def _add(self, dropped: list[dict[str, Any]], read_before: int | None) -> None:
        rejects = [record for record in dropped if record["rejected"]]
        self.filtered.extend([record for record in dropped if not record["rejected"]])
        self.rejects.extend(rejects if self._keeps_rejects else [])
        for reject in rejects:
            self._count_in(reject)
            self._judge(None if read_before is None else read_before + reject["origin"] + reject["passed_over"] + 1)

    def _count_in(self, reject: dict[str, Any]) -> None:
        self._count += 1
        if reject["stage"] not in self._firsts:
            first = f"{reject['file']}, line {reject['line']}: {reject['reason']}\n{reject['details']}"
            self._firsts[reject["stage"]] = first.rstrip()
        self._by_stage[reject["stage"]] += 1
        self.stopped_by_machine += reject["reason"].startswith((TOO_SLOW, TOO_LARGE))
        kind = _PARTICULARS.sub("", reject["reason"]).strip(" :")[:160]
        kind = kind if kind in self.reasons or len(self.reasons) < _MOST_REASONS else "other reasons"
        self.reasons[kind] += 1
        if self.reasons[kind] <= EXAMPLES:
            self.examples.setdefault(kind, []).append(_example(reject))

    def _judge(self, read: int | None) -> None:
        """At each reject rather than each split, so that the verdict does not depend on the splits."""
        count = self._count - self._count_before
        if self._limit and self._limit.isdecimal():
            if self._count > int(self._limit):
                raise _UsersRejectLimitError(self._story(f"max_rejects is {self._limit}, and more were rejected"))
        elif read and read >= _RECORDS_BEFORE_JUDGING and count >= _REJECTS_BEFORE_JUDGING:
            self._judge_share(read)
            if self._limit is None and count >= _NEARLY_ALL * read:
                advice = "If the input is really like that, pass --max-rejects 100%"
                raise RejectLimitError(f"{self._story(f'{count:,} of the first {read:,} were rejected')}\n{advice}")

    def _judge_share(self, read: int) -> None:
        count = self._count - self._count_before
        if self._limit and self._limit.endswith("%") and count * 100 > float(self._limit[:-1]) * read:
            verdict = f"max_rejects is {self._limit}, and {count:,} of {read:,} records were rejected"
            raise _UsersRejectLimitError(self._story(verdict))

    def judge_functions(self, stages: Iterable[tuple[str, StageTally]], is_final: bool) -> None:
        """A user's function that fails on every record is broken, however few records reach it."""
        for label, tally in stages:
            is_clear = is_final or (self._limit is None and tally.records >= _RECORDS_BEFORE_JUDGING)
            if is_clear and 0 < tally.rejected == tally.records:
                raise RejectLimitError(f"`{label}` failed on every record. The first: {self._firsts[label]}")

    def judge_steps(self, steps: Iterable[tuple[str, StageTally]]) -> None:
        """An empty result would pass for "no hits"."""
        for label, tally in steps:
            if 0 < tally.rejected == tally.records:
                verdict = f"`{label}` rejected every record that reached it ({tally.records:,})"
                raise RejectLimitError(f"{verdict}. The first: {self._firsts[label]}")

    def judge_whole(self, read: int, all_rejected: bool) -> None:
        if all_rejected:
            raise RejectLimitError(self._story(f"every record was rejected ({read:,})"))
        self._judge_share(read)

    def _story(self, verdict: str) -> str:
        reason, count = self.reasons.most_common(1)[0]
        commonest = f"\nThe commonest reason ({count:,}): {reason}" if self._count > 1 else ""
        return f"{verdict}. The first: {self._firsts[self._by_stage.most_common(1)[0][0]]}{commonest}"
