"""What became of a run's records, and where its time went."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..records.tally import Tally, added
from ..storage.location import Location

REPORT_VERSION = 1


@dataclass
class OtherInputTally:
    """Of an input that a stage has `with`. Its kept records are those that were compared."""

    stage: str
    input: str
    tally: Tally
    matched: int | None = None
    """How many of its rows some record has matched. It is unknown if the run stopped reading early."""

    @property
    def unmatched(self) -> int | None:
        return None if self.matched is None else self.tally.stages[-1].left - self.matched

    def as_json(self) -> dict[str, Any]:
        matches = {"matched": self.matched, "unmatched": self.unmatched}
        return {"stage": self.stage, "input": self.input, **self.tally.as_json(), **matches}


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
    other_inputs: list[OtherInputTally] = field(default_factory=list)
    was_finished: bool = False
    """`--resume` found nothing to do, and this is the report of the run that did it."""

    def as_json(self) -> dict[str, Any]:
        tally = self.tally
        seconds = tally.seconds
        for other in (*self.branches.values(), *(each.tally for each in self.other_inputs)):
            seconds = added(seconds, other.seconds)
        return {
            "version": REPORT_VERSION,
            **tally.as_json(),
            "branches": {name: branch.as_json() for name, branch in self.branches.items()},
            "with": [other.as_json() for other in self.other_inputs],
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
