"""The distribution of each of some columns, in a row."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Self

from pydantic import Field, model_validator

from ...settings import require_distinct
from ..base import Stage
from ..schema import Schema
from .formulas import NamesOrFormulas
from .group_by import OfWholeGroups, Totalling

if TYPE_CHECKING:
    import pyarrow as pa

    from .totals import Totals

_FIGURES = ("min", "q1", "median", "q3", "max", "mean", "std")


class Describe(Totalling):
    """Give a row for each of some columns: count, missing, min, q1, median, q3, max, mean and std.

    The quartiles are exact. They and the standard deviation, which is that of a sample, are those of pandas.
    """

    name = "describe"
    main = "columns"
    example = "mw,clogp,tpsa library.sdf.gz"

    columns: Annotated[NamesOrFormulas, Field(min_length=1)]
    """Columns of numbers, descriptors, or `EXPRESSION as NAME`. An empty cell counts as missing."""

    @model_validator(mode="after")
    def _names_are_distinct(self) -> Self:
        require_distinct(list(map(self.name_of, self.columns)))
        return self

    def given_columns(self) -> tuple[str, ...]:
        return self.columns

    def shape_after(self, schema: Schema) -> Schema:
        super().shape_after(schema)
        return Schema(f"the result of `{self.name}`", False, ("column", "count", "missing", *_FIGURES))

    def steps(self) -> tuple[Stage, ...]:
        return (OfWholeGroups(summary=self),)

    def totals(self) -> Totals:
        from .totals import Totals

        return Totals((), tuple((function, text) for text in self.columns for function in ("values", *_FIGURES)))

    def finish(self, merged: pa.Table) -> pa.Table:
        import pyarrow as pa

        from ...records.arrays import text_array

        records, *figures = (column[0].as_py() for column in self.totals().result(merged).columns)
        counts, *others = (figures[at :: 1 + len(_FIGURES)] for at in range(1 + len(_FIGURES)))
        columns = {
            "column": text_array(list(map(self.name_of, self.columns))),
            "count": pa.array(counts, pa.int64()),
            "missing": pa.array([records - count for count in counts], pa.int64()),
        }
        for name, values in zip(_FIGURES, others, strict=True):
            columns[name] = pa.array([None if value is None else float(value) for value in values], pa.float64())
        return pa.table(columns)
