"""Makes a summary's result of its partial tables, however many keys they have."""

from __future__ import annotations

from functools import partial
from itertools import accumulate, chain

import pyarrow as pa

from ...records.dialect import DecimalMark, Dialect
from ...records.tables import TableRecords, tables_in
from ...storage.location import Location
from ..base import Summary
from .interface import NextPass, NextSplit, ShuffleInput, Workers, ascending
from .stored import StoredTable, Stretch, in_slices, load_joined, read_joined, store_in_chunks


def result_of(stage: Summary, partials: list[Stretch], workers: Workers) -> NextPass:
    """Each stretch has one table. A row's line is its number in the whole result."""
    inputs = [ShuffleInput(stretch.table, stretch.size) for stretch in partials]
    keys = stage.key_columns()
    if keys:
        finished = workers.shuffle(
            inputs, ascending(keys), partial(_finish, stage, workers.folder), partial(_shrunk, stage)
        )
    else:
        finished = list(workers.map(partial(_finish_all, stage, workers.folder), [partials]))
    chunks = list(chain.from_iterable(finished))
    # Buckets depend on what was folded together. The splits of the next pass must not.
    slices = list(in_slices(chunks, workers.rows_a_split(sum(map(len, chunks)))))
    lines = accumulate((sum(map(len, each)) for each in slices), initial=1)
    name = f"the result of {stage.name}"
    records = partial(_records, workers.decimal_mark)
    return NextPass([NextSplit(partial(_rows, each), records, name, next(lines)) for each in slices])


def _records(mark: DecimalMark, rows: pa.Table) -> TableRecords:
    """Keys and first values are spelled as the input has them."""
    records = TableRecords(rows)
    records.dialect = Dialect(usual_mark=mark)
    return records


def _shrunk(stage: Summary, rows: pa.Table) -> pa.Table:
    return stage.merge([rows])


def _finish(stage: Summary, folder: Location, bucket: pa.Table) -> list[StoredTable]:
    return store_in_chunks(folder, stage.finish(stage.merge([bucket])))


def _finish_all(stage: Summary, folder: Location, partials: list[Stretch]) -> list[StoredTable]:
    return store_in_chunks(folder, stage.finish(stage.merge(list(tables_in(read_joined(partials))))))


def _rows(chunks: list[StoredTable]) -> list[pa.Table]:
    return [load_joined(chunks)]
