"""Lists of numbers that a user's function gives.

They travel as JSON, so that each is spelled as it was given, whatever shares its batch. Their type says which lists of
Arrow's they can become at the end.
"""

from __future__ import annotations

import json
from typing import Any, NamedTuple

import pyarrow as pa

from .batch import TEXT

_VENDOR = "molbag number lists"
_LARGEST_INTEGER = 2**63 - 1


class Shape(NamedTuple):
    depth: int
    """0 for an empty list, which suits any."""
    has_floats: bool

    def column_type(self) -> pa.DataType:
        return pa.opaque(TEXT, json.dumps(self), _VENDOR)

    def joined(self, other: Shape) -> Shape | None:
        suits = self.depth == other.depth or not (self.depth and other.depth)
        return Shape(max(self.depth, other.depth), self.has_floats or other.has_floats) if suits else None

    def arrow_type(self) -> pa.DataType:
        kind = pa.float64() if self.has_floats else pa.int64()
        for _ in range(max(self.depth, 1)):
            kind = pa.large_list(kind)
        return kind


def shape_of(value: list[Any]) -> Shape | None:
    """None unless it holds just numbers, all equally deep."""
    kinds = set(map(type, value))
    if kinds == {list}:
        inner = list(map(shape_of, value))
        shapes = list(filter(None, inner))
        if len(shapes) == len(inner) and len(depths := {max(shape.depth, 1) for shape in shapes}) == 1:
            return Shape(depths.pop() + 1, any(shape.has_floats for shape in shapes))
    elif kinds <= {int}:
        return Shape(1 if value else 0, False) if max(map(abs, value), default=0) <= _LARGEST_INTEGER else None
    elif kinds <= {int, float, type(None)} and float in kinds:
        return Shape(1, True)
    return None


def shape_in(kind: pa.DataType) -> Shape | None:
    is_ours = isinstance(kind, pa.OpaqueType) and kind.vendor_name == _VENDOR
    return Shape(*json.loads(kind.type_name)) if is_ours else None


def with_arrow_lists(schema: pa.Schema) -> pa.Schema:
    fields = (field.with_type(shape.arrow_type()) if (shape := shape_in(field.type)) else field for field in schema)
    return pa.schema(fields, schema.metadata)


def as_arrow_lists(texts: pa.Array, kind: pa.DataType) -> pa.Array:
    innermost = kind
    while pa.types.is_large_list(innermost):
        innermost = innermost.value_type
    read = json.JSONDecoder(parse_int=float if pa.types.is_floating(innermost) else None).decode
    return pa.array([None if text is None else read(text) for text in texts.to_pylist()], kind)
