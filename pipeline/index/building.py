"""Writes one shard from the parts that hold its rows. The records go first, so that it never holds all at once."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from ..kernel import Kernel
from ..storage.indexes import shard_name
from ..storage.location import Location
from .checked import BLOCK, CheckedWriter
from .columns import SECTIONS
from .manifest import ShardEntry
from .parts import Piece
from .segments import ALIGNMENT, segments_of
from .shard import CONTENTS_START, MAGIC
from .transposing import ColumnBuilder


def build_shard(
    target: Location, number: int, pieces: Sequence[Piece], first_file: int, kernel: Kernel | None
) -> ShardEntry:
    """The files of the pieces are numbered from `first_file` in the index."""
    entries: list[ShardEntry] = []
    target.write_with(lambda sink: entries.append(_write(sink, number, pieces, first_file, kernel)))
    _release_memory()
    return entries[-1]


def _release_memory() -> None:
    """Each thread's allocator would otherwise keep the most that it has ever held."""
    pa.default_memory_pool().release_unused()
    pa.system_memory_pool().release_unused()  # this one is NumPy's too


def _write(sink: BinaryIO, number: int, pieces: Sequence[Piece], first_file: int, kernel: Kernel | None) -> ShardEntry:
    writer, accepted = CheckedWriter(sink), list[range]()

    def records() -> Iterator[pa.Table]:
        for tables, rows in map(Piece.records, pieces):
            accepted.append(rows)
            yield from tables

    writer.write(MAGIC)
    segments, rows = segments_of(records()), sum(map(len, accepted))
    files = {file: at for at, file in enumerate(sorted({file for each in segments for file in each.files()}))}
    contents: dict[str, Any] = {
        "files": [{"name": name, "number": first_file + own} for own, name in files],
        "segments": [segment.write(writer, files) for segment in segments],
    }
    _release_memory()
    columns = ColumnBuilder(rows, np.unique(np.concatenate([piece.keys() for piece in pieces])))
    tables = (table for piece, own in zip(pieces, accepted, strict=True) for table in piece.fingerprints(own))
    columns.add_all(tables, kernel)
    _write_contents(writer, {**contents, "sections": _write_sections(writer, columns)})
    checksum, rejects = writer.finish(), sum(len(piece.rows) for piece in pieces) - rows
    record_bytes = sum(segment.record_bytes for segment in segments)
    return ShardEntry(shard_name(number, checksum), writer.size, checksum, rows, rejects, record_bytes)


def _write_sections(writer: CheckedWriter, columns: ColumnBuilder) -> dict[str, list[int]]:
    places = {}
    for name, arrays in columns.sections():
        writer.pad(ALIGNMENT)
        start = writer.size
        for array in arrays:
            writer.write(np.ascontiguousarray(array, SECTIONS[name]))
        places[name] = [start, writer.size]
    return places


def _write_contents(writer: CheckedWriter, contents: dict[str, Any]) -> None:
    start = np.array([writer.size], CONTENTS_START)
    writer.write(json.dumps(contents).encode())
    writer.pad(BLOCK, less=start.nbytes)
    writer.write(start)
