"""Stores the records and their fingerprints, has the picks made, and passes on the records that those call for.

A part has the fingerprints of its split as bare words, and then its rows. Rows are numbered through all parts.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...chem.fingerprints import Metric, Scores, Words
from ...kernel.fingerprints.nearest import Nearest
from ...records.arrays import from_numpy, literal, text_array
from ...records.batch import Batch, Mask, Rows
from ...records.tables import only_chunk, to_bytes
from ..context.context import StageContext
from ..whole_input.carried import carried_split, carried_table, filtered_records, joined, placed, with_added, with_rows
from ..whole_input.interface import NextPass, Packed, Part, Workers
from ..whole_input.ranking import in_order_of
from ..whole_input.stored import Stretch, new_file
from .rounds import Picker
from .rules import MaxMin, Rule

NEAREST_SCORES = "diverse: each pick's score against the nearest earlier pick"
_NAME = "name"


class Share(NamedTuple):
    carried: pa.Table
    words: Words


@dataclass(frozen=True)
class _PickedPart:
    part: Part
    rows: Rows
    """Its own numbers for its picks, which ascend."""
    ranks: Rows
    """Their places among all picks."""

    def tables(self) -> list[tuple[pa.Table, Mask]]:
        is_pick = np.bincount(self.rows, minlength=self.part.rows) > 0
        return [(table, is_pick[rows]) for table, rows in with_rows(self.part.sections[1].tables())]

    def picks(self) -> list[pa.Table]:
        return [table.filter(from_numpy(is_pick)) for table, is_pick in self.tables()]

    def ranked_picks(self) -> tuple[list[pa.Table], Rows]:
        return self.picks(), self.ranks

    def filtered(self, objection: str) -> list[pa.Table]:
        places = self.part.places
        return [
            filtered_records(placed(table, places), is_pick, lambda _: objection) for table, is_pick in self.tables()
        ]


@dataclass(frozen=True)
class Selection:
    rule: Rule
    metric: Metric
    word_count: int
    label: str | None
    objection: str

    def share(self, batch: Batch, words: Words, context: StageContext) -> Share:
        carried = carried_table(batch, context)
        if self.label:
            ids, smiles = batch.ids(), batch.structures_as("smiles").to_arrow()
            carried = carried.append_column(_NAME, pc.if_else(pc.equal(ids.fill_null(""), literal("")), smiles, ids))
        return Share(carried, words)

    def pack(self, shares: list[Share]) -> Packed:
        words = b"".join(share.words.data for share in shares if len(share.words))
        return Packed(
            [words, to_bytes(*joined(share.carried for share in shares))], len(words) // (8 * self.word_count)
        )

    def regroup(self, parts: list[Part], workers: Workers) -> NextPass:
        picker = Picker(self.rule, self.metric, self.word_count, workers.folder, workers.uses_kernel)
        rounds = picker.picks([part.sections[0] for part in parts], workers)
        found = list(workers.map(partial(_rows_and_scores, picker), rounds))
        rows = np.concatenate([np.arange(0), *(rows for rows, _ in found)])
        scores = np.concatenate([np.empty(0), *(scores for _, scores in found)])
        following = self._next_pass(_shared_out(parts, rows), picker, rounds, workers)
        return NextPass(following.splits, following.records, measures={NEAREST_SCORES: scores[1:]})

    def _next_pass(self, parts: list[_PickedPart], picker: Picker, rounds: list[Stretch], workers: Workers) -> NextPass:
        if self.label:
            names = list(workers.map(partial(_stored_names, picker), [each for each in parts if len(each.rows)]))
            (in_order,) = workers.map(partial(_joined_names, picker), [names])
            labelled = partial(_labelled, self.label, picker, rounds, in_order)
            return NextPass([carried_split(partial(labelled, each), each.part.places) for each in parts])
        if workers.saves_filtered:
            filtered = workers.map(partial(_PickedPart.filtered, objection=self.objection), parts)
            workers.save_filtered(chain.from_iterable(filtered))
        if isinstance(self.rule, MaxMin):
            return in_order_of([(each.ranked_picks, each.part.places) for each in parts], workers)
        return NextPass([carried_split(each.picks, each.part.places) for each in parts])


def _rows_and_scores(picker: Picker, picks: Stretch) -> tuple[Rows, Scores]:
    records = picker.records_in([picks])
    return records.rows.copy(), records.scores.copy()


def _shared_out(parts: list[Part], rows: Rows) -> list[_PickedPart]:
    starts, ranks = list(accumulate((part.rows for part in parts), initial=0)), np.argsort(rows)
    edges = np.searchsorted(rows[ranks], starts)
    own = [ranks[edges[at] : edges[at + 1]] for at in range(len(parts))]
    return [_PickedPart(part, rows[each] - start, each) for part, start, each in zip(parts, starts, own, strict=False)]


def _stored_names(picker: Picker, part: _PickedPart) -> Stretch:
    names = pa.concat_arrays([only_chunk(table[_NAME]) for table in part.picks()])
    return new_file(picker.folder, [to_bytes(pa.table({_NAME: names, "rank": from_numpy(part.ranks)}))])[0]


def _joined_names(picker: Picker, names: list[Stretch]) -> Stretch:
    """Of all picks, in their order."""
    tables = [each.table() for each in names] or [pa.table({_NAME: text_array([]), "rank": from_numpy(np.arange(0))})]
    return new_file(picker.folder, [to_bytes(pa.concat_tables(tables).sort_by("rank").select([_NAME]))])[0]


def _labelled(label: str, picker: Picker, rounds: list[Stretch], names: Stretch, part: _PickedPart) -> list[pa.Table]:
    """A pick is its own nearest, even if an earlier one has the same fingerprint."""
    words, comparer, first = picker.words_in([part.part.sections[0]]), picker.comparer(), 0
    nearest = Nearest.of_none(len(words))
    for picks in (picker.records_in([each]) for each in rounds):
        comparer.update(nearest, words, picks.words, first)
        first += len(picks.rows)
    nearest.queries[part.rows] = part.ranks
    labels = only_chunk(names.table()[_NAME]).take(from_numpy(nearest.queries))
    tables = with_rows(part.part.sections[1].tables())
    return [with_added(table.drop_columns(_NAME), {label: labels[rows]}) for table, rows in tables]
