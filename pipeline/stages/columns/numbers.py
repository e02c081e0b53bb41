"""Columns of any type, read as numbers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ...formats.declared import quoted
from ...formats.numbers import BOUND, NUMBER, why_no_number, with_points
from ...records.arrays import or_empty, to_mask
from ...records.batch import Batch, Mask, Rows
from ...records.dialect import DecimalMark
from ..context.context import StageContext
from .values import column_of, texts_of

Floats = NDArray[np.float64]

_EXACT = 2**53
_INT64 = range(-(2**63), 2**63)
_LONGEST_INTEGER = 20
_LARGEST = np.finfo(np.float64).max


class Bounds(NamedTuple):
    """The least and the most that each value can be."""

    given: Mask
    """Where that is all that is known of it."""
    low: Floats
    high: Floats


@dataclass(frozen=True)
class Numbers:
    source: pa.Array
    values: Floats
    """Zero where there is no number."""
    excess: Floats
    """What an integer has beyond the nearest float. Pairs of `values` and `excess` compare exactly."""
    present: Mask
    unreadable: Mask
    """The cell holds something, but not a number."""
    integers: Rows | None
    """The exact values, if all are integers."""
    mark: DecimalMark = "either"

    def fault(self, name: str, position: int) -> str:
        if self.unreadable[position]:
            text = self.text(position)
            return f"`{name}` is not a number: {quoted(text)}{why_no_number(text, self.mark)}"
        return f"`{name}` has no value"

    def text(self, position: int) -> str:
        return str(texts_of(self.source[position : position + 1])[0].as_py())

    @cached_property
    def bounds(self) -> Bounds | None:
        """For the cells that say no more than `<0.5` or `>= 10`, if there are any."""
        rows = np.flatnonzero(self.unreadable)
        if not len(rows):
            return None
        found = pc.extract_regex(pc.utf8_trim_whitespace(texts_of(self.source.take(rows))), BOUND)
        relations, texts = (or_empty(part) for part in found.flatten())
        limits = _parsed(texts, self.mark)
        is_upper, is_strict = (to_mask(pc.match_substring_regex(relations, part)) for part in ("[<≤]", "^[<>]$"))
        nearest = np.where(
            is_strict, np.nextafter(limits.values, np.where(is_upper, -_LARGEST, _LARGEST)), limits.values
        )
        bounds = Bounds(np.zeros(len(self.values), np.bool_), self.values.copy(), self.values.copy())
        bounds.given[rows] = limits.present
        bounds.low[rows], bounds.high[rows] = (
            np.where(is_upper, -_LARGEST, nearest),
            np.where(is_upper, nearest, _LARGEST),
        )
        return bounds if limits.present.any() else None


def is_time(kind: pa.DataType) -> bool:
    return bool(pa.types.is_timestamp(kind) or pa.types.is_date(kind))


def as_numbers(values: pa.Array, mark: DecimalMark, *, times: bool = False) -> Numbers:
    """With `times`, a date or a timestamp is its microseconds since 1970."""
    nowhere = np.zeros(len(values), np.bool_)
    if pa.types.is_floating(values.type):
        floats = values.cast(pa.float64()).to_numpy(zero_copy_only=False)
        present = ~np.isnan(floats)
        return Numbers(values, np.where(present, floats, 0.0), np.zeros(len(values)), present, nowhere, None)
    counted = values.cast(pa.timestamp("us", "UTC"), safe=False) if times and is_time(values.type) else values
    if counted is values and (not pa.types.is_integer(values.type) or values.type == pa.uint64()):
        return _parsed(values, mark)
    integers = counted.cast(pa.int64()).fill_null(0).to_numpy()
    floats, excess = integers.astype(np.float64), np.zeros(len(values))
    large = np.flatnonzero(np.abs(floats) >= _EXACT)
    excess[large] = [integer - int(float(integer)) for integer in integers[large].tolist()]
    return Numbers(values, floats, excess, to_mask(values.is_valid()), nowhere, integers)


def _parsed(values: pa.Array, mark: DecimalMark) -> Numbers:
    texts = with_points(pc.utf8_trim_whitespace(texts_of(values)), mark)
    spelled = pc.match_substring_regex(texts, NUMBER)
    floats = pc.if_else(spelled, texts, pa.scalar("0", texts.type)).cast(pa.float64()).to_numpy()
    present = to_mask(spelled) & np.isfinite(floats)
    floats, excess = np.where(present, floats, 0.0), np.zeros(len(values))
    whole = present & to_mask(pc.ascii_is_decimal(pc.ascii_ltrim(texts, "+-")))
    large = whole & (np.abs(floats) >= _EXACT)
    integers = np.where(whole & ~large, floats, 0.0).astype(np.int64)
    for row, text in zip(np.flatnonzero(large).tolist(), texts.filter(large).to_pylist(), strict=True):
        whole[row] = len(text) <= _LONGEST_INTEGER and int(text) in _INT64
        if whole[row]:
            integers[row], excess[row] = int(text), int(text) - int(floats[row])
    unreadable = ~present & (pc.binary_length(texts).to_numpy() > 0)
    return Numbers(values, floats, excess, present, unreadable, integers if (whole == present).all() else None, mark)


def numbers_in(
    names: Sequence[str], batch: Batch, context: StageContext, *, times: bool = False, optional: bool = False
) -> tuple[Batch, list[Numbers]]:
    """Reject the records that have no number in one of the columns. With `optional`, an empty cell passes."""
    columns = [
        as_numbers(column_of(name, batch, context), context.dialect.decimal_mark(name), times=times) for name in names
    ]
    faults: dict[int, str] = {}
    for name, numbers in zip(names, columns, strict=True):
        for position in np.flatnonzero(numbers.unreadable if optional else ~numbers.present).tolist():
            faults.setdefault(position, numbers.fault(name, position))
    if not faults:
        return batch, columns
    # Read again: a rejected cell must not decide whether the others count as integers.
    return numbers_in(
        names, context.reject(batch, dict(sorted(faults.items()))), context, times=times, optional=optional
    )
