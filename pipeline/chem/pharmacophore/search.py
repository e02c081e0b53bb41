"""Finds pharmacophores in one molblock. This is the meaning that the kernel must reproduce."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from rdkit import Chem

from ...errors import RecordError
from ..logs import first_error
from .groups import features
from .model import HALF, Constraint, Feature, Group, Hit, Match, PharmacophoreQuery

NO_COORDINATES = "it has no 3D coordinates; put the `conformers` stage before the search"

_DIMENSION = slice(20, 22)  # of a molblock's second line
_PLACEMENTS_AT_ONCE = 1 << 16

Floats = NDArray[np.float64]
Placements = NDArray[np.int64]
"""A row for each way to place the first points, with the number of each point's feature."""


@dataclass(frozen=True)
class _Sites:
    """The features of one group."""

    features: list[Feature]
    positions: Floats


@dataclass
class _Conformer:
    mol: Chem.Mol
    positions: Floats
    _sites: dict[Group, _Sites] = field(default_factory=dict)

    def sites(self, group: Group) -> _Sites:
        if group not in self._sites:
            found = features(self.mol, group)
            self._sites[group] = _Sites(found, _centres(found, self.positions))
        return self._sites[group]


def find_hits(molblock: bytes, queries: Sequence[PharmacophoreQuery], every_match: bool) -> list[Hit]:
    conformer = _read(molblock.decode(errors="replace"))
    hits = []
    for number, query in enumerate(queries):
        if all(conformer.sites(group).features for group in query.groups):
            count, matches = _search(query, [conformer.sites(group) for group in query.groups], every_match)
            hits += [Hit(number, count, matches)] if count else []
    return hits


def _read(molblock: str) -> _Conformer:
    mol = Chem.MolFromMolBlock(molblock, removeHs=False)
    if mol is None:
        raise RecordError(first_error(lambda: Chem.MolFromMolBlock(molblock, removeHs=False)))
    positions = mol.GetConformer().GetPositions() if mol.GetNumAtoms() else np.empty((0, 3))
    says_3d = molblock.split("\n", 2)[1][_DIMENSION].upper() == "3D"
    is_placeholder = len(positions) > 1 and not positions.any()
    if is_placeholder or not (says_3d or positions[:, 2].any()):
        raise RecordError(NO_COORDINATES)
    if not np.isfinite(positions).all():
        raise RecordError("a coordinate is not a finite number")
    return _Conformer(mol, positions)


def _centres(found: list[Feature], positions: Floats) -> Floats:
    if not found:
        return positions[:0]
    sizes = np.array([len(feature) for feature in found])
    members = positions[[atom for feature in found for atom in feature]]
    return np.asarray(np.add.reduceat(members, sizes.cumsum() - sizes) / sizes[:, None])


def _search(query: PharmacophoreQuery, sites: list[_Sites], every_match: bool) -> tuple[int, list[Match]]:
    count = 0
    matches: list[Match] = []
    for placements in _completions(query, sites, np.arange(len(sites[0].features))[:, None]):
        if every_match or not count:
            matches += _matches(query, sites, placements if every_match else placements[:1])
        count += len(placements)
    return count, matches


def _completions(query: PharmacophoreQuery, sites: list[_Sites], placed: Placements) -> Iterator[Placements]:
    """In ascending order and some at a time, so that very many take long but no more memory."""
    point = placed.shape[1]
    if point == len(sites):
        yield placed
        return
    candidates = sites[point].positions
    step = max(1, _PLACEMENTS_AT_ONCE // len(candidates))
    for some in (placed[start : start + step] for start in range(0, len(placed), step)):
        fits = np.ones((len(some), len(candidates)), bool)
        for constraint in query.settled_by(point):
            ends = [candidates if at == point else sites[at].positions[some[:, at, None]] for at in constraint.points]
            fits &= _holds(constraint, _measure(ends))
        rows, chosen = fits.nonzero()
        if len(rows):
            yield from _completions(query, sites, np.column_stack([some[rows], chosen]))


def _holds(constraint: Constraint, values: Floats) -> NDArray[np.bool_]:
    return (constraint.lower <= values) & (values <= constraint.upper)


def _matches(query: PharmacophoreQuery, sites: list[_Sites], placements: Placements) -> Iterator[Match]:
    positions = [site.positions[column] for site, column in zip(sites, placements.T, strict=True)]
    values = np.array([_measure([positions[at] for at in each.points]) for each in query.constraints], np.int64)
    for placement, measured in zip(placements.tolist(), values.T.tolist(), strict=True):
        yield Match(tuple(site.features[at] for site, at in zip(sites, placement, strict=True)), tuple(measured))


def _measure(ends: list[Floats]) -> Floats:
    """Distances or angles, in whole hundredths. An angle with an arm of length 0.00 is NaN, which no bounds hold."""
    with np.errstate(all="ignore"):
        arms = [end - ends[1] for end in ends[::2]]
        lengths = [np.sqrt((arm * arm).sum(axis=-1)) for arm in arms]
        if len(arms) == 1:
            return _hundredths(lengths[0])
        cosines = np.clip((arms[0] * arms[1]).sum(axis=-1) / (lengths[0] * lengths[1]), -1, 1)
        return np.where(_hundredths(np.minimum(*lengths)) > 0, _hundredths(np.degrees(np.arccos(cosines))), np.nan)


def _hundredths(values: Floats) -> Floats:
    return np.floor(values * 100 + HALF)
