"""Records in order of a column."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator, PositiveInt, model_validator

from ...settings import Names
from ..base import Ranking

if TYPE_CHECKING:
    import pyarrow as pa

    from ...records.batch import Batch
    from ..context.context import StageContext


class _ByColumn(Ranking):
    main = "by"

    by: str
    """The column to order by. Text is read as numbers, and a record that has no number there is rejected."""
    per: Names = ()
    """Treat each value of these columns apart. The output is in their order first."""
    alphabetical: bool = False
    """Order by the column's text, character by character, instead of reading it as numbers."""

    def named_columns(self) -> tuple[str, ...]:
        return (self.by, *self.per)

    def ranks(self, batch: Batch, context: StageContext) -> tuple[Batch, list[pa.Array], list[pa.Array]]:
        import pyarrow as pa

        from ..columns.computed import with_computed
        from ..columns.numbers import numbers_in
        from ..columns.values import as_key, column_of, texts_of

        batch = with_computed(self.named_columns(), batch, context)
        if self.alphabetical:
            ranks = [texts_of(column_of(self.by, batch, context))]
        else:
            batch, (numbers,) = numbers_in([self.by], batch, context, times=True)
            ranks = [pa.array(numbers.values), pa.array(numbers.excess)]
        return batch, [as_key(column_of(name, batch, context)) for name in self.per], ranks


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
        group = f" for its {' and '.join(self.per)}" if self.per else ""
        return f"not among the {self.count} {'lowest' if self.ascending else 'highest'} by {self.by}{group}"


class Sort(_ByColumn):
    """Put all records in order of a column, lowest first."""

    name = "sort"
    example = "price catalogue.sdf.gz -o by-price.sdf"

    descending: bool = False
    """Put the highest first."""

    def descends(self) -> bool:
        return self.descending
