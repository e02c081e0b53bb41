"""What the stages share that take RDKit's catalogues beside a file of queries."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from pydantic import field_validator

from ...settings import Names, known_names
from .search import WithQueries

if TYPE_CHECKING:
    from ...chem.catalogs import Alert
    from ...chem.molecules import Molecule
    from ...records.batch import Batch, Mask
    from ..context.context import StageContext
    from .query_files import NamedQuery


class WithCatalogs(WithQueries):
    catalogs: Names = ()

    @field_validator("catalogs")
    @classmethod
    def _are_known(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        from ...chem.catalogs import CATALOG_NAMES

        return known_names("catalogue", names, CATALOG_NAMES)

    @cached_property
    def named(self) -> tuple[NamedQuery, ...]:
        from .query_files import read_queries

        return read_queries(self.queries) if self.queries else ()

    def check(self) -> list[str]:
        return super().check() if self.queries else []

    def _listed(self) -> list[Alert]:
        from ...chem.catalogs import catalog_alerts

        return [alert for catalog in self.catalogs for alert in catalog_alerts(catalog)]

    def entries(self) -> list[Alert]:
        """Those of the catalogues, and then the file's."""
        from ...chem.catalogs import Alert

        return [*self._listed(), *map(Alert, (query.name for query in self.named), self.parsed())]

    def entry_names(self) -> list[str]:
        """Also before the file's queries are known to be sound."""
        return [entry.name for entry in self._listed()] + [query.name for query in self.named]

    def hits(self, batch: Batch, context: StageContext) -> tuple[Batch, Mask]:
        """The batch less any rejects, and for each of its rows which entries it matches."""
        from ...records.batch import survived
        from ..context.matching import match

        counted = [(index, entry) for index, entry in enumerate(self._listed()) if entry.least > 1]
        batch, _, hits = match(batch, context)

        def count(at: int, mol: Molecule) -> None:
            for index, entry in counted:
                hits[at, index] = hits[at, index] and entry.occurs_often_enough(mol)

        may_count = hits[:, [index for index, _ in counted]].sum(axis=1) > 0
        survivors, _ = context.each_molecule_at(batch, count, only=may_count)
        return survivors, hits[survived(batch, survivors)]
