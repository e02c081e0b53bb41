"""What became of a run's records, and where its time went."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..records.tally import Tally, added
from ..storage.location import Location

REPORT_VERSION = 1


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
