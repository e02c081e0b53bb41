"""Fingerprints: the column that holds them, and chemfp's FPS format.

The column is hex text, as in FPS, so that every format can hold it. Its type carries the metadata for the header.
"""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from ..errors import MolbagError, UsageError
from ..records.arrays import or_empty
from ..records.unify import as_text, conformed
from .base import TableWriter
from .printing import tab_separated

FINGERPRINT = "fingerprint"
_VENDOR = "molbag"
_ROWS_AT_ONCE = 8192


def fingerprint_column(texts: pa.Array, description: Mapping[str, str]) -> pa.Array:
    return pa.ExtensionArray.from_storage(pa.opaque(texts.type, json.dumps(description), _VENDOR), texts)


def with_fingerprints(tables: Iterable[pa.Table]) -> Iterator[tuple[pa.RecordBatch, pa.Array]]:
    """Batches of rows and their fingerprints, checked, since the column may have come from any file."""
    digits = None
    for batch in (batch for table in tables for batch in table.to_batches(_ROWS_AT_ONCE) if len(batch)):
        texts = or_empty(as_text(batch[FINGERPRINT]))
        digits = digits or len(texts[0].as_py())
        is_hex = pc.match_substring_regex(texts, "^(?:[0-9a-fA-F]{2})+$")
        fits = pc.and_(is_hex, pc.equal(pc.binary_length(texts), digits))
        if fits.false_count:
            row = pc.index(fits, False).as_py()
            is_vector = texts[row].as_py().startswith("{")
            advice = "of the files, only Parquet keeps counts" if is_vector else "make it with the `fingerprint` stage"
            raise MolbagError(
                f"the column `{FINGERPRINT}` must hold hex of one length, and the record "
                f"{_ids(batch)[row].as_py()!r} has {texts[row].as_py()[:40]!r}; {advice}"
            )
        yield batch, texts


class FpsWriter(TableWriter):
    only_columns = (FINGERPRINT,)

    def check(self, columns: Collection[str], *, is_complete: bool = True) -> None:
        if is_complete and FINGERPRINT not in columns:
            raise UsageError(f"an .fps file needs the column `{FINGERPRINT}`; add the `fingerprint` stage")
        if is_complete and "id" not in columns and "smiles" not in columns:
            raise UsageError("an .fps file needs the column `id`")

    def check_types(self, schema: pa.Schema) -> None:
        if FINGERPRINT in schema.names and pa.types.is_struct(schema.field(FINGERPRINT).type):
            raise UsageError("an .fps file holds bits, and not counts; write those as .svmlight or .parquet")

    def write(self, schema: pa.Schema, tables: Iterable[pa.Table], sink: BinaryIO) -> None:
        sink.write(b"#FPS1\n")
        if not schema.names:  # the input was empty
            return
        self.check(schema.names)
        kind = schema.field(FINGERPRINT).type
        if isinstance(kind, pa.OpaqueType) and kind.vendor_name == _VENDOR:
            sink.write("".join(f"#{key}={value}\n" for key, value in json.loads(kind.type_name).items()).encode())
        for batch, fingerprints in with_fingerprints(conformed(tables, schema)):
            sink.write(tab_separated([fingerprints, _ids(batch)]))


def _ids(batch: pa.RecordBatch) -> pa.Array:
    """FPS wants an id on every line, so the SMILES stands in for one that is missing."""
    ids, smiles = (text_or_empty(batch, name) for name in ("id", "smiles"))
    return pc.if_else(pc.match_substring_regex(ids, r"\S"), ids, smiles)


def text_or_empty(batch: pa.RecordBatch, name: str) -> pa.Array:
    return or_empty(as_text(batch[name] if name in batch.schema.names else pa.nulls(len(batch))))
