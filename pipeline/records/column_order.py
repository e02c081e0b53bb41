"""The columns of a result whose tables each have only some of them."""

from __future__ import annotations

import json
from collections.abc import Iterable

import pyarrow as pa

from .batch import Batch
from .unify import unify_schemas

_TRAILING = b"trailing"


def table_of(batch: Batch) -> pa.Table:
    """Marks what stages have added, so that an SD tag that first shows up late still goes before it."""
    added = [] if batch.shown else [name for name in batch.added if name not in ("smiles", "id")]
    return batch.table().replace_schema_metadata({_TRAILING: json.dumps(added)})


def putting_last(names: list[str]) -> pa.Schema:
    """Joined with other schemas, it adds no column, and moves these to the end."""
    return pa.schema([], {_TRAILING: json.dumps(names)})


def joined_schema(schemas: Iterable[pa.Schema]) -> pa.Schema:
    """The same in any grouping of the schemas."""
    schemas = list(schemas)
    marks = (json.loads((schema.metadata or {}).get(_TRAILING, "[]")) for schema in schemas)
    trailing = list(dict.fromkeys(name for names in marks for name in names))
    joined = unify_schemas(schemas)
    names = [
        *(name for name in joined.names if name not in trailing),
        *(name for name in trailing if name in joined.names),
    ]
    return pa.schema(map(joined.field, names), {_TRAILING: json.dumps(trailing)})
