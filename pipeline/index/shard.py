"""A shard that is open for reading."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, groupby, pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ..chem.fingerprints import MORGAN
from ..records.arrays import from_numpy, to_numpy
from ..records.batch import Rows
from ..records.tables import only_chunk
from ..storage.files import InputFile
from ..storage.location import Location
from .checked import CheckedFile
from .columns import Columns
from .manifest import ShardEntry
from .records import IS_FAULT, MORGAN_WORDS, POSITION, REASON
from .screening import SubstructureScreen
from .segments import BEFORE, StoredTable

MAGIC = b"molbag shard 1\n\0"
CONTENTS_START = np.dtype("<i8")


class ShardFile(NamedTuple):
    file: InputFile
    entry: ShardEntry


class Selection(NamedTuple):
    """A stretch of a shard. The last goes one past the end, for the rejects that no row follows."""

    span: range
    rows: Rows | None = None
    """Those of its rows that are wanted; the others are passed over. None for all."""

    @property
    def row_count(self) -> int:
        return len(self.span if self.rows is None else self.rows)


@dataclass(frozen=True)
class Reading:
    """How a job wants an index's records."""

    is_current: bool
    first_file: int = 0
    """The number, among the job's files, of the first that was indexed."""
    common_folder: str | None = None
    """What the column `source_file` leaves out, if a stage names that."""
    with_fingerprints: bool = False
    is_accounted: bool = True
    """If not, its blocks have neither the rejects nor a word of the records that were passed over."""

    def described(self, file: dict[str, Any]) -> dict[str, Any]:
        folder = self.common_folder
        short_name = None if folder is None else Location.of(file["name"]).full_name.removeprefix(folder)
        return {"name": file["name"], "short_name": short_name, "number": self.first_file + file["number"]}


class _Segment:
    def __init__(self, file: CheckedFile, about: dict[str, Any], first_row: int) -> None:
        self._file, self._about, self.rows = file, about, range(first_row, first_row + about["rows"])
        self.kind = {key: value for key, value in about.items() if key not in ("rows", "records", "rejects")}

    @cached_property
    def _records(self) -> StoredTable:
        return StoredTable(self._file, self._about["records"])

    @cached_property
    def _rejects(self) -> StoredTable:
        return StoredTable(self._file, self._about["rejects"])

    def rejects(self, span: range) -> pa.Table:
        """Those that come just before the rows of a stretch of the shard."""
        table = self._rejects.take(range(len(self._rejects)))
        first, end = (self.rows.start + to_numpy(only_chunk(table[BEFORE]))).searchsorted([span.start, span.stop])
        return table.slice(first, end - first)

    def take(self, rows: Rows | range) -> pa.Table:
        first = self.rows.start
        return self._records.take(
            range(rows.start - first, rows.stop - first) if isinstance(rows, range) else rows - first
        )


class Shard:
    def __init__(self, stored: ShardFile) -> None:
        self.rows, self._has_rejects = stored.entry.records, stored.entry.rejects > 0
        self._file = file = CheckedFile(stored.file, stored.entry.checksum)
        end = len(file.data) - CONTENTS_START.itemsize
        file.require(end, len(file.data))
        file.require(start := int(file.data[end:].view(CONTENTS_START)[0]), end)
        self._contents = json.loads(file.data[start:end].tobytes())
        firsts = accumulate((about["rows"] for about in self._contents["segments"]), initial=0)
        self._segments = [_Segment(file, *each) for each in zip(self._contents["segments"], firsts, strict=False)]

    @cached_property
    def columns(self) -> Columns:
        return Columns(self._file, self._contents["sections"], self.rows)

    @cached_property
    def screen(self) -> SubstructureScreen:
        return SubstructureScreen(self.columns)

    def release(self) -> None:
        """Once nothing that it has given is in use."""
        self._file.release()

    def selections(self, rows: Rows | None, size: int) -> list[Selection]:
        """They cover the shard, and each has this many of the rows, apart from the last."""
        cuts = range(size, self.rows, size) if rows is None else rows[size::size].tolist()
        spans = (range(*ends) for ends in pairwise([0, *cuts, self.rows + 1]))
        return [
            Selection(span, None if rows is None else rows[n * size : (n + 1) * size]) for n, span in enumerate(spans)
        ]

    def blocks(self, selection: Selection, reading: Reading) -> Iterator[pa.Table]:
        """One for each segment, also where no row of it is wanted: its columns count all the same."""
        files = list(map(reading.described, self._contents["files"]))
        for segment in self._segments:
            if span := range(
                max(selection.span.start, segment.rows.start), min(selection.span.stop, segment.rows.stop + 1)
            ):
                table, about = self._block(segment, Selection(span, selection.rows), reading)
                about = {**segment.kind, **about, "files": files, "is_current": reading.is_current}
                yield table.replace_schema_metadata({"about": json.dumps(about)})

    def _block(self, segment: _Segment, selection: Selection, reading: Reading) -> tuple[pa.Table, dict[str, Any]]:
        (span, wanted), before, rejects = selection, np.arange(0), []
        own = range(span.start, min(span.stop, segment.rows.stop))
        rows = (
            np.arange(own.start, own.stop)
            if wanted is None
            else wanted[slice(*wanted.searchsorted([own.start, own.stop]))]
        )
        table = segment.take(own if wanted is None else rows)
        if reading.is_accounted and self._has_rejects and len(stored := segment.rejects(span)):
            before = segment.rows.start + to_numpy(only_chunk(stored[BEFORE]))
            table = _interleaved(table, stored, rows.searchsorted(before))
            places = (rows.searchsorted(before) + np.arange(len(before))).tolist()
            rejects = list(zip(places, stored[REASON].to_pylist(), stored[IS_FAULT].to_pylist(), strict=True))
        about: dict[str, Any] = {"rejects": rejects}
        if wanted is not None and reading.is_accounted:
            about["span"] = len(own) + len(before)
            positions = np.append(rows + before.searchsorted(rows, "right"), before + np.arange(len(before)))
            table = table.append_column(POSITION, from_numpy(np.sort(positions) - own.start))
        if reading.with_fingerprints and not len(self.columns.undescribed):
            words = pa.py_buffer(np.insert(self.columns.fingerprints(own), before - own.start, 0, axis=0))
            table = table.append_column(
                MORGAN_WORDS, pa.Array.from_buffers(pa.binary(MORGAN.byte_count), len(table), [None, words])
            )
        return table, about


def joined_blocks(blocks: Iterable[pa.Table]) -> list[pa.Table]:
    """Fewer and larger ones, of a reading that is not accounted."""
    alike = groupby(blocks, lambda block: (block.schema, block.schema.metadata))
    return [pa.concat_tables(each).combine_chunks() for _, each in alike]


def _interleaved(table: pa.Table, rejects: pa.Table, places: Rows) -> pa.Table:
    """With each reject before the row at its place."""
    rejects = rejects.select(table.column_names)
    both = pa.concat_tables([table, rejects], promote_options="default").combine_chunks()  # only texts may be all null
    return both.take(from_numpy(np.insert(np.arange(len(table)), places, len(table) + np.arange(len(rejects)))))
