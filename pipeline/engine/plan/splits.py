"""A split is one task's share of the input. It gives splits: blocks of whole records that are finished together.

Splits depend only on the input and the split size. How they are shared out among tasks depends on the cluster too,
and changes no result.
"""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from ... import formats
from ...records.batch import Records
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


@dataclass(frozen=True)
class Split:
    key: str
    """Sorts in input order."""
    blocks: list[Block]
    progress: float = 0
    read_seconds: float = 0
    ends_stream: bool = False

    def source(self, block: int = 0) -> str:
        """For messages."""
        return (self.blocks and self.blocks[block].file) or "the input"


def split_key(pass_: int, file_index: int, number: int) -> str:
    return f"{key_prefix(pass_, file_index)}{number:09}"


def key_prefix(pass_: int, file_index: int) -> str:
    return f"{pass_:03}-{file_index:08}-"


class Read(ABC):
    ends_group = True
    """Stripes of one file make a group, whose splits the client sorts once it has them all."""

    @abstractmethod
    def splits(self) -> Iterator[Split]: ...

    @abstractmethod
    def key(self) -> str:
        """Of its first split."""

    def held_bytes(self) -> int:
        return 0


@dataclass
class Source:
    index: int
    file: InputFile
    options: formats.ReadOptions
    reader: formats.Reader | None = None
    """Small files are inspected by the worker that reads them."""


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


@dataclass(frozen=True)
class SentRead(Read):
    """A split that the client has read and sends along."""

    split: Split

    def key(self) -> str:
        return self.split.key

    def splits(self) -> Iterator[Split]:
        yield self.split

    def held_bytes(self) -> int:
        return sum(len(block.data) for block in self.split.blocks)


@dataclass(frozen=True)
class StreamRead(Read):
    """Files read from their start: a bundle of small ones, or a big compressed one.

    Several tasks share a big one by each inflating all of it and taking every `stripes`-th split.
    """

    sources: Sequence[Source]
    split_size: int
    numbers_lines: bool
    stripe: int = 0
    stripes: int = 1

    @property
    def ends_group(self) -> bool:  # type: ignore[override]
        return self.stripe == self.stripes - 1

    def key(self) -> str:
        return split_key(0, self.sources[0].index, self.stripe)

    def prefix(self) -> str:
        return key_prefix(0, self.sources[0].index)

    def splits(self) -> Iterator[Split]:
        started = time.perf_counter()
        for number, (blocks, progress, is_last) in enumerate(self._bundled()):
            if number % self.stripes == self.stripe:
                key = split_key(0, self.sources[0].index, number)
                yield Split(key, blocks, progress, time.perf_counter() - started, is_last)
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
        outer = source.reader or formats.inspect(source.file, source.options)
        for number, (file, reader) in enumerate(formats.contents_of(source.file, outer, source.options)):
            line = reader.first_line if self.numbers_lines else None
            parser = _Numbered(reader, source.index + (number << 32)) if self.numbers_lines else reader
            for data in _at_least_one(reader.stream_blocks(file, self.split_size)):
                yield Block(file.name, parser, data, source.index, line, file.name.removeprefix(source.file.name))
                if line is not None:
                    line += reader.parse(data).line_count


@dataclass(frozen=True)
class _Numbered:
    """Tells the records which of the job's files they are from."""

    reader: formats.Reader
    file_number: int

    @property
    def first_line(self) -> int:
        return self.reader.first_line

    def parse(self, block: formats.BlockData) -> Records:
        records = self.reader.parse(block)
        records.file_number = self.file_number
        return records


def _at_least_one(blocks: Iterator[formats.BlockData]) -> Iterator[formats.BlockData]:
    """A table with no rows still has columns to pass on."""
    yield next(blocks, b"")
    yield from blocks
