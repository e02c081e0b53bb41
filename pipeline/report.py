"""What became of a run's records, and where its time went."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from .storage.location import Location

REPORT_VERSION = 1

Number = TypeVar("Number", int, float)


def added(first: Mapping[str, Number], second: Mapping[str, Number]) -> dict[str, Number]:
    return {key: first.get(key, 0) + second.get(key, 0) for key in {**first, **second}}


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

    def __add__(self, other: Tally) -> Tally:
        """Two pieces of the input that went through the same stages."""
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
        )

    def followed_by(self, later: Tally, same_records: bool) -> Tally:
        """Join the next pass, which took either the records that this one kept, or a summary of them."""
        *before, last = self.stages
        stages = (*before, replace(last, left=later.stages[0].entered), *later.stages)
        joined = replace(self, stages=stages, seconds=added(self.seconds, later.seconds))
        if not same_records:
            return joined
        left_behind = self.kept - later.read
        return replace(
            joined,
            kept=later.kept,
            filtered=self.filtered + left_behind + later.filtered,
            rejected=self.rejected + later.rejected,
        )

    def as_json(self) -> dict[str, Any]:
        return {
            "records": {"read": self.read, "kept": self.kept, "filtered": self.filtered, "rejected": self.rejected},
            "stages": [stage.as_json() for stage in self.stages if stage.name not in (READ, WRITE, BRANCH)],
        }


# The steps around a job's own stages.
READ, WRITE, BRANCH = "read", "write", "branch"


@dataclass
class Report:
    tally: Tally
    branches: dict[str, Tally]
    splits: int
    resumed: int
    reject_reasons: Counter[str]
    stopped_by_machine: int
    """Rejects for time or memory, which another machine might have let through."""
    outputs: list[str]
    rejects_location: Location | None
    warnings: list[str]
    elapsed: float
    job: dict[str, Any]
    versions: dict[str, str]
    columns_taken: list[str]
    """Where a file's structures and ids were found, if there was a choice."""
    was_finished: bool = False
    """`--resume` found nothing to do, and this is the report of the run that did it."""

    def as_json(self) -> dict[str, Any]:
        tally = self.tally
        seconds = tally.seconds
        for branch in self.branches.values():
            seconds = added(seconds, branch.seconds)
        return {
            "version": REPORT_VERSION,
            **tally.as_json(),
            "branches": {name: branch.as_json() for name, branch in self.branches.items()},
            "kernel": {
                "decided": tally.decided,
                "deferred": sum(tally.deferrals.values()),
                "deferrals": _commonest_first(tally.deferrals),
            },
            "splits": {"total": self.splits, "resumed": self.resumed},
            "rejects": {
                "file": self.rejects_location and self.rejects_location.name,
                "reasons": _commonest_first(self.reject_reasons),
                "over_time_or_memory": self.stopped_by_machine,
            },
            "seconds": {"elapsed": round(self.elapsed, 3), **{name: round(n, 3) for name, n in seconds.items()}},
            "columns_taken": self.columns_taken,
            "outputs": self.outputs,
            "warnings": self.warnings,
            "job": self.job,
            "versions": self.versions,
        }

    def to_json(self) -> str:
        return json.dumps(self.as_json(), indent=2, ensure_ascii=False) + "\n"


def _commonest_first(counts: Mapping[str, int]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))


class Monitor:
    """Hears how a run is going. This one says nothing."""

    def notice(self, text: str) -> None:
        """Something that explains a wait."""

    def warn(self, text: str) -> None:
        """Something that the user may want to mend."""

    def begin(self, activity: str, total: float | None) -> None:
        """A pass starts; `total` is in the units of `advance`."""

    def advance(self, done: float, records: int) -> None:
        """More of the pass is finished."""

    def tick(self) -> None:
        """Called several times a second while the run waits. May raise to end it."""
