"""An identifier for each record."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..base import RowStage
from ..schema import Schema

if TYPE_CHECKING:
    from ...records.batch import Batch
    from ..context.context import StageContext


class Uuid(RowStage):
    """Give each record a UUID, made of its text and its place in the input, so that a rerun gives the same."""

    name = "uuid"
    example = "access.log -o access.parquet"

    into: str = "uuid"
    """The new column."""

    def shape_after(self, schema: Schema) -> Schema:
        return schema.adding(self.name, self.into)

    def needs_line_numbers(self) -> bool:
        return True

    def apply(self, batch: Batch, context: StageContext) -> Batch:
        from ..columns.identity import uuids

        return batch.with_column(self.into, uuids(batch, context))
