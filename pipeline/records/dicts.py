"""The rows of a table as Python's dicts."""

import json
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from .repeated_text import REPEATED, compacted
from .tables import only_chunk
from .unify import EXACT_NUMBERS, is_json


def dicts_of(table: pa.Table, keeps_nulls: bool = True) -> Iterator[dict[str, Any]]:
    names = table.column_names
    for values in zip(*map(_python_values, table.columns), strict=True) if names else [()] * len(table):
        yield {name: value for name, value in zip(names, values, strict=True) if keeps_nulls or value is not None}


def _python_values(column: pa.ChunkedArray) -> list[Any]:
    if column.type == REPEATED:
        shared = compacted(only_chunk(column))
        texts = shared.dictionary.to_pylist()
        return [None if at is None else texts[at] for at in shared.indices.to_pylist()]
    values: list[Any] = column.to_pylist()
    if column.type == EXACT_NUMBERS:
        return [None if text is None else int(text) if text.lstrip("-").isdecimal() else float(text) for text in values]
    return [None if text is None else json.loads(text) for text in values] if is_json(column.type) else values
