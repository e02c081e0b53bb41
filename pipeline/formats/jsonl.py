"""JSON lines: one object on each line."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..batch import TEXT, Notation, Records, Rows, Spans
from ..errors import MolbagError, RecordError
from .arrays import concatenated, from_numpy, joined, literal, or_empty, text_array
from .base import Block, ReadOptions, TableWriter
from .blocks import TextLayout
from .columns import choose_columns, distinct_names
from .encoding import as_utf8
from .sample import Sample
from .scan import LF, SPACE, ending_in_newline, positions, starts_after, trimmed
from .schema import JSON, as_text, conform, json_text, unify_schemas, widened
from .smi import NO_SMILES

_ROWS_SEEN = 40
_SURELY_SHALLOW = 1500
"""The bytes in which JSON can neither nest too deeply for Python nor spell too long a number."""
_INT64 = range(-(2**63), 2**63)
_NUMPY_TYPES = {bool: np.bool_, int: np.int64, float: np.float64}


def _load(line: bytes) -> dict[str, Any]:
    try:
        value = json.loads(line.decode())
    except json.JSONDecodeError as error:
        raise RecordError(f"not valid JSON: {error.msg.removesuffix(' at')} at character {error.pos + 1}") from None
    except (ValueError, RecursionError):
        raise RecordError("the JSON is nested too deeply or has too long a number") from None
    if not isinstance(value, dict):
        raise RecordError("the line is not a JSON object")
    return value


def _fields(line: bytes) -> dict[str, Any]:
    with suppress(RecordError):
        return _load(line)
    return {}


def _lines(block: Block) -> Spans:
    data = ending_in_newline(as_utf8(np.frombuffer(block, np.uint8)))
    ends = positions(data, lambda piece: piece == LF)
    return trimmed(Spans(data, starts_after(ends), ends))


def inspect_json_lines(sample: Sample, options: ReadOptions) -> JsonLinesLayout:
    lines = _lines(sample.data)
    objects = list(filter(None, (_fields(lines[at]) for at in range(len(lines)))))
    if not objects:
        raise MolbagError(f"{sample.file.name} is not JSON lines: none of its first lines is one whole JSON object")
    names = list({name: None for fields in objects for name in fields})
    values = ([fields.get(name) for fields in objects[:_ROWS_SEEN]] for name in names)
    cells = [[value.strip() for value in column if isinstance(value, str)] for column in values]
    smiles_at, id_at = choose_columns(sample.file.name, names, cells, options)
    own = distinct_names(name for at, name in enumerate(names) if at not in (smiles_at, id_at))
    return JsonLinesLayout(
        smiles_key=names[smiles_at],
        id_key="id" if id_at is None else names[id_at],
        columns=("smiles", "id", *own),
        **sample.after(0),
    )


@dataclass(frozen=True, kw_only=True)
class JsonLinesLayout(TextLayout):
    format: str = "jsonl"
    smiles_key: str = "smiles"
    id_key: str = "id"

    def describe(self) -> str:
        keys = [f"SMILES in {self.smiles_key!r}", f"id in {self.id_key!r}"]
        return ", ".join(["JSON lines", *keys, *self.packing.describe()])

    def parse(self, block: Block) -> JsonRecords:
        return JsonRecords(self, _lines(block))


def _suit_arrow(lines: Spans) -> bool:
    """Whether every line that Arrow accepts is also one object to Python, which reads the other columns."""
    if (lines.data[lines.starts] != ord("{")).any() or (lines.data[lines.ends - 1] != ord("}")).any():
        return False
    text = lines.data.tobytes()
    if b"-NaN" in text or (b"Inf" in text and re.search(rb"Inf\s*[,}\]]", text)):
        return False
    return all(_fields(lines[row]) for row in np.flatnonzero(lines.ends - lines.starts > _SURELY_SHALLOW).tolist())


class JsonRecords(Records):
    notation: Notation = "smiles"

    def __init__(self, layout: JsonLinesLayout, lines: Spans):
        self._layout = layout
        self.line_count = len(lines)
        self._numbers = np.flatnonzero(lines.starts < lines.ends)
        self._lines = lines.take(self._numbers)
        smiles, faults = self._smiles_at_once() or self._smiles_line_by_line()
        self.structures = Spans.from_arrow(pc.ascii_trim_whitespace(or_empty(smiles)))
        empty = np.flatnonzero(self.structures.starts == self.structures.ends).tolist()
        self.faults: Mapping[int, str] = {row: faults.get(row, NO_SMILES) for row in empty}

    def _smiles_at_once(self) -> tuple[pa.Array, dict[int, str]] | None:
        """Arrow reads a block of sound lines fast, but cannot go on after a bad one."""
        from pyarrow import json as arrow_json

        lines = self._lines
        if not len(lines) or not _suit_arrow(lines):
            return None
        try:
            table = arrow_json.read_json(
                pa.BufferReader(pa.py_buffer(lines.data)),
                arrow_json.ReadOptions(use_threads=False, block_size=len(lines.data) + 1),
                arrow_json.ParseOptions(pa.schema({self._layout.smiles_key: TEXT}), unexpected_field_behavior="ignore"),
            )
            table.validate(full=True)
        except pa.ArrowInvalid:
            return None
        return (table.column(0).combine_chunks(), {}) if len(table) == len(lines) else None

    def _smiles_line_by_line(self) -> tuple[pa.Array, dict[int, str]]:
        smiles: list[str | None] = [None] * len(self._lines)
        faults = {}
        for row in range(len(smiles)):
            try:
                value = _load(self._lines[row]).get(self._layout.smiles_key)
            except RecordError as error:
                faults[row] = str(error)
                continue
            if isinstance(value, str | None):
                smiles[row] = value
            else:
                faults[row] = f"the value of {self._layout.smiles_key!r} is not text"
        return text_array(smiles), faults

    def lines(self, rows: Rows) -> Rows:
        return self._numbers[rows]

    def text(self, row: int) -> str:
        return self._lines[row].decode()

    def ids(self, rows: Rows) -> pa.Array:
        values = (_fields(self._lines[row]).get(self._layout.id_key) for row in rows.tolist())
        return text_array(
            ["" if value is None else value if isinstance(value, str) else json_text(value) for value in values]
        )

    def own_columns(self, rows: Rows) -> dict[str, pa.Array]:
        columns: dict[str, list[Any]] = {}
        for at, row in enumerate(rows.tolist()):
            fields = _fields(self._lines[row])
            fields.pop(self._layout.smiles_key, None)
            fields.pop(self._layout.id_key, None)
            for name, value in zip(_column_names(tuple(fields)), fields.values(), strict=True):
                if name not in columns:
                    columns[name] = [None] * len(rows)
                columns[name][at] = value
        return {name: _typed(values) for name, values in columns.items()}


@lru_cache(maxsize=256)
def _column_names(keys: tuple[str, ...]) -> list[str]:
    return distinct_names(key.encode(errors="replace").decode() for key in keys)


def _typed(values: Sequence[Any]) -> pa.Array:
    """Values of mixed types are widened by the rule that joins blocks, so it does not matter which share a block."""
    kinds = [str if type(value) is int and value not in _INT64 else type(value) for value in values]
    parts = [
        _of_one_type(kind, [value if own is kind else None for value, own in zip(values, kinds, strict=True)])
        for kind in set(kinds) - {type(None)}
    ]
    if len(parts) < 2:
        return parts[0] if parts else pa.nulls(len(values))
    common = unify_schemas(pa.schema({"": part.type}) for part in parts).types[0]
    parts = [widened(part, common) for part in parts]
    return (
        pa.ExtensionArray.from_storage(JSON, pc.coalesce(*(part.storage for part in parts)))
        if common == JSON
        else pc.coalesce(*parts)
    )


def _of_one_type(kind: type, values: Sequence[Any]) -> pa.Array:
    if kind in _NUMPY_TYPES:
        present = np.array([value is not None for value in values], np.bool_)
        return from_numpy(np.array([0 if value is None else value for value in values], _NUMPY_TYPES[kind]), present)
    spell = str if kind is str else json_text
    texts = text_array([None if value is None else spell(value) for value in values])
    return texts if kind is str else pa.ExtensionArray.from_storage(JSON, texts)


class JsonLinesWriter(TableWriter):
    def write(self, schema: pa.Schema, tables: Iterable[pa.Table], sink: BinaryIO) -> None:
        keys = [f"{', ' if at else '{'}{json_text(name)}: " for at, name in enumerate(schema.names)]
        for table in tables:
            for batch in conform(table, schema).to_batches() if keys else ():
                values = [pc.coalesce(_json_values(column), literal("null")) for column in batch.columns]
                pieces = [piece for pair in zip(keys, values, strict=True) for piece in pair]
                sink.write(concatenated(joined(*pieces, "}\n")))


def _json_values(values: pa.Array) -> pa.Array:
    kind = values.type
    if pa.types.is_dictionary(kind):
        return _json_values(values.dictionary_decode())
    texts = as_text(values)
    if pa.types.is_floating(kind):  # with a point, so that it is read back as a float
        texts = pc.if_else(pc.match_substring_regex(texts, r"^-?\d+$"), joined(texts, ".0"), texts)
        return pc.if_else(pc.is_finite(values.cast(pa.float64())), texts, literal("null"))
    if isinstance(kind, pa.JsonType):
        return pc.replace_substring_regex(texts, r"[\r\n]", " ")
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind) or pa.types.is_decimal(kind) or pa.types.is_nested(kind):
        return texts
    return _json_strings(texts)


def _json_strings(texts: pa.Array) -> pa.Array:
    data = np.frombuffer(concatenated(texts), np.uint8)
    found = np.flatnonzero(np.bincount(data[(data < SPACE) | (data == ord('"')) | (data == ord("\\"))]))
    for character in map(chr, found[::-1]):  # the backslash first, as the others bring their own
        texts = pc.replace_substring(texts, character, json.dumps(character)[1:-1])
    return joined('"', texts, '"')
