"""The partial tables of `group_by` and `describe`.

Their columns are `key:N`, `count`, and for each measured column NAME some of `min:NAME`, `max:NAME`, `values:NAME`
(how many cells had a number), a `digitPLACE:NAME` for each digit of the sum, a `squarePLACE:NAME` for each of the sum
of the squares, and `excess:NAME`. That last is what large integers lost as floats, and is itself of a float type as
soon as one value is no integer. `whole_groups` adds the lists `first:NAME` and `list:NAME`, and the columns of
`quantiles`.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...errors import MolbagError
from ...records.arrays import from_numpy, to_numpy
from ...records.batch import TEXT, Batch, Rows
from ...records.tables import only_chunk
from ..columns.lists import lists_joined
from ..columns.numbers import Numbers, is_time, numbers_in
from ..columns.text_keys import sorted_rows
from ..columns.values import as_key, column_of, groups_of, united
from ..context.context import StageContext
from .quantiles import QUARTERS, quantile
from .sums import LARGEST_SQUARED, digits_of, fractions_of, square_digits_of

LISTS = {"first": 1, "list": None}
"""With the most values that each needs."""
_EXTREMES, _SUMS = ("min", "max"), ("sum", "mean", "std", "values")


class Measured(NamedTuple):
    summed: dict[str, Numbers]
    """These are finite, and no times."""
    compared: dict[str, Numbers]


@dataclass(frozen=True)
class Totals:
    keys: tuple[str, ...]
    measures: tuple[tuple[str, str], ...] = ()
    """Each a function and a column."""

    def key_columns(self) -> list[str]:
        return [f"key:{number}" for number in range(len(self.keys))]

    def measured_by(self, *functions: str) -> list[str]:
        return list(dict.fromkeys(name for function, name in self.measures if function in functions))

    def of(self, batch: Batch, context: StageContext) -> tuple[Batch, pa.Table]:
        batch, numbers = self.numbers(batch, context)
        return batch, self.partial([as_key(column_of(name, batch, context)) for name in self.keys], numbers, len(batch))

    def partial(self, keys: list[pa.Array], numbers: Measured, rows: int) -> pa.Table:
        columns = {
            f"{function}:{name}": _comparable(numbers.compared[name])
            for function, name in self.measures
            if function in _EXTREMES
        }
        for name in self.measured_by(*_SUMS):
            columns |= _summands(name, numbers.summed[name])
        for name in self.measured_by("std"):
            squares = square_digits_of(numbers.summed[name].values)
            columns |= {f"square{place}:{name}": from_numpy(digits) for place, digits in squares.items()}
        return self._combined(keys, columns, rows)

    def numbers(self, batch: Batch, context: StageContext) -> tuple[Batch, Measured]:
        """Of a batch that has no record left to reject."""
        to_sum, to_compare = self.measured_by(*_SUMS, *QUARTERS), self.measured_by(*_EXTREMES)
        limits = dict.fromkeys(self.measured_by("std"), LARGEST_SQUARED)
        while True:
            batch, summed = numbers_in(to_sum, batch, context, optional=True)
            too_large = {
                row: f"`{name}` is {'infinite' if np.isinf(numbers.values[row]) else 'too large to be squared'}"
                for name, numbers in zip(to_sum, summed, strict=True)
                for row in np.flatnonzero(np.abs(numbers.values) >= limits.get(name, np.inf)).tolist()
            }
            left = context.reject(batch, too_large)
            left, compared = numbers_in(to_compare, left, context, times=True, optional=True)
            if len(left) == len(batch):
                return batch, Measured(
                    dict(zip(to_sum, summed, strict=True)), dict(zip(to_compare, compared, strict=True))
                )
            batch = left

    def merged(self, partials: list[pa.Table]) -> pa.Table:
        """Lists are joined in the order of the rows."""
        table = united(partials)
        columns = {name: only_chunk(table[name]) for name in table.column_names}
        return self._combined([columns.pop(name) for name in self.key_columns()], columns, len(table))

    def _combined(self, keys: list[pa.Array], columns: dict[str, pa.Array], rows: int) -> pa.Table:
        groups, firsts = groups_of(keys, rows)
        counts = np.zeros(len(firsts), np.int64)
        np.add.at(counts, groups, to_numpy(columns.pop("count")) if "count" in columns else np.int64(1))
        keys = keys if len(firsts) == rows else [key.take(from_numpy(firsts)) for key in keys]
        combined = dict(zip(self.key_columns(), keys, strict=True))
        combined["count"] = from_numpy(counts)
        combined |= {name: pa.nulls(len(firsts)) for name, values in columns.items() if pa.types.is_null(values.type)}
        for name in (name for name in columns if name.partition(":")[0] in LISTS):
            combined[name] = lists_joined(columns[name], groups, len(firsts), LISTS[name.partition(":")[0]])
        functions = {name: name[:3] if name[:3] in _EXTREMES else "sum" for name in columns if name not in combined}
        if functions:
            table = pa.table({"group": groups, **{name: columns[name] for name in functions}})
            totals = table.group_by("group", use_threads=False).aggregate(list(functions.items())).sort_by("group")
            combined |= {name: totals[f"{name}_{function}"] for name, function in functions.items()}
        return pa.table(combined)

    def result(self, merged: pa.Table) -> pa.Table:
        """The keys, the count, and the measures in their order."""
        if self.keys:
            merged = merged.take(sorted_rows(merged, [(name, "ascending") for name in self.key_columns()]))
        elif not len(merged):
            merged = pa.table({"count": [0]})
        columns = [merged[name] for name in (*self.key_columns(), "count")]
        columns += [_FINISHES[function](function, name, merged) for function, name in self.measures]
        return pa.table(columns, list(map(str, range(len(columns)))))


def _comparable(numbers: Numbers) -> pa.Array:
    if not numbers.present.any():  # and so has no say in the type
        return pa.nulls(len(numbers.present))
    if is_time(numbers.source.type):
        return numbers.source
    return pa.array(numbers.values + 0.0 if numbers.integers is None else numbers.integers, mask=~numbers.present)


def _summands(name: str, numbers: Numbers) -> dict[str, pa.Array]:
    is_whole = numbers.integers is not None or not numbers.present.any()
    return {
        f"values:{name}": pa.array(numbers.present.astype(np.int64)),
        f"excess:{name}": pa.array(numbers.excess.astype(np.int64) if is_whole else numbers.excess),
        **{f"digit{place}:{name}": pa.array(digits) for place, digits in digits_of(numbers.values).items()},
    }


def _extreme(function: str, name: str, merged: pa.Table) -> pa.Array:
    column = f"{function}:{name}"
    if column not in merged.column_names or pa.types.is_null(merged[column].type):
        return pa.nulls(len(merged), pa.float64())
    return only_chunk(merged[column])


def _digits(kind: str, name: str, merged: pa.Table) -> dict[int, Rows]:
    parts = ((column, *column.partition(":")) for column in merged.column_names if column.startswith(kind))
    return {
        int(part.removeprefix(kind)): merged[column].fill_null(0).to_numpy()
        for column, part, _, of in parts
        if of == name
    }


def _number_of(function: str, name: str, merged: pa.Table) -> pa.Array:
    """Of values, or of distinct ones."""
    column = f"{function}:{name}"
    return (
        only_chunk(merged[column]).fill_null(0)
        if column in merged.column_names
        else pa.array([0] * len(merged), pa.int64())
    )


def _sum_or_mean(function: str, name: str, merged: pa.Table) -> pa.Array:
    """Rounded once, at the end. Null for a group that has no values."""
    if f"values:{name}" not in merged.column_names:
        return pa.nulls(len(merged), pa.float64())
    counts, excess = (pc.fill_null(merged[f"{part}:{name}"], 0).to_numpy() for part in ("values", "excess"))
    numerators, denominator = fractions_of(_digits("digit", name, merged), len(merged))
    is_whole = excess.dtype.kind == "i"
    if is_whole:
        numerators += excess.astype(object)
    try:
        if function == "sum" and is_whole:
            return pa.array(numerators.astype(np.int64), mask=counts == 0)
        divisors = np.maximum(counts, 1).astype(object) if function == "mean" else 1
        return pa.array((numerators / (divisors * denominator)).astype(np.float64), mask=counts == 0)
    except OverflowError:
        advice = "integer; declare the column as a number in the input's `columns`" if is_whole else "float"
        raise MolbagError(f"`group_by`: a sum of `{name}` is too large for a 64-bit {advice}") from None


def _deviation(function: str, name: str, merged: pa.Table) -> pa.Array:
    """That of a sample, so null for a group with fewer than two values."""
    (sums, unit), (squares, square_unit) = (
        fractions_of(_digits(kind, name, merged), len(merged)) for kind in ("digit", "square")
    )
    deviations = [
        math.sqrt(max(0, Fraction(square, square_unit) - Fraction(total, unit) ** 2 / count) / (count - 1))
        if count > 1
        else None
        for count, total, square in zip(_number_of("values", name, merged).to_pylist(), sums, squares, strict=True)
    ]
    return pa.array(deviations, pa.float64())


def _listed(function: str, name: str, merged: pa.Table) -> pa.Array:
    """Only the one group of an empty input has no list."""
    if f"{function}:{name}" not in merged.column_names:
        return pa.array([[] if function == "list" else None], pa.large_list(TEXT) if function == "list" else TEXT)
    lists = only_chunk(merged[f"{function}:{name}"])
    return lists if function == "list" else lists.flatten()


_FINISHES: dict[str, Callable[[str, str, pa.Table], pa.Array]] = {
    **dict.fromkeys(_EXTREMES, _extreme),
    **dict.fromkeys(("sum", "mean"), _sum_or_mean),
    **dict.fromkeys(("values", "distinct"), _number_of),
    **dict.fromkeys(QUARTERS, quantile),
    **dict.fromkeys(LISTS, _listed),
    "std": _deviation,
}
