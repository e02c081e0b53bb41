"""New columns from expressions."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator, Field, field_validator

from ..base import RowStage
from ..schema import Schema
from .expression import Expression, parse, split_at_commas

if TYPE_CHECKING:
    from ...records.batch import Batch
    from ..context.context import StageContext

_FORMULA = re.compile(r"(?P<expression>.+)\sas\s+(?:`(?P<quoted>[^`]+)`|(?P<plain>[^`'\"]+))", re.DOTALL)


def _formulas(given: Any) -> Any:
    return split_at_commas(given) if isinstance(given, str) else given


def _parsed(formula: str) -> tuple[str, Expression]:
    """The new column's name, and its expression."""
    if not (match := _FORMULA.fullmatch(formula.strip())):
        raise ValueError(f"`{formula[:200]}` must end in `as NAME`; in a job file, put it in quotes if it has a comma")
    return match["quoted"] or match["plain"], parse(match["expression"], is_condition=False)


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
        names = [name for name, _ in map(_parsed, formulas)]
        if len(set(names)) < len(names):
            raise ValueError(f"two columns would be called `{max(names, key=names.count)}`")
        return formulas

    def named_columns(self) -> tuple[str, ...]:
        made, named = set[str](), list[str]()
        for name, expression in map(_parsed, self.columns):
            named += (column for column in expression.columns if column not in made)
            made.add(name)
        return tuple(dict.fromkeys(named))

    def shape_after(self, schema: Schema) -> Schema:
        schema = super().shape_after(schema)
        for name, _ in map(_parsed, self.columns):
            schema = schema.adding(self.name, name).stating(name)
        return schema

    def apply(self, batch: Batch, context: StageContext) -> Batch:
        from ..columns.computed import with_computed
        from ..columns.values import texts_of
        from .evaluation import Evaluation, evaluated

        batch = with_computed(self.named_columns(), batch, context)
        for name, expression in map(_parsed, self.columns):
            batch, values = evaluated(expression, Evaluation.values, batch, context)
            batch = batch.with_column(name, texts_of(values) if name == "id" and batch.records.notation else values)
        return batch
