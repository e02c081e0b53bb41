"""What the steps that run in the place of `join`, `only_in` or `not_in` have in common."""

from __future__ import annotations

from typing import Any

from pydantic import ConfigDict

from ...kernel.operations import Operation, SubstanceKey
from ..base import Stage
from .matches import Lookup


class LookupStep(Stage):
    model_config = ConfigDict(arbitrary_types_allowed=True)

    lookup: Lookup

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.lookup.stage

    def named_columns(self) -> tuple[str, ...]:
        return self.lookup.key

    def operations(self) -> list[Operation[Any]]:
        return super().operations() if self.lookup.key else [SubstanceKey()]
