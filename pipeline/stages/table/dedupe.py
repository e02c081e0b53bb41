"""One record for each substance, or for each value of some columns."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ...errors import UsageError
from ...settings import Names
from ..base import Deduplicating
from ..schema import Schema, lacks_molecules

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
    collect: Names = ()
    """Columns to keep of every copy. The first record gets their number in `copies`, and for each of these columns a
    list `all_NAME` of their values, in input order."""

    def named_columns(self) -> tuple[str, ...]:
        return (*self.key, *self.collect)

    def shape_after(self, schema: Schema) -> Schema:
        if not self.key and not schema.has_molecules:
            raise UsageError(lacks_molecules(self.name, schema.source))
        lists = [f"all_{name}" for name in self.collect]
        return super().shape_after(schema).with_columns("copies" if lists else None, *lists)

    def operations(self) -> list[Operation[Any]]:
        from ...kernel.operations import SubstanceKey

        return super().operations() if self.key else [*super().operations(), SubstanceKey()]

    def keys(self, batch: Batch, context: StageContext) -> tuple[Batch, pa.Array]:
        from ..columns.computed import with_computed
        from ..columns.keys import key_parts, whole_keys

        batch, parts = key_parts(self.name, self.key, with_computed(self.collect, batch, context), context)
        return batch, whole_keys(parts)

    def collected(self, batch: Batch, context: StageContext) -> pa.Table | None:
        import pyarrow as pa

        from ..columns.values import column_of

        lists = {f"all_{name}": column_of(name, batch, context) for name in self.collect}
        return pa.table(lists) if lists else None
