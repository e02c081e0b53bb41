"""Records in order of a column."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator, PositiveInt, model_validator

from ..base import Ranking
from ..schema import Schema
from .formulas import NamesOrFormulas, WithFormulas

if TYPE_CHECKING:
    import pyarrow as pa

    from ...records.batch import Batch
    from ..context.context import StageContext


class _ByColumn(WithFormulas, Ranking):
    main = "by"

    by: str
    """The column to order by, or `EXPRESSION as NAME`, which adds that column. Text is read as numbers, and a record
    that has no number there is rejected."""
    per: NamesOrFormulas = ()
    """Treat each value of these columns apart. The output is in their order first."""
    alphabetical: bool = False
    """Order by the column's text, character by character, instead of reading it as numbers."""

    def given_columns(self) -> tuple[str, ...]:
        return (self.by, *self.per)

    def shape_after(self, schema: Schema) -> Schema:
        names, schema = [each.name for each in self.for_run(schema).formulas().values()], super().shape_after(schema)
        for name in names:
            schema = schema.adding(self.name, name).stating(name)
        return schema

    def ranks(self, batch: Batch, context: StageContext) -> tuple[Batch, list[pa.Array], list[pa.Array]]:
        import pyarrow as pa

        from ..columns.computed import with_computed
        from ..columns.numbers import numbers_in
        from ..columns.values import as_key, column_of, texts_of

        batch = self.with_formulas(with_computed(self.named_columns(), batch, context), context)
        if self.alphabetical:
            ranks = [texts_of(column_of(self.by, batch, context))]
        else:
            batch, (numbers,) = numbers_in([self.by], batch, context, times=True)
            ranks = [pa.array(numbers.values), pa.array(numbers.excess)]
        groups = [as_key(column_of(name, batch, context)) for name in self.per]
        return self._under_their_names(batch), groups, ranks

    def _under_their_names(self, batch: Batch) -> Batch:
        from ..columns.values import with_column

        formulas, given = self.formulas(), batch.added
        shown = batch.shown and tuple(name for name in batch.shown if name not in formulas)
        batch = replace(batch, added={name: given[name] for name in given if name not in formulas}, shown=shown)
        for text, formula in formulas.items():
            batch = with_column(batch, formula.name, given[text])
        return batch


class Top(_ByColumn):
    """Keep the records with the highest values of a column, best first."""

    name = "top"
    example = "activity assay.csv --count 100"

    count: Annotated[PositiveInt | None, BeforeValidator(lambda given: None if given == "all" else given)] = 10
    """How many to keep, or `all`."""
    ascending: bool = False
    """Keep the lowest instead."""

    @model_validator(mode="before")
    @classmethod
    def _none_is_all(cls, given: Any) -> Any:
        """Any other setting that is None takes its default."""
        return {**given, "count": "all"} if isinstance(given, dict) and given.get("count", 0) is None else given

    def descends(self) -> bool:
        return not self.ascending

    def places(self) -> int | None:
        return self.count

    def objection(self) -> str:
        group = f" for its {' and '.join(map(self.name_of, self.per))}" if self.per else ""
        end = "lowest" if self.ascending else "highest"
        return f"not among the {self.count} {end} by {self.name_of(self.by)}{group}"


class Sort(_ByColumn):
    """Put all records in order of a column, lowest first."""

    name = "sort"
    example = "price catalogue.sdf.gz -o by-price.sdf"

    descending: bool = False
    """Put the highest first."""

    def descends(self) -> bool:
        return self.descending
