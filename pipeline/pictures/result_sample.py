"""As much of a result as a picture shows. Those of neighbouring parts add up to that of the whole."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from ..records.batch import Batch
from ..records.tables import TableRecords
from .cards import Card, cards_of
from .histogram import Histogram, sum_of

COUNT = "count"
_BARS = 40


@dataclass(frozen=True)
class ResultSample:
    room: int
    """For cards."""
    rows: int = 0
    first: list[Card] = field(default_factory=list)
    largest: list[Card] = field(default_factory=list)
    """Of a table of counts, the rows with the largest, in order."""
    histograms: dict[str, Histogram | None] = field(default_factory=dict)
    """Of the added columns of numbers; None while one has no value."""
    other_columns: list[str] = field(default_factory=list)

    @classmethod
    def of_table(cls, table: pa.Table, room: int) -> ResultSample:
        return cls(room).including(Batch(TableRecords(table), np.arange(len(table))))

    def including(self, batch: Batch) -> ResultSample:
        if not len(batch):
            return self
        wanted = min(len(batch), self.room - len(self.first))
        first = cards_of(batch, np.arange(wanted)) if wanted else []
        added = {name: column for name, column in batch.added.items() if batch.shown is None or name in batch.shown}
        histograms = {name: _histogram(column) for name, column in added.items() if _may_be_numbers(column)}
        others = [name for name in added if name not in histograms]
        return self + ResultSample(self.room, len(batch), first, _largest(batch), histograms, others)

    def __add__(self, later: ResultSample) -> ResultSample:
        others = list(dict.fromkeys(self.other_columns + later.other_columns))
        names = (name for name in self.histograms | later.histograms if name not in others)
        return replace(
            self,
            rows=self.rows + later.rows,
            first=(self.first + later.first)[: self.room],
            largest=_largest_first(self.largest + later.largest),
            histograms={name: sum_of(self.histograms.get(name), later.histograms.get(name)) for name in names},
            other_columns=others,
        )


def _may_be_numbers(column: pa.Array) -> bool:
    kind = column.type
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or column.null_count == len(column))


def _histogram(column: pa.Array) -> Histogram | None:
    if column.null_count == len(column):
        return None
    return Histogram.of(column.drop_null().to_numpy().astype(np.float64))


def _largest(batch: Batch) -> list[Card]:
    counts = None if batch.records.notation else batch.column(COUNT)
    if counts is None or not pa.types.is_integer(counts.type):
        return []
    numbers = counts.fill_null(0).to_numpy().astype(np.float64)
    positions = np.argsort(-numbers, kind="stable")[:_BARS]
    return _largest_first(cards_of(batch, np.sort(positions[numbers[positions] > 0])))


def _largest_first(cards: list[Card]) -> list[Card]:
    return sorted(cards, key=lambda card: -int(card.cells[COUNT]))[:_BARS]
