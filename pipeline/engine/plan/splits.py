"""A split is the blocks of whole records that are finished together. A read is the way in which a task gets some.

Splits depend only on the input and the split size. Which reads give them depends on the cluster too, and changes no
result.
"""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, repeat
from typing import NamedTuple, Protocol

import pyarrow as pa

from ... import formats
from ...formats.sniff.columns import NoSuchColumnError
from ...index.reader import Index
from ...records.batch import Records
from ...records.tables import from_bytes, to_bytes
from ...stages.whole_input.interface import NextSplit
from ...storage.files import InputFile


class Parser(Protocol):
    @property
    def first_line(self) -> int: ...

    def parse(self, block: formats.BlockData) -> Records: ...


@dataclass(frozen=True)
class Block:
    file: str
    reader: Parser
    data: formats.BlockData
    file_index: int = -1
    line: int | None = None
    """Its first line's number, where that is known before the blocks ahead of it are done."""
    member: str = ""
    """The end of `file` that names a member of an archive, or a sheet."""

    def continues(self, other: Block) -> bool:
        return (self.file_index, self.member) == (other.file_index, other.member)


class Unread(Protocol):
    def filled(self, split: Split, may_map: bool) -> Split:
        """With the data of its blocks."""


@dataclass(frozen=True)
class Split:
    key: str
    """Sorts in input order."""
    blocks: list[Block]
    progress: float = 0
    read_seconds: float = 0
    ends_stream: bool = False
    unread: Unread | None = None
    """Set if the blocks are still empty."""

    def with_data(self, may_map: bool) -> Split:
        return self.unread.filled(self, may_map) if self.unread else self

    def source(self, block: int = 0) -> str:
        """For messages."""
        return (self.blocks and self.blocks[min(block, len(self.blocks) - 1)].file) or "the input"


def split_key(pass_: int, file_index: int, number: int) -> str:
    return f"{key_prefix(pass_, file_index)}{number:09}"


def key_prefix(pass_: int, file_index: int) -> str:
    return f"{pass_:03}-{file_index:08}-"


class Read(ABC):
    @abstractmethod
    def splits(self) -> Iterator[Split]: ...

    def splits_to_hand_on(self) -> Iterator[Split]:
        """Unread, where the child process that works on them can do the reading. That saves copying every byte."""
        return self.splits()

    @abstractmethod
    def key(self) -> str:
        """Of its first split."""

    def usual_splits(self) -> int:
        return 1

    def sent_bytes(self) -> int:
        """How much input travels with it."""
        return 0

    def after(self, split: Split) -> Read | None:
        """The read of its later splits, if it can be paused after this one."""
        return None


@dataclass(frozen=True, kw_only=True)
class SharedRead(Read):
    """Gives splits whose number is not known beforehand. Tasks share them by each taking every `step`-th."""

    estimated_splits: int = 1
    first: int = 0
    step: int = 1

    @abstractmethod
    def prefix(self) -> str:
        """Of the keys of all the splits."""

    def key_of(self, number: int) -> str:
        return f"{self.prefix()}{number:09}"

    def key(self) -> str:
        return self.key_of(self.first)

    def usual_splits(self) -> int:
        return max(1, self.estimated_splits // self.step)

    def after(self, split: Split) -> Read | None:
        return (
            None if split.ends_stream else replace(self, first=int(split.key.removeprefix(self.prefix())) + self.step)
        )


@dataclass
class Source:
    index: int
    file: InputFile
    options: formats.ReadOptions
    reader: formats.Reader | None = None
    """Small files are inspected by the worker that reads them."""
    common_folder: str | None = None
    """What the column `source_file` leaves out of the file's name, if a stage names that."""
    indexed: Index | None = None
    """If the file is an index's manifest, once it has been inspected."""
    indexed_before: int = 0
    """How many more files than sources come before it, since an index stands for all that it was built of."""
    id_refusal: tuple[str, str] | None = None
    """The id column that the file has turned out to lack, and what its reader said of that."""

    @property
    def file_number(self) -> int:
        return self.index + self.indexed_before

    @property
    def short_name(self) -> str | None:
        return None if self.common_folder is None else self.file.location.full_name.removeprefix(self.common_folder)

    @property
    def stored_bytes(self) -> int | None:
        return self.indexed.stored_bytes if self.indexed else self.file.size

    def inspected(self) -> formats.Reader:
        try:
            return self._reader()
        except NoSuchColumnError as refusal:
            if not (self.options.may_lack_id_column and (name := self.options.id_column)):
                raise
            self.options, self.id_refusal = replace(self.options, id_column=None), (name, str(refusal))
        return self._reader()

    def _reader(self) -> formats.Reader:
        if not self.file.is_index:
            return formats.inspect(self.file, self.options)
        self.indexed = Index.of(self.file)
        return formats.with_declared(self.indexed.reader(self.options), self.file, self.options)


@dataclass(frozen=True)
class RangeRead(Read):
    """A byte range of a plain file, or some rows of a Parquet file."""

    source: Source
    range: formats.Range
    number: int
    progress: float

    def key(self) -> str:
        return split_key(0, self.source.index, self.number)

    def splits(self) -> Iterator[Split]:
        file, reader = self.source.file, self.source.reader
        assert reader is not None, "ranges are planned from a layout"
        started = time.perf_counter()
        block = Block(file.name, reader, reader.read_range(file, self.range), self.source.index)
        yield Split(self.key(), [block], self.progress, time.perf_counter() - started)

    def splits_to_hand_on(self) -> Iterator[Split]:
        source, reader = self.source, self.source.reader
        if reader is None or reader.stored_from() is None or not (file := source.file.for_another_process()):
            return self.splits()
        file.read_ahead(*self.range)
        empty = Block(file.name, reader, b"", source.index)
        return iter([Split(self.key(), [empty], self.progress, unread=self.of(file))])

    def filled(self, split: Split, may_map: bool) -> Split:
        return next(self.of(replace(self.source.file, may_be_mapped=may_map)).splits())

    def of(self, file: InputFile) -> RangeRead:
        return replace(self, source=replace(self.source, file=file))


@dataclass(frozen=True)
class SentRead(Read):
    """A split that the client has read and sends along."""

    split: Split

    def key(self) -> str:
        return self.split.key

    def splits(self) -> Iterator[Split]:
        yield self.split

    def sent_bytes(self) -> int:
        return sum(len(block.data) for block in self.split.blocks)


@dataclass(frozen=True)
class StoredRead(Read):
    """A split of a later pass, from the files of the stage that ended the pass before."""

    split_key: str
    stored: NextSplit

    def key(self) -> str:
        return self.split_key

    def splits(self) -> Iterator[Split]:
        stored, started = self.stored, time.perf_counter()
        blocks = [
            Block(stored.name, _Tables(stored.parse, stored.line), to_bytes(table), line=stored.line)
            for table in stored.load()
        ]
        yield Split(self.split_key, blocks, read_seconds=time.perf_counter() - started)

    def sent(self) -> SentRead:
        return SentRead(next(self.splits()))


@dataclass(frozen=True)
class _Tables:
    make_records: Callable[[pa.Table], Records]
    first_line: int

    def parse(self, block: formats.BlockData) -> Records:
        return self.make_records(from_bytes(block))


@dataclass(frozen=True)
class FinishedRead(Read):
    """Stands in for splits that an earlier run has finished."""

    keys: Sequence[str]
    first: int = 0

    def key(self) -> str:
        return self.keys[self.first]

    def splits(self) -> Iterator[Split]:
        return (Split(key, []) for key in self.keys[self.first :])

    def after(self, split: Split) -> Read | None:
        first = bisect_right(self.keys, split.key)
        return replace(self, first=first) if first < len(self.keys) else None


class ListedBlock(NamedTuple):
    start: int
    end: int
    line: int | None


def listed_blocks(split_size: int, numbers_lines: bool, source: Source) -> list[ListedBlock]:
    """Where the blocks of a plain file lie, if only reading from its start can tell that, or their line numbers."""
    reader = source.reader
    assert reader is not None, "only inspected files are listed"
    blocks = _at_least_one(reader.stream_blocks(source.file, split_size))
    sizes, lines = zip(*((len(data), reader.line_count(data) if numbers_lines else 0) for data in blocks), strict=True)
    edges = list(accumulate(sizes, initial=reader.stored_from() or 0))
    firsts = accumulate(lines, initial=reader.first_line)
    return list(map(ListedBlock, edges, edges[1:], firsts if numbers_lines else repeat(None)))


@dataclass(frozen=True)
class ListedRead(Read):
    """A block of a plain file, just as a `StreamRead` would give it."""

    source: Source
    block: ListedBlock
    number: int
    is_last: bool

    def key(self) -> str:
        return split_key(0, self.source.index, self.number)

    def splits(self) -> Iterator[Split]:
        (start, end, line), file, reader = self.block, self.source.file, self.source.reader
        assert reader is not None, "only inspected files are listed"
        started = time.perf_counter()
        parser = reader if line is None else _Numbered(reader, self.source.file_number, self.source.short_name)
        block = Block(file.name, parser, file.read_range(start, end), self.source.index, line)
        yield Split(self.key(), [block], end - start, time.perf_counter() - started, self.is_last)


@dataclass(frozen=True)
class StreamRead(SharedRead):
    """Files read from their start: several small ones, or a big compressed one.

    The tasks that share a big one each inflate all of it.
    """

    sources: Sequence[Source]
    split_size: int
    numbers_lines: bool

    def prefix(self) -> str:
        return key_prefix(0, self.sources[0].index)

    def splits(self) -> Iterator[Split]:
        started = time.perf_counter()
        for number, (blocks, progress, is_last) in enumerate(self._bundled()):
            if number >= self.first and (number - self.first) % self.step == 0:
                yield Split(self.key_of(number), blocks, progress, time.perf_counter() - started, is_last)
                started = time.perf_counter()

    def _bundled(self) -> Iterator[tuple[list[Block], float, bool]]:
        blocks: list[Block] = []
        size = progress = 0
        for block, stored_bytes in self._blocks():
            if blocks and (size + len(block.data) > self.split_size or block.continues(blocks[-1])):
                yield blocks, progress, False
                blocks, size, progress = [], 0, 0
            blocks.append(block)
            size, progress = size + len(block.data), progress + stored_bytes
        yield blocks, progress, True

    def _blocks(self) -> Iterator[tuple[Block, int]]:
        for source in self.sources:
            file, streamed = source.file, 0
            for block in self._blocks_of(source):
                yield block, max(0, file.streamed - streamed)
                streamed = max(streamed, file.streamed)
            file.forget_head()

    def _blocks_of(self, source: Source) -> Iterator[Block]:
        outer = source.reader or source.inspected()
        for number, (file, reader) in enumerate(formats.contents_of(source.file, outer, source.options)):
            line = reader.first_line if self.numbers_lines else None
            member = file.name.removeprefix(source.file.name)
            short_name = source.short_name and source.short_name + member
            parser = (
                _Numbered(reader, source.file_number + (number << 32), short_name) if self.numbers_lines else reader
            )
            for data in _at_least_one(reader.stream_blocks(file, self.split_size)):
                yield Block(file.name, parser, data, source.index, line, member)
                if line is not None:
                    line += reader.line_count(data)


@dataclass(frozen=True)
class _Numbered:
    """Tells the records which of the job's files they are from."""

    reader: formats.Reader
    file_number: int
    source_file: str | None

    @property
    def first_line(self) -> int:
        return self.reader.first_line

    def parse(self, block: formats.BlockData) -> Records:
        records = self.reader.parse(block)
        records.file_number, records.source_file = self.file_number, self.source_file
        return records


def _at_least_one(blocks: Iterator[formats.BlockData]) -> Iterator[formats.BlockData]:
    """A table with no rows still has columns to pass on."""
    yield next(blocks, b"")
    yield from blocks
