"""One schema for tables whose columns and types differ."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .arrays import from_numpy, text_array
from .batch import TEXT
from .number_lists import as_arrow_lists, shape_in
from .repeated_text import REPEATED, in_small_slices

JSON = pa.json_(TEXT)
"""Lists and objects from JSON lines, whose shapes may differ from row to row."""
EXACT_NUMBERS = pa.opaque(TEXT, "number", "molbag")
"""Floats beside integers that a float would spell otherwise. Stages see each as it is, and a file gets floats."""
SAME_AS_FLOAT = 10**10
"""An integer below this has the same value and spelling as a float."""

_STANDS_FOR = [(REPEATED, TEXT), (EXACT_NUMBERS, pa.float64())]


def unify_schemas(schemas: Iterable[pa.Schema]) -> pa.Schema:
    """The columns in order of first appearance. Grouping the schemas in any way gives the same result."""
    types: dict[str, list[pa.DataType]] = {}
    for schema in schemas:
        for field in schema:
            types.setdefault(field.name, []).append(_final(field.type))
    return pa.schema({name: reduce(_wider, kinds) for name, kinds in types.items()})


def _final(kind: pa.DataType) -> pa.DataType:
    return next((final for passing, final in _STANDS_FOR if kind == passing), kind)


def _wider(one: pa.DataType, other: pa.DataType) -> pa.DataType:
    if one == other or pa.types.is_null(other):
        return one
    if pa.types.is_null(one):
        return other
    if is_json(one) and is_json(other):
        shape, other_shape = shape_in(one), shape_in(other)
        both = shape and other_shape and shape.joined(other_shape)
        return both.column_type() if both else JSON
    if _fits_int64(one) and _fits_int64(other):
        return pa.int64()
    if all(_fits_int64(kind) or pa.types.is_floating(kind) for kind in (one, other)):
        return pa.float64()
    return TEXT


def is_json(kind: pa.DataType) -> bool:
    return bool(kind == JSON or shape_in(kind))


def _fits_int64(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) and kind != pa.uint64())


def conform(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """Give the table the schema's columns and types. Those that it lacks are null."""
    present = dict(zip(table.column_names, table.columns, strict=True))
    columns = [
        pa.chunked_array([widened(chunk, field.type) for chunk in present[field.name].chunks], field.type)
        if field.name in present
        else pa.nulls(len(table), field.type)
        for field in schema
    ]
    return pa.Table.from_arrays(columns, schema=schema)


def conformed(tables: Iterable[pa.Table], schema: pa.Schema) -> Iterator[pa.Table]:
    """Like `conform`, in slices that stay small however much that adds."""
    return (conform(part, schema) for table in tables for part in in_small_slices(table, len(schema)))


def mixed(parts: Sequence[pa.Array]) -> list[pa.Array]:
    """One column's values of several types, in one type. It does not matter which values share a batch."""
    common = unify_schemas(pa.schema({"": part.type}) for part in parts).types[0]
    integers = (pc.min_max(part).as_py().values() for part in parts if pa.types.is_integer(part.type))
    if pa.types.is_floating(common) and any(abs(end) >= SAME_AS_FLOAT for ends in integers for end in ends):
        return [pa.ExtensionArray.from_storage(EXACT_NUMBERS, as_text(part)) for part in parts]
    return [widened(part, common) for part in parts]


def widened(values: pa.Array, kind: pa.DataType) -> pa.Array:
    if values.type == kind:
        return values
    if pa.types.is_null(values.type):
        return pa.nulls(len(values), kind)
    if values.type == EXACT_NUMBERS:
        floats = values.storage.cast(pa.float64())
        is_integer = pc.match_substring_regex(values.storage, r"^-?\d+$")
        return pc.if_else(is_integer, values.storage, widened(floats, TEXT)) if kind == TEXT else widened(floats, kind)
    if shape_in(values.type) and is_json(kind):
        return pa.ExtensionArray.from_storage(kind, values.storage)
    if shape_in(values.type) and pa.types.is_large_list(kind):
        return as_arrow_lists(values.storage, kind)
    if kind == REPEATED:
        return widened(values, TEXT).dictionary_encode().cast(REPEATED)
    if kind == TEXT:
        return _whole_numbers_as_integers(values) if pa.types.is_floating(values.type) else as_text(values)
    return values.cast(kind, safe=False)


def _whole_numbers_as_integers(values: pa.Array) -> pa.Array:
    """An integer must give the same text whether or not it was widened to a float on the way. NaN stays missing."""
    values = values.cast(pa.float64())
    values = pc.if_else(pc.is_nan(values), pa.nulls(len(values), values.type), values)
    exact = pc.less_equal(pc.abs(values), from_numpy(np.array([2.0**53]))[0])
    whole = pc.and_(exact, pc.equal(pc.floor(values), values))
    return pc.if_else(whole, values.cast(pa.int64(), safe=False).cast(TEXT), values.cast(TEXT))


def as_text(values: pa.Array) -> pa.Array:
    """Spell values of any type: nested ones as JSON, and bytes that are not UTF-8 with escapes. Nulls stay."""
    if isinstance(values, pa.ExtensionArray) and values.type != pa.uuid():
        return as_text(values.storage)
    if pa.types.is_dictionary(values.type):
        return as_text(values.dictionary_decode())
    if values.type != pa.uuid():
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return values.cast(TEXT)
    spell = json_text if pa.types.is_nested(values.type) else _spelled
    return text_array([None if value is None else spell(value) for value in values.to_pylist()])


def json_text(value: object) -> str:
    """Strict JSON, in which NaN and the infinities are null."""
    try:
        return json.dumps(value, ensure_ascii=False, allow_nan=False, default=_spelled)
    except ValueError:
        return json_text(json.loads(json.dumps(value, default=_spelled), parse_constant=lambda _: None))


def _spelled(value: object) -> str:
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)
