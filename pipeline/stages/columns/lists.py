"""Columns with a list of values in each row."""

from __future__ import annotations

import json
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...records.arrays import from_numpy, to_mask, to_numpy
from ...records.batch import TEXT, Rows
from ...records.unify import json_text, unify_schemas

_MAY_BE_A_LIST = r'(?s)^\[\s*(["\[\]{-]|\d+\s*[.,eE\]]|true|false|null)'
"""Unlike a SMILES that starts with a bracket."""
_read_json = json.JSONDecoder(parse_int=str, parse_float=str).decode


def item_schema(schemas: Iterable[pa.Schema]) -> pa.Schema:
    """Types that hold the values of all these tables, and suit a list in any format."""
    return pa.schema(
        field.with_type(TEXT) if pa.types.is_null(field.type) or isinstance(field.type, pa.BaseExtensionType) else field
        for field in unify_schemas(schemas)
    )


def is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind))


def lists_in(texts: pa.Array) -> dict[int, list[str]]:
    """By row, the items of the texts that spell a list in JSON, as every format that has no lists does."""
    lists = {}
    for row in np.flatnonzero(to_mask(pc.match_substring_regex(texts, _MAY_BE_A_LIST))).tolist():
        with suppress(ValueError, RecursionError):
            lists[row] = list(map(_item_text, _read_json(texts[row].as_py())))
    return lists


def _item_text(item: object) -> str:
    return item if isinstance(item, str) else "" if item is None else json_text(item)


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
