"""Puts records in order. Each batch and split gives up only its best, and those are shuffled into sorted buckets.

A row is carried with the columns that make its group and its rank. Before the shuffle it also gets its number in the
input, which settles ties, and the number of its kind of table.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate, chain, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...records.arrays import from_numpy
from ...records.batch import Batch, Mask, Rows
from ...records.tables import from_bytes, only_chunk, to_bytes
from ...records.unify import unify_schemas
from ...storage.location import Location
from ..columns.text_keys import sorted_rows
from ..columns.values import groups_of, united
from ..context.context import StageContext
from .carried import (
    carried_split,
    carried_table,
    filtered_records,
    is_carried_raw,
    joined,
    kind_of,
    of_kind,
    placed,
    with_rows,
)
from .interface import NextPass, Order, Packed, Part, Places, ShuffleInput, Workers, ascending
from .shared_text import attached, detached, full_sizes, without_places
from .stored import StoredTable, in_slices, load, load_joined, new_file, rows_of, store, store_in_chunks

_GROUP, _RANK = "group:", "rank:"
_FEW_ROWS = 1 << 17

Kinds = dict[bytes, pa.Schema]
Ranked = Callable[[], tuple[list[pa.Table], Rows]]
"""Gives the carried tables of a split, and a rank for each of their rows."""


@dataclass(eq=False)
class Share:
    """The rows of a block so far. All its batches give the same one, so that later rows can push out earlier ones."""

    prunes: bool
    """Whether rows that have no place may be left out."""
    tables: list[pa.Table] = field(default_factory=list)
    rows_when_pruned: int = 0


@dataclass(frozen=True)
class Contest:
    descends: bool
    places: int | None
    """How many rows of each group are kept; None for all."""
    objection: str

    def gather(
        self, batch: Batch, groups: list[pa.Array], ranks: list[pa.Array], repeats_records: bool, context: StageContext
    ) -> tuple[Batch, Share]:
        if repeats_records and context.ends_in_smiles:  # once for each record, while its rows are still together
            before, batch = batch, context.in_notation(batch, "smiles")
            left = np.isin(before.rows, batch.rows)
            groups, ranks = ([column.filter(left) for column in columns] for columns in (groups, ranks))
        keys = pa.table([*groups, *ranks], _names(_GROUP, groups) + _names(_RANK, ranks))
        # The filtered records are listed in one place, so that their order does not depend on the splits.
        prunes = not context.ledger.saves_filtered
        best = self._best(keys) if prunes else np.ones(len(batch), np.bool_)
        if batch.records.columns_vary and not is_carried_raw(batch.records):
            carried = carried_table(batch, context).filter(best)  # all rows have a say in the columns, not a chance few
        else:
            carried = carried_table(batch.keep(best), context)
        for name in keys.column_names:
            carried = carried.append_column(name, keys[name].filter(best))
        share: Share = context.totals.setdefault(context.step, Share(prunes))
        share.tables.append(carried)
        if prunes and self.places and sum(map(len, share.tables)) > max(2 * share.rows_when_pruned, _FEW_ROWS):
            share.tables = list(map(self._pruned, joined(share.tables)))
            share.rows_when_pruned = sum(map(len, share.tables))
        return batch, share

    def pack(self, shares: list[Share]) -> Packed:
        tables = joined(table for share in dict.fromkeys(shares) for table in share.tables)
        tables = list(map(self._pruned, tables)) if shares[0].prunes else tables
        origins = np.concatenate([table["origin"].to_numpy() for table in tables])
        note = {
            "origins": int(origins.max(initial=-1)) + 1,
            "records": int(np.count_nonzero(np.bincount(origins))),
            "kinds": [to_bytes(table.schema.empty_table()) for table in tables],
        }
        return Packed([to_bytes(*tables)], len(origins), note)

    def regroup(self, parts: list[Part], workers: Workers) -> NextPass:
        kinds, numbered = _kinds(parts), _numbered(parts)
        order = [*self._order(next(iter(kinds.values())).names), *ascending(["row"])]
        inputs = [ShuffleInput(partial(each.rows, list(kinds), workers.folder), each.size) for each in numbered]
        shrink = self._pruned if self.places else None
        buckets = workers.shuffle(inputs, order, partial(self._sorted, workers.folder, order), shrink)
        winners, size = [bucket.chunks for bucket in buckets], sum(bucket.size for bucket in buckets)
        records = sum(part.note["records"] for part in parts)
        if self.places:
            winners = list(_within_places(buckets, self.places))
            size, records = self._settle(winners, numbered, workers)
        chunks = [buckets[0].chunks[0][:0], *chain.from_iterable(winners)]
        rows = sum(map(len, chunks))
        row_bytes = 1 << (size // max(rows, 1)).bit_length()  # a power of two, so that padding has no say in it
        slices = in_slices(chunks, workers.rows_a_split(rows, row_bytes))
        by_kind = partial(_by_kind, kinds, workers.folder, workers.needs_only_smiles)
        return NextPass([carried_split(partial(by_kind, each), []) for each in slices], records)

    def _order(self, names: list[str]) -> Order:
        order = ascending(_named(_GROUP, names))
        order += [(name, "descending" if self.descends else "ascending") for name in _named(_RANK, names)]
        return order

    def _pruned(self, table: pa.Table) -> pa.Table:
        return table.filter(self._best(table))

    def _best(self, table: pa.Table) -> Mask:
        """The rows that have a place. Of those that tie, the first do."""
        if self.places is None or self.places >= len(table):
            return np.ones(len(table), np.bool_)
        order = self._order(table.column_names)
        keys = table.select([name for name, _ in order])
        rows = self._contenders(keys, self.places)
        rows = rows[sorted_rows(keys.take(rows), order)]
        best = np.zeros(len(table), np.bool_)
        best[rows[_places_in_groups(keys.take(rows)) < self.places]] = True
        return best

    def _contenders(self, keys: pa.Table, places: int) -> Rows:
        """Spares the sort most rows, where one number leads the order."""
        if _named(_GROUP, keys.column_names) or not pa.types.is_floating(keys[0].type):
            return np.arange(len(keys))
        values = keys[0].to_numpy() * (-1 if self.descends else 1)
        return np.flatnonzero(values <= np.partition(values, places)[places])

    def _sorted(self, folder: Location, order: Order, bucket: pa.Table) -> _Bucket:
        table, ends = bucket.take(sorted_rows(bucket, order)), None
        if self.places and len(table):
            places = _places_in_groups(table)
            table, places = table.filter(places < self.places), places[places < self.places]
            groups = _named(_GROUP, table.column_names)
            first, last = ([table[name].take([row]) for name in groups] for row in (0, len(table) - 1))
            ends = _Ends(first, int(np.count_nonzero(places == np.arange(len(table)))), last, int(places[-1]) + 1)
        return _Bucket(store_in_chunks(folder, table), int(full_sizes(table).sum()), ends)

    def _settle(
        self, winners: list[list[StoredTable]], parts: list[_NumberedPart], workers: Workers
    ) -> tuple[int, int]:
        """The winners' bytes, and how many records they came of. Saves the other records as filtered."""
        measured = list(workers.map(partial(_measured, workers.folder), filter(None, winners)))
        size = sum(size for size, _ in measured)
        if not workers.saves_filtered and all(each.part.rows == each.part.note["records"] for each in parts):
            return size, sum(len(origins) for _, origins in measured)
        by_part = workers.deal([origins for _, origins in measured], "origin", [each.first_origin for each in parts])
        if workers.saves_filtered:
            workers.save_filtered(chain.from_iterable(workers.map(self._filtered, zip(parts, by_part, strict=True))))
        return size, sum(workers.map(_count_distinct, filter(None, by_part)))

    def _filtered(self, part_and_winners: tuple[_NumberedPart, list[StoredTable]]) -> list[pa.Table]:
        part, winners = part_and_winners
        origins = load_joined(winners)["origin"].to_numpy() if winners else []
        return [
            filtered_records(table, np.isin(table["origin"].to_numpy(), origins), lambda _: self.objection)
            for table in part.tables()
        ]


def in_order_of(splits: Sequence[tuple[Ranked, Places]], workers: Workers) -> NextPass:
    """For a stage that finds the ranks of its rows only between the passes."""
    contest = Contest(descends=False, places=None, objection="")
    return contest.regroup(list(workers.map(partial(_ranked_part, contest, workers.folder), splits)), workers)


def _ranked_part(contest: Contest, folder: Location, split: tuple[Ranked, Places]) -> Part:
    (load_rows, places), name = split, f"{_RANK}0"
    tables, ranks = load_rows()
    packed = contest.pack(
        [Share(False, [each.append_column(name, from_numpy(ranks[own])) for each, own in with_rows(tables)])]
    )
    return Part(new_file(folder, packed.sections), packed.rows, packed.note, places)


def _names(prefix: str, columns: list[pa.Array]) -> list[str]:
    return [f"{prefix}{number}" for number in range(len(columns))]


def _named(prefix: str, names: list[str]) -> list[str]:
    return [name for name in names if name.startswith(prefix)]


def _places_in_groups(ordered: pa.Table) -> Rows:
    columns = [only_chunk(ordered[name]) for name in _named(_GROUP, ordered.column_names)]
    groups, firsts = groups_of(columns, len(ordered))
    return np.arange(len(ordered)) - firsts[groups]


def _kinds(parts: list[Part]) -> Kinds:
    kinds: Kinds = {}
    for empty in dict.fromkeys(empty for part in parts for empty in part.note["kinds"]):
        table = placed(from_bytes(empty), [])
        kinds[kind_of(table)] = unify_schemas([kinds.get(kind_of(table), table.schema), table.schema])
    return kinds


@dataclass(frozen=True)
class _NumberedPart:
    part: Part
    number: int
    first_origin: int
    first_row: int

    @property
    def size(self) -> int:
        """With the file's name that each row gets."""
        return self.part.sections[0].size + self.part.rows * max((len(file) for file, _ in self.part.places), default=0)

    def tables(self) -> list[pa.Table]:
        tables = [placed(table, self.part.places) for table in self.part.sections[0].tables()]
        return [table.set_column(0, "origin", pc.add(table["origin"], self.first_origin)) for table in tables]

    def rows(self, kinds: list[bytes], folder: Location) -> pa.Table:
        tables = [
            table.append_column("kind", pa.array(np.full(len(table), kinds.index(kind_of(table)), np.int32)))
            for table in detached(self.tables(), folder, self.number)
        ]
        return united(tables).append_column("row", pa.array(np.arange(self.part.rows) + self.first_row))


def _numbered(parts: list[Part]) -> list[_NumberedPart]:
    first_origins = accumulate((part.note["origins"] for part in parts), initial=0)
    first_rows = accumulate((part.rows for part in parts), initial=0)
    return list(map(_NumberedPart, parts, range(len(parts)), first_origins, first_rows))


@dataclass(frozen=True)
class _Ends:
    """A bucket's first group and its last, each with its number of rows. They may go on in the neighbours."""

    first: list[pa.ChunkedArray]
    first_rows: int
    last: list[pa.ChunkedArray]
    last_rows: int


@dataclass(frozen=True)
class _Bucket:
    chunks: list[StoredTable]
    size: int
    ends: _Ends | None


def _within_places(buckets: list[_Bucket], places: int) -> Iterator[list[StoredTable]]:
    """Each bucket less the rows of its first group whose places were taken in earlier buckets."""
    group, taken = None, 0
    for bucket in buckets:
        if ends := bucket.ends:
            taken = taken if ends.first == group else 0
            kept = rows_of(bucket.chunks, 0, min(ends.first_rows, places - taken))
            yield kept + rows_of(bucket.chunks, ends.first_rows, sum(map(len, bucket.chunks)))
            group, taken = ends.last, ends.last_rows + (taken if ends.first == ends.last else 0)


def _measured(folder: Location, chunks: list[StoredTable]) -> tuple[int, StoredTable]:
    """Their bytes, and their origins."""
    table = load_joined(chunks)
    return int(full_sizes(table).sum()), store(folder, [table.select(["origin"])])[0]


def _count_distinct(origins: list[StoredTable]) -> int:
    return len(pa.concat_tables(load(origins))["origin"].unique())


def _by_kind(kinds: Kinds, folder: Location, needs_only_smiles: bool, chunks: list[StoredTable]) -> Iterator[pa.Table]:
    """An empty table of every kind comes first, so that the output's columns do not depend on the order."""
    table = load_joined(chunks)
    if needs_only_smiles and "converted" in table.column_names and not table["converted"].null_count:
        table = without_places(table, ["record", "structure"])  # no row can be rejected now, or needs its molblock
    table, listed = attached(table, folder), list(kinds.items())
    yield from (of_kind(schema.empty_table(), kind) for kind, schema in listed)
    numbers = table["kind"].to_numpy()
    for start, end in pairwise([*np.flatnonzero(np.diff(numbers, prepend=-1)).tolist(), len(table)]):
        kind, schema = listed[numbers[start]]
        yield of_kind(table[start:end].select(schema.names), kind)
