"""Repeats rows so that an SD record is still written as it came, which `derived.repeated` gives up."""

from __future__ import annotations

import numpy as np

from ...formats.sdf import SdRecords
from ...records.batch import Batch, Rows, Spans
from ...records.derived import repeated


def repeated_verbatim(batch: Batch, positions: Rows) -> Batch:
    """`positions` ascend, and hold every position at least once."""
    return batch if len(positions) == len(batch) else copied(batch, positions)


def copied(batch: Batch, positions: Rows) -> Batch:
    """The same, but nothing about a row depends on whether any of its batch was repeated."""
    records = batch.records
    if not isinstance(records, SdRecords):
        return repeated(batch, positions)
    added = {name: column.take(positions) for name, column in batch.added.items()}
    converted = None if batch.converted is None else Spans.from_arrow(batch.converted.to_arrow().take(positions))
    copies = _RepeatedSd(records, batch.rows[positions])
    return Batch(copies, np.arange(len(positions)), added, converted, batch.shown)


class _RepeatedSd(SdRecords):
    def __init__(self, parent: SdRecords, parent_rows: Rows) -> None:
        super().__init__(np.frombuffer(parent.as_they_came(parent_rows), np.uint8), parent.id_source)
        self._origins = parent.origins(parent_rows)
        self.declared = {name: values.take(parent_rows) for name, values in parent.declared.items()}

    def origins(self, rows: Rows) -> Rows:
        return self._origins[rows]
