"""Reading an index. A task screens a shard, and cuts the rows that are left into splits."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from ... import formats
from ...index.manifest import ShardEntry
from ...index.queries import IndexQuery
from ...index.shard import Reading, Selection, Shard, ShardFile, joined_blocks
from ...records.batch import Rows
from ...records.tables import to_bytes
from ...storage.files import LocalFile
from ...storage.location import Location
from .splits import Block, SharedRead, Source, Split, key_prefix

MOST_KEPT_OPEN = 200  # each holds a file descriptor


def reads_of(
    source: Source, split_size: int, query: IndexQuery | None = None, uses_kernel: bool = False
) -> Iterator[ShardRead]:
    """One for each shard."""
    index, reader = source.indexed, source.reader
    assert index is not None and reader is not None, "the source is an index"
    reading = Reading(
        index.manifest.is_current, source.file_number, source.common_folder, bool(query and query.wants_fingerprints)
    )
    query = query and query.prepared(uses_kernel)
    for number, stored in enumerate(index.shards):
        splits = stored.entry.record_bytes // split_size
        yield ShardRead(
            index.name,
            reader,
            source.index,
            number,
            stored,
            reading,
            split_size,
            query,
            uses_kernel,
            estimated_splits=splits,
        )


@dataclass(frozen=True)
class ShardRead(SharedRead):
    name: str
    reader: formats.Reader
    source_index: int
    number: int
    stored: ShardFile
    reading: Reading
    split_size: int
    query: IndexQuery | None = None
    uses_kernel: bool = False

    def prefix(self) -> str:
        return f"{key_prefix(0, self.source_index)}{self.number:08}-"

    def splits(self) -> Iterator[Split]:
        shard = Shard(self.stored)
        for split, selection in self._selected(shard):
            started = time.perf_counter()
            blocks = [self.block(to_bytes(table)) for table in shard.blocks(selection, self.reading)]
            shard.release()
            yield replace(split, blocks=blocks, read_seconds=split.read_seconds + time.perf_counter() - started)

    def splits_to_hand_on(self) -> Iterator[Split]:
        if not self.stored.file.location.is_local:
            yield from self.splits()
            return
        for split, selection in self._selected(Shard(self.stored)):
            yield replace(split, unread=_Unread([ShardRows(replace(self, query=None), selection)]))

    def rows_in(self, shard: Shard) -> Rows | None:
        """Those that are wanted, or None for all."""
        return self.query.rows(shard, self.uses_kernel) if self.query and shard.rows else None

    def _selected(self, shard: Shard) -> Iterator[tuple[Split, Selection]]:
        started, entry = time.perf_counter(), self.stored.entry
        size = max(1, self.split_size * shard.rows // max(1, entry.record_bytes))
        selections = shard.selections(self.rows_in(shard), size)
        for number in range(self.first, len(selections), self.step):
            selection, is_last = selections[number], number == len(selections) - 1
            progress = entry.size * len(selection.span) / (shard.rows + 1)
            yield (
                Split(self.key_of(number), [self.block(b"")], progress, time.perf_counter() - started, is_last),
                selection,
            )
            started = time.perf_counter()

    def block(self, data: bytes) -> Block:
        return Block(self.name, self.reader, data, self.source_index, line=0)


class ShardRows(NamedTuple):
    read: ShardRead
    selection: Selection


def split_of(selected: list[ShardRows]) -> Split:
    """For a child process, of shards on disk."""
    return Split(selected[0].read.key(), [selected[0].read.block(b"")], unread=_Unread(selected))


@dataclass(frozen=True)
class _Unread:
    """The child process takes the rows from the shards itself."""

    selected: list[ShardRows]

    def filled(self, split: Split, may_map: bool) -> Split:
        started, (first, _) = time.perf_counter(), self.selected[0]
        tables = (
            table for read, selection in self.selected for table in _opened(read.stored).blocks(selection, read.reading)
        )
        blocks = [
            first.block(to_bytes(each)) for each in (tables if first.reading.is_accounted else joined_blocks(tables))
        ]
        return replace(
            split, blocks=blocks, read_seconds=split.read_seconds + time.perf_counter() - started, unread=None
        )


def _opened(stored: ShardFile) -> Shard:
    return _kept_open(stored.file.location, stored.file.name, stored.file.version, stored.entry)


@lru_cache(MOST_KEPT_OPEN)
def _kept_open(location: Location, name: str, version: str | None, entry: ShardEntry) -> Shard:
    """A child lasts no longer than its run, and checks each block of a shard once."""
    return Shard(ShardFile(LocalFile(location, name, entry.size, version), entry))
