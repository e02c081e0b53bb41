"""Keeps records by an expression over their columns."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from pydantic import field_validator

from ..base import Filter
from .expression import parse

if TYPE_CHECKING:
    from ...kernel.operations import Operation
    from ...records.batch import Batch, Mask
    from ..context.context import StageContext


class FilterByExpression(Filter):
    """Keep the records for which an expression is true."""

    name = "filter"
    main = "expression"
    example = "'mw < 350 and heavy_atoms > 10' CID-SMILES.gz"

    expression: str
    """Comparisons, arithmetic, and, or, not and in, over columns and descriptors. Text goes in quotes."""

    @field_validator("expression")
    @classmethod
    def _is_sound(cls, expression: str) -> str:
        parse(expression)
        return expression

    def named_columns(self) -> tuple[str, ...]:
        return parse(self.expression).columns

    def operations(self) -> list[Operation[Any]]:
        from .ranges import limits_of

        limits = limits_of(parse(self.expression)) if self.annotate is None else None
        return [*super().operations(), *(limits or ())]

    def is_foreseen(self) -> bool:
        from .ranges import limits_of

        return self.annotate is not None or limits_of(parse(self.expression)) is not None

    def judge(self, batch: Batch, context: StageContext) -> tuple[Batch, Mask, Callable[[int], str]]:
        from ..columns.computed import with_computed
        from .evaluation import Evaluation, evaluated

        expression = parse(self.expression)
        batch = with_computed(expression.columns, batch, context)
        batch, (passes, objection) = evaluated(expression, Evaluation.verdicts, batch, context)
        return batch, passes, objection
