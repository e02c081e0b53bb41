"""A row for each distinct key, with a count and other totals."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from pydantic import model_validator

from ...settings import Names
from ..base import Summary
from ..schema import Schema

if TYPE_CHECKING:
    import pyarrow as pa

    from ...records.batch import Batch
    from ..context.context import StageContext
    from .totals import Totals


class GroupBy(Summary):
    """Count the records that share the values of some columns, sorted by those."""

    name = "group_by"
    main = "keys"
    main_is_optional = True
    example = "status access.log --sum bytes"

    keys: Names = ()
    """Columns or descriptors. With none, all records are one group."""
    sum: Names = ()
    """Columns to add up, each into `sum_NAME`. Empty cells are left out, here and in min, max and mean."""
    min: Names = ()
    """Columns whose lowest number or time goes into `min_NAME`."""
    max: Names = ()
    """Columns whose highest number or time goes into `max_NAME`."""
    mean: Names = ()
    """Columns whose mean goes into `mean_NAME`."""
    into: str = "count"
    """The column for the number of records."""

    def _measures(self) -> list[tuple[str, str]]:
        return [(function, name) for function in ("sum", "min", "max", "mean") for name in getattr(self, function)]

    def _result_columns(self) -> list[str]:
        return [*self.keys, self.into, *(f"{function}_{name}" for function, name in self._measures())]

    @model_validator(mode="after")
    def _names_are_distinct(self) -> Self:
        names = self._result_columns()
        if twice := [name for name in names if names.count(name) > 1]:
            advice = "; give the number of records another name with `into`" * (twice[0] == self.into)
            raise ValueError(f"two columns would be called `{twice[0]}`{advice}")
        return self

    def named_columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.keys, *(name for _, name in self._measures()))))

    def shape_after(self, schema: Schema) -> Schema:
        super().shape_after(schema)
        return Schema(f"the result of `{self.name}`", False, tuple(self._result_columns()))

    def mixed_number_columns(self) -> tuple[str, ...]:
        return tuple(f"{function}_{name}" for function, name in self._measures())

    def _totals(self) -> Totals:
        from .totals import Totals

        return Totals(self.keys, tuple(self._measures()), self.into)

    def key_columns(self) -> list[str]:
        return self._totals().key_columns()

    def partial(self, batch: Batch, context: StageContext) -> tuple[Batch, pa.Table]:
        from ..columns.computed import with_computed

        return self._totals().of(with_computed(self.named_columns(), batch, context), context)

    def merge(self, partials: list[pa.Table]) -> pa.Table:
        return self._totals().merged(partials)

    def finish(self, merged: pa.Table) -> pa.Table:
        return self._totals().result(merged)
