"""Makes a batch of a table whose rows stand for earlier records, and finds out which molecules they are."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...batch import TEXT, Batch, Mask, Rows, Spans
from ...chem.molecules import quietly, read_molecule, write_molecule
from ...derived import repeated, with_structures
from ...formats.schema import as_text
from ...tables import TableRecords
from .computed import with_descriptors
from .workbench import Workbench

_IDENTITY = ("smiles", "id")


def rewritten(
    batch: Batch,
    parents: Rows,
    table: pa.Table,
    bench: Workbench,
    implied: Sequence[str],
    dicts: Sequence[Mapping[str, Any]] | None,
) -> Batch:
    """Row `n` of the table came of the batch's row `parents[n]`. With no new `smiles`, it keeps that row's molecule."""
    columns = {name: table[name].combine_chunks() for name in table.column_names}
    rows, shown = np.arange(len(parents)), tuple(columns)
    old = repeated(batch, parents)
    if batch.records.notation is None:
        records = TableRecords(pa.table({"": rows}).select([]), old.origins(), copies=old.copies())
        records.returned = dicts
        return Batch(records, rows, columns, shown=shown)
    old_smiles, old_ids = old.identity().values()
    smiles, ids = _texts(columns, "smiles", old_smiles), _texts(columns, "id", old_ids)
    added = {name: column for name, column in columns.items() if name not in _IDENTITY or column.null_count}
    records = TableRecords(pa.table({"id": ids}), old.origins(), old.structures(), old.records.notation, old.copies())
    changed = pc.not_equal(smiles, old_smiles).to_numpy(zero_copy_only=False)
    records.returned = dicts
    new = _with_smiles(Batch(records, rows, added, old.converted, shown), Spans.from_arrow(smiles), changed, bench)
    passed_on = [
        name for name in implied if name in added and name in old.added and added[name].equals(old.added[name])
    ]
    return with_descriptors(passed_on, new, bench) if passed_on and changed.any() else new


def _texts(columns: dict[str, pa.Array], name: str, otherwise: pa.Array) -> pa.Array:
    return pc.coalesce(as_text(columns[name]), otherwise) if name in columns else otherwise


def _with_smiles(batch: Batch, smiles: Spans, changed: Mask, bench: Workbench) -> Batch:
    if not changed.any():
        return batch
    if batch.records.notation == "smiles":
        return _valid(with_structures(batch, smiles, "smiles"), changed, bench)
    molblocks = batch.structures()

    def molblock(position: int) -> str | bytes:  # an unchanged molecule keeps its coordinates
        if not changed[position]:
            return molblocks[position]
        return quietly(lambda: write_molecule(read_molecule(smiles[position], "smiles"), "molblock"))

    survivors, new = bench.each(batch, molblock)
    return replace(with_structures(survivors, Spans.from_texts(new), "molblock"), converted=smiles.take(survivors.rows))


def _valid(batch: Batch, doubtful: Mask, bench: Workbench) -> Batch:
    return bench.each_molecule(batch, lambda _: None, only=doubtful)[0]


def as_molecules(batch: Batch, bench: Workbench) -> Batch:
    """For a step that needs molecules: records that are none become those that their `smiles` column spells."""
    if batch.records.notation is not None:
        return batch
    table = batch.table()
    columns = {name: table[name].combine_chunks() for name in table.column_names}
    blank = pa.repeat(pa.scalar("", TEXT), len(batch))
    structures = Spans.from_arrow(_texts(columns, "smiles", blank))
    records = TableRecords(
        pa.table({"id": _texts(columns, "id", blank)}), batch.origins(), structures, "smiles", batch.copies()
    )
    added = {name: column for name, column in columns.items() if name not in _IDENTITY}
    return _valid(Batch(records, np.arange(len(batch)), added), np.ones(len(batch), bool), bench)
