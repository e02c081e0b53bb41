"""Documents as sparse vectors, for machine learning."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from ..base import RowStage
from ..schema import Schema

if TYPE_CHECKING:
    from ...records.batch import Batch
    from ..context.context import StageContext


class Labelled(RowStage):
    label: str | None = None
    """A column of numbers, copied to `label_value`, which an .svmlight output takes for its labels."""

    def named_columns(self) -> tuple[str, ...]:
        return () if self.label is None else (self.label,)

    def shape_after(self, schema: Schema) -> Schema:
        from ...formats.svmlight import LABEL

        return super().shape_after(schema).with_columns(None if self.label is None else LABEL)

    def with_labels(self, batch: Batch, context: StageContext) -> Batch:
        from .vectors import with_labels

        return batch if self.label is None else with_labels(self.label, batch, context)


class Vectorize(Labelled):
    """Add each document's hashed word counts, for SVMlight or Parquet output."""

    name = "vectorize"
    example = "documents.jsonl --label topic -o documents.svmlight"

    column: str = "text"
    """The column with the text. Words are split on white space."""
    features: Annotated[int, Field(ge=1, lt=2**31)] = 2**20
    """The length of a vector."""
    lowercase: bool = True
    """Put the words in lower case first."""

    def named_columns(self) -> tuple[str, ...]:
        return (self.column, *super().named_columns())

    def vector_widths(self) -> dict[str, int]:
        from ...formats.svmlight import VECTOR

        return {VECTOR: self.features}

    def reads_text(self) -> bool:
        return True

    def shape_after(self, schema: Schema) -> Schema:
        from ...formats.svmlight import VECTOR

        return super().shape_after(schema).with_columns(VECTOR)

    def apply(self, batch: Batch, context: StageContext) -> Batch:
        from ...formats.svmlight import VECTOR
        from .vectors import documents, hashed_counts

        batch, texts = documents(self.column, self.with_labels(batch, context), context)
        return batch.with_column(VECTOR, hashed_counts(texts, self.features, self.lowercase))
