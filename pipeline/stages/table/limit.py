"""The first records. The run counts its input up to the last of them, wherever the splits happen to end."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from pydantic import NonNegativeInt

from ..base import WholeInput

if TYPE_CHECKING:
    import pyarrow as pa

    from ...records.batch import Batch
    from ..context.context import StageContext
    from ..whole_input.interface import NextPass, Packed, Part, Workers


class Limit(WholeInput):
    """Keep the first records, and stop reading once they are found."""

    name = "limit"
    main = "records"
    example = "1000 CID-SMILES.gz -o first.smi"
    stops_early = True
    drops_records = True

    records: NonNegativeInt
    """How many to keep."""

    def drop_reason(self) -> str:
        return "past the limit"

    def gather(self, batch: Batch, context: StageContext) -> tuple[Batch, pa.Table]:
        import numpy as np

        from ..whole_input.carried import carried_table

        return batch, carried_table(batch.keep(np.arange(len(batch)) < self.records), context)

    def pack(self, shares: list[pa.Table]) -> Packed:
        from ...records.tables import to_bytes
        from ..whole_input.carried import joined
        from ..whole_input.interface import Packed

        tables = joined(_with_columns(shares, 0, self.records))
        note = {"a_row_a_record": all(len(table["origin"].unique()) == len(table) for table in tables)}
        return Packed([to_bytes(*tables)], sum(map(len, tables)), note)

    def cutoff(self, part: Part, rows_before: int) -> int | None:
        if rows_before + part.rows < self.records:
            return None
        origins = _rows_in(part, 0, self.records - rows_before)[-1]["origin"].to_numpy()
        return int(origins.max(initial=-1)) + 1

    def regroup(self, parts: list[Part], workers: Workers) -> NextPass:
        from ..whole_input.carried import carried_split
        from ..whole_input.interface import NextPass, NextSplit

        splits, wanted = list[NextSplit](), self.records
        most = workers.rows_for_user_code(min(wanted, sum(part.rows for part in parts)))
        for part in (part for part in parts if part.rows or part is parts[0]):
            rows = min(part.rows, wanted)
            step = most if most and part.note["a_row_a_record"] else max(rows, 1)  # the rows of a record stay together
            for start in range(0, max(rows, 1), step):
                splits.append(carried_split(partial(_rows_in, part, start, min(start + step, rows)), part.places))
            wanted -= rows
        return NextPass(splits)


def _rows_in(part: Part, start: int, end: int) -> list[pa.Table]:
    return _with_columns(part.sections[0].tables(), start, end)


def _with_columns(tables: list[pa.Table], start: int, end: int) -> list[pa.Table]:
    """A range of their rows, after an empty table for the sake of its columns."""
    from ..whole_input.stored import rows_of

    return [tables[0][:0], *rows_of(tables, start, end)]
