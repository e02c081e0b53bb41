"""Searches a batch for pharmacophores, and makes rows of the hits."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ...chem.molecules import quietly
from ...chem.pharmacophore.model import Hit, Match, PharmacophoreQuery
from ...chem.pharmacophore.search import NO_COORDINATES, find_hits
from ...kernel.pharmacophore.operation import Pharmacophores
from ...records.arrays import text_array
from ...records.batch import Batch, Rows
from ..columns.repeats import repeated_verbatim
from ..context.context import StageContext
from .columns import ATOMS, MATCHES, NAME, VALUES

NO_QUERY = -1


@dataclass(frozen=True)
class HitRows:
    """A row for each hit, and one for each record without any."""

    batch: Batch
    positions: Rows
    """Where each row's record was in the batch that was searched."""
    queries: Rows


def search(batch: Batch, context: StageContext) -> tuple[Batch, list[Sequence[Hit]]]:
    """The batch less any rejects, and each record's hits."""
    if batch.records.notation != "molblock":
        return context.reject(batch, dict.fromkeys(range(len(batch)), NO_COORDINATES)), []
    wanted, molblocks = context.operation(Pharmacophores), batch.structures()
    undecided, from_kernel = context.findings(batch, Pharmacophores)
    hits = from_kernel or {}

    def search_with_rdkit(position: int) -> None:
        hits[position] = quietly(lambda: find_hits(molblocks[position], wanted.queries, wanted.every_match))

    with context.timing("rdkit"):
        survivors, _ = context.each(batch, search_with_rdkit, only=undecided)
    return survivors, [hits.get(at, ()) for at in np.searchsorted(batch.rows, survivors.rows).tolist()]


def as_rows(queries: Sequence[PharmacophoreQuery], batch: Batch, hits: list[Sequence[Hit]]) -> HitRows:
    found = [(hit, match) for of_record in hits for hit in of_record for match in hit.matches]
    counts = np.array([sum(len(hit.matches) for hit in of_record) for of_record in hits], np.int64)
    positions = np.arange(len(batch)).repeat(np.maximum(counts, 1))
    is_hit = counts[positions] > 0
    among_found = np.where(is_hit, is_hit.cumsum() - 1, len(found))  # a miss takes the blank that ends each column
    templates = [_Template(query) for query in queries]
    columns = {
        NAME: text_array([*(queries[hit.query].name for hit, _ in found), ""]),
        MATCHES: pa.array([*(hit.match_count for hit, _ in found), 0], pa.int64()),
        ATOMS: text_array([*(templates[hit.query].atoms(match) for hit, match in found), ""]),
        VALUES: text_array([*(templates[hit.query].values(match) for hit, match in found), ""]),
    }
    batch = repeated_verbatim(batch, positions)
    for name, column in columns.items():
        batch = batch.with_column(name, column.take(among_found))
    return HitRows(batch, positions, np.array([*(hit.query for hit, _ in found), NO_QUERY], np.int64)[among_found])


class _Template:
    def __init__(self, query: PharmacophoreQuery) -> None:
        self._ids = query.ids
        self._labels = ["-".join(query.ids[point] for point in each.points) for each in query.constraints]

    def atoms(self, match: Match) -> str:
        """Numbered from 1, as in the molblock."""
        numbers = (",".join([str(atom + 1) for atom in feature]) for feature in match.features)
        return " ".join(map("{}={}".format, self._ids, numbers))

    def values(self, match: Match) -> str:
        return " ".join([f"{label}={value / 100:.2f}" for label, value in zip(self._labels, match.values, strict=True)])
