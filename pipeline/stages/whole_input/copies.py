"""Gives the first record with each key the number of its copies, and lists of their values.

The values of all rows are shuffled by their keys. Each bucket makes the lists, and those go back to the parts.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...records.arrays import from_numpy
from ...records.batch import TEXT, Rows
from ...records.tables import from_bytes, only_chunk, to_bytes
from ...records.unify import conform
from ...storage.location import Location
from ..columns.lists import item_schema, lists_by_group
from ..columns.values import groups_of
from .carried import with_added, with_rows
from .interface import Part, ShuffleInput, Workers
from .stored import StoredTable, load, store

COPIES = "copies"
_KEY, _ROW, _ADDED = "key", "row", "added:"


def packed_values(values: list[pa.Table], keys: pa.Array, rows: Rows) -> tuple[bytes, list[bytes]]:
    """A section, and the schemas of its values. `rows` has for each value the row that first has its key."""
    tables = [
        table.rename_columns([_ADDED + name for name in table.column_names])
        .append_column(_KEY, keys[own])
        .append_column(_ROW, from_numpy(rows[own]))
        for table, own in with_rows(values)
    ]
    schemas = (table.drop_columns([_KEY, _ROW]).schema for table in tables)
    return to_bytes(*tables), list(dict.fromkeys(to_bytes(schema.empty_table()) for schema in schemas))


def collected(parts: list[Part], starts: Sequence[int], workers: Workers) -> tuple[pa.Schema, list[list[StoredTable]]]:
    """The schema of the values, and for each part a row for each record that is kept."""
    schemas = dict.fromkeys(schema for part in parts for schema in part.note["collected"])
    items = item_schema(from_bytes(schema).schema for schema in schemas)
    inputs = [
        ShuffleInput(partial(_values, items, part, start), part.sections[2].size)
        for part, start in zip(parts, starts, strict=True)
    ]
    lists = workers.group(inputs, _KEY, partial(_stored_lists, workers.folder, items))
    return items, workers.deal(list(chain.from_iterable(lists)), _ROW, starts)


def _schema(items: pa.Schema) -> pa.Schema:
    return pa.schema([*items, (_KEY, pa.large_binary()), (_ROW, pa.int64())])


def _values(items: pa.Schema, part: Part, start: int) -> pa.Table:
    """A row with no key gets one of its own, which starts with a byte that no other does."""
    table = pa.concat_tables(conform(table, _schema(items)) for table in part.sections[2].tables()).combine_chunks()
    keys, rows = only_chunk(table[_KEY]), pc.add(only_chunk(table[_ROW]), start)
    if keys.null_count:
        own = pc.binary_replace_slice(rows.cast(TEXT).cast(keys.type), 0, 0, b"\xfe")
        keys = pc.coalesce(keys, own)
    return table.drop_columns([_KEY, _ROW]).append_column(_KEY, keys).append_column(_ROW, rows)


def _lists(items: pa.Schema, bucket: pa.Table) -> pa.Table:
    groups, firsts = groups_of([only_chunk(bucket[_KEY])], len(bucket))
    lists = {name: lists_by_group(only_chunk(bucket[name]), groups, len(firsts)) for name in items.names}
    copies = from_numpy(np.bincount(groups, minlength=len(firsts)))
    return pa.table({_ROW: bucket[_ROW].take(from_numpy(firsts)), _ADDED + COPIES: copies, **lists})


def _stored_lists(folder: Location, items: pa.Schema, bucket: pa.Table) -> list[StoredTable]:
    return store(folder, [_lists(items, bucket)])


def with_copies(survivors: list[pa.Table], items: pa.Schema, lists: list[StoredTable]) -> list[pa.Table]:
    """Of one part."""
    table = pa.concat_tables(load(lists) or [_lists(items, _schema(items).empty_table())]).sort_by(_ROW)
    columns = {name.removeprefix(_ADDED): only_chunk(table[name]) for name in table.column_names if name != _ROW}
    return [
        with_added(own, {name: values[rows] for name, values in columns.items()}) for own, rows in with_rows(survivors)
    ]
