"""Plain text: each line that is not blank is a record."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ..batch import Notation, Records, Rows, Spans, no_structures
from .arrays import gather, literal
from .base import Block
from .blocks import TextLayout
from .encoding import as_utf8
from .scan import CR, LF, SPACE, ending_in_newline, positions, starts_after, trimmed


@dataclass(frozen=True, kw_only=True)
class PlainTextLayout(TextLayout):
    format: str = "text"
    notation: Notation | None = None
    columns: tuple[str, ...] = ("text",)

    def describe(self) -> str:
        return ", ".join(["plain text", *self.packing.describe()])

    def parse(self, block: Block) -> Records:
        return PlainTextRecords(block)


class LineRecords(Records):
    """A record on each line that is not blank."""

    notation: Notation | None = None

    def __init__(self, block: Block) -> None:
        data = ending_in_newline(as_utf8(np.frombuffer(block, np.uint8)))
        ends = positions(data, lambda piece: piece == LF)
        starts = starts_after(ends)
        lines = Spans(data, starts, ends - ((data[ends - 1] == CR) & (starts < ends)))
        doubtful = np.flatnonzero(data[starts] <= SPACE)
        bare = trimmed(lines.take(doubtful))
        self._numbers = np.delete(np.arange(len(ends)), doubtful[bare.starts == bare.ends])
        self._lines = lines.take(self._numbers)
        self.line_count = len(ends)
        self.structures = no_structures(len(self._numbers))

    def __len__(self) -> int:
        return len(self._numbers)

    def lines(self, rows: Rows) -> Rows:
        return self._numbers[rows]

    def text(self, row: int) -> str:
        return self._lines[row].decode()

    def texts(self, rows: Rows) -> pa.Array:
        return gather(self._lines.take(rows))

    def ids(self, rows: Rows) -> pa.Array:
        return pa.repeat(literal(""), len(rows))


class PlainTextRecords(LineRecords):
    def __init__(self, block: Block) -> None:
        super().__init__(block)
        self.faults = {}

    def own_columns(self, rows: Rows) -> dict[str, pa.Array]:
        return {"text": self.texts(rows)}
