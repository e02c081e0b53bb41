"""Calls the user's function on a batch, and makes a batch of what it returns."""

from __future__ import annotations

import inspect
import time
import zlib
from asyncio import CancelledError
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...chem.edits import Edit, keeps_hydrogens, read_as_left
from ...chem.molecules import Molecule, quietly, read_whole
from ...chem.rereading import with_stated_stereo
from ...errors import MolbagError, RecordError, UsageError
from ...formats import conform, unify_schemas
from ...records.batch import Batch, Mask, Notation, Rows
from ...records.dicts import dicts_of
from ...records.tables import from_bytes, to_bytes
from ...user_code.loading import Loaded, explained
from ..columns.rewriting import Returned, rewritten
from ..context.context import NEW_COORDINATES, StageContext
from .records import Record, checked, restore_types, table_of

T = TypeVar("T")

ROW_COLUMN = "_row"
_ROWS_A_CALL = 2000
_LONG_TEXT = 1000
_CUTS_AFTER_A_DEATH = 16

_RowKey = tuple[int, int]


def _row_keys(origins: Rows) -> list[_RowKey]:
    """Each row's record, and which of that record's rows it is. A crash may change its place, but not these."""
    order = np.argsort(origins, kind="stable")
    repeats = np.empty_like(order)
    repeats[order] = np.arange(len(order)) - np.searchsorted(origins[order], origins[order])
    return list(zip(origins.tolist(), repeats.tolist(), strict=True))


def _content(row: Mapping[str, Any]) -> bytes:
    values = [_checksum(each) if type(each) is str and len(each) > _LONG_TEXT else each for each in row.values()]
    return repr([*row, values]).encode()


@lru_cache(maxsize=16)
def _checksum(text: str) -> int:
    """Cached, since each word of a document may carry the whole of it."""
    return zlib.crc32(text.encode(errors="replace"))


@contextmanager
def _rejecting() -> Iterator[None]:
    try:
        yield
    except (RecordError, MemoryError):
        raise
    except (Exception, SystemExit, CancelledError) as error:  # noqa: BLE001 - the user's code may raise anything
        raise RecordError(explained(error)) from None


@dataclass(frozen=True)
class UserCalls:
    loaded: Loaded
    fixed_columns: bool
    """Otherwise a null may only mean that other records of the batch have that column, and is left out."""
    context: StageContext
    implied: tuple[str, ...] = ()

    @property
    def function(self) -> Callable[..., Any]:
        return self.loaded.functions["function"]

    def each(self, batch: Batch, work: Callable[[Record], T], is_memorable: bool = True) -> tuple[Batch, list[T]]:
        """`is_memorable`: the result is all that comes of `work`, so after a crash it can stand in for the call."""
        batch = self.context.in_notation(batch, "smiles")
        rows = list(dicts_of(batch.table(), self.fixed_columns)) or [{}] * len(batch)

        for row, exact in zip(rows, batch.records.python_values(batch.rows) or (), strict=False):
            restore_types(
                row,
                exact,
                keep=("smiles", "id", *batch.records.declared) if batch.records.notation else batch.records.declared,
            )

        def molecule(position: int) -> Molecule:
            if drawing := batch.drawing(position):
                return read_as_left(drawing.encode())
            if notation := batch.records.notation:
                structure = batch.records.structures[int(batch.rows[position])]
                if notation == "molblock" and keeps_hydrogens(structure):
                    return read_as_left(structure)
                mol = copy(self.context.molecule(batch, position))
                return quietly(lambda: with_stated_stereo(mol, structure, notation))
            if "smiles" not in rows[position]:
                raise RecordError("the record has no `smiles`, so it has no molecule")
            return read_whole(str(rows[position]["smiles"]).encode(), "smiles")

        def call(position: int) -> T:
            with _rejecting():
                return work(Record(rows[position], partial(molecule, position)))

        if not is_memorable:
            return self.context.each(batch, call)
        keys = _row_keys(batch.origins())
        return self.context.each(batch, lambda at: self._once(keys[at], _content(rows[at]), call, at))

    def _once(self, key: Hashable, content: bytes, call: Callable[[Any], T], argument: Any) -> T:
        """Make the call, unless a process that has since died has made it.

        The content counts, since an earlier function that is called again may give other rows, or another order.
        """
        context = self.context
        key = context.block, context.first_step + context.step, key, zlib.crc32(content)
        result: tuple[T] | str | None = context.guard.recall(key)
        if result is None:
            try:
                result = (call(argument),)
            except RecordError as error:
                result = str(error)
            if not self.loaded.stores_only_on_close():
                context.guard.remember(key, result, self.loaded.flusher())
        if isinstance(result, str):
            raise RecordError(result)
        return result[0]

    def verdicts(self, batch: Batch) -> tuple[Batch, Mask]:
        if inspect.isgeneratorfunction(self.function) or inspect.iscoroutinefunction(self.function):
            raise UsageError("`keep` needs a function that returns true or false; this one yields or is async")
        batch, verdicts = self.each(batch, lambda record: bool(self.function(record)))
        return batch, np.array(verdicts, bool)

    def mapped(self, batch: Batch, returns_many: bool) -> Batch:
        def results(record: Record) -> list[tuple[dict[str, Any], Edit | None]]:
            given = record.get("smiles")
            returned = self.function(record)
            if returns_many and isinstance(returned, Mapping | str):
                raise RecordError(f"the function returned one {type(returned).__name__}; yield records, or use `map`")
            records = returned or () if returns_many else [returned]
            return [_with_edit(each, record, given, batch.records.notation) for each in records]

        batch, lists = self.each(batch, results)
        parents = np.repeat(np.arange(len(batch)), [len(records) for records in lists]).astype(np.int64)
        dicts = [record for records in lists for record, _ in records]
        edits = [edit for records in lists for _, edit in records]
        return self._batch_of(batch, Returned(parents, table_of(dicts), dicts, edits))

    def mapped_as_tables(self, batch: Batch) -> Batch:
        batch = self.context.in_notation(batch, "smiles")
        table = batch.table().append_column(ROW_COLUMN, pa.array(np.arange(len(batch))))
        failures: dict[int, str] = {}
        keys = _row_keys(batch.origins())
        parts = [
            part
            for start in range(0, len(batch), _ROWS_A_CALL)
            for part in self._tables_from(table.slice(start, _ROWS_A_CALL), keys, failures)
        ]
        schema = unify_schemas([*(part.schema for part in parts), table.select([ROW_COLUMN]).schema])
        result = pa.concat_tables([schema.empty_table(), *(conform(part, schema) for part in parts)])
        survivors = self.context.reject(batch, failures)
        survived = np.flatnonzero(np.isin(batch.rows, survivors.rows))
        result = result.filter(pc.field(ROW_COLUMN).isin(survived)).sort_by(ROW_COLUMN)
        parents = np.searchsorted(survived, result[ROW_COLUMN].to_numpy())
        return self._batch_of(
            survivors, Returned(parents, result.drop_columns(ROW_COLUMN), None, [None] * len(parents))
        )

    def _tables_from(self, table: pa.Table, keys: list[_RowKey], failures: dict[int, str]) -> Iterator[pa.Table]:
        """A call that fails is repeated on parts of the table, down to the records that are to blame."""
        first, rows, loaded = table[ROW_COLUMN][0].as_py(), len(table), self.loaded
        usual_seconds = rows * loaded.batch_seconds / max(loaded.batch_rows, 1)
        key, cuts = tuple(keys[first : first + rows]), _CUTS_AFTER_A_DEATH
        content = to_bytes(table.drop_columns(ROW_COLUMN).take(np.arange(rows)))  # a copy has no other rows' bytes
        try:
            with self.context.guarding(keys[first][0], rows, usual_seconds):
                cuts = 2  # an exception is cheap, where each death costs a new process
                packed, first_then, seconds = self._once(key, content, self._timed_call, table)
        except RecordError as error:
            if rows == 1:
                failures[first] = str(error)
            size = -(-rows // cuts)
            for start in range(0, rows, size) if rows > 1 else ():
                yield from self._tables_from(table.slice(start, size), keys, failures)
        else:
            loaded.batch_seconds, loaded.batch_rows = loaded.batch_seconds + seconds, loaded.batch_rows + rows
            returned = from_bytes(packed)
            renumbered = pc.add(returned[ROW_COLUMN], first - first_then)
            yield returned.drop_columns(ROW_COLUMN).append_column(ROW_COLUMN, renumbered)

    def _timed_call(self, table: pa.Table) -> tuple[bytes, int, float]:
        """As bytes, since a pickled slice of a table holds the whole table."""
        started = time.perf_counter()
        with _rejecting():
            returned = self.function(table := conform(table, unify_schemas([table.schema])))
        return to_bytes(_traced(returned, table)), table[ROW_COLUMN][0].as_py(), time.perf_counter() - started

    def _batch_of(self, batch: Batch, returned: Returned) -> Batch:
        returned_none = np.bincount(returned.parents, minlength=len(batch)) == 0
        self.context.drop(batch, ~returned_none, lambda _: "the function returned no record for it")
        if any(edit and edit.has_new_coordinates for edit in returned.edits):
            self.context.sightings[NEW_COORDINATES] += 1
        return rewritten(batch, returned, self.context, self.implied)


def _with_edit(
    returned: object, record: Record, given: Any, notation: Notation | None
) -> tuple[dict[str, Any], Edit | None]:
    """A returned record's columns, and what has been done to its molecule. A new `smiles` outweighs that."""
    columns = checked(returned)
    source = returned if isinstance(returned, Record) else record
    if (smiles := columns.get("smiles")) not in (None, given):
        with suppress(RecordError):  # `mol` may be left over from the making of the SMILES, in any state
            if (edit := source.edit(notation == "molblock")) and edit.is_substance(str(smiles), str(given)):
                return columns, edit._replace(smiles=None)
        return columns, None
    edit = source.edit(notation == "molblock")
    if edit and (smiles is not None or notation is None):
        columns["smiles"] = edit.smiles or given
    return columns, edit


def _traced(returned: object, given: pa.Table) -> pa.Table:
    """The function's table, with the row that each of its rows came of."""
    rows = given[ROW_COLUMN]
    try:
        table = pa.table(returned)
    except (TypeError, ValueError, pa.ArrowException) as error:
        raise MolbagError(f"`map_batches` needs an Arrow table, and got {type(returned).__name__}: {error}") from None
    table = table.select([name for name in table.column_names if not name.startswith("__index_level_")])
    if ROW_COLUMN in table.column_names and pc.all(pc.is_in(table[ROW_COLUMN], rows), min_count=0).as_py():
        return table
    if ROW_COLUMN in table.column_names or len(table) != len(rows) or _is_reordered(table, given):
        raise MolbagError(
            f"`map_batches` got {len(table)} rows back for {len(rows)}. A function that drops, adds or moves rows "
            f"must keep the column `{ROW_COLUMN}` as it is, so that each record can be accounted for"
        )
    return table.append_column(ROW_COLUMN, rows)


def _is_reordered(table: pa.Table, given: pa.Table) -> bool:
    shared = (name for name in ("id", "smiles") if name in table.column_names and name in given.column_names)
    pairs = ((table[name].to_pylist(), given[name].to_pylist()) for name in shared)
    return any(new != old and Counter(map(str, new)) == Counter(map(str, old)) for new, old in pairs)
