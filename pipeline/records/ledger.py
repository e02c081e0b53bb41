"""Follows each record of a block through a job's steps, so that every one is accounted for."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..secrecy.masking import masked
from .batch import TEXT, Records, Rows
from .tally import StageTally, Tally

NOT_REJECTED = -1
NOT_SCANNED = -1

DROPPED = pa.schema(
    {
        "block": pa.int64(),
        "origin": pa.int64(),
        "passed_over": pa.int64(),
        "file": TEXT,
        "line": pa.int64(),
        "id": TEXT,
        "stage": TEXT,
        "reason": TEXT,
        "record": TEXT,
        "rejected": pa.bool_(),
        "structure": pa.large_binary(),
    }
)
"""A record that was rejected or filtered out. Until the client has placed it, `line` counts from the block's start.

`passed_over` counts the records before it in its split that an index has left unread.
"""


@dataclass(frozen=True)
class Trail:
    """One column for each input record, in order."""

    flow: NDArray[np.int32]
    """Row `k`: how many rows that came of the record went into step `k`. The last row: how many left the last step."""
    rejected_at: NDArray[np.int16]
    deferral: NDArray[np.int16]
    """0 if the kernel decided the record, or why it did not."""
    passed_over: NDArray[np.int32]
    """How many records an index has left unread between the one before and this one."""

    @classmethod
    def blank(cls, steps: int, records: int) -> Trail:
        return cls(
            np.zeros((steps + 1, records), np.int32),
            np.full(records, NOT_REJECTED, np.int16),
            np.full(records, NOT_SCANNED, np.int16),
            np.zeros(records, np.int32),
        )

    @classmethod
    def joined(cls, trails: Sequence[Trail]) -> Trail:
        if len(trails) == 1:
            return trails[0]
        return cls(
            np.hstack([trail.flow for trail in trails]),
            np.concatenate([trail.rejected_at for trail in trails]),
            np.concatenate([trail.deferral for trail in trails]),
            np.concatenate([trail.passed_over for trail in trails]),
        )

    def to_table(self) -> pa.Table:
        flow = {str(step): row for step, row in enumerate(self.flow)}
        return pa.table(
            {"rejected_at": self.rejected_at, "deferral": self.deferral, "passed": self.passed_over, **flow}
        )

    @classmethod
    def from_table(cls, table: pa.Table) -> Trail:
        rejected_at, deferral, passed_over, *flow = (column.to_numpy() for column in table.columns)
        return cls(np.vstack(flow), rejected_at, deferral, passed_over)

    def tally(self, steps: Sequence[str], step_seconds: Sequence[float], deferral_reasons: Sequence[str]) -> Tally:
        rows = self.flow.sum(axis=1).tolist()
        records = [int(np.count_nonzero(row)) for row in self.flow]
        entered, left, rejected = self.flow[0] > 0, self.flow[-1] > 0, self.rejected_at != NOT_REJECTED
        rejects = np.bincount(self.rejected_at[rejected], minlength=len(steps)).tolist()
        deferrals = np.bincount(self.deferral[self.deferral > 0]).tolist()
        return Tally(
            stages=tuple(map(StageTally, steps, rows, rows[1:], rejects, step_seconds, records)),
            read=int(np.count_nonzero(entered)),
            kept=int(np.count_nonzero(left & ~rejected)),
            filtered=int(np.count_nonzero(entered & ~left & ~rejected)),
            rejected=sum(rejects),
            decided=int(np.count_nonzero(self.deferral == 0)),
            deferrals={deferral_reasons[code]: count for code, count in enumerate(deferrals) if count},
        )


class Ledger:
    def __init__(self, source: Records, steps: Sequence[str], saves_filtered: bool) -> None:
        self.source = source
        self.saves_filtered = saves_filtered
        self.trail = Trail.blank(len(steps), len(source))
        self._steps = steps
        self.rejects: dict[int, tuple[int, str]] = {}
        """The step and the reason, by origin."""
        self._drops: dict[int, tuple[int, str]] = {}

    def note_arrival(self, step: int, origins: Rows) -> None:
        np.add.at(self.trail.flow[step], origins, np.int32(1))

    def note_rejects(self, step: int, reasons: Mapping[int, str]) -> None:
        for origin, reason in reasons.items():
            self.trail.rejected_at[origin] = self.rejects.setdefault(origin, (step, reason))[0]

    def note_drops(self, step: int, reasons: Mapping[int, str]) -> None:
        self._drops.update({origin: (step, reason) for origin, reason in reasons.items()})

    def dropped(self, block: int, first_origin: int, with_structures: bool = False) -> pa.Table:
        """The block's rejects, and its filtered records if those are saved. `origin` counts on from `first_origin`."""
        reached_end = self.trail.flow[-1]
        lost = {origin: why for origin, why in self._drops.items() if not reached_end[origin]} | self.rejects
        if not lost:
            return DROPPED.empty_table()
        origins = sorted(lost)
        rows = np.array(origins, np.int64)
        files = self.source.files(rows)
        drawn = self.rejects if with_structures and self.source.notation else {}
        columns = {
            "block": np.full(len(rows), block),
            "origin": rows + first_origin,
            "passed_over": np.zeros(len(rows), np.int64),
            "file": [None] * len(rows) if files is None else files,
            "line": self.source.lines(rows),
            "id": self.source.ids(rows),
            "stage": [self._steps[lost[origin][0]] for origin in origins],
            "reason": [masked(lost[origin][1]).encode(errors="replace") for origin in origins],
            "record": self.source.texts(rows),
            "rejected": [origin in self.rejects for origin in origins],
            "structure": [self.source.structures[origin] if origin in drawn else None for origin in origins],
        }
        return pa.table(columns, DROPPED)
