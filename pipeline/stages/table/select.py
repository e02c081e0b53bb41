"""Chooses and renames columns."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Self

from pydantic import Field, model_validator

from ...errors import UsageError
from ...settings import Names
from ..base import RowStage
from ..schema import Schema

if TYPE_CHECKING:
    from ...records.batch import Batch
    from ..context.context import StageContext

_CHOICE = re.compile(r"(?:`(?P<quoted>.+?)`|(?P<plain>.*?))(?: +as +`?(?P<new>.+?)`?)?", re.DOTALL)


class Select(RowStage):
    """Keep only some columns, in a given order, and rename them."""

    name = "select"
    main = "columns"
    example = "'smiles, id, mw as weight' vendor.sdf.gz -o table.csv"

    columns: Annotated[Names, Field(min_length=1)]
    """Columns or descriptors, each as `name` or `name as new_name`."""

    def _choices(self) -> list[tuple[str, str]]:
        """Each new name, and the column that it stands for."""
        matches = filter(None, map(_CHOICE.fullmatch, self.columns))
        pairs = ((match["new"], match["quoted"] or match["plain"]) for match in matches)
        return [(new or old, old) for new, old in pairs]

    @model_validator(mode="after")
    def _names_are_distinct(self) -> Self:
        names = [new for new, _ in self._choices()]
        if not all(self.named_columns()):
            raise ValueError("a column's name is empty")
        if len(set(names)) < len(names):
            raise ValueError(f"two columns would be called `{max(names, key=names.count)}`")
        return self

    def named_columns(self) -> tuple[str, ...]:
        return tuple(old for _, old in self._choices())

    def shape_after(self, schema: Schema) -> Schema:
        choices = dict(self._choices())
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
        wanted = [
            old for new, old in self._choices() if not (batch.records.notation and new == old in ("smiles", "id"))
        ]
        batch = with_computed(wanted, batch, context)
        added = {
            new: column_of(old, batch, context)
            for new, old in self._choices()
            if new != old or old in wanted or old in batch.added
        }
        if batch.records.notation and "id" in added:
            added["id"] = texts_of(added["id"])
        return replace(batch, added=added, shown=tuple(new for new, _ in self._choices()))
