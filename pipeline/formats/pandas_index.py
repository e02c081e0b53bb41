"""The index of a DataFrame that pandas has saved as Parquet. It often holds the ids."""

from typing import Any

import numpy as np
import pyarrow as pa

from ..records.arrays import from_numpy

_UNNAMED = "__index_level_"


def _levels(schema: pa.Schema) -> list[Any]:
    """A column's name, or the description of a range, which is stored as nothing more."""
    try:
        return list((schema.pandas_metadata or {}).get("index_columns", ()))
    except ValueError:
        return []


def _named_range(schema: pa.Schema) -> dict[str, Any] | None:
    """One with no name only numbers the rows."""
    ranges = (level for level in _levels(schema) if isinstance(level, dict) and level.get("name") is not None)
    return next((level for level in ranges if str(level["name"]) not in schema.names), None)


def with_index(table: pa.Table, first_row: int) -> pa.Table:
    """Give some rows of a file the column of an index that is a named range."""
    if (level := _named_range(table.schema)) is None:
        return table
    values = level["start"] + level["step"] * np.arange(first_row, first_row + len(table))
    return table.append_column(str(level["name"]), from_numpy(values))


def index_position(schema: pa.Schema) -> int | None:
    """The index's column after `with_index`, unless it has several levels, or is numbers with no name."""
    if _named_range(schema):
        return len(schema.names)
    match _levels(schema):
        case [str(name)] if name in schema.names:
            at = schema.names.index(name)
            return None if name.startswith(_UNNAMED) and pa.types.is_integer(schema.types[at]) else int(at)
    return None
