"""What a stage can ask of the kernel about pharmacophores."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from ...chem.pharmacophore.groups import pattern
from ...chem.pharmacophore.model import Hit, Match, PharmacophoreQuery
from ...chem.query import Gate, Query
from ..errors import KernelUnavailable
from ..functions import WRITERS
from ..operations import Operation, Output, Positions, Slot
from ..query.program import compile_gates
from ..structs import allocate
from .layout import MAX_HIT_WORDS, MAX_ROWS, Search

_WORD = np.dtype(np.int32)


@dataclass(frozen=True, eq=False)
class Pharmacophores(Operation[dict[int, list[Hit]]]):
    """The hits of the decided records that have any. It reads the molblock anew, so no operation may come after it."""

    queries: tuple[PharmacophoreQuery, ...]
    every_match: bool

    def slot(self, earlier: Mapping[Operation[Any], int]) -> Slot:
        search = allocate(Search)
        patterns = (Query(smarts, pattern(smarts), False) for smarts in _write_queries(search[0], self.queries))
        program = compile_gates([Gate(tuple(patterns), exhaustive=True)])
        search["every_match"], search["program"] = self.every_match, program.ctypes.data
        slot = Slot.writing("pharmacophores", WRITERS["pharmacophores"], search, MAX_HIT_WORDS * _WORD.itemsize, 64)
        return replace(slot, kept_alive=program)

    def result(self, output: Output, positions: Positions) -> dict[int, list[Hit]]:
        edges, items = output.items(positions, _WORD)
        hits = {}
        for position in np.flatnonzero(np.diff(edges)).tolist():
            words = iter(items[edges[position] : edges[position + 1]].tolist())
            hits[position] = [self._read_hit(number, words) for number in words]
        return hits

    def _read_hit(self, number: int, words: Iterator[int]) -> Hit:
        count, query, matches = next(words), self.queries[number], []
        for _ in range(count if self.every_match else 1):
            features = tuple([tuple(islice(words, next(words))) for _ in query.ids])
            matches.append(Match(features, tuple(islice(words, len(query.constraints)))))
        return Hit(number, count, matches)


def _write_queries(search: np.void, queries: Sequence[PharmacophoreQuery]) -> list[str]:
    """Returns the SMARTS, in the order in which the groups refer to them."""
    numbers = {group: at for at, group in enumerate(dict.fromkeys(group for each in queries for group in each.groups))}
    smarts: list[str] = []
    tables: dict[str, list[tuple[int, ...]]] = {"groups": [], "points": [], "constraints": [], "pharmacophores": []}
    groups, points, constraints, pharmacophores = tables.values()
    for group in numbers:
        groups.append((len(smarts), len(smarts) + len(group), 0, 0, False))
        smarts += group
    for query in queries:
        first_point, first_constraint = len(points), len(constraints)
        points += [(numbers[group], 0) for group in query.groups]
        for constraint in query.constraints:
            ends = [first_point + point for point in constraint.points]
            constraints.append((*[*ends, -1][:3], max(ends), constraint.lower, constraint.upper))
        pharmacophores.append((first_point, len(points), first_constraint, len(constraints)))
    if max(len(smarts), len(points), len(constraints)) > MAX_ROWS:
        raise KernelUnavailable(f"it takes at most {MAX_ROWS:,} SMARTS, points and constraints of pharmacophores")
    for name, rows in tables.items():
        search[name][: len(rows)] = np.array(rows, search[name].dtype)
    search["group_count"], search["pharmacophore_count"] = len(groups), len(pharmacophores)
    return smarts
