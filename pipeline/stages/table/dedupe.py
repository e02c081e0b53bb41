"""One record for each substance, or for each value of some columns."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ...errors import UsageError
from ...settings import Names
from ..base import Deduplicating
from ..schema import Schema

if TYPE_CHECKING:
    import pyarrow as pa

    from ...kernel.operations import Operation
    from ...records.batch import Batch
    from ..context.context import StageContext


class Dedupe(Deduplicating):
    """Keep only the first record of each substance, or of each value of a key."""

    name = "dedupe"
    main = "key"
    main_is_flag = True
    example = "vendor-a.sdf.gz vendor-b.sdf.gz -o distinct.sdf.gz"

    key: Names = ()
    """Columns or descriptors, such as inchikey. The default is the substance, however it is spelled.
    A record with an empty value in its key duplicates nothing."""

    def named_columns(self) -> tuple[str, ...]:
        return self.key

    def shape_after(self, schema: Schema) -> Schema:
        if not self.key and not schema.has_molecules:
            raise _needs_a_key(schema.source)
        return super().shape_after(schema)

    def operations(self) -> list[Operation[Any]]:
        from ...kernel.operations import SubstanceKey

        return super().operations() if self.key else [SubstanceKey()]

    def keys(self, batch: Batch, context: StageContext) -> tuple[Batch, pa.Array]:
        from ..columns.computed import with_computed
        from ..columns.values import as_key, column_of, texts_of

        if self.key:
            batch = with_computed(self.key, batch, context)
            return batch, _joined([texts_of(as_key(column_of(name, batch, context))) for name in self.key])
        if batch.records.notation is None and len(batch):  # an empty partition of a bag has no columns at all
            raise _needs_a_key(context.file or "the input")
        batch, keys = _substances(batch, context)
        return batch, _joined([keys])


def _substances(batch: Batch, context: StageContext) -> tuple[Batch, pa.Array]:
    from ...chem.molecules import record_key
    from ...kernel.operations import SubstanceKey
    from ...records.arrays import completed, text_array
    from ...records.batch import survived

    records, rows = batch.records, batch.rows
    undecided, known = context.findings(batch, SubstanceKey)
    survivors, keys = context.each_molecule_at(
        batch, lambda at, mol: record_key(mol, records.structures[int(rows[at])], records.notation), only=undecided
    )
    return survivors, completed(known, survived(batch, survivors), undecided, text_array(keys))


def _needs_a_key(source: str) -> UsageError:
    return UsageError(f"{source} has no molecules, so `dedupe` needs a `key`: the columns to compare")


def _joined(parts: list[pa.Array]) -> pa.Array:
    """Null where any part is empty. A byte that is never in UTF-8 keeps the parts apart."""
    import pyarrow as pa
    import pyarrow.compute as pc

    filled = [pc.if_else(pc.equal(part, ""), None, part).cast(pa.large_binary()) for part in parts]
    return pc.binary_join_element_wise(*filled, pa.scalar(b"\xff", pa.large_binary()))
