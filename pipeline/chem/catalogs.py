"""RDKit's catalogues of structural alerts and functional groups, as queries that the kernel can run."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from rdkit import Chem, rdBase
from rdkit.Chem import FilterCatalog, FunctionalGroups

from ..errors import MolbagError
from .molecules import Molecule
from .query import Query

_CATALOGS = {name.lower(): value for name, value in FilterCatalog.FilterCatalogParams.FilterCatalogs.names.items()}
_FUNCTIONAL_GROUPS = "functional_groups"
CATALOG_NAMES = (*_CATALOGS, _FUNCTIONAL_GROUPS)

# An entry shows its pattern only when serialised: the size of a pickle, the pickle, then the least and most counts.
_SIZE_OF_PICKLE = re.compile(rb" (\d+) (?=\xef\xbe\xad\xde)")
_COUNTS = re.compile(rb" ([1-9]\d*) 4294967295\s")


@dataclass(frozen=True)
class Alert:
    name: str
    query: Query
    least: int = 1
    """How many times the pattern must occur."""

    def occurs_often_enough(self, mol: Molecule) -> bool:
        return len(mol.GetSubstructMatches(self.query.pattern, maxMatches=self.least)) == self.least


@cache
def catalog_alerts(name: str) -> tuple[Alert, ...]:
    if name == _FUNCTIONAL_GROUPS:
        # FilterCatalog's copy of this list has lost a `!`, and takes anilides for the tertiary aromatic amines.
        groups = sorted(_flattened(FunctionalGroups.BuildFuncGroupHierarchy()), key=lambda group: group.label)
        return tuple(Alert(group.label, _query(Chem.Mol(group.pattern))) for group in groups)
    catalog = FilterCatalog.FilterCatalog(_CATALOGS[name])
    return tuple(_alert(name, catalog.GetEntry(index)) for index in range(catalog.GetNumEntries()))


def _flattened(groups: Iterable[Any]) -> Iterator[Any]:
    for group in groups:
        yield group
        yield from _flattened(group.children)


def _alert(catalog: str, entry: FilterCatalog.FilterCatalogEntry) -> Alert:
    serialised = entry.Serialize()
    size = _SIZE_OF_PICKLE.search(serialised)
    counts = size and _COUNTS.match(serialised, size.end() + int(size[1]))
    if not size or not counts:
        raise MolbagError(f"cannot read the catalogue `{catalog}` of RDKit {rdBase.rdkitVersion}")
    query = _query(Chem.Mol(serialised[size.end() : counts.start()]))
    return Alert(f"{catalog}: {entry.GetDescription()}", query, int(counts[1]))


def _query(pattern: Molecule) -> Query:
    Chem.RemoveStereochemistry(pattern)  # a catalogue ignores it, and adds no hydrogens
    return Query(Chem.MolToSmarts(pattern), pattern, adds_hydrogens=False)
