"""The user's own fold: a total for each block on the workers, joined in input order by one of them."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import TYPE_CHECKING, Any

import cloudpickle
import numpy as np
import pyarrow as pa

from ... import formats
from ...errors import RecordError, UsageError
from ...records.batch import Batch, Records
from ...records.tables import TableRecords, from_bytes, to_bytes
from ...stages.base import RowStage
from ...stages.context.context import StageContext
from ...stages.user.functions import Aggregate
from ...stages.user.records import Record, checked, table_of
from ...user_code.loading import Loaded, failing_the_run
from ..plan.splits import Block, SentRead, Split, split_key
from ..worker.results import PassResult, Payload
from .base import Account, Collector, Places, Sink, sink_for

if TYPE_CHECKING:
    from ..client.session import Session
    from ..plan.passes import Pass


def _role(loaded: Loaded, role: str) -> Callable[..., Any] | None:
    """A class may bring its own."""
    return loaded.functions.get(role) or getattr(loaded.instance, role, None)


def _initial(stage: Aggregate, loaded: Loaded) -> Any:
    if _role(loaded, "combine") is None:
        raise UsageError("`aggregate` needs `combine`, a function that joins two totals, such as operator:add")
    is_given = "initial" in stage.model_fields_set
    return deepcopy(stage.initial if is_given else getattr(loaded.instance, "initial", stage.initial))


@dataclass(eq=False)
class _Running:
    context: StageContext
    total: Any


class AggregateSink(Sink):
    stage: Aggregate
    keeps_records = False

    def __init__(self, stage: Aggregate, then: Pass) -> None:
        self.stage = stage
        self.then = then
        self._running: _Running | None = None

    def sends_records(self, has_work_folder: bool) -> bool:
        return False

    def gather(self, batch: Batch, context: StageContext) -> tuple[Batch, _Running]:
        """A block's batches share one total, since where they end differs from run to run."""
        calls = self.stage.calls(context)
        if self._running is None or self._running.context is not context:
            self._running = _Running(context, _initial(self.stage, calls.loaded))
        running = self._running

        def add(record: Record) -> None:
            if (total := calls.function(running.total, record)) is None and running.total is not None:
                raise RecordError("the function returned None where the new total is needed")
            running.total = total

        return calls.each(batch, add, is_memorable=False)[0], running

    def pack(self, shares: list[_Running]) -> Payload:
        self._running = None
        with failing_the_run("sending a total"):
            return Payload(cloudpickle.dumps([running.total for running in dict.fromkeys(shares)]))

    def collector(self, session: Session) -> Collector:
        return _Totals(self, session)


sink_for.register(Aggregate, AggregateSink)


@dataclass
class _Totals(Collector):
    sink: AggregateSink
    session: Session
    pickled: list[bytes] = field(default_factory=list)

    def add(self, key: str, pass_result: PassResult, places: Places) -> PassResult:
        self.pickled.append(pass_result.payload.data)
        return pass_result

    def finish(self) -> Account:
        """The totals are the user's objects, so they are opened only where the user's code runs."""
        then = self.sink.then
        pass_ = replace(then, stages=(_Joining(aggregate=self.sink.stage), *then.stages))
        block = Block("the result of aggregate", _OneRow(), to_bytes(pa.table({"totals": [self.pickled]})), line=1)
        account = self.session.run_pass(pass_, [SentRead(Split(split_key(then.number, 0, 0), [block]))])
        reading, joining, *others = account.tally.stages
        steps = (replace(reading, entered=joining.left), *others)
        return replace(account, tally=replace(account.tally, stages=steps))


class _OneRow:
    first_line = 1

    def parse(self, block: formats.BlockData) -> Records:
        return _TotalsRecord(from_bytes(block))


class _TotalsRecord(TableRecords):
    def text(self, row: int) -> str:
        return ""


class _Joining(RowStage):
    name = "aggregate"

    aggregate: Aggregate

    def apply(self, batch: Batch, context: StageContext) -> Batch:
        loaded = self.aggregate.calls(context).loaded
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
