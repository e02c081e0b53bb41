"""New columns from expressions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator, Field, field_validator

from ...settings import require_distinct
from ..base import RowStage
from ..schema import Schema
from .expression import split_at_commas
from .formulas import parse_formula

if TYPE_CHECKING:
    from ...records.batch import Batch
    from ..context.context import StageContext


def _formulas(given: Any) -> Any:
    return split_at_commas(given) if isinstance(given, str) else given


class Compute(RowStage):
    """Add columns that are worked out from others."""

    name = "compute"
    main = "columns"
    example = "'tpsa / heavy_atoms as polarity, mw < 300 as is_fragment' library.smi -o ratios.csv"

    columns: Annotated[tuple[str, ...], BeforeValidator(_formulas), Field(min_length=1)]
    """Each as `EXPRESSION as NAME`, in the words of `filter`. An expression can use the names before it."""

    @field_validator("columns")
    @classmethod
    def _are_sound(cls, formulas: tuple[str, ...]) -> tuple[str, ...]:
        require_distinct([formula.name for formula in map(parse_formula, formulas)])
        return formulas

    def named_columns(self) -> tuple[str, ...]:
        made, named = set[str](), list[str]()
        for name, expression, _ in map(parse_formula, self.columns):
            named += (column for column in expression.columns if column not in made)
            made.add(name)
        return tuple(dict.fromkeys(named))

    def shape_after(self, schema: Schema) -> Schema:
        schema = super().shape_after(schema)
        for name, _, _ in map(parse_formula, self.columns):
            schema = schema.adding(self.name, name).stating(name)
        return schema

    def apply(self, batch: Batch, context: StageContext) -> Batch:
        from ..columns.computed import with_computed
        from ..columns.values import with_column
        from .evaluation import Evaluation, evaluated

        batch = with_computed(self.named_columns(), batch, context)
        for name, expression, _ in map(parse_formula, self.columns):
            batch, values = evaluated(expression, Evaluation.values, batch, context)
            batch = with_column(batch, name, values)
            if expression.lone_column():
                context.dialect = context.dialect.renamed({name: expression.columns[0]})
        return batch
