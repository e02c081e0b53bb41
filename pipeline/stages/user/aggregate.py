"""The user's own fold: a total for each block on the workers, joined in input order by one of them."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial, reduce
from itertools import accumulate, pairwise
from typing import Any

import cloudpickle
import numpy as np
import pyarrow as pa

from ...errors import RecordError, UsageError
from ...records.batch import Batch
from ...records.tables import TableRecords
from ...user_code.loading import Loaded, failing_the_run
from ..whole_input.interface import NextPass, NextSplit, Packed, Part
from ..whole_input.stored import Stretch, read_joined
from .calls import UserCalls
from .records import Record, checked, table_of


def _role(loaded: Loaded, role: str) -> Callable[..., Any] | None:
    """A class may bring its own."""
    return loaded.functions.get(role) or getattr(loaded.instance, role, None)


@dataclass(eq=False)
class Total:
    """A block's batches share one, since where they end differs from run to run."""

    value: Any

    def add(self, batch: Batch, calls: UserCalls) -> Batch:
        if _role(calls.loaded, "combine") is None:
            raise UsageError("`aggregate` needs `combine`, a function that joins two totals, such as operator:add")

        def add_one(record: Record) -> None:
            if (value := calls.function(self.value, record)) is None and self.value is not None:
                raise RecordError("the function returned None where the new total is needed")
            self.value = value

        return calls.each(batch, add_one, is_memorable=False)[0]


def packed(totals: list[Total]) -> Packed:
    with failing_the_run("sending a total"):
        return Packed([cloudpickle.dumps([total.value for total in dict.fromkeys(totals)])])


def as_one_record(parts: list[Part]) -> NextPass:
    """The totals are the user's objects, so they are opened only where the user's code runs."""
    load = partial(_pickled_totals, [part.sections[0] for part in parts])
    return NextPass([NextSplit(load, _TotalsRecord, "the result of aggregate", line=1)])


def _pickled_totals(stretches: list[Stretch]) -> list[pa.Table]:
    data, edges = memoryview(read_joined(stretches)), accumulate((each.size for each in stretches), initial=0)
    return [pa.table({"totals": [[data[start:end].tobytes() for start, end in pairwise(edges)]]})]


class _TotalsRecord(TableRecords):
    def text(self, row: int) -> str:
        return ""


def combined(batch: Batch, loaded: Loaded) -> Batch:
    """The result, from the one record that holds all totals."""
    combine, finish = _role(loaded, "combine"), _role(loaded, "finish")
    assert combine is not None, "each block has checked"
    with failing_the_run("joining the totals of `aggregate`"):
        totals = (total for data in batch.table()["totals"][0].as_py() for total in pickle.loads(data))
        total = reduce(combine, totals)
        table = table_of([checked(record) for record in _as_records(finish(total) if finish else total)])
    return Batch(TableRecords(table, np.zeros(len(table), np.int64)), np.arange(len(table)))


def _as_records(result: Any) -> list[Any]:
    if type(result) is dict or isinstance(result, Record):
        return [result]
    if isinstance(result, Mapping):  # a Counter, say
        return [{"key": key, "value": result[key]} for key in sorted(result, key=str)]
    if isinstance(result, set | frozenset):
        result = sorted(result, key=str)
    items = result if isinstance(result, list) or hasattr(result, "__next__") else [result]
    return [item if isinstance(item, Mapping) else {"value": item} for item in items]
