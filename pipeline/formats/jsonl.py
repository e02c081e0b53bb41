"""JSON lines: one object on each line."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import MolbagError, RecordError
from ..records.arrays import concatenated, from_numpy, gather, joined, literal, or_empty, text_array
from ..records.batch import TEXT, Rows, Spans
from ..records.tables import only_chunk
from ..records.unify import JSON, SAME_AS_FLOAT, as_text, conformed, is_json, json_text, mixed, widened
from .base import BlockData, ReadOptions, TableWriter
from .blocks import TextReader
from .bytes.sample import Sample
from .bytes.scan import SPACE, trimmed
from .sniff.columns import choose_columns, distinct_names, holds_molecules
from .structure_cells import Spelling, notation_of, or_titles, structures_in
from .text import JSON_LINE, LineRecords, split_lines
from .unsupported import text_stranger

_ROWS_SEEN = 40
_FEW_KEYS = 100
_SURELY_SHALLOW = 1500
"""The bytes in which JSON can neither nest too deeply for Python nor spell too long a number."""
_INT64 = range(-(2**63), 2**63)
_ARROW_TYPES = {"str": TEXT, "int": pa.int64(), "float": pa.float64(), "float|int": pa.float64(), "bool": pa.bool_()}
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


def is_json_lines(sample: Sample, hint: str | None, options: ReadOptions) -> bool:
    if options.format not in (None, "jsonl") or text_stranger(sample.data):
        return False
    find_object = JSON_LINE.search if hint == "jsonl" else JSON_LINE.match
    return bool(options.format or sample.data.lstrip().startswith(b'{"') or find_object(sample.data))


def inspect_json_lines(sample: Sample, options: ReadOptions) -> JsonLinesReader:
    lines = trimmed(split_lines(sample.data))
    objects = list(filter(None, (_fields(lines[at]) for at in range(len(lines)))))
    if not objects:
        raise MolbagError(f"{sample.file.name} is not JSON lines: none of its first lines is one whole JSON object")
    counts = Counter(name for fields in objects for name in fields)
    named = {options.smiles_column, options.id_column}
    is_rare = {name for name, count in counts.items() if 10 * count < len(objects) and len(counts) > _FEW_KEYS} - named
    objects = [{name: value for name, value in fields.items() if name not in is_rare} for fields in objects]
    names = [name for name in counts if name not in is_rare]
    values = ([fields.get(name) for fields in objects[:_ROWS_SEEN]] for name in names)
    cells = [[value.strip() for value in column if isinstance(value, str)] for column in values]
    if not holds_molecules(names, cells, options):
        plain = JsonKeys(None, options.id_column or "id", _usual_types(objects))
        return JsonLinesReader(keys=plain, notation=None, columns=plain.usual_columns(), **sample.after(0))
    choice = choose_columns(sample.file.name, names, cells, options)
    id_key = "id" if choice.id_at is None else names[choice.id_at]
    return JsonLinesReader(
        keys=JsonKeys(names[choice.structure_at], id_key, _usual_types(objects), choice.spelling),
        notation=notation_of(choice.spelling),
        columns=choice.columns(),
        dialect=choice.dialect(),
        remark=choice.remark(),
        **sample.after(0),
    )


def _usual_types(objects: list[dict[str, Any]]) -> dict[str, str]:
    seen: dict[str, set[str]] = {}
    for fields in objects:
        for name, value in fields.items():
            seen.setdefault(name, set()).update([] if value is None else [type(value).__name__])
    return {name: "|".join(sorted(types)) for name, types in seen.items()}


@dataclass(frozen=True)
class JsonKeys:
    smiles: str | None = "smiles"
    """None for records that are not molecules."""
    id: str = "id"
    usual: dict[str, str] = field(default_factory=dict)
    """The keys of the first lines, and the types that they have there."""
    spelling: Spelling = "smiles"

    def taken(self) -> tuple[str | None, ...]:
        """The keys that are not own columns."""
        return () if self.smiles is None else (self.id,) if self.spelling == "inchi" else (self.smiles, self.id)

    def usual_columns(self) -> tuple[str, ...]:
        return tuple(_column_names(tuple(self.usual), ()))

    def quick_types(self) -> dict[str, pa.DataType]:
        """What Arrow is to expect."""
        types = {name: _ARROW_TYPES[kind] for name, kind in self.usual.items() if kind in _ARROW_TYPES}
        return {name: kind for name, kind in types.items() if name.isprintable()}


@dataclass(frozen=True, kw_only=True)
class JsonLinesReader(TextReader):
    format: str = "jsonl"
    columns_vary: bool = True
    keys: JsonKeys = field(default_factory=JsonKeys)

    def describe(self) -> str:
        keys = [f"structures in {self.keys.smiles!r}", f"id in {self.keys.id!r}"] if self.notation else []
        return ", ".join(["JSON lines", *keys, *self.packing.describe()])

    def parse(self, block: BlockData) -> JsonRecords:
        records = JsonRecords(block, self.keys)
        records.dialect = self.dialect
        return records


def _suit_arrow(lines: Spans, types: Iterable[pa.DataType] | None) -> bool:
    """Whether every line that Arrow accepts is also one object to Python, which reads the other columns.

    `types` are those that Arrow will insist on for all values, if it does.
    """
    if (lines.data[lines.starts] != ord("{")).any() or (lines.data[lines.ends - 1] != ord("}")).any():
        return False
    if types is not None and not any(map(pa.types.is_floating, types)):
        return True
    text = lines.data.tobytes()
    if b"-NaN" in text or (b"Inf" in text and re.search(rb"Inf\s*[,}\]]", text)):
        return False
    return all(_fields(lines[row]) for row in np.flatnonzero(lines.ends - lines.starts > _SURELY_SHALLOW).tolist())


class JsonRecords(LineRecords):
    """Arrow reads a block of sound and usual lines fast, but cannot go on after another. Python then reads it."""

    columns_vary = True

    def __init__(self, block: BlockData, keys: JsonKeys):
        super().__init__(trimmed(split_lines(block)))
        self.keys = keys
        self.notation = None if keys.smiles is None else notation_of(keys.spelling)
        if keys.smiles is None:
            self.printed = keys.usual_columns()
        else:
            self._find_structures(keys.smiles)

    def _find_structures(self, key: str) -> None:
        faults = dict(self.faults)
        if (smiles := self._quick.get(key)) is None or smiles.type != TEXT:
            values = [fields.get(key) for fields in self._objects(np.arange(len(self._lines)))]
            odd = (row for row, value in enumerate(values) if not isinstance(value, str | None))
            faults |= dict.fromkeys(odd, f"the value of {key!r} is not text")
            smiles = text_array([value if isinstance(value, str) else None for value in values])
        self.structures, unusable = structures_in(or_empty(smiles), self.keys.spelling)
        self.faults = {row: faults.get(row, why) for row, why in unusable.items()}

    @cached_property
    def faults(self) -> Mapping[int, str]:  # type: ignore[override]
        return {} if self._quick else {row: why for row, why in enumerate(self._loaded) if isinstance(why, str)}

    @cached_property
    def _loaded(self) -> list[dict[str, Any] | str]:
        """Each line's object, or why it has none."""
        loaded: list[dict[str, Any] | str] = []
        for line in gather(self._lines, pa.large_binary()).to_pylist():
            try:
                loaded.append(_load(line))
            except RecordError as error:
                loaded.append(str(error))
        return loaded

    def _objects(self, rows: Rows) -> list[dict[str, Any]]:
        if self._quick:  # so most lines may never be needed
            return [_fields(self._lines[row]) for row in rows.tolist()]
        return [{} if isinstance(found := self._loaded[row], str) else found for row in rows.tolist()]

    def python_values(self, rows: Rows) -> Sequence[Mapping[str, Any]]:
        return self._objects(rows)

    def _expects_all_keys(self) -> bool:
        return self.notation is None and len(self.keys.quick_types()) == len(self.keys.usual)

    @cached_property
    def _quick(self) -> dict[str, pa.Array]:
        """The columns that Arrow has read; none if it could not."""
        from pyarrow import json as arrow_json

        lines, types = self._lines, self.keys.quick_types()
        is_strict = self._expects_all_keys()
        if not types or not len(lines) or not _suit_arrow(lines, types.values() if is_strict else None):
            return {}
        others = "error" if is_strict else "ignore"
        try:
            table = arrow_json.read_json(
                pa.BufferReader(pa.py_buffer(lines.data)),
                arrow_json.ReadOptions(use_threads=False, block_size=len(lines.data) + 1),
                arrow_json.ParseOptions(pa.schema(types), unexpected_field_behavior=others),
            )
            table.validate(full=True)
        except pa.ArrowInvalid:
            return {}
        return {name: only_chunk(table[name]) for name in types} if len(table) == len(lines) else {}

    def _quick_values(self, key: str, rows: Rows) -> pa.Array | None:
        """Only where they have the type that Python's reading of these rows would give them."""
        if key not in self._quick:
            return None
        values = self._quick[key].take(from_numpy(rows))
        if values.null_count == len(values):
            return pa.nulls(len(values))
        if pa.types.is_floating(values.type):
            has_fraction = pc.any(pc.not_equal(pc.floor(values), values)).as_py()
            return values if has_fraction and pc.max(pc.abs(values)).as_py() < SAME_AS_FLOAT else None
        return values

    def ids(self, rows: Rows) -> pa.Array:
        if self.notation != "molblock":
            return self._stated_ids(rows)
        molblocks = [str(fields.get(self.keys.smiles or "")) for fields in self._objects(rows)]
        return or_titles(self._stated_ids(rows), text_array(molblocks))

    def _stated_ids(self, rows: Rows) -> pa.Array:
        quick = self._quick_values(self.keys.id, rows)
        if quick is not None and not pa.types.is_floating(quick.type):
            return or_empty(widened(quick, TEXT))
        values = (fields.get(self.keys.id) for fields in self._objects(rows))
        return text_array(
            ["" if value is None else value if isinstance(value, str) else json_text(value) for value in values]
        )

    def own_column(self, name: str, rows: Rows) -> pa.Array | None:
        is_own = self.notation is None or name not in (*self.keys.taken(), "smiles", "id")
        quick = self._quick_values(name, rows) if is_own else None
        return self._slow_columns(rows, only=name).get(name) if quick is None else quick

    def own_columns(self, rows: Rows) -> dict[str, pa.Array]:
        """Records that are not molecules always have the columns of the file's first lines."""
        if self._expects_all_keys() and self._quick:
            return {name: self.own_column(name, rows) for name in self._quick}
        return self._slow_columns(rows)

    def _slow_columns(self, rows: Rows, only: str | None = None) -> dict[str, pa.Array]:
        taken, reserved = self.keys.taken(), ("smiles", "id") if self.notation else ()
        usual = () if self.notation else self.keys.usual_columns()
        columns: dict[str, list[Any]] = {name: [None] * len(rows) for name in usual if only in (None, name)}
        for at, fields in enumerate(self._objects(rows)):
            keys = tuple([key for key in fields if key not in taken])
            for name, key in zip(_column_names(keys, reserved), keys, strict=True):
                if only in (None, name):
                    if name not in columns:
                        columns[name] = [None] * len(rows)
                    columns[name][at] = fields[key]
        self.widest = max(self.widest, len(columns))
        return {name: _typed(values) for name, values in columns.items()}


@lru_cache(maxsize=256)
def _column_names(keys: tuple[str, ...], reserved: tuple[str, ...]) -> list[str]:
    return distinct_names((key.encode(errors="replace").decode() for key in keys), reserved)


def _typed(values: Sequence[Any]) -> pa.Array:
    """Values of mixed types are widened by the rule that joins blocks, so it does not matter which share a block."""
    kinds = [str if type(value) is int and value not in _INT64 else type(value) for value in values]
    parts = [
        _of_one_type(kind, [value if own is kind else None for value, own in zip(values, kinds, strict=True)])
        for kind in set(kinds) - {type(None)}
    ]
    if len(parts) < 2:
        return parts[0] if parts else pa.nulls(len(values))
    parts = mixed(parts)
    if isinstance(parts[0], pa.ExtensionArray):
        return pa.ExtensionArray.from_storage(parts[0].type, pc.coalesce(*(part.storage for part in parts)))
    return pc.coalesce(*parts)


def _of_one_type(kind: type, values: Sequence[Any]) -> pa.Array:
    if kind in _NUMPY_TYPES:
        present = np.array([value is not None for value in values], np.bool_)
        return from_numpy(np.array([0 if value is None else value for value in values], _NUMPY_TYPES[kind]), present)
    spell = str if kind is str else json_text
    texts = text_array([None if value is None else spell(value) for value in values])
    return texts if kind is str else pa.ExtensionArray.from_storage(JSON, texts)


class JsonLinesWriter(TableWriter):
    fills_gaps = False

    def write(self, schema: pa.Schema, tables: Iterable[pa.Table], sink: BinaryIO) -> None:
        if len(schema) > _FEW_KEYS:
            return self._write_without_nulls(schema, tables, sink)
        for table in conformed(tables, schema):
            for batch in table.to_batches() if schema.names else ():
                sink.write(concatenated(json_objects(schema.names, batch.columns, end="\n")))
        return None

    def _write_without_nulls(self, schema: pa.Schema, tables: Iterable[pa.Table], sink: BinaryIO) -> None:
        """Records that each have keys of their own must not grow by everyone else's."""
        places = {name: at for at, name in enumerate(schema.names)}
        for table in tables:
            own = pa.schema(schema.field(at) for at in sorted(map(places.__getitem__, table.column_names)))
            for batch in (batch for part in conformed([table], own) for batch in part.to_batches()):
                pairs = (
                    pc.if_else(column.is_valid(), joined(f", {json_text(name)}: ", _json_values(column)), literal(""))
                    for name, column in zip(own.names, batch.columns, strict=True)
                )
                sink.write(concatenated(joined("{", pc.utf8_slice_codeunits(joined(*pairs), 2), "}\n")))


def json_objects(names: Sequence[str], columns: Sequence[pa.Array], end: str = "") -> pa.Array:
    keys = [f"{', ' if at else '{'}{json_text(name)}: " for at, name in enumerate(names)]
    values = [pc.coalesce(_json_values(column), literal("null")) for column in columns]
    return joined(*(piece for pair in zip(keys, values, strict=True) for piece in pair), "}" + end)


def _json_values(values: pa.Array) -> pa.Array:
    kind = values.type
    if pa.types.is_dictionary(kind):
        return _json_values(values.dictionary_decode())
    texts = as_text(values)
    if pa.types.is_floating(kind):  # with a point, so that it is read back as a float
        texts = pc.if_else(pc.match_substring_regex(texts, r"^-?\d+$"), joined(texts, ".0"), texts)
        return pc.if_else(pc.is_finite(values.cast(pa.float64())), texts, literal("null"))
    if isinstance(kind, pa.JsonType) or is_json(kind):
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
