"""One binary key for each row, by which records are told apart or matched."""

from __future__ import annotations

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from ...chem.molecules import record_key
from ...errors import UsageError
from ...kernel.operations import SubstanceKey
from ...records.arrays import completed, text_array
from ...records.batch import Batch, survived
from ..context.context import StageContext
from ..schema import lacks_molecules
from .computed import with_computed
from .values import as_key, column_of, texts_of

_BETWEEN = b"\xff"
"""No UTF-8 has this byte."""


def key_parts(stage: str, names: Sequence[str], batch: Batch, context: StageContext) -> tuple[Batch, list[pa.Array]]:
    """The batch less any rejects, and these columns as text. With no names, the one part is the substance."""
    if names:
        batch = with_computed(names, batch, context)
        return batch, [texts_of(as_key(column_of(name, batch, context))) for name in names]
    if batch.records.notation is None and len(batch):  # an empty partition of a bag has no columns at all
        raise UsageError(lacks_molecules(stage, context.file or "the input"))
    records, rows = batch.records, batch.rows
    undecided, known = context.findings(batch, SubstanceKey)
    survivors, keys = context.each_molecule_at(
        batch, lambda at, mol: record_key(mol, records.structures[int(rows[at])], records.notation), only=undecided
    )
    return survivors, [completed(known, survived(batch, survivors), undecided, text_array(keys))]


def whole_keys(parts: Sequence[pa.Array]) -> pa.Array:
    """Null where any part is empty."""
    return joined_parts([_null_if_empty(part) for part in parts])


def _null_if_empty(texts: pa.Array) -> pa.Array:
    is_empty = pc.equal(texts, "")
    return pc.if_else(is_empty, None, texts) if is_empty.true_count else texts


def joined_parts(parts: Sequence[pa.Array]) -> pa.Array:
    first, *others = (part.cast(pa.large_binary()) for part in parts)
    return pc.binary_join_element_wise(first, *others, pa.scalar(_BETWEEN, first.type)) if others else first


def as_readable(key: bytes) -> str:
    return key.replace(_BETWEEN, b", ").decode(errors="replace")
