"""Records carried from one pass to the next, with all that is needed to write or reject them later."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cached_property
from typing import get_args

import numpy as np
import pyarrow as pa

from ... import formats
from ...batch import Batch, Notation, Records, Rows, Spans
from ...formats.sdf import SdRecords
from ...stages.runtime.workbench import Workbench
from ...tables import TableRecords, from_bytes, text_array
from .base import Places

_OWN, _ADDED = "own:", "added:"


def carried_table(batch: Batch, bench: Workbench) -> pa.Table:
    source, records, origins = bench.ledger.source, batch.records, batch.origins()
    files = source.files(origins)
    columns = {
        "origin": origins + bench.first_origin,
        "block": np.full(len(batch), bench.block, np.int32),
        "line": source.lines(origins),
        **({} if files is None else {"file": files}),
        **{_ADDED + name: column for name, column in batch.added.items()},
    }
    metadata = {"shown": json.dumps(batch.shown)}
    if isinstance(records, SdRecords):
        metadata["id_tag"] = json.dumps(records._id_tag)
        return pa.table({**columns, "sd": _whole_records(records, batch.rows)}, metadata=metadata)
    columns["record"] = text_array([source.text(origin) for origin in origins.tolist()])
    columns |= {_OWN + name: column for name, column in records.own_columns(batch.rows).items()}
    if records.notation:
        columns |= {_OWN + "id": records.ids(batch.rows), records.notation: batch.structures().to_arrow()}
    return pa.table(columns, metadata=metadata)


def _whole_records(records: SdRecords, rows: Rows) -> pa.Array:
    data = np.frombuffer(records.as_they_came(rows), np.uint8)
    edges = np.append(SdRecords(data, None).originals.starts, len(data))
    return pa.Array.from_buffers(pa.large_binary(), len(rows), [None, pa.py_buffer(edges), pa.py_buffer(data)])


def placed(carried: pa.Table, places: Places) -> pa.Table:
    """Give the rows their files and true line numbers, which only the client knows."""
    if "file" in carried.column_names:
        return carried
    blocks = carried["block"].to_numpy()
    lines = carried["line"].to_numpy() + np.array([line for _, line in places], np.int64)[blocks]
    files = text_array([file for file, _ in places]).take(blocks)
    return carried.drop_columns("line").append_column("line", pa.array(lines)).append_column("file", files)


@dataclass(frozen=True)
class CarriedRows:
    """Reads a block that is one carried table."""

    places: Places
    first_line = 0

    def parse(self, block: formats.Block) -> Records:
        carried = placed(from_bytes(block), self.places).combine_chunks()
        return _CarriedSd(carried) if "sd" in carried.column_names else _CarriedTable(carried)


class _Carried(Records):
    carried: pa.Table

    def _columns(self, prefix: str) -> dict[str, pa.ChunkedArray]:
        names = self.carried.column_names
        return {name.removeprefix(prefix): self.carried[name] for name in names if name.startswith(prefix)}

    @cached_property
    def _first_of_origin(self) -> Rows:
        _, first_rows, which = np.unique(self.carried["origin"].to_numpy(), return_index=True, return_inverse=True)
        return np.asarray(first_rows[which])

    def origins(self, rows: Rows) -> Rows:
        return self._first_of_origin[rows]

    def batch(self, rows: Rows) -> Batch:
        added = {name: column.take(rows).combine_chunks() for name, column in self._columns(_ADDED).items()}
        shown = json.loads(self.carried.schema.metadata[b"shown"])
        return Batch(self, rows, added, shown=None if shown is None else tuple(shown))

    def lines(self, rows: Rows) -> Rows:
        return np.asarray(self.carried["line"].to_numpy()[rows])

    def files(self, rows: Rows) -> pa.Array:
        return self.carried["file"].take(rows).combine_chunks()


class _CarriedSd(_Carried, SdRecords):
    def __init__(self, carried: pa.Table) -> None:
        id_tag = json.loads(carried.schema.metadata[b"id_tag"])
        super().__init__(np.frombuffer(b"".join(carried["sd"].to_pylist()), np.uint8), id_tag)
        self.carried, self.line_count = carried, 0


class _CarriedTable(_Carried, TableRecords):
    def __init__(self, carried: pa.Table) -> None:
        self.carried = carried
        own = carried.select([name for name in carried.column_names if name.startswith(_OWN)])
        notation = next((notation for notation in get_args(Notation) if notation in carried.column_names), None)
        structures = notation and Spans.from_arrow(carried[notation].combine_chunks())
        super().__init__(own.rename_columns(list(self._columns(_OWN))), None, structures, notation)
        self.line_count = 0

    def text(self, row: int) -> str:
        return str(self.carried["record"][row].as_py())
