"""Counters of what became of records, which add up over splits and passes."""

from __future__ import annotations

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from .dialect import DecimalMark

Number = TypeVar("Number", int, float)


def added(first: Mapping[str, Number], second: Mapping[str, Number]) -> dict[str, Number]:
    sums = dict(first)
    for key, number in second.items():
        sums[key] = sums.get(key, 0) + number
    return sums


def _either(one: bytes | None, other: bytes | None) -> bytes:
    if not (one and other):
        return one or other or b""
    bits, other_bits = zlib.decompress(one), zlib.decompress(other)
    return zlib.compress((int.from_bytes(bits) | int.from_bytes(other_bits)).to_bytes(len(bits)), 1)


@dataclass(frozen=True)
class StageTally:
    name: str
    entered: int = 0
    left: int = 0
    rejected: int = 0
    seconds: float = 0.0
    records: int = 0
    """How many input records the rows that entered came of."""

    def __add__(self, other: StageTally) -> StageTally:
        return StageTally(
            self.name,
            self.entered + other.entered,
            self.left + other.left,
            self.rejected + other.rejected,
            self.seconds + other.seconds,
            self.records + other.records,
        )

    def as_json(self) -> dict[str, Any]:
        seconds = round(self.seconds, 3)
        return {"name": self.name, "in": self.entered, "out": self.left, "rejected": self.rejected, "seconds": seconds}


@dataclass(frozen=True)
class Tally:
    """Counters are values that tasks return, so a task that runs twice cannot count twice."""

    stages: tuple[StageTally, ...] = ()
    read: int = 0
    kept: int = 0
    filtered: int = 0
    rejected: int = 0
    decided: int = 0
    deferrals: dict[str, int] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)
    sightings: dict[str, int] = field(default_factory=dict)
    """For each column that a stage looked for, how many batches had it."""
    remarks: dict[str, int] = field(default_factory=dict)
    """Warnings, each with the number that its `{}` stands for."""
    marks: dict[str, bytes] = field(default_factory=dict)
    """By step, the compressed bits of `StageContext.mark`."""
    decimal_marks: list[DecimalMark] = field(default_factory=list)
    """Those of any column that was read."""

    def __add__(self, other: Tally) -> Tally:
        """Two splits of the input that went through the same stages."""
        return Tally(
            tuple(mine + theirs for mine, theirs in zip(self.stages, other.stages, strict=True)),
            self.read + other.read,
            self.kept + other.kept,
            self.filtered + other.filtered,
            self.rejected + other.rejected,
            self.decided + other.decided,
            added(self.deferrals, other.deferrals),
            added(self.seconds, other.seconds),
            added(self.sightings, other.sightings),
            added(self.remarks, other.remarks),
            {step: _either(self.marks.get(step), other.marks.get(step)) for step in self.marks | other.marks},
            sorted({*self.decimal_marks, *other.decimal_marks}),
        )

    def followed_by(self, later: Tally, same_records: bool) -> Tally:
        """Join the next pass, which took either the records that this one kept, or a summary of them."""
        *before, last = self.stages
        stages = (*before, replace(last, left=later.stages[0].entered), *later.stages)
        marks = sorted({*self.decimal_marks, *later.decimal_marks})
        joined = replace(self, stages=stages, seconds=added(self.seconds, later.seconds), decimal_marks=marks)
        if not same_records:
            return joined
        left_behind = self.kept - later.read
        return replace(
            joined,
            kept=later.kept,
            filtered=self.filtered + left_behind + later.filtered,
            rejected=self.rejected + later.rejected,
        )

    def without_first_stage(self) -> Tally:
        """As if what left that stage had been read."""
        reading, first, *others = self.stages
        return replace(self, stages=(replace(reading, entered=first.left), *others))

    def with_unread(self, rows: int, limit: int) -> Tally:
        """Of a pass that was offered so many rows. Those that it left unread count for the step that stopped it."""
        stages, unread = list(self.stages), rows - self.stages[0].entered
        for step in (0, limit):
            stages[step] = replace(stages[step], entered=stages[step].entered + unread)
        return replace(self, stages=tuple(stages))

    def with_passed_over(self, count: int, are_kept: bool) -> Tally:
        """With the records that an index has spared the first stage, which would have kept them all or none."""
        reading, first, *others = self.stages
        stages = (
            reading + StageTally(reading.name, count, count, records=count),
            first + StageTally(first.name, count, count * are_kept, records=count),
        )
        kept, filtered = self.kept + count * are_kept, self.filtered + count * (not are_kept)
        return replace(self, stages=(*stages, *others), read=self.read + count, kept=kept, filtered=filtered)

    def of_at_most(self, records: int) -> Tally:
        """Ordering can scatter the rows of one input record over several splits, each of which counts it."""
        if self.read <= records:
            return self
        rejected = min(self.rejected, records)
        kept = min(self.kept, records - rejected)
        return replace(self, read=records, kept=kept, rejected=rejected, filtered=records - rejected - kept)

    def as_json(self) -> dict[str, Any]:
        return {
            "records": {"read": self.read, "kept": self.kept, "filtered": self.filtered, "rejected": self.rejected},
            "stages": [stage.as_json() for stage in self.stages if stage.name not in (READ, WRITE, BRANCH)],
        }


# The steps around a job's own stages.
READ, WRITE, BRANCH = "read", "write", "branch"
