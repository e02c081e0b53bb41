"""`EXPRESSION as NAME`, which some stages take wherever they take a column."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, Self

from pydantic import BeforeValidator, PrivateAttr

from ...settings import Names, split_names
from ..base import Stage
from ..schema import Schema
from .expression import Expression, parse, split_at_commas

if TYPE_CHECKING:
    from ...records.batch import Batch
    from ..context.context import StageContext

_FORMULA = re.compile(r"(?P<expression>.+)\sas\s+(?:`(?P<quoted>[^`]+)`|(?P<plain>[^`'\"]+))", re.DOTALL)


class Formula(NamedTuple):
    name: str
    expression: Expression
    text: str
    """Of the expression."""


def parse_formula(text: str) -> Formula:
    """Raises `ValueError` with what is wrong."""
    if not (match := _FORMULA.fullmatch(text.strip())):
        raise ValueError(f"`{text[:200]}` must end in `as NAME`; in a job file, put it in quotes if it has a comma")
    expression = match["expression"].strip()
    return Formula(match["quoted"] or match["plain"], parse(expression, is_condition=False), expression)


def formula_in(text: str) -> Formula | None:
    with suppress(ValueError):
        return parse_formula(text)
    return None


def _split_outside_formulas(given: Any) -> Any:
    """A column's name may have brackets and quotes that do not pair."""
    if not isinstance(given, str):
        return given
    parts = split_at_commas(given)
    if not any("," in part and formula_in(part) for part in parts):
        return given
    return [name for part in parts for name in ([part] if formula_in(part) else split_names(part))]


NamesOrFormulas = Annotated[Names, BeforeValidator(_split_outside_formulas)]


class WithFormulas(Stage):
    """A formula's values are a column under the formula's whole text, so that its name hides no other column."""

    _plain: frozenset[str] = PrivateAttr(default=frozenset())
    """The texts that read as formulas, and yet name a column of the input."""

    def given_columns(self) -> tuple[str, ...]:
        """Columns and formulas, as the settings have them."""
        raise NotImplementedError

    def is_column(self, text: str, formula: Formula, schema: Schema) -> bool:
        return text in (*schema.columns, *schema.aliases)

    def formulas(self) -> dict[str, Formula]:
        found = ((text, formula_in(text)) for text in self.given_columns() if text not in self._plain)
        return {text: formula for text, formula in found if formula}

    def for_run(self, schema: Schema) -> Self:
        stage = self.model_copy()
        stage._plain |= {text for text, formula in self.formulas().items() if self.is_column(text, formula, schema)}
        return stage

    def name_of(self, text: str) -> str:
        formula = self.formulas().get(text)
        return formula.name if formula else text

    def column_of(self, text: str) -> str:
        """The one that a text which is no formula names."""
        return text

    def named_columns(self) -> tuple[str, ...]:
        formulas = self.formulas()
        columns = (
            formulas[text].expression.columns if text in formulas else [self.column_of(text)]
            for text in self.given_columns()
        )
        return tuple(dict.fromkeys(name for names in columns for name in names))

    def shape_after(self, schema: Schema) -> Schema:
        return schema.naming(self.name, self.for_run(schema).named_columns())

    def with_formulas(self, batch: Batch, context: StageContext) -> Batch:
        """Call `with_computed` first."""
        from .evaluation import Evaluation, evaluated

        for text, formula in self.formulas().items():
            batch, values = evaluated(formula.expression, Evaluation.values, batch, context)
            batch = batch.with_column(text, values)
            if formula.expression.lone_column():  # its numbers are spelled as that column's are
                context.dialect = context.dialect.renamed({text: formula.expression.columns[0]})
        return batch
