"""The partial tables of `group_by`.

Their columns are `key:N`, `count`, and for each measured column NAME some of `min:NAME`, `max:NAME`, `values:NAME`
(how many cells had a number), a `digitPLACE:NAME` for each digit of the sum, and `excess:NAME`. That last is what
large integers lost as floats, and is itself of a float type as soon as one value is no integer.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...errors import MolbagError
from ...records.arrays import from_numpy, to_numpy
from ...records.batch import Batch
from ...records.tables import only_chunk
from ..columns.numbers import Numbers, is_time, numbers_in
from ..columns.text_keys import sorted_rows
from ..columns.values import as_key, column_of, groups_of, united
from ..context.context import StageContext
from .sums import digits_of, fractions_of

_EXTREMES = ("min", "max")


@dataclass(frozen=True)
class Totals:
    keys: tuple[str, ...]
    measures: tuple[tuple[str, str], ...] = ()
    """Each a function and a column."""
    count: str = "count"

    def key_columns(self) -> list[str]:
        return [f"key:{number}" for number in range(len(self.keys))]

    def _measured_by(self, *functions: str) -> list[str]:
        return list(dict.fromkeys(name for function, name in self.measures if function in functions))

    def of(self, batch: Batch, context: StageContext) -> tuple[Batch, pa.Table]:
        batch, summed, compared = self._numbers(batch, context)
        columns = {
            f"{function}:{name}": _comparable(compared[name])
            for function, name in self.measures
            if function in _EXTREMES
        }
        for name, numbers in summed.items():
            columns |= _summands(name, numbers)
        keys = [as_key(column_of(name, batch, context)) for name in self.keys]
        return batch, self._combined(keys, columns, len(batch))

    def _numbers(self, batch: Batch, context: StageContext) -> tuple[Batch, dict[str, Numbers], dict[str, Numbers]]:
        """The columns to add up and those to compare, of a batch that has no record left to reject."""
        to_sum, to_compare = self._measured_by("sum", "mean"), self._measured_by(*_EXTREMES)
        while True:
            batch, summed = numbers_in(to_sum, batch, context, optional=True)
            infinite = {
                row: f"`{name}` is infinite"
                for name, numbers in zip(to_sum, summed, strict=True)
                for row in np.flatnonzero(np.isinf(numbers.values)).tolist()
            }
            left, compared = numbers_in(to_compare, context.reject(batch, infinite), context, times=True, optional=True)
            if len(left) == len(batch):
                return batch, dict(zip(to_sum, summed, strict=True)), dict(zip(to_compare, compared, strict=True))
            batch = left

    def merged(self, partials: list[pa.Table]) -> pa.Table:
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
        functions = {name: name[:3] if name[:3] in _EXTREMES else "sum" for name in columns if name not in combined}
        if functions:
            grouped = pa.table({"group": groups, **columns}).group_by("group", use_threads=False)
            totals = grouped.aggregate(list(functions.items())).sort_by("group")
            combined |= {name: totals[f"{name}_{function}"] for name, function in functions.items()}
        return pa.table(combined)

    def result(self, merged: pa.Table) -> pa.Table:
        if self.keys:
            merged = merged.take(sorted_rows(merged, [(name, "ascending") for name in self.key_columns()]))
        elif not len(merged):
            merged = pa.table({"count": [0]})
        columns = {name: merged[key] for name, key in zip(self.keys, self.key_columns(), strict=True)}
        columns[self.count] = merged["count"]
        for function, name in self.measures:
            finish = _extreme if function in _EXTREMES else _sum_or_mean
            columns[f"{function}_{name}"] = finish(function, name, merged)
        return pa.table(columns)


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


def _sum_or_mean(function: str, name: str, merged: pa.Table) -> pa.Array:
    """Rounded once, at the end. Null for a group that has no values."""
    if f"values:{name}" not in merged.column_names:
        return pa.nulls(len(merged), pa.float64())
    parts = {
        part: pc.fill_null(merged[column], 0).to_numpy()
        for column in merged.column_names
        for part, _, of in [column.partition(":")]
        if of == name and part not in (*_EXTREMES, "key")
    }
    digits = {int(part.removeprefix("digit")): sums for part, sums in parts.items() if part.startswith("digit")}
    numerators, denominator = fractions_of(digits, len(merged))
    is_whole, is_empty = parts["excess"].dtype.kind == "i", parts["values"] == 0
    if is_whole:
        numerators += parts["excess"].astype(object)
    try:
        if function == "sum" and is_whole:
            return pa.array(numerators.astype(np.int64), mask=is_empty)
        divisors = np.maximum(parts["values"], 1).astype(object) if function == "mean" else 1
        return pa.array((numerators / (divisors * denominator)).astype(np.float64), mask=is_empty)
    except OverflowError:
        advice = "integer; declare the column as a number in the input's `columns`" if is_whole else "float"
        raise MolbagError(f"`group_by`: a sum of `{name}` is too large for a 64-bit {advice}") from None
