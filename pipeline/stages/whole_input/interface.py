"""What the engine and a stage over the whole input hand each other."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ...records.batch import Records
from ...records.dialect import DecimalMark
from ...storage.location import Location
from .stored import StoredTable, Stretch

Item = TypeVar("Item")
Result = TypeVar("Result")

Order = list[tuple[str, Literal["ascending", "descending"]]]
Places = list[tuple[str, int]]
"""The file and first line of each block of a split."""


def ascending(names: Iterable[str]) -> Order:
    return [(name, "ascending") for name in names]


@dataclass(frozen=True)
class Packed:
    """What a stage keeps of one split."""

    sections: list[bytes]
    """They are stored, and each can be read by itself."""
    rows: int = 0
    note: Mapping[str, Any] = field(default_factory=dict)
    """Small plain values that the client needs."""


@dataclass(frozen=True)
class Part:
    """A `Packed` that has been stored."""

    sections: list[Stretch]
    rows: int
    note: Mapping[str, Any]
    places: Places


class ShuffleInput(NamedTuple):
    load: Callable[[], pa.Table]
    """It may be called more than once."""
    size: int
    """Roughly how many bytes that gives."""


@dataclass(frozen=True)
class NextSplit:
    """One split of the pass after the stage."""

    load: Callable[[], Iterable[pa.Table]]
    parse: Callable[[pa.Table], Records]
    """Makes the records of each table."""
    name: str = ""
    """For messages, if the records do not know their files."""
    line: int = 0

    def count_rows(self) -> int:
        return sum(map(len, self.load()))


class Matches(NamedTuple):
    """What a stage has made of another input."""

    number: int
    """The input's place among the job's others."""
    rows: int
    """How many of its rows some record has matched."""
    warnings: list[str]


@dataclass(frozen=True)
class NextPass:
    splits: Sequence[NextSplit]
    records: int | None = None
    """How many input records its rows came of, if those of one record may lie in several splits."""
    matches: Matches | None = None
    measures: Mapping[str, NDArray[np.float64]] = field(default_factory=dict)
    """Numbers whose distributions a report shows, by their titles."""


class Workers(Protocol):
    """Runs a stage's own steps between two passes. Functions and their results are pickled, and must be small."""

    @property
    def folder(self) -> Location:
        """For the stage's own files, until the next pass has ended."""

    @property
    def saves_filtered(self) -> bool: ...

    @property
    def uses_kernel(self) -> bool:
        """The stage's own steps may call it."""

    @property
    def decimal_mark(self) -> DecimalMark:
        """One that suits every column that the pass has read."""

    @property
    def needs_only_smiles(self) -> bool:
        """The next pass only writes the rows with a SMILES each, and no report draws them."""

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """In the order of the items."""

    def shuffle(
        self,
        inputs: Sequence[ShuffleInput],
        order: Order,
        reduce: Callable[[pa.Table], Result],
        shrink: Callable[[pa.Table], pa.Table] | None = None,
    ) -> list[Result]:
        """What `reduce` makes of each bucket, in the order of their keys.

        A bucket has all rows of a range of keys, with the columns of all inputs. It is not sorted, but rows with equal
        keys are in the order of the inputs. `shrink` may be applied to any of the rows, any number of times.
        """

    def group(self, inputs: Sequence[ShuffleInput], key: str, reduce: Callable[[pa.Table], Result]) -> list[Result]:
        """Like `shuffle` but quicker, where the order of the buckets does not matter. None of them is empty.

        The column `key` must be large text or binary, with no nulls.
        """

    def deal(self, tables: Sequence[StoredTable], column: str, starts: Sequence[int]) -> list[list[StoredTable]]:
        """The rows whose number in `column` is in each of the ranges that begin at `starts`. Uses the tables up."""

    def rows_a_split(self, rows: int, row_bytes: int = 0) -> int:
        """For a next pass of so many rows, which the stage cuts up as it likes."""

    def rows_for_user_code(self, rows: int) -> int | None:
        """The most that a split should have, if the next pass calls a user's function, which may be slow."""

    def save_filtered(self, filtered: Iterable[pa.Table]) -> None:
        """Takes what `carried.filtered_records` makes."""
