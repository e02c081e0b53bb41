"""Columns with a descriptor's name follow the molecule when a stage changes it. The old values move to `input_NAME`."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...chem.descriptors import is_computable
from ...chem.identity import substance_key
from ...chem.molecules import quietly
from ...records.arrays import to_mask
from ...records.batch import TEXT, Batch, Mask, Rows, survived
from ...records.derived import Columns, with_own_columns
from ...records.dialect import DecimalMark
from ...records.unify import as_text
from ..context.context import StageContext
from ..schema import Schema, numbered
from .computed import compute
from .numbers import as_numbers
from .values import earliest, only_where

_BEFORE = "input_"
Follows = Callable[[str], bool]
"""Whether the descriptor of this name changes with the molecule."""


def former_names(name: str) -> Iterator[str]:
    """A column's old value goes to the first of these that is free."""
    return numbered(_BEFORE + name)


def set_aside(name: str, old: pa.Array, column: Callable[[str], pa.Array | None], is_ragged: bool) -> Columns:
    """The columns that take the old values. Where records differ in their columns, each has its own first free name."""
    result: Columns = {}
    for former in former_names(name):
        if (taken := column(former)) is None:
            result[former] = old
            break
        if is_ragged:
            is_taken = to_mask(taken.is_valid())
            if (to_mask(old.is_valid()) & ~is_taken).any():
                result[former] = earliest(taken, old)
            old = only_where(is_taken, old)
            if old.null_count == len(old):
                break
    return result


def has_ragged_columns(batch: Batch) -> bool:
    return batch.records.columns_vary or batch.shown is not None


def descriptors_among(names: Iterable[str], follows: Follows = is_computable) -> list[str]:
    """The first tests spare most jobs the import of RDKit's full list."""
    return [name for name in names if name not in ("smiles", "id") and not name.startswith(_BEFORE) and follows(name)]


def with_former_names(schema: Schema, *others: str, follows: Follows = is_computable) -> Schema:
    """With the columns that take the old values of the descriptors, and of these others."""
    renewed = descriptors_among((name for name in schema.columns if name not in schema.implied), follows)
    free = (next(each for each in former_names(name) if each not in schema.columns) for name in (*renewed, *others))
    return schema.with_columns(*free)


def refreshed(batch: Batch, context: StageContext, implied: Collection[str], follows: Follows = is_computable) -> Batch:
    """For a stage that makes all molecules anew. `implied` columns were not asked for, so their old values go."""
    own = batch.records.columns(batch.rows) if batch.shown is None else {}
    names = descriptors_among({**own, **batch.added}, follows)
    if not names:
        return batch
    batch, fresh = compute(names, batch, context)
    is_ragged = batch.records.columns_vary

    def renewed(columns: Columns, rows: Rows, formers: Mapping[str, Columns]) -> Columns:
        result = {**columns, **{name: values for each in formers.values() for name, values in each.items()}}
        for name in columns.keys() & fresh.keys():
            # Where records differ in their columns, one without this column gains none.
            values = fresh[name].take(rows)
            result[name] = pc.if_else(columns[name].is_valid(), values, None) if is_ragged else values
        return {name: result[name] for name in _beside_their_own(columns, formers)}

    def formers_of(columns: Columns, rows: Rows, forgotten: Collection[str] = ()) -> dict[str, Columns]:
        def existing(name: str) -> pa.Array | None:
            values = batch.column(name)
            return None if values is None else values.take(rows)

        kept = (name for name in columns if name in fresh and name not in forgotten)
        return {name: set_aside(name, columns[name], existing, has_ragged_columns(batch)) for name in kept}

    rows = np.arange(len(batch))
    formers = formers_of(dict(batch.added), rows, implied)
    shown = batch.shown and _beside_their_own(batch.shown, {n: formers[n] for n in batch.shown if n in formers})
    result = replace(batch, added=renewed(dict(batch.added), rows, formers), shown=shown)
    if not fresh.keys() & own.keys():
        return result
    return with_own_columns(result, lambda columns, rows: renewed(columns, rows, formers_of(columns, rows)))


def _beside_their_own(names: Iterable[str], formers: Mapping[str, Iterable[str]]) -> tuple[str, ...]:
    """A new `input_` column comes after the last of those that it goes with."""
    order = list(names)
    for name, wanted in formers.items():
        for former in (each for each in wanted if each not in order):
            earlier = [name, *takewhile(former.__ne__, former_names(name))]
            order.insert(max(order.index(each) for each in earlier if each in order) + 1, former)
    return tuple(order)


def refreshed_where_passed_on(
    old: Batch,
    new: Batch,
    respelled: Mask,
    context: StageContext,
    implied: Collection[str],
    dicts: Sequence[Mapping[str, Any]] | None,
) -> Batch:
    """For a user's function, whose own values stand. `new.rows` are positions in `old`, `respelled` and `dicts`."""
    if not respelled.any():
        return new
    given = {name: column for name in descriptors_among(new.added) if (column := old.column(name)) is not None}
    if not given:
        return new
    new, changed = _other_substances(old, new, respelled[new.rows], context)
    survivors, fresh = compute(list(given), new, context, only=changed)
    new, changed = survivors, changed[survived(new, survivors)]
    added, formers = dict(new.added), {}
    for name, column in given.items():
        mark = context.dialect.decimal_mark(name)
        if not (stale := changed & _is_same(column.take(new.rows), added[name], mark)).any():
            continue
        if name not in implied:
            for former, values in set_aside(name, only_where(stale, added[name]), added.get, is_ragged=True).items():
                formers[former], added[former] = stale & to_mask(values.is_valid()), values
        values = fresh[name]
        if pa.types.is_floating(values.type) and mark == "comma" and added[name].type == TEXT:
            values = pc.replace_substring(as_text(values), ".", ",")  # like the column's other values
        added[name] = earliest(only_where(stale, values), only_where(~stale, added[name]))
    # In order of first appearance, as a function's own columns are, so that the splits do not show.
    keys = (
        (*(dicts[row] if dicts else new.shown or ()), *(name for name in formers if formers[name][at]))
        for at, row in enumerate(new.rows.tolist())
    )
    shown = dict.fromkeys(name for names in keys for name in names) | dict.fromkeys(new.shown or ())
    return replace(new, added=added, shown=tuple(shown))


def _is_same(given: pa.Array, returned: pa.Array, mark: DecimalMark) -> Mask:
    """A number is the same in any type or spelling, a 32-bit float included."""
    is_same = to_mask(pc.equal(as_text(given), as_text(returned)).fill_null(False))
    old = as_numbers(given, mark)
    for new in as_numbers(returned, mark), as_numbers(returned, "point"):
        is_same = is_same | (old.present & new.present & np.isclose(old.values, new.values, rtol=1e-7, atol=0))
    return is_same


def _other_substances(old: Batch, new: Batch, respelled: Mask, context: StageContext) -> tuple[Batch, Mask]:
    def differs(at: int) -> bool:
        if not respelled[at]:
            return False
        before, after = context.molecule(old, int(new.rows[at])), context.molecule(new, at)
        return quietly(lambda: substance_key(before) != substance_key(after))

    survivors, changed = context.each(new, differs)
    return survivors, np.array(changed, bool)
