"""SMILES files: a structure and perhaps an id on each line, parted by white space."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..records.arrays import gather, holds_any
from ..records.batch import Batch, Notation, Records, Rows, Spans
from ..records.unify import as_text
from .base import BlockData, RecordWriter
from .blocks import TextReader
from .bytes.encoding import as_utf8
from .bytes.scan import (
    BAR,
    CR,
    HASH,
    LF,
    SPACE,
    TAB,
    ByteArray,
    ending_in_newline,
    ends_line,
    positions,
    rows_spelling,
    starts_after,
    trimmed,
)
from .printing import tab_separated
from .structure_cells import SPACE_INSIDE, empty_ones

_EXTENSION = re.compile(rb"\|(?:[($^&]|\w+:|r[,|])")


class Lines(NamedTuple):
    """Where the parts of each line that is not blank start and end."""

    numbers: Rows
    starts: Rows
    first_ends: Rows
    """The end of the first word."""
    second_starts: Rows
    last_starts: Rows
    """The start of the last word. On a line of one word, this and the start of the second are the line's end."""
    ends: Rows


@dataclass(frozen=True, kw_only=True)
class SmilesReader(TextReader):
    format: str = "smi"
    id_first: bool = False
    tabbed: bool = False
    """Whether a tab comes before the id, so that a line that starts with one lacks its SMILES."""
    header: str | None = None
    """What the header calls the SMILES."""

    def describe(self) -> str:
        order = "id first" if self.id_first else "SMILES first"
        return ", ".join(
            [
                "InChI" if self.dialect.has_inchi else "SMILES",
                order,
                "header" if self.header else "no header",
                *self.packing.describe(),
            ]
        )

    def parse(self, block: BlockData) -> SmilesRecords:
        data = ending_in_newline(as_utf8(np.frombuffer(block, np.uint8)))
        marks = positions(data, lambda byte: byte <= SPACE)
        lines, line_count = _regular_lines(data, marks) or _any_lines(data, marks)
        structures, ids = _id_first(data, lines) if self.id_first else _smiles_first(data, lines)
        numbers, skipped = lines.numbers, self._not_records(lines, structures)
        if self.tabbed:
            structures, ids = _without_missing_smiles(lines, structures, ids)
        if len(skipped):
            kept = np.delete(np.arange(len(numbers)), skipped)
            structures, ids, numbers = structures.take(kept), ids.take(kept), numbers[kept]
        records = SmilesRecords(structures, ids, numbers, line_count)
        records.dialect = self.dialect
        if self.tabbed:
            records.faults = {**records.faults, **dict.fromkeys(_broken_by_spaces(structures, ids), SPACE_INSIDE)}
        return records

    def _not_records(self, lines: Lines, structures: Spans) -> Rows:
        """Comments, and the headers of files that were joined."""
        comments = np.flatnonzero(structures.data[lines.starts] == HASH)
        if self.id_first:  # `#12 CCO` has an id
            two_words = (lines.second_starts == lines.last_starts) & (lines.last_starts < lines.ends)
            comments = comments[~(two_words & (lines.first_ends > lines.starts + 1))[comments]]
        headers = [rows_spelling(structures, name) for name in {"smiles", (self.header or "smiles").lower()}]
        return np.concatenate([comments, *headers])


def _regular_lines(data: ByteArray, marks: Rows) -> tuple[Lines, int] | None:
    """The short cut for a block whose lines all have one word, or all have two with one byte between."""
    kinds = data[marks].tobytes()
    shape = kinds[: kinds.find(b"\n") + 1]
    if not re.fullmatch(rb"[ \t]?\r?\n", shape) or kinds != shape * (len(kinds) // len(shape)):
        return None
    grid = marks.reshape(-1, len(shape))
    starts, first_ends, ends = starts_after(grid[:, -1]), grid[:, 0], grid[:, -1]
    if CR in shape:
        ends = ends - 1
        if (ends != grid[:, -2]).any():
            return None
    seconds = first_ends + 1 if shape[0] in b" \t" else ends
    if (starts == first_ends).any() or (seconds is not ends and (seconds == ends).any()):
        return None
    return Lines(np.arange(len(grid)), starts, first_ends, seconds, seconds, ends), len(grid)


def _any_lines(data: ByteArray, marks: Rows) -> tuple[Lines, int]:
    kinds = data[marks]
    marks = marks[(kinds == SPACE) | (kinds == TAB) | (kinds == LF) | (kinds == CR)]
    breaks = ends_line(data, marks)
    starts = starts_after(marks)
    is_word = starts < marks
    starts, ends = starts[is_word], marks[is_word]
    numbers: Rows = (np.cumsum(breaks) - breaks)[is_word]
    first = np.flatnonzero(np.diff(numbers, prepend=-1))
    last = np.flatnonzero(np.diff(numbers, append=-1))
    line_ends = ends[last]
    second_starts = np.where(first < last, starts[np.minimum(first + 1, last)], line_ends)
    last_starts = np.where(first < last, starts[last], line_ends)
    lines = Lines(numbers[first], starts[first], ends[first], second_starts, last_starts, line_ends)
    return lines, int(np.count_nonzero(breaks))


def _smiles_first(data: ByteArray, lines: Lines) -> tuple[Spans, Spans]:
    structures = Spans(data, lines.starts, np.array(lines.first_ends))
    ids = Spans(data, np.array(lines.second_starts), lines.ends)
    rows = np.flatnonzero(data[ids.starts] == BAR)
    if len(rows):
        _take_extensions(structures, ids, rows)
    return structures, ids


def _take_extensions(structures: Spans, ids: Spans, rows: Rows) -> None:
    """Move the `|...|` of a CXSMILES from the start of these ids to the end of their structures."""
    data = ids.data
    after_tab = np.flatnonzero(data[ids.starts[rows] - 1] == TAB)  # where it may as well be an odd id
    rows = np.delete(rows, [at for at in after_tab if not _EXTENSION.match(ids[rows[at]])])
    bars = np.append(positions(data, lambda byte: byte == BAR), len(data))
    ends = np.minimum(bars[np.searchsorted(bars, ids.starts[rows], "right")] + 1, ids.ends[rows])
    structures.ends[rows] = ends
    ids.starts[rows] = trimmed(Spans(data, ends, ids.ends[rows])).starts


def _id_first(data: ByteArray, lines: Lines) -> tuple[Spans, Spans]:
    starts = np.where(lines.last_starts < lines.ends, lines.last_starts, lines.starts)
    for row in np.flatnonzero(data[lines.ends - 1] == BAR):
        before = data[lines.starts[row] : lines.ends[row] - 1].tobytes().rpartition(b"|")[0].rstrip()
        if before:
            starts[row] = lines.starts[row] + len(before) - len(before.rsplit(None, 1)[-1])
    return Spans(data, starts, lines.ends), trimmed(Spans(data, lines.starts, starts))


def _without_missing_smiles(lines: Lines, structures: Spans, ids: Spans) -> tuple[Spans, Spans]:
    """All that a line has after its only tab is an id, even if it reads as a SMILES."""
    data = ids.data
    for row in np.flatnonzero(data[lines.starts - 1] == TAB):
        if TAB not in data[lines.starts[row] : lines.ends[row]]:
            structures.ends[row] = ids.starts[row] = lines.starts[row]
    return structures, ids


def _broken_by_spaces(structures: Spans, ids: Spans) -> list[int]:
    """Where tabs set off the ids, more words between a SMILES and the tab are part of its cell."""
    data = ids.data
    rows = np.flatnonzero(data[structures.ends] == SPACE).tolist()
    return [row for row in rows if TAB not in data[structures.ends[row] : ids.starts[row]] and b"\t" in ids[row]]


class SmilesRecords(Records):
    notation: Notation = "smiles"

    def __init__(self, structures: Spans, ids: Spans, numbers: Rows, line_count: int):
        self.structures = structures
        self.line_count = line_count
        self.faults: Mapping[int, str] = empty_ones(structures)
        self._ids = ids
        self._numbers = numbers

    def lines(self, rows: Rows) -> Rows:
        return self._numbers[rows]

    def text(self, row: int) -> str:
        start = min(self.structures.starts[row], self._ids.starts[row])
        end = max(self.structures.ends[row], self._ids.ends[row])
        return self.structures.data[start:end].tobytes().decode()

    def texts(self, rows: Rows) -> pa.Array:
        structures, ids = self.structures.take(rows), self._ids.take(rows)
        return gather(Spans(ids.data, np.minimum(structures.starts, ids.starts), np.maximum(structures.ends, ids.ends)))

    def ids(self, rows: Rows) -> pa.Array:
        return gather(self._ids.take(rows))


class SmilesWriter(RecordWriter):
    only_columns = ()
    holds_chosen_columns = True

    def encode(self, batch: Batch) -> BlockData:
        if batch.shown is None:
            others = [batch.titles()]
        else:
            names = (name for name in batch.shown if name != "smiles")
            others = [
                batch.titles() if name == "id" and batch.suffixes else as_text(batch.column(name)) for name in names
            ]
        smiles = gather(batch.structures_as("smiles"))
        if holds_any(smiles, b" \t"):  # a name after a function's SMILES would read back as the start of the id
            smiles = pc.replace_substring_regex(smiles, r"(?s)^(\S+(?:\s+\|[^|]*\|)?).*", r"\1")
        return tab_separated([smiles, *others])
