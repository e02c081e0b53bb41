"""Pharmacophore hits by molecule. Workers sum up each batch, and the client joins the molecules that cross batches.

A molecule's result is its first conformer that hits, for each query. As with a count, the conformers that hit are kept.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...chem.pharmacophore.model import PharmacophoreQuery
from ...records.arrays import text_array
from ...records.batch import Batch, Rows
from ...storage.location import Location
from ..chemistry.conformers import CONFORMER_MARK
from ..columns.rewriting import as_drawn
from ..context.context import StageContext
from ..whole_input.carried import ADDED, carried_split, carried_table, placed
from ..whole_input.interface import NextPass, Part
from ..whole_input.stored import load, store
from .columns import CONFORMERS, HITS
from .conformer_runs import Label, labels
from .hits import NO_QUERY, as_rows, search

_RUN, _QUERY, _ENDS = "run", "query", b"ends"


@dataclass(frozen=True)
class MoleculeSearch:
    queries: tuple[PharmacophoreQuery, ...]
    annotate: str | None
    objection: str

    def gather(self, batch: Batch, context: StageContext) -> tuple[Batch, pa.Table]:
        batch, hits = search(as_drawn(batch, context), context)
        named = labels(batch, context)
        starts_run = [not label.follows(previous) for previous, label in pairwise(named)]
        runs = np.cumsum([0, *starts_run])[: len(batch)]
        rows, sizes = as_rows(self.queries, batch, hits), np.bincount(runs)
        share = self._share(rows.batch, runs[rows.positions], rows.queries, sizes, context)
        ends = [named[0], named[-1], sizes[0].item(), sizes[-1].item(), len(sizes)] if named else None
        if self.annotate is None:
            batch = context.drop(batch, np.array([bool(each) for each in hits], bool), lambda _: self.objection)
        return batch, share.replace_schema_metadata({**share.schema.metadata, _ENDS: json.dumps(ends)})

    def _share(self, batch: Batch, runs: Rows, queries: Rows, sizes: Rows, context: StageContext) -> pa.Table:
        """The first row of each run and query, with its counts. With `annotate`, a run without hits has a row too."""
        is_hit = queries != NO_QUERY
        keys = runs * (len(self.queries) + 1) + queries
        _, firsts, which, counts = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
        wanted = is_hit if self.annotate is None else is_hit | ~np.isin(runs, runs[is_hit])
        wanted = wanted & (firsts[which] == np.arange(len(batch)))
        batch = batch.with_column(CONFORMERS, pa.array(sizes[runs], pa.int64()))
        batch = batch.with_column(HITS, pa.array(counts[which] * is_hit, pa.int64())).keep(wanted)
        if self.annotate is not None:
            objections = text_array(["" if hit else self.objection for hit in is_hit[wanted]])
            batch = batch.with_column(self.annotate, objections)
        if batch.suffixes is not None:  # the conformer stands for its molecule
            batch = replace(batch, suffixes=pc.replace_substring_regex(batch.suffixes, rf"{CONFORMER_MARK}\d+$", ""))
        table = carried_table(batch, context)
        return table.append_column(_RUN, pa.array(runs[wanted])).append_column(_QUERY, pa.array(queries[wanted]))


@dataclass
class _OpenMolecule:
    """One that the next batch may go on with."""

    last: Label
    conformers: int = 0
    rows: dict[int, pa.Table] = field(default_factory=dict)
    hits: dict[int, int] = field(default_factory=dict)

    def add(self, rows: pa.Table, conformers: int) -> None:
        self.conformers += conformers
        for at, query in enumerate(rows[_QUERY].to_pylist()):
            self.rows.setdefault(query, rows.take([at]))
            self.hits[query] = self.hits.get(query, 0) + rows[ADDED + HITS][at].as_py()

    def results(self) -> Iterator[pa.Table]:
        for query, row in self.rows.items():
            if query != NO_QUERY or len(self.rows) == 1:
                yield _with_count(_with_count(row, CONFORMERS, self.conformers), HITS, self.hits[query])


def _with_count(row: pa.Table, name: str, count: int) -> pa.Table:
    return row.set_column(row.column_names.index(ADDED + name), ADDED + name, pa.array([count], pa.int64()))


def joined_molecules(parts: list[Part], folder: Location) -> NextPass:
    stored = [store(folder, tables) for tables in _Joiner().results(parts) if tables]
    return NextPass([carried_split(partial(load, tables), []) for tables in stored])


class _Joiner:
    molecule: _OpenMolecule | None = None

    def results(self, parts: list[Part]) -> Iterator[list[pa.Table]]:
        """The molecules that each part finishes, and then the last one."""
        for part in parts:
            shares = [placed(share, part.places) for share in part.sections[0].tables()]
            columns = [shares[0].slice(0, 0)] if part is parts[0] else []  # for the output, even if nothing hits
            yield columns + [table for share in shares for table in self._finished_by(share) if len(table)]
        yield self._close()

    def _finished_by(self, share: pa.Table) -> Iterator[pa.Table]:
        if (ends := json.loads(share.schema.metadata[_ENDS])) is None:
            return
        first_size, last_size, runs = ends[2:]
        first, last, run = Label(*ends[0]), Label(*ends[1]), pc.field(_RUN)
        if self.molecule is None or not first.follows(self.molecule.last):
            yield from self._close()
            self.molecule = _OpenMolecule(first)
        self.molecule.add(share.filter(run == 0), first_size)
        if runs > 1:
            yield from self._close()
            yield share.filter((run > 0) & (run < runs - 1))
            self.molecule = _OpenMolecule(last)
            self.molecule.add(share.filter(run == runs - 1), last_size)
        self.molecule.last = last

    def _close(self) -> list[pa.Table]:
        return [] if self.molecule is None else list(self.molecule.results())
