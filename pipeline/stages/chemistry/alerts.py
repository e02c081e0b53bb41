"""Structural alerts."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from pydantic import field_validator, model_validator

from ...settings import JobPath, Names, unknown_name
from ..base import Filter, Highlights
from .search import WithQueries, queries_listed

if TYPE_CHECKING:
    from ...chem.catalogs import Alert
    from ...chem.molecules import Molecule
    from ...kernel.operations import Operation
    from ...records.batch import Batch, Mask
    from ..context.context import StageContext
    from .query_files import NamedQuery


class Alerts(WithQueries, Filter):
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

    @field_validator("catalogs")
    @classmethod
    def _are_known(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        from ...chem.catalogs import CATALOGS

        for name in names:
            if name.lower() not in CATALOGS:
                raise unknown_name("catalogue", name, CATALOGS)
        return tuple(dict.fromkeys(name.lower() for name in names))

    @cached_property
    def named(self) -> tuple[NamedQuery, ...]:
        from .query_files import read_queries

        return read_queries(self.queries) if self.queries else ()

    def check(self) -> list[str]:
        return super().check() if self.queries else []

    def _alerts(self) -> list[Alert]:
        from ...chem.catalogs import Alert, catalog_alerts

        own = map(Alert, (query.name for query in self.named), self.parsed())
        return [*(alert for catalog in self.catalogs for alert in catalog_alerts(catalog)), *own]

    def operations(self) -> list[Operation[Any]]:
        from ...chem.query import Gate
        from ...kernel.operations import Matching

        gate = Gate(tuple(alert.query for alert in self._alerts()), inverted=True, exhaustive=True)
        return [Matching(gate, stops=self.annotate is None)]

    def is_foreseen(self) -> bool:
        return True

    def highlights(self, cells: Mapping[str, str], objection: str | None = None) -> Highlights:
        raised = objection or cells.get(self.annotate or "", "")
        return queries_listed(raised, ((alert.name, alert.query) for alert in self._alerts()))

    def judge(self, batch: Batch, context: StageContext) -> tuple[Batch, Mask, Callable[[int], str]]:
        import numpy as np

        from ...records.batch import survived
        from ..context.matching import match

        alerts = self._alerts()
        counted = [index for index, alert in enumerate(alerts) if alert.least > 1]
        batch, _, hits = match(batch, context)

        def count(at: int, mol: Molecule) -> None:
            for index in counted:
                hits[at, index] = hits[at, index] and alerts[index].occurs_often_enough(mol)

        survivors, _ = context.each_molecule_at(batch, count, only=hits[:, counted].sum(axis=1) > 0)
        raised = hits[survived(batch, survivors)]

        def objection(at: int) -> str:
            return "; ".join(alerts[index].name for index in raised[at].nonzero()[0])

        return survivors, np.logical_not(raised.any(axis=1)), objection
