"""A few records, as plain text for a picture."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from ..records.batch import Batch, Rows
from ..records.unify import as_text
from ..secrecy.masking import masked

_LONGEST_STRUCTURE = 40_000
_LONGEST_TEXT = 300
_END_OF_MOLBLOCK = b"\nM  END"


@dataclass(frozen=True)
class Card:
    structure: str | None
    """A SMILES or molblock; empty if it is far too large to draw, and None for a record that is no molecule."""
    id: str
    cells: dict[str, str]
    """A molecule's added or chosen columns, or all of another record's. Nulls are left out."""


def cards_of(batch: Batch, positions: Rows) -> list[Card]:
    """`positions` ascend."""
    added = {name: column.take(positions) for name, column in batch.added.items()}
    batch = replace(batch, rows=batch.rows[positions], added=added, converted=None, drawings=None)
    if not batch.records.notation:
        return table_cards(batch.table())
    names = [name for name in batch.shown or batch.added if name not in ("smiles", "id")]
    columns = {name: _texts(column) for name in names if (column := batch.column(name)) is not None}
    structures = batch.structures()
    return [Card(drawable(structures[at]), id or "", _cells(columns, at)) for at, id in enumerate(_texts(batch.ids()))]


def table_cards(table: pa.Table) -> list[Card]:
    """Rows with a `smiles` column are molecules."""
    columns = {name: _texts(table[name].combine_chunks()) for name in table.column_names}
    if "smiles" not in columns:
        return [Card(None, "", _cells(columns, at)) for at in range(len(table))]
    del columns["smiles"]
    smiles, ids = as_text(table["smiles"].combine_chunks()).to_pylist(), columns.pop("id", [""] * len(table))
    return [
        Card(drawable(text.encode()) if text else None, id or "", _cells(columns, at))
        for at, (text, id) in enumerate(zip(smiles, ids, strict=True))
    ]


def drawable(structure: bytes) -> str:
    """Without an SD record's tags."""
    molblock, end, _ = structure.partition(_END_OF_MOLBLOCK)
    return (molblock + end).decode(errors="replace") if len(molblock) <= _LONGEST_STRUCTURE else ""


def shortened(text: str) -> str:
    text = masked(text)
    text = text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "…"
    return text.encode(errors="replace").decode()


def number_text(value: float) -> str:
    """An integer reads the same whether or not it was widened to a float."""
    if abs(value) < 2**53 and value == int(value):
        return str(int(value))
    if 1 <= abs(value) < 2**53:
        return str(np.format_float_positional(value, 2, trim="-"))
    return f"{value:.3g}"


def _texts(column: pa.Array) -> list[str | None]:
    if pa.types.is_floating(column.type):
        return [None if value is None else number_text(value) for value in column.to_pylist()]
    return [text and shortened(text) for text in as_text(column).to_pylist()]


def _cells(columns: dict[str, list[str | None]], at: int) -> dict[str, str]:
    return {name: text for name, texts in columns.items() if (text := texts[at]) is not None}
