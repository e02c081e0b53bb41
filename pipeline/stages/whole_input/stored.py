"""Arrow tables in files that every worker can read. Only their places travel through the client."""

from __future__ import annotations

import os
import uuid
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import accumulate

import pyarrow as pa

from ...records.tables import from_bytes, tables_in, to_bytes
from ...storage.location import Location

CHUNK_BYTES = 1024**2
_READS_AT_ONCE = 8


@dataclass(frozen=True)
class Stretch:
    """Some bytes of a file."""

    file: Location
    start: int
    size: int

    def read(self) -> bytes:
        return self.file.read_range(self.start, self.start + self.size)

    def tables(self) -> list[pa.Table]:
        return list(tables_in(self.read()))


@dataclass(frozen=True)
class StoredTable:
    stretch: Stretch
    rows: range
    """Which rows of the table in the stretch are meant."""

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: slice) -> StoredTable:
        return replace(self, rows=self.rows[rows])


def stretches_of(file: Location, sizes: Sequence[int]) -> list[Stretch]:
    return [Stretch(file, start, size) for start, size in zip(accumulate(sizes, initial=0), sizes, strict=False)]


def store(folder: Location, tables: Sequence[pa.Table]) -> list[StoredTable]:
    """In one new file."""
    encoded = [to_bytes(table) for table in tables]
    (file := folder / uuid.uuid4().hex).write(b"".join(encoded))
    stretches = stretches_of(file, [len(data) for data in encoded])
    return [StoredTable(stretch, range(len(table))) for stretch, table in zip(stretches, tables, strict=True)]


def store_in_chunks(folder: Location, table: pa.Table) -> list[StoredTable]:
    """So that a few of its rows can be read without the rest. There is at least one chunk, for the columns."""
    rows = max(1, len(table) * CHUNK_BYTES // max(table.nbytes, 1))
    return store(folder, [table.slice(start, rows) for start in range(0, max(len(table), 1), rows)])


def read_all(stretches: Sequence[Stretch]) -> list[bytes]:
    """The files must be in one store."""
    if stretches and stretches[0].file.is_local:
        return stretches[0].file.parent.attempt("read", lambda: list(map(_read_local, stretches)))
    with ThreadPoolExecutor(_READS_AT_ONCE) as pool:
        return list(pool.map(Stretch.read, stretches))


def _read_local(stretch: Stretch) -> bytes:
    """There may be millions, and fsspec takes twenty times as long as the read itself."""
    descriptor = os.open(stretch.file.url, os.O_RDONLY)
    try:
        data = os.pread(descriptor, stretch.size, stretch.start)
    finally:
        os.close(descriptor)
    return data if len(data) == stretch.size else stretch.read()  # one call gives at most 2 GB


def load(stored: Sequence[StoredTable]) -> list[pa.Table]:
    contents = read_all([each.stretch for each in stored])
    return [from_bytes(data).slice(each.rows.start, len(each)) for each, data in zip(stored, contents, strict=True)]


def load_joined(stored: Sequence[StoredTable]) -> pa.Table:
    """They must have the same columns, and there must be one at least."""
    return pa.concat_tables(load(stored)).combine_chunks()


def rows_of(stored: Iterable[StoredTable], start: int, end: int) -> list[StoredTable]:
    """A range of the rows that the tables have together."""
    taken = []
    for each in stored:
        taken.append(each[max(start, 0) : max(end, 0)])
        start, end = start - len(each), end - len(each)
    return [each for each in taken if len(each)]


def in_slices(stored: Sequence[StoredTable], rows: int) -> Iterator[list[StoredTable]]:
    """Their rows in runs of a fixed length. There is at least one run, if only for its columns."""
    if not any(stored):
        yield [stored[0]]
    taken: list[StoredTable] = []
    missing = rows
    for rest in stored:
        while len(rest) >= missing:
            yield [*taken, rest[:missing]]
            taken, rest, missing = [], rest[missing:], rows
        taken += [rest] if len(rest) else []
        missing -= len(rest)
    if taken:
        yield taken
