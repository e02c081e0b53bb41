"""Records carried from one pass to the next, with all that is needed to write or reject them later."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict
from functools import cached_property, partial
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...formats.jsonl import JsonKeys, JsonRecords
from ...formats.parquet import ParquetRecords, row_texts
from ...formats.sdf import SdIds, SdRecords
from ...records.arrays import concatenated, text_array, to_mask
from ...records.arrays import joined as concatenation
from ...records.batch import TEXT, Batch, Mask, Records, Rows, Spans
from ...records.dialect import Dialect
from ...records.ledger import Ledger
from ...records.repeated_text import taken
from ...records.tables import TableRecords, only_chunk
from ...records.unify import as_text, unify_schemas
from ..columns.values import record_texts, united
from ..context.context import StageContext
from .interface import NextSplit, Places

_OWN, ADDED = "own:", "added:"


def is_carried_raw(records: Records) -> bool:
    """Such records are read again afterwards, so their columns owe nothing to the records that were left behind."""
    return isinstance(records, SdRecords | JsonRecords)


def carried_table(batch: Batch, context: StageContext) -> pa.Table:
    """Tables with the same metadata are of one kind, and can be joined."""
    source, records, origins = context.ledger.source, batch.records, batch.origins()
    files, source_files = source.files(origins), source.source_files(origins)
    numbers = {"file_number": source.file_numbers(origins), "copy": batch.copies()}
    columns = {
        "origin": origins + context.first_origin,
        "block": np.full(len(batch), context.block, np.int32),
        "line": source.lines(origins),
        **({} if files is None else {"file": files}),
        **({} if source_files.null_count == len(batch) else {"source_file": source_files}),
        **{name: values for name, values in numbers.items() if values.any()},
        **({} if batch.converted is None else {"converted": batch.converted.to_arrow()}),
        **({} if batch.drawings is None else {"drawing": batch.drawings}),
        **({} if batch.suffixes is None else {"suffix": batch.suffixes}),
        **{ADDED + name: column for name, column in batch.added.items()},
    }
    kind: dict[str, Any] = {"shown": batch.shown, "printed": records.printed, "notation": records.notation}
    kind |= {"columns_vary": records.columns_vary, "dialect": asdict(context.dialect)}
    if is_carried_raw(records):
        columns |= {_OWN + name: values.take(batch.rows) for name, values in records.declared.items()}
    if isinstance(records, SdRecords):
        kind["sd_ids"], columns["sd"] = asdict(records.id_source), _whole_records(records, batch.rows)
    elif isinstance(records, JsonRecords):
        kind["keys"], columns["record"] = asdict(records.keys), record_texts(batch, context)
    else:
        kind["stored"] = source.stored_types() if isinstance(source, ParquetRecords) else None
        is_as_stored = isinstance(records, ParquetRecords) and records.is_as_stored
        texts = pa.nulls(len(batch), TEXT) if is_as_stored else record_texts(batch, context)
        own = {_OWN + name: column for name, column in records.columns(batch.rows).items()}
        columns |= {"record": texts, "id": records.ids(batch.rows), **own}
        if not records.columns_vary:  # so that no file's columns move up to those of an earlier one
            kind["own"] = [(field.name, str(field.type)) for field in unify_schemas([pa.table(own).schema])]
        if records.notation:
            columns["structure"] = _structures(batch)
    return pa.table(columns, metadata={"kind": json.dumps(kind)})


def _structures(batch: Batch) -> pa.Array:
    """Neighbours that are copies of one record share theirs."""
    texts = batch.structures().to_arrow()
    if len(texts) < 2 or (np.diff(batch.origins()) > 0).all():
        return texts
    is_new = np.append(True, to_mask(pc.not_equal(texts[1:], texts[:-1])))
    return taken(texts.filter(is_new), np.cumsum(is_new) - 1)


def _whole_records(records: SdRecords, rows: Rows) -> pa.Array:
    data = np.frombuffer(records.as_they_came(rows), np.uint8)
    edges = np.append(SdRecords(data, SdIds()).originals.starts, len(data))
    return pa.Array.from_buffers(pa.large_binary(), len(rows), [None, pa.py_buffer(edges), pa.py_buffer(data)])


def kind_of(carried: pa.Table) -> bytes:
    return bytes(carried.schema.metadata[b"kind"])


def of_kind(table: pa.Table, kind: bytes) -> pa.Table:
    return table.replace_schema_metadata({"kind": kind})


def joined(tables: Iterable[pa.Table]) -> list[pa.Table]:
    """Neighbours of one kind become one table, so that the rows of a record are in the same one."""
    return [of_kind(united(list(alike)), kind) for kind, alike in groupby(tables, kind_of)]


def with_rows(tables: list[pa.Table]) -> Iterator[tuple[pa.Table, slice]]:
    """Each table, and which of their rows it has."""
    start = 0
    for table in tables:
        yield table, slice(start, start + len(table))
        start += len(table)


def with_added(carried: pa.Table, columns: Mapping[str, pa.Array]) -> pa.Table:
    """As `Batch.with_column` would have made it."""
    for name, values in columns.items():
        is_new = ADDED + name not in carried.column_names
        at = carried.num_columns if is_new else carried.column_names.index(ADDED + name)
        carried = (carried.add_column if is_new else carried.set_column)(at, ADDED + name, values)
    return showing(carried, [*(json.loads(kind_of(carried))["shown"] or ()), *columns])


def showing(carried: pa.Table, names: list[str]) -> pa.Table:
    """If a stage has chosen its columns, with these first. Those that it lacks are null."""
    kind = json.loads(kind_of(carried))
    kind["shown"] = None if kind["shown"] is None else list(dict.fromkeys((*names, *kind["shown"])))
    return of_kind(carried, json.dumps(kind).encode())


def placed(carried: pa.Table, places: Places) -> pa.Table:
    """Give the rows their files and true line numbers, which are known only once the splits before theirs are done."""
    if "file" in carried.column_names:
        return carried
    blocks = carried["block"].to_numpy()
    lines = carried["line"].to_numpy() + np.array([line for _, line in places], np.int64)[blocks]
    files = text_array([file for file, _ in places]).take(blocks)
    return carried.drop_columns("line").append_column("line", pa.array(lines)).append_column("file", files)


def carried_split(load: Callable[[], Iterable[pa.Table]], places: Places) -> NextSplit:
    """`places` are for the tables that are not placed yet."""
    return NextSplit(load, partial(_placed_records, places))


def _placed_records(places: Places, carried: pa.Table) -> Records:
    return carried_records(placed(carried, places))


def filtered_records(carried: pa.Table, passes: Mask, objection: Callable[[int], str]) -> pa.Table:
    """The records that have no row that passes, for `Workers.save_filtered`. The table must be placed."""
    records = carried_records(carried)
    origins = records.origins(np.arange(len(records)))
    ledger = Ledger(records, [""], saves_filtered=True)
    ledger.note_arrival(1, origins[passes])
    ledger.note_drops(0, {int(origins[row]): objection(row) for row in np.flatnonzero(~passes).tolist()})
    return ledger.dropped(0, 0)


def carried_records(carried: pa.Table) -> Records:
    kind = json.loads(kind_of(carried))
    reader = _CarriedSd if "sd_ids" in kind else _CarriedJson if "keys" in kind else _CarriedTable
    return reader(carried.combine_chunks(), kind)


def _columns(carried: pa.Table, prefix: str) -> dict[str, pa.Array]:
    names = (name for name in carried.column_names if name.startswith(prefix))
    return {name.removeprefix(prefix): only_chunk(carried[name]) for name in names}


class _Carried(Records):
    def _adopt(self, carried: pa.Table, kind: dict[str, Any]) -> None:
        self.carried, self.line_count, self.columns_vary = carried, 0, kind["columns_vary"]
        self.shown, self.printed = (None if kind[key] is None else tuple(kind[key]) for key in ("shown", "printed"))
        self.dialect = Dialect(**kind["dialect"])
        if is_carried_raw(self):
            self.declared = _columns(carried, _OWN)

    @cached_property
    def _first_of_origin(self) -> Rows:
        origins = self.carried["origin"].to_numpy()
        if (origins[1:] > origins[:-1]).all():
            return np.arange(len(origins))
        _, first_rows, which = np.unique(origins, return_index=True, return_inverse=True)
        return np.asarray(first_rows[which])

    def origins(self, rows: Rows) -> Rows:
        return self._first_of_origin[rows]

    def batch(self, rows: Rows) -> Batch:
        added = {name: column.take(rows) for name, column in _columns(self.carried, ADDED).items()}
        drawings, suffixes, converted = (
            self._taken(name, rows) if name in self.carried.column_names else None
            for name in ("drawing", "suffix", "converted")
        )
        spans = None if converted is None or converted.null_count else Spans.from_arrow(converted)
        return Batch(self, rows, added, spans, self.shown, drawings, suffixes)

    def _taken(self, name: str, rows: Rows) -> pa.Array:
        return only_chunk(self.carried[name]).take(rows)

    def _integers(self, name: str, rows: Rows) -> Rows:
        """Zeros are not carried."""
        if name not in self.carried.column_names:
            return np.zeros(len(rows), np.int64)
        return np.asarray(self._taken(name, rows).fill_null(0).to_numpy())

    def lines(self, rows: Rows) -> Rows:
        return self._integers("line", rows)

    def copies(self, rows: Rows) -> Rows:
        return self._integers("copy", rows)

    def file_numbers(self, rows: Rows) -> Rows:
        return self._integers("file_number", rows)

    def source_files(self, rows: Rows) -> pa.Array:
        is_carried = "source_file" in self.carried.column_names
        return self._taken("source_file", rows) if is_carried else super().source_files(rows)

    def files(self, rows: Rows) -> pa.Array:
        return self._taken("file", rows)


class _CarriedSd(_Carried, SdRecords):
    def __init__(self, carried: pa.Table, kind: dict[str, Any]) -> None:
        super().__init__(np.frombuffer(concatenated(only_chunk(carried["sd"])), np.uint8), SdIds(**kind["sd_ids"]))
        self._adopt(carried, kind)


class _CarriedJson(_Carried, JsonRecords):
    def __init__(self, carried: pa.Table, kind: dict[str, Any]) -> None:
        super().__init__(
            concatenated(concatenation(as_text(only_chunk(carried["record"])), "\n")), JsonKeys(**kind["keys"])
        )
        self._adopt(carried, kind)


class _CarriedTable(_Carried, TableRecords):
    def __init__(self, carried: pa.Table, kind: dict[str, Any]) -> None:
        own = carried.select([name for name in carried.column_names if name.startswith(_OWN)])
        structures = kind["notation"] and Spans.from_arrow(as_text(only_chunk(carried["structure"])))
        super().__init__(own.rename_columns(list(_columns(carried, _OWN))), None, structures, kind["notation"])
        self._adopt(carried, kind)
        self._stored_names = list(kind["stored"] or ())

    def ids(self, rows: Rows) -> pa.Array:
        return self._taken("id", rows)

    def text(self, row: int) -> str:
        return str(self.texts(np.array([row]))[0].as_py())

    def texts(self, rows: Rows) -> pa.Array:
        texts = as_text(self._taken("record", rows))
        if not (texts.null_count and self._stored_names):
            return texts
        identity = ["structure", "id"] if self.notation else []
        names = [*identity, *(_OWN + name for name in self._stored_names[len(identity) :])]
        return pc.coalesce(texts, row_texts(self._stored_names, (self._taken(name, rows) for name in names)))
