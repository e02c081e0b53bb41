"""Single columns of a batch, in forms that do not depend on which rows share the batch."""

from __future__ import annotations

import json
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...formats.bytes.scan import ByteArray
from ...records.arrays import concatenated, from_numpy, or_empty, text_array, to_mask, to_numpy
from ...records.batch import TEXT, Batch, Mask, Rows, Spans
from ...records.repeated_text import REPEATED, taken
from ...records.unify import EXACT_NUMBERS, conform, json_text, unify_schemas, widened
from ..context.context import StageContext
from .packing import SHORT, eight_before, packed
from .text_keys import is_text_without_nulls, may_repeat

_BUCKETS, _FEWEST_SHARED_OUT = 4, 1000
_SAMPLED, _MOST_IN_THE_CACHE = 1024, 16384
_SPARSEST = 4
"""A table with a slot for each possible key may have this many slots a row."""


def column_of(name: str, batch: Batch, context: StageContext) -> pa.Array:
    """Nulls if no row has the column. Call `with_computed` first."""
    values = batch.column(name)
    if values is None and name in context.dialect.aliases:
        values = batch.column(context.dialect.aliases[name])
    if len(batch):
        context.sightings[name] += values is not None
    return pa.nulls(len(batch)) if values is None else values


def record_texts(batch: Batch, context: StageContext) -> pa.Array:
    """Each row's input record, as the file has it."""
    distinct, which = np.unique(batch.origins(), return_inverse=True)
    return taken(context.ledger.source.texts(distinct), which)


def texts_of(values: pa.Array) -> pa.Array:
    """Values of any type as text, which is empty for a null."""
    return or_empty(widened(values, TEXT))


def with_column(batch: Batch, name: str, values: pa.Array) -> Batch:
    """For a name that the user has chosen. A molecule's id is always text."""
    return batch.with_column(name, texts_of(values) if name == "id" and batch.records.notation else values)


def only_where(mask: Mask, values: pa.Array) -> pa.Array:
    return values.take(from_numpy(np.arange(len(values)), mask))


def earliest(first: pa.Array, second: pa.Array) -> pa.Array:
    """The first's values, and the second's where it has none, in a type that holds both."""
    kind = unify_schemas(pa.schema({"": part.type}) for part in (first, second)).types[0]
    both = pa.concat_arrays([widened(first, kind), widened(second, kind)])
    return both.take(np.arange(len(first)) + len(first) * to_mask(first.is_null()))


def as_key(values: pa.Array) -> pa.Array:
    """Values that can be grouped and sorted. NaN is null, and there is one zero."""
    kind = values.type
    if pa.types.is_dictionary(kind):
        return as_key(values.dictionary_decode())
    if pa.types.is_floating(kind) or kind == EXACT_NUMBERS:
        values = pc.add(widened(values, pa.float64()), 0.0)
        return pc.if_else(pc.is_nan(values), None, values)
    is_plain = pa.types.is_primitive(kind) or pa.types.is_decimal(kind) or pa.types.is_null(kind)
    if pa.types.is_nested(kind):
        return text_array([text and _with_whole_numbers(text) for text in widened(values, TEXT).to_pylist()])
    return values if is_plain else widened(values, TEXT)


def _with_whole_numbers(json_value: str) -> str:
    """Whether the 1 in a list has become 1.0 depends on the other lists of its batch."""
    return json_text(json.loads(json_value, parse_float=lambda text: json.loads(text.removesuffix(".0"))))


def united(tables: list[pa.Table], schema: pa.Schema | None = None) -> pa.Table:
    """One table of several whose columns and types may differ."""
    if schema is None:
        shared = {field.name for table in tables for field in table.schema if field.type == REPEATED}
        fields = unify_schemas(table.schema for table in tables)
        schema = pa.schema(field.with_type(REPEATED) if field.name in shared else field for field in fields)
    conformed = [table if table.schema == schema else conform(table, schema) for table in tables]
    return pa.concat_tables(conformed).combine_chunks() if tables else schema.empty_table()


def key_types(table: pa.Table, keys: list[str]) -> str:
    """Tables that differ in this must stay apart until the types of the whole input are known.

    An integer that is made a float on its way to being text loses digits, and so joins another key's group.
    """
    return str([table.field(name).type for name in keys])


def in_buckets(table: pa.Table, keys: list[str]) -> list[pa.Table]:
    """Its rows, shared out by the last byte of their first key. With no keys, or few rows, there is one bucket."""
    if not keys or len(table) < _FEWEST_SHARED_OUT:
        return [table]
    texts = Spans.from_arrow(texts_of(table[keys[0]].combine_chunks()))
    buckets = np.append(texts.data, np.uint8(0))[np.where(texts.starts < texts.ends, texts.ends - 1, -1)] % _BUCKETS
    return [table.filter(from_numpy(buckets == bucket)) for bucket in range(_BUCKETS)]


def groups_of(columns: Sequence[pa.Array], rows: int) -> tuple[Rows, Rows]:
    """Number the groups of rows that agree in all columns: each row's group, and each group's first row."""
    groups, size = np.zeros(rows, np.int64), 1
    for column in columns:
        codes, distinct = _codes(column)
        groups, size = (codes, distinct) if size == 1 else (groups * distinct + codes, size * distinct)
        if size > _SPARSEST * rows:
            groups, size = _hashed_codes(from_numpy(groups))
    firsts = np.full(size, rows)
    np.minimum.at(firsts, groups, np.arange(rows))
    is_first = np.zeros(rows + 1, np.bool_)
    is_first[firsts] = True
    firsts = np.flatnonzero(is_first[:rows])  # in order, which makes taking them quick
    numbers = np.empty(size, np.int64)
    numbers[groups[firsts]] = np.arange(len(firsts))
    return numbers.take(groups), firsts


def _codes(values: pa.Array) -> tuple[Rows, int]:
    """A number for each value, and a bound on those. Integers that lie close together need no hashing."""
    if pa.types.is_null(values.type) or not len(values):
        return np.zeros(len(values), np.int64), 1
    if values.type == pa.int64() and not values.null_count:
        integers = to_numpy(values)
        lowest, highest = int(integers.min()), int(integers.max())
        if highest - lowest < len(values):
            return integers - lowest, highest - lowest + 1
    if values.type == TEXT and not values.null_count:
        data = np.frombuffer(concatenated(values), np.uint8)
        if len(data) < SHORT * len(values) and data.min(initial=1):
            return _codes_of_short_texts(values, data)
    if is_text_without_nulls(values) and len(values) > _MOST_IN_THE_CACHE and _seldom_repeats(values):
        return _codes_of_rare_texts(values)
    return _hashed_codes(values)


def _seldom_repeats(values: pa.Array) -> bool:
    """A sample of n from d distinct values has about n * n / 2d repeats."""
    sample = values.take(from_numpy(np.arange(0, len(values), len(values) // _SAMPLED)))
    return bool((len(sample) - len(sample.unique())) * len(values) < len(sample) ** 2)


def _codes_of_rare_texts(texts: pa.Array) -> tuple[Rows, int]:
    """Only those that may repeat need a place in Arrow's hash table, which is slow once it outgrows the cache."""
    doubtful, codes = np.flatnonzero(may_repeat(texts)), np.arange(len(texts))
    among_doubtful, _ = _hashed_codes(texts.take(from_numpy(doubtful)))
    codes[doubtful] = doubtful[among_doubtful]
    return codes, len(texts)


def _codes_of_short_texts(texts: pa.Array, data: ByteArray) -> tuple[Rows, int]:
    edges = np.frombuffer(texts.buffers()[1], np.int64, len(texts) + 1, texts.offset * 8)
    lengths = np.diff(edges)
    codes, short_count = _hashed_codes(packed(eight_before(data), edges[1:] - edges[0], lengths))
    long = np.flatnonzero(lengths > SHORT)
    long_codes, long_count = _hashed_codes(texts.take(from_numpy(long)))
    codes[long] = long_codes + short_count
    return codes, short_count + long_count


def _hashed_codes(values: pa.Array) -> tuple[Rows, int]:
    encoded = pc.dictionary_encode(values, null_encoding="encode")
    return to_numpy(encoded.indices).astype(np.int64), len(encoded.dictionary)
