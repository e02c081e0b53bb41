"""Columns with a list of values in each row."""

from __future__ import annotations

import json
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...records.arrays import from_numpy, to_numpy
from ...records.batch import TEXT, Rows
from ...records.unify import as_text, is_json, json_text, unify_schemas


def item_schema(schemas: Iterable[pa.Schema]) -> pa.Schema:
    """Types that hold the values of all these tables, and suit a list in any format."""
    return pa.schema(
        field.with_type(TEXT) if pa.types.is_null(field.type) or isinstance(field.type, pa.BaseExtensionType) else field
        for field in unify_schemas(schemas)
    )


def is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind))


def lists_of_texts(values: pa.Array) -> pa.Array | None:
    """Null for a value that is no list, and None for a column that cannot have any."""
    if is_json(values.type):
        parsed = (json.loads(text or "null") for text in as_text(values).to_pylist())
        texts = [list(map(_item_text, each)) if isinstance(each, list) else None for each in parsed]
        return pa.array(texts, pa.large_list(TEXT))
    if not is_list(values.type):
        return None
    edges = np.append(0, np.cumsum(to_numpy(pc.list_value_length(values).fill_null(0)), dtype=np.int64))
    return pa.LargeListArray.from_arrays(from_numpy(edges), as_text(values.flatten()), mask=values.is_null())


def _item_text(item: object) -> str | None:
    return item if item is None or isinstance(item, str) else json_text(item)


def lists_by_group(values: pa.Array, groups: Rows, count: int, most: int | None = None) -> pa.Array:
    """The values of each of so many groups, in their order."""
    order, sizes = np.argsort(groups, kind="stable"), np.bincount(groups, minlength=count)
    if most is not None:
        order = order[np.arange(len(order)) - np.repeat(np.cumsum(sizes) - sizes, sizes) < most]
        sizes = np.minimum(sizes, most)
    return pa.LargeListArray.from_arrays(from_numpy(np.append(0, np.cumsum(sizes))), values.take(from_numpy(order)))


def lists_joined(lists: pa.Array, groups: Rows, count: int, most: int | None = None) -> pa.Array:
    """The lists of each group, one after another. A null is an empty one."""
    lengths = to_numpy(pc.list_value_length(lists).fill_null(0))
    return lists_by_group(lists.flatten(), groups.repeat(lengths), count, most)
