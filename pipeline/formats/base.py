"""What the rest of the package sees of a file format."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import BinaryIO, Literal, NamedTuple

import numpy as np
import pyarrow as pa

from ..records.batch import Batch, Notation, Records, Rows
from ..records.dialect import Dialect
from .bytes.readable import ReadableFile

BlockData = bytes | bytearray | memoryview


class Declared(NamedTuple):
    name: str
    type: str
    is_optional: bool


@dataclass(frozen=True)
class ReadOptions:
    format: str | None = None
    smiles_column: str | None = None
    id_column: str | None = None
    encoding: str | None = None
    expects: Literal["molecules", "columns", "anything", "text"] = "molecules"
    """What will do for the job. With `columns`, plain text will not; with `text`, a file is that if it can be."""
    named: tuple[str, ...] = ()
    """The columns that the job's stages name and cannot compute."""
    columns: tuple[Declared, ...] = ()
    sheet: str | None = None
    is_named: bool = True
    """False for a file that was found in a folder or by a pattern."""
    constants: tuple[tuple[str, str | None], ...] = ()
    """The columns that the file's folders name, with their values."""
    may_lack_id_column: bool = False
    """The job has other files, so this one may have its ids elsewhere."""

    def insists_on_molecules(self) -> bool:
        return self.expects == "molecules" or self.smiles_column is not None


class Range(NamedTuple):
    """A stretch of a file: bytes, or rows of a Parquet file."""

    start: int
    end: int


@dataclass(frozen=True, kw_only=True)
class Reader(ABC):
    """What the start of a file shows about how to read it."""

    format: str
    notation: Notation | None = "smiles"
    compression: str | None = None
    first_line: int = 1
    """The number of the first block's first line, which comes after any title and header."""
    columns: tuple[str, ...] = ("smiles", "id")
    columns_vary: bool = False
    """Later records may have other columns too."""
    line_bytes: int = 32
    """The usual length of the first lines."""
    dialect: Dialect = field(default_factory=Dialect)
    remark: str | None = None
    """Which columns were taken for the structure and the id, where there was a choice."""

    @abstractmethod
    def describe(self) -> str: ...

    @abstractmethod
    def parse(self, block: BlockData) -> Records:
        """Make records of a block from `read_range` or `stream_blocks`. Does no I/O."""

    def line_count(self, block: BlockData) -> int:
        """How far the next block's line numbers start after this one's."""
        return self.parse(block).line_count

    def stored_from(self) -> int | None:
        """Where the first block starts, if `stream_blocks` gives the file's own bytes, one stretch after another."""
        return None

    @abstractmethod
    def plan_ranges(self, file: ReadableFile, split_size: int) -> Sequence[Range] | None:
        """Cut the file into ranges that can be read in any order. None if it can only be read from its start."""

    @abstractmethod
    def read_range(self, file: ReadableFile, part: Range) -> BlockData:
        """The whole records that start in the range, which may be none."""

    @abstractmethod
    def stream_blocks(self, file: ReadableFile, split_size: int) -> Iterator[BlockData]:
        """Read any file from its start, as blocks of whole records of about `split_size` decompressed bytes."""


class Writer:
    """What a format can hold."""

    notation: Notation = "smiles"
    holds_coordinates = False
    only_columns: tuple[str, ...] | None = None
    """The columns that it holds besides `smiles` and `id`; None for any."""
    holds_chosen_columns = False
    """Despite `only_columns`, it holds all that `select` or a function has chosen."""
    may_be_compressed = True


class RecordWriter(Writer, ABC):
    """A format with no header, whose parts can be concatenated."""

    @abstractmethod
    def encode(self, batch: Batch) -> BlockData: ...

    def record_edges(self, data: BlockData) -> Rows:
        """Where each record that `encode` has made starts, and where the last ends. By default, each is a line."""
        return np.append(0, np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n")) + 1)


class TableWriter(Writer, ABC):
    """A format that needs the columns of the whole output before its first row."""

    fills_gaps = True
    """Every row takes room for every column."""

    def check(self, columns: Collection[str], *, is_complete: bool = True) -> None:
        """Raises `UsageError` if the format needs a column that is not among these.

        They are not complete where a user's function has chosen the columns: only the later stages' are known.
        """

    def check_types(self, schema: pa.Schema) -> None:
        """Raises `UsageError` if the format cannot hold what one of these columns has. More columns may follow."""

    @abstractmethod
    def write(self, schema: pa.Schema, tables: Iterable[pa.Table], sink: BinaryIO) -> None:
        """Stream the tables, conformed to the schema, and leave the sink open.

        The bytes do not depend on how the rows are shared among the tables.
        """
