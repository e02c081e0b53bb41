"""Repeats rows so that an SD record is still written as it came, which `derived.repeated` gives up."""

from __future__ import annotations

import numpy as np

from ...formats.sdf import SdRecords
from ...records.batch import Batch, Rows
from ...records.derived import repeated


def repeated_verbatim(batch: Batch, positions: Rows) -> Batch:
    """`positions` ascend, and hold every position at least once."""
    if len(positions) == len(batch):
        return batch
    if not isinstance(batch.records, SdRecords):
        return repeated(batch, positions)
    added = {name: column.take(positions) for name, column in batch.added.items()}
    return Batch(_RepeatedSd(batch.records, batch.rows[positions]), np.arange(len(positions)), added, shown=batch.shown)


class _RepeatedSd(SdRecords):
    def __init__(self, parent: SdRecords, parent_rows: Rows) -> None:
        super().__init__(np.frombuffer(parent.as_they_came(parent_rows), np.uint8), parent.id_source)
        self._origins = parent.origins(parent_rows)

    def origins(self, rows: Rows) -> Rows:
        return self._origins[rows]
