"""A row for each distinct key, with a count and other totals."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

from pydantic import model_validator

from ...settings import require_distinct
from ..base import Stage, Summary, WholeInput
from ..schema import Schema
from .formulas import NamesOrFormulas, WithFormulas

if TYPE_CHECKING:
    import builtins

    import pyarrow as pa

    from ...records.batch import Batch
    from ..context.context import StageContext
    from ..whole_input.interface import NextPass, Packed, Part, Workers
    from .totals import Totals

_FOLDED, _OF_WHOLE_GROUPS = ("sum", "min", "max", "mean"), ("median", "distinct", "first", "list")


class Totalling(WithFormulas, Summary):
    """A summary whose partial tables are those of `totals`."""

    def totals(self) -> Totals:
        raise NotImplementedError

    def key_columns(self) -> list[str]:
        return self.totals().key_columns()

    def prepared(self, batch: Batch, context: StageContext) -> Batch:
        from ..columns.computed import with_computed

        return self.with_formulas(with_computed(self.named_columns(), batch, context), context)

    def partial(self, batch: Batch, context: StageContext) -> tuple[Batch, pa.Table]:
        return self.totals().of(self.prepared(batch, context), context)

    def merge(self, partials: list[pa.Table]) -> pa.Table:
        return self.totals().merged(partials)


class GroupBy(Totalling):
    """Count the records that share the values of some columns, sorted by those.

    Wherever it takes a column, it also takes `EXPRESSION as NAME`.
    """

    name = "group_by"
    main = "keys"
    main_is_optional = True
    example = "status access.log --sum bytes"

    keys: NamesOrFormulas = ()
    """Columns or descriptors. With none, all records are one group."""
    sum: NamesOrFormulas = ()
    """Columns to add up, each into `sum_NAME`. Empty cells are left out, as in all totals but `first` and `list`."""
    min: NamesOrFormulas = ()
    """Columns whose lowest number or time goes into `min_NAME`."""
    max: NamesOrFormulas = ()
    """Columns whose highest number or time goes into `max_NAME`."""
    mean: NamesOrFormulas = ()
    """Columns whose mean goes into `mean_NAME`."""
    median: NamesOrFormulas = ()
    """Columns whose exact median goes into `median_NAME`."""
    distinct: NamesOrFormulas = ()
    """Columns whose number of different values goes into `distinct_NAME`."""
    first: NamesOrFormulas = ()
    """Columns whose value in the group's first record goes into `first_NAME`."""
    list: NamesOrFormulas = ()
    """Columns whose values go into the list `list_NAME`, in the order of the records."""
    into: str = "count"
    """The column for the number of records."""

    def _measures(self) -> builtins.list[tuple[str, str]]:
        return [(function, text) for function in (*_FOLDED, *_OF_WHOLE_GROUPS) for text in getattr(self, function)]

    def _result_columns(self) -> builtins.list[str]:
        totals = (f"{function}_{self.name_of(text)}" for function, text in self._measures())
        return [*map(self.name_of, self.keys), self.into, *totals]

    @model_validator(mode="after")
    def _names_are_distinct(self) -> Self:
        names = self._result_columns()
        require_distinct(names, "; give the number of records another name with `into`" * (names.count(self.into) > 1))
        return self

    def given_columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.keys, *(text for _, text in self._measures()))))

    def shape_after(self, schema: Schema) -> Schema:
        super().shape_after(schema)
        return Schema(f"the result of `{self.name}`", False, tuple(self.for_run(schema)._result_columns()))

    def mixed_number_columns(self) -> tuple[str, ...]:
        return tuple(f"{function}_{self.name_of(text)}" for function, text in self._measures() if function in _FOLDED)

    def steps(self) -> tuple[Stage, ...]:
        needs_whole_groups = any(function in _OF_WHOLE_GROUPS for function, _ in self._measures())
        return (OfWholeGroups(summary=self) if needs_whole_groups else self,)

    def totals(self) -> Totals:
        from .totals import Totals

        return Totals(self.keys, tuple(self._measures()))

    def finish(self, merged: pa.Table) -> pa.Table:
        return self.totals().result(merged).rename_columns(self._result_columns())


class OfWholeGroups(WholeInput):
    """Runs a summary that needs the order of the rows, or of their values."""

    sums_up = True
    keeps_records = False

    summary: Totalling

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.summary.name

    def named_columns(self) -> tuple[str, ...]:
        return self.summary.named_columns()

    def shape_after(self, schema: Schema) -> Schema:
        return self.summary.shape_after(schema)

    def gather(self, batch: Batch, context: StageContext) -> tuple[Batch, Any]:
        from .whole_groups import WholeGroups

        return WholeGroups(self.summary.totals()).gather(self.summary.prepared(batch, context), context)

    def pack(self, shares: list[Any]) -> Packed:
        from .whole_groups import WholeGroups

        return WholeGroups(self.summary.totals()).pack(shares)

    def regroup(self, parts: list[Part], workers: Workers) -> NextPass:
        from ..whole_input.summaries import result_of
        from .whole_groups import WholeGroups

        return result_of(self.summary, WholeGroups(self.summary.totals()).partials(parts, workers), workers)
