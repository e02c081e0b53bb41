"""Makes a batch of a table whose rows stand for earlier records, and finds out which molecules they are."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...chem.edits import Edit
from ...chem.molecules import quietly, read_whole, write_molecule
from ...chem.pharmacophore.search import NO_COORDINATES
from ...records.arrays import text_array, to_mask
from ...records.batch import TEXT, Batch, Mask, Rows, Spans
from ...records.derived import repeated, with_structures
from ...records.tables import TableRecords
from ...records.unify import as_text
from ..context.context import StageContext
from .stale import refreshed_where_passed_on

_IDENTITY = ("smiles", "id")


class Returned(NamedTuple):
    """What a function gave for a batch."""

    parents: Rows
    """For each row, the position in the batch of the row that it came of."""
    table: pa.Table
    dicts: Sequence[Mapping[str, Any]] | None
    edits: Sequence[Edit | None]


def rewritten(batch: Batch, returned: Returned, context: StageContext, implied: Sequence[str]) -> Batch:
    """A row with no new `smiles` and no edit keeps its parent's molecule."""
    parents, table, dicts, edits = returned
    columns = {name: table[name].combine_chunks() for name in table.column_names}
    rows, shown = np.arange(len(parents)), tuple(columns)
    old = repeated(batch, parents)
    if batch.records.notation is None:
        records = TableRecords(pa.table({"": rows}).select([]), old.origins(), copies=old.copies())
        records.returned = dicts
        return Batch(records, rows, columns, shown=shown, drawings=_drawings(old, columns.get("smiles"), edits))
    old_smiles, old_ids = old.identity().values()
    edited = text_array([edit and edit.smiles for edit in edits])
    smiles, ids = pc.coalesce(edited, _texts(columns, "smiles", old_smiles)), _texts(columns, "id", old_ids)
    added = {name: column for name, column in columns.items() if name not in _IDENTITY or column.null_count}
    records = TableRecords(pa.table({"id": ids}), old.origins(), old.structures(), old.records.notation, old.copies())
    records.returned = dicts
    new, changed = (
        Batch(records, rows, added, old.converted, shown, suffixes=old.suffixes),
        to_mask(pc.not_equal(smiles, old_smiles)),
    )
    if batch.records.notation == "smiles":
        new = with_structures(new, Spans.from_arrow(smiles), "smiles") if changed.any() else new
        new = _valid(replace(new, drawings=_drawings(old, smiles, edits)), changed, context)
    elif changed.any() or any(edits):
        new = _with_molblocks(new, Spans.from_arrow(smiles), changed, edits, context)
    return refreshed_where_passed_on(old, new, changed, context, implied, dicts)


def _texts(columns: dict[str, pa.Array], name: str, otherwise: pa.Array) -> pa.Array:
    return pc.coalesce(as_text(columns[name]), otherwise) if name in columns else otherwise


def _drawings(old: Batch, smiles: pa.Array | None, edits: Sequence[Edit | None]) -> pa.Array | None:
    """The molblocks of this function's edits, and those of an earlier one's where the molecule has stayed."""
    drawings = [edit and edit.molblock for edit in edits]
    if old.drawings is not None and smiles is not None and (before := old.column("smiles")) is not None:
        stays = pc.equal(as_text(smiles), as_text(before)).to_pylist()
        earlier = zip(old.drawings.to_pylist(), stays, edits, drawings, strict=True)
        drawings = [drawing if stayed and not edit else new for drawing, stayed, edit, new in earlier]
    return text_array(drawings) if any(drawings) else None


def _with_molblocks(
    batch: Batch, smiles: Spans, changed: Mask, edits: Sequence[Edit | None], context: StageContext
) -> Batch:
    molblocks = batch.structures()

    def molblock(position: int) -> str | bytes:  # an unchanged molecule keeps its coordinates
        if (edit := edits[position]) and edit.molblock:
            return edit.molblock
        if not changed[position]:
            return molblocks[position]
        return quietly(lambda: write_molecule(read_whole(smiles[position], "smiles"), "molblock"))

    survivors, made = context.each(batch, molblock)
    texts = dict(zip(survivors.rows.tolist(), made, strict=True))
    redrawn = with_structures(batch, Spans.from_texts([texts.get(row, "") for row in range(len(batch))]), "molblock")
    return replace(redrawn, converted=smiles).keep(np.isin(batch.rows, survivors.rows))


def _valid(batch: Batch, doubtful: Mask, context: StageContext) -> Batch:
    return context.each_molecule(batch, lambda _: None, only=doubtful)[0]


def as_drawn(batch: Batch, context: StageContext) -> Batch:
    """For a step that needs coordinates: SMILES records become the molblocks that a function has made of them."""
    if batch.drawings is None:
        return batch
    batch = context.reject(batch, {at: NO_COORDINATES for at in range(len(batch)) if not batch.drawing(at)})
    return with_structures(batch, Spans.from_arrow(batch.drawings), "molblock")


def as_molecules(batch: Batch, context: StageContext) -> Batch:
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
    return _valid(
        Batch(records, np.arange(len(batch)), added, drawings=batch.drawings), np.ones(len(batch), bool), context
    )
