"""Python's side of a pharmacophore search in the kernel."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from ...chem.pharmacophore.groups import pattern
from ...chem.pharmacophore.model import Hit, Match, PharmacophoreQuery
from ...chem.query import Gate, Query
from ...records.batch import Spans
from .. import load_entry_point
from ..errors import KernelUnavailable
from ..layout import allocate
from ..query.program import compile_gates
from ..scanner import new_molecule
from .layout import MAX_ROWS, SEARCH


class PharmacophoreScanner:
    """For one thread at a time."""

    def __init__(self, queries: Sequence[PharmacophoreQuery], every_match: bool) -> None:
        self._queries, self._every_match = queries, every_match
        self._search = allocate(SEARCH)
        self._search["every_match"] = every_match
        patterns = (Query(smarts, pattern(smarts), False) for smarts in _write_queries(self._search[0], queries))
        self._program = compile_gates([Gate(tuple(patterns), exhaustive=True)])
        self._molecule = new_molecule()
        self._code = load_entry_point("pharmacophore.driver")

    def scan(self, molblocks: Spans) -> tuple[NDArray[np.uint8], dict[int, list[Hit]]]:
        """Each record's reason to be deferred, or 0, and the hits of the decided records that have any."""
        data = np.ascontiguousarray(molblocks.data, np.uint8)
        starts, ends = np.array([molblocks.starts, molblocks.ends], np.int64)
        deferrals, search = np.empty(len(molblocks), np.uint8), self._search[0]
        for name, array in (("data", data), ("starts", starts), ("ends", ends), ("deferrals", deferrals)):
            search[name] = array.ctypes.data
        search["data_size"], search["record_count"], search["row"] = len(data), len(molblocks), 0
        hits: dict[int, list[Hit]] = {}
        while search["row"] < len(molblocks):
            self._code.scan(self._molecule.ctypes.data, self._program.ctypes.data, self._search.ctypes.data)
            words = iter(search["hits"][: search["hit_words"]].tolist())
            for row in words:
                hits.setdefault(row, []).append(self._read_hit(words))
        return deferrals, hits

    def _read_hit(self, words: Iterator[int]) -> Hit:
        number, count = next(words), next(words)
        query, matches = self._queries[number], []
        for _ in range(count if self._every_match else 1):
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
