"""Columns with a descriptor's name follow the molecule when a stage changes it. The old values move to `input_NAME`."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...batch import TEXT, Batch, Mask, Rows
from ...chem.identity import substance_key
from ...chem.molecules import quietly
from ...derived import Columns, with_own_columns
from ...formats import unify_schemas
from ...formats.arrays import to_mask
from ...formats.schema import as_text, widened
from .computed import compute, is_computable
from .matching import survived
from .workbench import Workbench

_BEFORE = "input_"


def former_name(name: str) -> str:
    return _BEFORE + name


def descriptors_among(names: Iterable[str]) -> list[str]:
    """The first tests spare most jobs the import of RDKit's full list."""
    return [
        name for name in names if name not in ("smiles", "id") and not name.startswith(_BEFORE) and is_computable(name)
    ]


def refreshed(batch: Batch, bench: Workbench, implied: Collection[str]) -> Batch:
    """For a stage that makes all molecules anew. `implied` columns were not asked for, so their old values go."""
    own = batch.records.columns(batch.rows) if batch.shown is None else {}
    names = descriptors_among({**own, **batch.added})
    if not names:
        return batch
    batch, fresh = compute(names, batch, bench)
    is_ragged = batch.records.columns_vary

    def renewed(columns: Columns, rows: Rows, forgotten: Collection[str] = ()) -> Columns:
        result: Columns = {}
        for name, old in columns.items():
            if name not in fresh:
                result.setdefault(name, old)
                continue
            # Where records differ in their columns, one without this column gains none.
            result[name] = (
                pc.if_else(old.is_valid(), fresh[name].take(rows), None) if is_ragged else fresh[name].take(rows)
            )
            if name not in forgotten:
                result[former_name(name)] = _earliest(columns.get(former_name(name)), old)
        return result

    added = renewed(dict(batch.added), np.arange(len(batch)), implied)
    with_formers = (
        each for name in batch.shown or () for each in (name, former_name(name)) if each == name or each in added
    )
    batch = replace(batch, added=added, shown=None if batch.shown is None else tuple(dict.fromkeys(with_formers)))
    return with_own_columns(batch, renewed) if fresh.keys() & own.keys() else batch


def refreshed_where_passed_on(
    old: Batch,
    new: Batch,
    respelled: Mask,
    bench: Workbench,
    implied: Collection[str],
    dicts: Sequence[Mapping[str, Any]] | None,
) -> Batch:
    """For a user's function, whose own values stand. `new.rows` are positions in `old`, `respelled` and `dicts`."""
    if not respelled.any():
        return new
    given = {name: column for name in descriptors_among(new.added) if (column := old.column(name)) is not None}
    if not given:
        return new
    new, changed = _other_substances(old, new, respelled[new.rows], bench)
    survivors, fresh = compute(list(given), new, bench, only=changed)
    new, changed = survivors, changed[survived(new, survivors)]
    added, formers = dict(new.added), {}
    for name, column in given.items():
        is_same = pc.equal(as_text(column.take(new.rows)), as_text(added[name]))
        if not (stale := changed & to_mask(is_same.fill_null(False))).any():
            continue
        if name not in implied:
            formers[former_name(name)] = stale
            added[former_name(name)] = _earliest(added.get(former_name(name)), _only(stale, added[name]))
        values = fresh[name]
        if pa.types.is_floating(values.type) and bench.dialect.decimal_mark(name) == "comma" and column.type == TEXT:
            values = pc.replace_substring(as_text(values), ".", ",")  # like the column's other values
        added[name] = _earliest(_only(stale, values), _only(~stale, added[name]))
    # In order of first appearance, as a function's own columns are, so that the splits do not show.
    keys = (
        (*(dicts[row] if dicts else new.shown or ()), *(name for name in formers if formers[name][at]))
        for at, row in enumerate(new.rows.tolist())
    )
    shown = dict.fromkeys(name for names in keys for name in names) | dict.fromkeys(new.shown or ())
    return replace(new, added=added, shown=tuple(shown))


def _other_substances(old: Batch, new: Batch, respelled: Mask, bench: Workbench) -> tuple[Batch, Mask]:
    def differs(at: int) -> bool:
        if not respelled[at]:
            return False
        before, after = bench.molecule(old, int(new.rows[at])), bench.molecule(new, at)
        return quietly(lambda: substance_key(before) != substance_key(after))

    survivors, changed = bench.each(new, differs)
    return survivors, np.array(changed, bool)


def _only(mask: Mask, values: pa.Array) -> pa.Array:
    return values.take(pa.array(np.arange(len(values)), mask=~mask))


def _earliest(first: pa.Array | None, second: pa.Array) -> pa.Array:
    """The first's values, and the second's where it has none, in a type that holds both."""
    if first is None:
        return second
    kind = unify_schemas(pa.schema({"": part.type}) for part in (first, second)).types[0]
    both = pa.concat_arrays([widened(first, kind), widened(second, kind)])
    return both.take(np.arange(len(first)) + len(first) * to_mask(first.is_null()))
