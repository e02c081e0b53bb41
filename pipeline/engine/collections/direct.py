"""A job whose stages work row by row, with one task for each partition and no shared folder.

Only the whole input can show that a stage has rejected everything. So the last partition, which any computation of the
whole needs, waits for the counts of the others. No other partition waits for anything.
"""

from __future__ import annotations

import operator
import pickle
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, get_args

import pyarrow as pa
from dask.task_spec import TaskRef

from ...errors import MolbagError
from ...job.report import Report
from ...records.tables import tables_in
from ...secrecy import masking
from ...settings import KernelUse
from ...stages.whole_input.interface import Places
from ...storage.files import InputFile
from ...storage.listing import find_files
from ..client.preparation import Preparation
from ..clusters.base import Needs
from ..outputs.sinks import joined_table
from ..plan.input_plan import MB, USUAL_SPLITS, Plan
from ..plan.passes import Pass
from ..plan.splits import RangeRead, Read, SentRead, Source, StreamRead
from ..versions import versions
from ..worker.child_pool import Assignment
from ..worker.runner import Setup
from .accounts import Account, added_up, final_report, first_reject, places_of, rejects_of, without_rows
from .children import Children, children_of
from .graph import GraphBuilder, LazyResult
from .in_tasks import current_worker, place_of, warn_of_rejects
from .inputs import HeldInput, PartitionReader, partition_name, partitions_of

_LARGEST_PARTITION = 2048 * MB  # of text; one of PubChem's SD files fits
_SPLIT_OF_A_PARTITION = 2 * MB


@dataclass(frozen=True)
class _Shared:
    """What all tasks of a collection have in common."""

    token: str
    plan: Plan
    pass_: Pass
    partitions: int
    assignments: dict[KernelUse, Assignment]
    """For each way to use the kernel."""
    versions: dict[str, str]


@dataclass(frozen=True)
class _Partition:
    table: pa.Table
    account: Account
    dropped: list[bytes]
    """By split."""


def reads_by_workers(preparation: Preparation) -> list[Read] | None:
    """None if some file is too much for one task, and cannot be cut."""
    plan, first_stage = preparation.plan, preparation.pass_.steps()[1]
    is_held = all(isinstance(source.file, HeldInput) for source in plan.sources)
    reads: list[Read] = []
    for read in plan.reads(first_stage, cores=1, is_local=False, complete=(), listed={}):
        if (isinstance(read, SentRead) and not is_held) or read.usual_splits() * plan.split_size > _LARGEST_PARTITION:
            return None
        reads.append(read)
    return reads


def over_reads(preparation: Preparation, reads: list[Read]) -> LazyResult:
    graph, plan = GraphBuilder(), preparation.plan
    # The reads bring any data that is held in memory, so the plan can go without.
    named = [_named(each, each.file.name) if isinstance(each.file, HeldInput) else each for each in plan.sources]
    shared = _shared(graph, replace(plan, sources=named), preparation.pass_, len(reads))
    arguments = enumerate(map(masking.pickled, reads))
    return _result(graph, shared, [graph.add("run", n, _run_read, shared, n, read) for n, read in arguments])


def over_collection(preparation: Preparation, collection: Any) -> LazyResult:
    graph, plan = GraphBuilder(partitions := partitions_of(collection)), preparation.plan
    reader = PartitionReader.of(collection, plan)
    named = [replace(_named(plan.sources[0], partition_name(n)), index=n) for n in range(len(partitions))]
    shared = _shared(graph, replace(plan, sources=named), preparation.pass_, len(partitions))
    arguments = enumerate(TaskRef(partition.key) for partition in partitions)
    return _result(
        graph, shared, [graph.add("run", n, _run_partition, shared, n, reader, rows) for n, rows in arguments]
    )


def _named(source: Source, name: str) -> Source:
    return replace(source, file=replace(HeldInput.of(name, b""), size=source.file.size))


def _shared(graph: GraphBuilder, plan: Plan, pass_: Pass, partitions: int) -> TaskRef:
    limits, setups = (
        (plan.job.record_timeout, plan.job.max_memory),
        [Setup(pass_, use, False) for use in get_args(KernelUse)],
    )
    assignments = {each.kernel_use: Assignment(masking.pickled(each), each.step_names(), *limits) for each in setups}
    shared = _Shared(graph.token, plan, pass_, partitions, assignments, versions())
    return graph.add("job", 0, pickle.loads, masking.pickled(shared))


def _result(graph: GraphBuilder, shared: TaskRef, partitions: list[TaskRef]) -> LazyResult:
    """A partition is taken apart at once, so that its rows are not kept for the sake of its counts."""
    tables, accounts, dropped = (
        [graph.add(part, number, operator.attrgetter(part), each) for number, each in enumerate(partitions)]
        for part in ("table", "account", "dropped")
    )
    report, places = (
        graph.add("report", 0, _report, shared, *accounts),
        graph.add("places", 0, _places, shared, *accounts),
    )
    tables[-1] = graph.add("last", 0, _once_judged, tables[-1], report)
    rejects = [graph.add("rejects", number, _rejects, each, places, number) for number, each in enumerate(dropped)]
    return LazyResult.of(graph, tables, report, rejects)


def _report(shared: _Shared, *accounts: Account) -> Report:
    return final_report(shared.plan, shared.pass_, accounts)


def _places(shared: _Shared, *accounts: Account) -> list[list[Places]]:
    return places_of(shared.plan, accounts)


def _rejects(dropped: list[bytes], places: list[list[Places]], number: int) -> list[dict[str, Any]]:
    return rejects_of(dropped, places[number])


def _once_judged(table: pa.Table, _: Report) -> pa.Table:
    return table


def _run_read(shared: _Shared, number: int, pickled: bytes) -> _Partition:
    read = pickle.loads(pickled)
    sources = [read.source] if isinstance(read, RangeRead) else read.sources if isinstance(read, StreamRead) else []
    try:
        return _run(shared, number, read, shared.plan.kernel_use())
    finally:  # a change is also the better explanation of a failure
        _require_unchanged(source.file for source in sources)


def _run_partition(shared: _Shared, number: int, reader: PartitionReader, rows: Any) -> _Partition:
    source, plan = reader.held(number, rows), shared.plan
    likely_whole = replace(plan, sources=[source] * min(shared.partitions, USUAL_SPLITS))
    read = StreamRead([source], plan.job.split_size or _SPLIT_OF_A_PARTITION, plan.numbers_lines)
    return _run(shared, number, read, likely_whole.kernel_use())


def _run(shared: _Shared, number: int, read: Read, kernel_use: KernelUse) -> _Partition:
    started = time.time()
    with children_of(shared.token) as children:
        _require_software(shared, children)
        results = [children.pool.run(shared.assignments[kernel_use], split) for split in read.splits()]
    account = Account(list(map(without_rows, results)), started, time.time())
    if number == 0:
        added_up(shared.plan, shared.pass_, [account])  # a hopeless job fails early
    if number < shared.partitions - 1 and not children.has_warned:
        children.has_warned = _warn_of_rejects(shared, number, account)
    tables = [table for result in results for table in tables_in(result.pass_result.payload.data)]
    return _Partition(joined_table(tables), account, [result.pass_result.dropped for result in results])


def _warn_of_rejects(shared: _Shared, number: int, account: Account) -> bool:
    """For computations that leave out the last partition, and so get no total."""
    if first := first_reject([account], places_of(shared.plan, [account])):
        tallies = [result.pass_result.tally for result in account.splits]
        among = (
            f"the {sum(each.read for each in tallies):,} records of partition {number}, and may reject more in others"
        )
        place = place_of(first)
        if int(account.splits[0].key.rpartition("-")[2]):  # only the earlier partitions can tell the line in the file
            skipped = account.splits[0].blocks[0].first_line - 1
            place = f"line {first['line'] - skipped} of this partition of {first['file']}"
        warn_of_rejects(sum(each.rejected for each in tallies), among, place, first)
    return first is not None


def _require_software(shared: _Shared, children: Children) -> None:
    if not children.is_checked and (worker := current_worker()):
        from ..clusters.on_workers import Requirements, lack_of

        packages = Needs(shared.plan, None, False).packages()
        if lack := lack_of(Requirements(shared.token, shared.versions, packages, [], None)):
            raise MolbagError(f"the worker {worker.address} {lack}")
    children.is_checked = True


def _require_unchanged(files: Iterable[InputFile]) -> None:
    """A collection may be computed long after its files were listed. Other servers' answers cannot be compared."""
    for file in files:
        if (location := file.location).is_local or location.is_in_object_store:
            if not location.exists():
                raise MolbagError(
                    f"{file.name} has been removed, or a worker cannot see it; put it on a shared disk or S3"
                )
            if not file.is_same_as(find_files(location.url, location.options, bool, [])[0]):
                raise MolbagError(f"{file.name} has changed since the collection was made; make the collection again")
