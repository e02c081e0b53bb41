"""Plain text: each line that is not blank is a record."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ..records.arrays import gather, literal
from ..records.batch import Notation, Records, Rows, Spans, no_structures
from .base import BlockData, ReadOptions
from .blocks import TextReader
from .bytes.encoding import as_utf8
from .bytes.sample import Sample
from .bytes.scan import CR, LF, SPACE, ending_in_newline, positions, starts_after, trimmed

JSON_LINE = re.compile(rb'(?m)^[ \t]*\{[ \t]*"[^\n]*\}[ \t\r]*$')


def is_plain_text(sample: Sample, hint: str | None, options: ReadOptions) -> bool:
    """Any file is, for a job that wants text, except JSON lines that have the key `text`."""
    if hint is not None or options.expects != "text":
        return hint == "text"
    first = JSON_LINE.match(sample.data.lstrip())
    return not (first and re.search(rb'"text"\s*:', first[0]))


def inspect_plain_text(sample: Sample, options: ReadOptions) -> PlainTextReader:
    return PlainTextReader(**sample.after(0))


@dataclass(frozen=True, kw_only=True)
class PlainTextReader(TextReader):
    format: str = "text"
    notation: Notation | None = None
    columns: tuple[str, ...] = ("text",)

    def describe(self) -> str:
        return ", ".join(["plain text", *self.packing.describe()])

    def parse(self, block: BlockData) -> Records:
        return PlainTextRecords(block)


def split_lines(block: BlockData) -> Spans:
    data = ending_in_newline(as_utf8(np.frombuffer(block, np.uint8)))
    ends = positions(data, lambda byte: byte == LF)
    return Spans(data, starts_after(ends), ends)


def written_lines(block: BlockData) -> Spans:
    """Each line without its line end. A blank one is empty."""
    lines = split_lines(block)
    data, starts = lines.data, lines.starts
    ends = lines.ends - ((data[lines.ends - 1] == CR) & (starts < lines.ends))
    doubtful = np.flatnonzero(data[starts] <= SPACE)
    bare = trimmed(Spans(data, starts[doubtful], ends[doubtful]))
    blank = doubtful[bare.starts == bare.ends]
    ends[blank] = starts[blank]
    return Spans(data, starts, ends)


class LineRecords(Records):
    """A record on each line that is not empty."""

    notation: Notation | None = None

    def __init__(self, lines: Spans) -> None:
        self._numbers = np.flatnonzero(lines.starts < lines.ends)
        self._lines = lines.take(self._numbers)
        self.line_count = len(lines)
        self.structures = no_structures(len(self._numbers))

    def lines(self, rows: Rows) -> Rows:
        return self._numbers[rows]

    def text(self, row: int) -> str:
        return self._lines[row].decode()

    def texts(self, rows: Rows) -> pa.Array:
        return gather(self._lines.take(rows))

    def ids(self, rows: Rows) -> pa.Array:
        return pa.repeat(literal(""), len(rows))


class PlainTextRecords(LineRecords):
    def __init__(self, block: BlockData) -> None:
        super().__init__(written_lines(block))
        self.faults = {}

    def own_columns(self, rows: Rows) -> dict[str, pa.Array]:
        return {"text": self.texts(rows)}
