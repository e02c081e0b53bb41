"""Structural alerts."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Self

from pydantic import model_validator

from ...settings import JobPath, Names
from ..base import Filter, Highlights
from .catalogs import WithCatalogs
from .search import queries_listed

if TYPE_CHECKING:
    from ...kernel.operations import Operation
    from ...records.batch import Batch, Mask
    from ..context.context import StageContext


class Alerts(WithCatalogs, Filter):
    """Drop the molecules that have a structural alert, such as one of PAINS."""

    name = "alerts"
    main = "catalogs"
    instead_of_main = "queries"
    example = "pains,brenk vendor.sdf.gz -o clean.sdf.gz --filtered flagged.jsonl"

    catalogs: Names = ()
    """RDKit's catalogues: pains, pains_a, pains_b, pains_c, brenk, nih, zinc, chembl, chembl_glaxo, chembl_dundee,
    chembl_bms, chembl_surechembl, chembl_mlsmr, chembl_inpharmatica, chembl_lint or all."""
    queries: JobPath | None = None
    """A file of your own alerts: `SMARTS [name]` a line, or a CSV with a `smarts` column."""

    @model_validator(mode="wrap")
    @classmethod
    def _takes_a_file_bare(cls, given: Any, validate: Callable[[Any], Self]) -> Self:
        bare = given.get("catalogs") if isinstance(given, dict) else given
        others = given if isinstance(given, dict) else {}
        if isinstance(bare, str) and ("." in bare or "/" in bare) and "queries" not in others:
            given = {**others, "catalogs": (), "queries": bare}
        alerts = validate(given)
        if not alerts.catalogs and alerts.queries is None:
            raise ValueError("name a catalogue, such as `pains`, or a file of alerts")
        return alerts

    def operations(self) -> list[Operation[Any]]:
        from ...chem.query import Gate
        from ...kernel.operations import Matching

        gate = Gate(tuple(alert.query for alert in self.entries()), inverted=True, exhaustive=True)
        return [Matching(gate, stops=self.annotate is None)]

    def is_foreseen(self) -> bool:
        return True

    def highlights(self, cells: Mapping[str, str], objection: str | None = None) -> Highlights:
        raised = objection or cells.get(self.annotate or "", "")
        return queries_listed(raised, ((alert.name, alert.query) for alert in self.entries()))

    def judge(self, batch: Batch, context: StageContext) -> tuple[Batch, Mask, Callable[[int], str]]:
        import numpy as np

        names = self.entry_names()
        batch, raised = self.hits(batch, context)

        def objection(at: int) -> str:
            return "; ".join(names[index] for index in raised[at].nonzero()[0])

        return batch, np.logical_not(raised.any(axis=1)), objection
