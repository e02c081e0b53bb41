"""Arrow tables in files that every worker can read. Only their places travel through the client."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import NamedTuple, TypeVar

import pyarrow as pa

from ...records.tables import tables_in, to_bytes
from ...storage.location import Location

CHUNK_BYTES = 1024**2
_READS_AT_ONCE = 8


class Stretch(NamedTuple):
    """Some bytes of a file."""

    file: Location
    start: int
    size: int

    def table(self) -> pa.Table:
        (table,) = self.tables()
        return table

    def tables(self) -> list[pa.Table]:
        return list(tables_in(read_joined([self])))


@dataclass(frozen=True)
class StoredTable:
    stretch: Stretch
    rows: range
    """Which rows of the table in the stretch are meant."""

    @property
    def size(self) -> int:
        return self.stretch.size

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: slice) -> StoredTable:
        return replace(self, rows=self.rows[rows])


Table = TypeVar("Table", StoredTable, pa.Table)


def stretches_of(file: Location, sizes: Sequence[int]) -> list[Stretch]:
    return [Stretch(file, start, size) for start, size in zip(accumulate(sizes, initial=0), sizes, strict=False)]


def new_file(folder: Location, contents: Sequence[bytes]) -> list[Stretch]:
    (file := folder / uuid.uuid4().hex).write(b"".join(contents))
    return stretches_of(file, list(map(len, contents)))


def store(folder: Location, tables: Sequence[pa.Table]) -> list[StoredTable]:
    """In one new file."""
    stretches = new_file(folder, list(map(to_bytes, tables)))
    return [StoredTable(stretch, range(len(table))) for stretch, table in zip(stretches, tables, strict=True)]


def store_in_chunks(folder: Location, table: pa.Table) -> list[StoredTable]:
    """So that a few of its rows can be read without the rest. There is at least one chunk, for the columns."""
    rows = max(1, len(table) * CHUNK_BYTES // max(table.nbytes, 1))
    return store(folder, [table.slice(start, rows) for start in range(0, max(len(table), 1), rows)])


def read_joined(stretches: Sequence[Stretch]) -> pa.Buffer:
    """Their bytes, one after another. The files must be in one store."""
    data = pa.allocate_buffer(sum(each.size for each in stretches))  # Arrow reuses memory that Python would give back
    rest = memoryview(data).cast("B")
    by_file: dict[str, tuple[Location, list[tuple[int, memoryview]]]] = {}
    for file, start, size in stretches:
        by_file.setdefault(file.url, (file, []))[1].append((start, rest[:size]))
        rest = rest[size:]
    with ThreadPoolExecutor(_READS_AT_ONCE) as pool:
        each: Callable[..., Iterable[None]] = pool.map if stretches and not stretches[0].file.is_local else map
        list(each(lambda request: Location.read_into(*request), by_file.values()))
    return data


def load(stored: Sequence[StoredTable]) -> list[pa.Table]:
    tables = tables_in(read_joined([each.stretch for each in stored]))
    return [table.slice(each.rows.start, len(each)) for each, table in zip(stored, tables, strict=True)]


def load_joined(stored: Sequence[StoredTable]) -> pa.Table:
    """They must have the same columns, and there must be one at least."""
    return pa.concat_tables(load(stored)).combine_chunks()


def rows_of(tables: Iterable[Table], start: int, end: int) -> list[Table]:
    """A range of the rows that the tables have together."""
    taken = []
    for each in tables:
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
