"""Columns that are computed for a molecule when a stage names them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...chem.descriptors import Descriptor, find_descriptor, seconds_for
from ...chem.molecules import Molecule
from ...errors import RecordError
from ...formats.numbers import NUMBER, is_bound, with_points
from ...kernel.operations import Column
from ...records.arrays import completed
from ...records.batch import TEXT, Batch, Mask, survived
from ...records.unify import widened
from ..context.context import StageContext
from .sources import with_sources

_TYPES = {int: pa.int64(), float: pa.float64(), str: TEXT}


def _descriptors(names: Iterable[str]) -> dict[str, Descriptor]:
    return {name: descriptor for name in names if (descriptor := find_descriptor(name))}


def kernel_columns(names: Iterable[str]) -> list[Column]:
    return list(dict.fromkeys(filter(None, map(Column.named, names))))


def seconds_outside_kernel(names: Iterable[str]) -> float:
    return seconds_for(name for name in names if not Column.named(name))


def with_computed(names: Iterable[str], batch: Batch, context: StageContext) -> Batch:
    """Add those of the names that are computable and not yet columns. Returns the batch less any rejects."""
    names = list(names)
    batch = with_sources(names, batch, context)
    if batch.records.notation is None:
        return batch
    if "smiles" in (context.dialect.aliases.get(name, name) for name in names):
        batch = context.in_notation(batch, "smiles")
    descriptors = _descriptors(name for name in names if name not in ("smiles", "id"))  # spares the full list
    missing = {name: descriptor for name, descriptor in descriptors.items() if not _is_in_every_record(name, batch)}
    return _with_missing(missing, batch, context) if missing else batch


def _is_in_every_record(name: str, batch: Batch) -> bool:
    is_full = name in batch.added and not batch.added[name].null_count
    varies = batch.records.columns_vary and not is_full and name not in batch.records.declared
    return not varies and batch.column(name) is not None


def with_descriptors(names: Sequence[str], batch: Batch, context: StageContext) -> Batch:
    """Add these descriptors, in place of any columns of the same names."""
    batch, columns = compute(names, batch, context)
    for name, column in columns.items():
        batch = batch.with_column(name, column)
    return batch


def _with_missing(descriptors: dict[str, Descriptor], batch: Batch, context: StageContext) -> Batch:
    """SD tags and JSON keys vary from record to record. A record that has its own value keeps it."""
    own = {name: values for name in descriptors if (values := batch.column(name)) is not None}
    before, batch = batch, with_descriptors(list(descriptors), batch, context)
    left = np.isin(before.rows, batch.rows)
    stated = {name: _stated(name, values.filter(left), context) for name, values in own.items()}
    if not stated:
        return batch
    computed = {name: batch.added[name].to_pylist() for name in stated}

    def chosen(at: int) -> list[Any]:
        return [
            computed[name][at] if given[at] in (None, "") else _as_kind(name, given[at], descriptors[name].kind)
            for name, given in stated.items()
        ]

    batch, rows = context.each(batch, chosen)
    for place, name in enumerate(stated):
        batch = batch.with_column(name, _column([row[place] for row in rows], batch.added[name].type))
    return batch


def _column(values: list[Any], kind: pa.DataType) -> pa.Array:
    """Bounds among numbers make them text, as they would in another batch."""
    if kind == TEXT or not any(isinstance(value, str) for value in values):
        return pa.array(values, kind)
    numbers = pa.array([None if isinstance(value, str) else value for value in values], kind)
    return pc.coalesce(
        widened(numbers, TEXT), pa.array([each if isinstance(each, str) else None for each in values], TEXT)
    )


def _stated(name: str, values: pa.Array, context: StageContext) -> list[Any]:
    """Numbers may be spelled as in any other column."""
    given: list[Any] = values.to_pylist()
    if values.type != TEXT or _descriptors([name])[name].kind is str:
        return given
    spelled = with_points(pc.utf8_trim_whitespace(values), context.dialect.decimal_mark(name))
    is_number = pc.match_substring_regex(spelled, NUMBER)
    return list(pc.if_else(is_number, spelled, values).to_pylist())


def _as_kind(name: str, value: object, kind: type[int | float | str]) -> Any:
    if kind is str or is_bound(str(value)):
        return str(value)
    try:
        return pa.scalar(float(str(value).replace("_", "?"))).cast(_TYPES[kind]).as_py()
    except ValueError:
        raise RecordError(f"its own `{name}` is {value!r}, not a {'whole ' * (kind is int)}number") from None


def compute(
    names: Sequence[str], batch: Batch, context: StageContext, only: Mask | None = None
) -> tuple[Batch, dict[str, pa.Array]]:
    """The batch less any rejects, and these descriptors of it, whatever columns it has.

    With `only`, the other rows may be null.
    """
    descriptors, wanted = _descriptors(names), np.ones(len(batch), bool) if only is None else only
    found = context.ask_kernel(batch, kernel_columns(descriptors), only)
    from_kernel = {name: found[column] for name in descriptors if (column := Column.named(name)) and column in found}
    deferred = np.any([findings.undecided for findings in from_kernel.values()], axis=0) & wanted
    functions = {name: (each.kind, each.function) for name, each in descriptors.items()}
    lacking = {name: functions[name] for name in descriptors if name not in from_kernel}

    def values_of(position: int, mol: Molecule) -> dict[str, Any]:
        return {name: kind(of(mol)) for name, (kind, of) in (functions if deferred[position] else lacking).items()}

    survivors, rows = context.each_molecule_at(batch, values_of, wanted if lacking else deferred)
    left = survived(batch, survivors)
    columns = {}
    for name, descriptor in descriptors.items():
        values = pa.array([row[name] for row in rows if name in row], _TYPES[descriptor.kind])
        known = from_kernel[name].result if name in from_kernel else None
        columns[name] = completed(known, left, wanted if name in lacking else deferred, values)
    return survivors, columns
