"""How many molecules match each of many queries."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pydantic import ValidationInfo, model_validator

from ...settings import Names, from_job_folder, split_names
from ..table.counts import Counting
from .catalogs import WithCatalogs
from .listed_queries import Queries

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from ...index.queries import IndexQuery
    from ...kernel.operations import Operation
    from ...records.batch import Batch
    from ..context.context import StageContext


class CountMatches(WithCatalogs, Counting):
    """Count the molecules that match each query of a file, or of one of RDKit's catalogues."""

    name = "count_matches"
    main = "queries"
    instead_of_main = "catalogs"
    example = "alerts.smarts library.sdf.gz"

    queries: Queries = None
    """A file or a list of them, as for `search`. Or else the names of catalogues."""
    catalogs: Names = ()
    """RDKit's catalogues: functional_groups, or those of `alerts`, such as pains."""

    @model_validator(mode="wrap")
    @classmethod
    def _takes_catalogs_bare(cls, given: Any, validate: Callable[[Any], Self], info: ValidationInfo) -> Self:
        settings = given if isinstance(given, dict) else {"queries": given}
        if not settings.get("catalogs") and _names_catalogs(settings.get("queries"), info):
            given = {**settings, "catalogs": settings["queries"], "queries": None}
        stage = validate(given)
        if not stage.catalogs and stage.queries is None:
            raise ValueError("name a file of queries, or a catalogue such as `functional_groups`")
        return stage

    def operations(self) -> list[Operation[Any]]:
        from ...chem.query import Gate
        from ...kernel.operations import Matching

        return [Matching(Gate(tuple(entry.query for entry in self.entries()), exhaustive=True))]

    def index_query(self) -> IndexQuery:
        from ...index.queries import Substructures

        return Substructures([entry.query for entry in self.entries()])

    def count(self, batch: Batch, context: StageContext) -> tuple[Batch, ArrayLike]:
        batch, hits = self.hits(batch, context)
        return batch, hits.sum(axis=0, dtype="int32")

    def columns(self, totals: list[int]) -> dict[str, list[Any]]:
        names = self.entry_names()
        return {"name": names, "count": totals or [0] * len(names)}


def _names_catalogs(given: Any, info: ValidationInfo) -> bool:
    """A file of that name comes first."""
    if not isinstance(given, str | list) or "." in given or (isinstance(given, str) and _exists(given, info)):
        return False
    from ...chem.catalogs import CATALOG_NAMES

    return all(str(name).lower() in CATALOG_NAMES for name in split_names(given))


def _exists(name: str, info: ValidationInfo) -> bool:
    return bool(name) and Path(from_job_folder(name, info)).exists()
