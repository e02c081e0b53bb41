"""Columns whose types the job declares. A record that does not fit them is rejected."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import UsageError
from ..records.arrays import to_mask
from ..records.batch import TEXT, Records
from ..records.dialect import DecimalMark
from ..records.unify import widened
from .base import BlockData, Declared, Reader
from .bytes.readable import ReadableFile
from .numbers import NUMBER, why_no_number, with_points
from .sniff.columns import listed
from .wrapping import WrappingReader

INT64 = range(-(2**63), 2**63)
TIME = pa.timestamp("us", "UTC")

_LONGEST_QUOTE = 60
_TRUTHS = {"true": True, "false": False, "1": True, "0": False}


def quoted(text: str) -> str:
    return repr(text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "...")


def time_of(text: str) -> datetime | None:
    """ISO 8601, in UTC unless it has an offset."""
    try:
        time = datetime.fromisoformat(text)
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None


def _matching(texts: pa.Array, pattern: str) -> pa.Array:
    return pc.if_else(pc.match_substring_regex(texts, pattern), texts, None)


def _by_value(texts: pa.Array, read: Callable[[str], object], kind: pa.DataType) -> pa.Array:
    distinct = pc.dictionary_encode(texts)
    return pa.array(map(read, distinct.dictionary.to_pylist()), kind).take(distinct.indices)


def _integers(texts: pa.Array) -> pa.Array:
    plain = _matching(texts, r"^-?\d{1,18}$")
    unusual = _matching(pc.if_else(plain.is_null(), texts, None), r"^[+-]?\d{1,30}(\.0*)?$")
    return pc.coalesce(plain.cast(pa.int64()), _by_value(unusual, _integer, pa.int64()))


def _integer(text: str) -> int | None:
    return number if (number := int(Decimal(text))) in INT64 else None


def _numbers(texts: pa.Array) -> pa.Array:
    numbers = _matching(texts, NUMBER).cast(pa.float64())
    return pc.if_else(pc.is_finite(numbers), numbers, None)


# Each type, what a message calls it, and how text becomes it. What does not fit becomes null.
_TYPES: dict[str, tuple[pa.DataType, str, Callable[[pa.Array], pa.Array]]] = {
    "text": (TEXT, "text", lambda texts: texts),
    "integer": (pa.int64(), "an integer", _integers),
    "number": (pa.float64(), "a number", _numbers),
    "boolean": (pa.bool_(), "true or false", lambda texts: _by_value(pc.ascii_lower(texts), _TRUTHS.get, pa.bool_())),
    "timestamp": (TIME, "a time such as 2015-05-17 10:05", lambda texts: _by_value(texts, time_of, TIME)),
}


def _typed(column: Declared, values: pa.Array, mark: DecimalMark) -> tuple[pa.Array, dict[int, str]]:
    """The values in the declared type, and why some rows do not fit."""
    kind, noun, read = _TYPES[column.type]
    is_numeric = column.type in ("integer", "number")
    if kind == TEXT or kind == values.type == pa.int64():
        typed = given = widened(values, kind)
    else:
        given = pc.utf8_trim_whitespace(widened(values, TEXT))
        given = pc.if_else(pc.equal(given, ""), None, given)
        typed = read(with_points(given, mark) if is_numeric else given)
    unfit = to_mask(typed.is_null()) & (to_mask(given.is_valid()) | (not column.is_optional))
    misfits = zip(np.flatnonzero(unfit).tolist(), given.filter(unfit).to_pylist(), strict=True)
    return typed, {
        row: f"`{column.name}` "
        + ("has no value" if text is None else f"is not {noun}: {quoted(text)}")
        + (why_no_number(text, mark) if text and is_numeric else "")
        for row, text in misfits
    }


@dataclass(frozen=True, kw_only=True)
class DeclaredReader(WrappingReader):
    declared: tuple[Declared, ...]

    @classmethod
    def around(cls, inner: Reader, declared: tuple[Declared, ...], file: ReadableFile) -> DeclaredReader:
        fixed = ("smiles", "id", *inner.dialect.aliases) if inner.notation else ()
        for name, kind, _ in declared:
            if name in fixed and kind != "text":
                raise UsageError(f"{file.name}: a molecule's `{name}` is always text")
            if name not in (*inner.columns, *fixed) and inner.format not in ("jsonl", "sdf"):
                raise UsageError(f"{file.name} lacks the declared column `{name}`; it has {listed(inner.columns)}")
        declared = tuple(column for column in declared if column.name not in fixed)
        return cls(declared=declared, **cls.fields_of(inner, (column.name for column in declared)))

    def describe(self) -> str:
        return ", ".join([self.inner.describe(), *(f"{name} as {kind}" for name, kind, _ in self.declared)])

    def parse(self, block: BlockData) -> Records:
        records = self.inner.parse(block)
        rows, columns, faults = np.arange(len(records)), {}, dict(records.faults)
        for column in self.declared:
            values = records.column(column.name, rows)
            mark = records.dialect.decimal_mark(column.name)
            columns[column.name], misfits = _typed(column, pa.nulls(len(rows)) if values is None else values, mark)
            faults = misfits | faults
        records.declared, records.faults = {**records.declared, **columns}, faults
        records.printed = records.printed and self.columns
        return records
