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
        from ..columns.values import column_of
        from .evaluation import Evaluation

        expression = parse(self.expression)
        batch = with_computed(expression.columns, batch, context)
        while True:  # once more without the rejects, so that positions are those of the batch that is returned
            columns = {name: column_of(name, batch, context) for name in expression.columns}
            evaluation = Evaluation(expression, columns, len(batch), context.dialect)
            if not evaluation.faults:
                return batch, evaluation.passes, evaluation.objection
            batch = context.reject(batch, dict(sorted(evaluation.faults.items())))
