"""Chooses and renames columns."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Self

from pydantic import Field, model_validator

from ...errors import UsageError
from ...settings import require_distinct
from ..base import RowStage
from ..schema import Schema
from .formulas import Formula, NamesOrFormulas, WithFormulas

if TYPE_CHECKING:
    from ...records.batch import Batch
    from ..context.context import StageContext

_CHOICE = re.compile(r"(?:`(?P<quoted>.+?)`|(?P<plain>.*?))(?: +as +`?(?P<new>.+?)`?)?", re.DOTALL)


class Select(WithFormulas, RowStage):
    """Keep only some columns, in a given order, and rename them or work them out."""

    name = "select"
    main = "columns"
    example = "'smiles, id, mw as weight' vendor.sdf.gz -o table.csv"

    columns: Annotated[NamesOrFormulas, Field(min_length=1)]
    """Columns or descriptors, each as `name`, `name as new_name` or `EXPRESSION as new_name`."""

    def given_columns(self) -> tuple[str, ...]:
        return self.columns

    def formulas(self) -> dict[str, Formula]:
        return {text: each for text, each in super().formulas().items() if not each.expression.lone_column()}

    def is_column(self, text: str, formula: Formula, schema: Schema) -> bool:
        """`a-b as c` renames a column called `a-b`. Where the columns are not all known, that may be one of them."""
        if formula.text in (*schema.columns, *schema.aliases):
            return True
        return schema.is_open and " " not in formula.text and not any(map(schema.may_have, formula.expression.columns))

    def column_of(self, text: str) -> str:
        return _choice(text)[1]

    def _choices(self) -> list[tuple[str, str]]:
        """Each new name, and the column that it stands for."""
        formulas = self.formulas()
        return [(formulas[text].name, text) if text in formulas else _choice(text) for text in self.columns]

    @model_validator(mode="after")
    def _names_are_distinct(self) -> Self:
        if not all(self.named_columns()):
            raise ValueError("a column's name is empty")
        require_distinct([new for new, _ in self._choices()])
        return self

    def shape_after(self, schema: Schema) -> Schema:
        choices = dict(self.for_run(schema)._choices())
        if schema.has_molecules and choices.get("smiles", "smiles") != "smiles":
            raise UsageError(
                "`select` cannot put another column in place of a molecule's `smiles`; use --smiles-column"
            )
        super().shape_after(schema)
        implied = tuple(name for name in schema.implied if choices.get(name) == name)
        return Schema(f"the selection from {schema.source}", schema.has_molecules, tuple(choices), implied=implied)

    def is_foreseen(self) -> bool:
        return True

    def apply(self, batch: Batch, context: StageContext) -> Batch:
        from ..columns.computed import with_computed
        from ..columns.values import column_of, texts_of

        # An SD record that keeps its `smiles` needs no SMILES until it is written as one.
        choices = self._choices()
        wanted = [old for new, old in choices if not (batch.records.notation and new == old in ("smiles", "id"))]
        in_formulas = (name for formula in self.formulas().values() for name in formula.expression.columns)
        named = [*(old for old in wanted if old not in self.formulas()), *in_formulas]
        batch = self.with_formulas(with_computed(named, batch, context), context)
        added = {
            new: column_of(old, batch, context)
            for new, old in choices
            if new != old or old in wanted or old in batch.added
        }
        if batch.records.notation and "id" in added:
            added["id"] = texts_of(added["id"])
        context.dialect = context.dialect.renamed(dict(choices))
        return replace(batch, added=added, shown=tuple(new for new, _ in choices))


def _choice(text: str) -> tuple[str, str]:
    match = _CHOICE.fullmatch(text)
    assert match is not None, "any text fits"
    old = match["quoted"] or match["plain"]
    return match["new"] or old, old
