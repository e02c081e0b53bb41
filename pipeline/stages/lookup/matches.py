"""What becomes of records once their matches are known, however those were found."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from ...records.arrays import from_numpy, to_mask, to_numpy
from ...records.batch import Batch, Mask, Rows
from ...records.dialect import DecimalMark
from ...records.tables import only_chunk
from ..columns.keys import as_readable
from ..columns.repeats import copied
from ..context.context import StageContext
from ..schema import free_names
from ..whole_input.interface import Matches
from .index import KeyIndex
from .other_side import COUNT


@dataclass(frozen=True)
class Matched:
    """Of some of the other input's keys, those that a record has had."""

    rows: int = 0
    repeated: int = 0
    """How many of the keys have several rows."""
    example: bytes | None = None
    """The first of those in the alphabet."""

    @classmethod
    def of(cls, index: KeyIndex, table: pa.Table, is_matched: Mask) -> Matched:
        """`table` is the one that is indexed."""
        sizes = np.diff(index.edges)
        if COUNT in table.column_names:
            return cls(int(to_numpy(only_chunk(table[COUNT]))[index.rows[is_matched.repeat(sizes)]].sum()))
        repeated = index.keys.take(from_numpy(index.rows[index.edges[:-1][is_matched & (sizes > 1)]]))
        return cls(int(sizes[is_matched].sum()), len(repeated), min(repeated.to_pylist(), default=None))

    def __add__(self, other: Matched) -> Matched:
        example = min(filter(None, (self.example, other.example)), default=None)
        return Matched(self.rows + other.rows, self.repeated + other.repeated, example)


@dataclass(frozen=True)
class Lookup:
    stage: str
    number: int
    key: tuple[str, ...]
    other_name: str
    keeps: tuple[bool, bool]
    """Whether a record with a match is kept, and whether one without is."""
    names: Mapping[str, str]
    """The name here of each column that is added."""
    taken: tuple[str, ...]
    """The names that they must not have."""
    columns_vary: bool
    """A record may have a column of its own by one of those names."""
    awaits_columns: bool
    """Nothing is known of the records' columns, so the names are settled only once all records have been seen."""
    marks: Mapping[str, DecimalMark] = field(default_factory=dict)
    lacks_keys: bool = False

    def objection(self) -> str:
        return f"its {' and '.join(self.key) or 'substance'} is {'not ' * self.keeps[0]}in {self.other_name}"

    def needs_substance(self) -> bool:
        """Whether all that it does with a record is to drop it, unless the other input has its substance."""
        return self.keeps == (True, False) and not (self.key or self.columns_vary)

    def names_beside(self, columns: Iterable[str]) -> dict[str, str]:
        """The names of the added columns, once the records are known to have these."""
        return free_names(list(self.names), (*self.taken, *columns))

    def without_clashes(self, batch: Batch, context: StageContext) -> Batch:
        """Rejects the records that have a tag which the first records lack, and which the join would replace."""
        if not self.columns_vary or self.awaits_columns:
            return batch
        reasons = {
            position: f"`join` adds a column `{name}`, and it has its own; rename one of them with `select`"
            for name in self.names.values()
            if (own := batch.column(name)) is not None
            for position in np.flatnonzero(to_mask(own.is_valid())).tolist()
        }
        return context.reject(batch, dict(sorted(reasons.items())))

    def applied(self, batch: Batch, sizes: Rows, pairs: pa.Table | None, context: StageContext) -> Batch:
        """Each row has so many matches. For a join, `pairs` has those of each row in turn, in the order of `names`."""
        passes = np.where(sizes > 0, *self.keeps)
        batch, sizes = context.drop(batch, passes, lambda _: self.objection()), sizes[passes]
        if pairs is None:
            return batch
        positions = np.arange(len(batch)).repeat(np.maximum(sizes, 1))
        batch, has_match = copied(batch, positions), sizes[positions] > 0
        which = None if has_match.all() else from_numpy(np.cumsum(has_match) - 1, has_match)
        for name, values in zip(self.names.values(), map(only_chunk, pairs.columns), strict=True):
            batch = batch.with_column(name, values if which is None else values.take(which))
        marks = {self.names[name]: mark for name, mark in self.marks.items()}
        context.dialect = context.dialect.joined(batch.table_columns() if marks else (), marks)
        return batch

    def matches(self, matched: Matched, were_looked_up: bool) -> Matches:
        warnings = []
        if self.lacks_keys:
            warnings.append(
                f"`{self.stage}` matched nothing, since no record of {self.other_name} has a value in its key"
            )
        elif were_looked_up and not matched.rows and self.keeps[0]:
            advice = "check that both inputs spell it alike" if self.key else "`standardize` both, or give a `key`"
            warnings.append(
                f"`{self.stage}` matched nothing: no record's {' and '.join(self.key) or 'substance'} "
                f"is in {self.other_name}; {advice}"
            )
        if matched.example:
            warnings.append(
                f"`{self.stage}` made several rows of one record, since {self.other_name} has {matched.repeated:,} of "
                f"the matched keys more than once, such as {as_readable(matched.example)[:100]!r}"
            )
        return Matches(self.number, matched.rows, warnings)
