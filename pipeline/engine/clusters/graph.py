"""The Dask graph of some tasks: a bag with a partition for each, which `foldby` may then reduce.

It names nothing but Dask and the standard library. With functions and tasks as bytes, a scheduler can therefore run it
without having molbag installed.
"""

from __future__ import annotations

import operator
import pickle
import uuid
from collections.abc import Sequence
from typing import Any, NamedTuple

import dask.bag
import dask.order
from dask.task_spec import Alias, Task, TaskRef

_BRANCHES_OF_THE_TREE = 4


class BagGraph(NamedTuple):
    tasks: dict[Any, Any]
    results: list[Any]
    """The keys of the partitions that hold a `TaskResult`, in the order of the arguments."""


def unpickled(data: bytes | TaskRef) -> Task:
    """Stands for the object, and makes it on the worker."""
    return Task(None, pickle.loads, data)


def graph_of(name: str, function: Any, arguments: Sequence[Any], after_fold: Any = None) -> BagGraph:
    """With `after_fold`, the function gives entries. Those of each key are added up, and go to `after_fold`."""
    # Built by hand with a fresh name, since `from_sequence` would hash all the input that the tasks hold.
    name = f"{name}-{uuid.uuid4().hex}"
    keys = [(name, number) for number in range(len(arguments))]
    keys = keys if after_fold is not None else _in_order_of_running(keys)
    # As producers of data, they wait in the scheduler's queue until any worker has a thread free.
    tasks: dict[Any, Task] = {
        key: Task(key, operator.call, function, argument, _data_producer=True)
        for key, argument in zip(keys, arguments, strict=True)
    }
    bag = dask.bag.Bag(tasks, name, len(tasks))
    if after_fold is None:
        return BagGraph(dict(bag.dask), keys)
    folded = bag.foldby(operator.attrgetter("key"), operator.add, split_every=_BRANCHES_OF_THE_TREE)
    last = Task((f"total-{name}", 0), operator.call, after_fold, TaskRef((folded.name, 0)))
    fused = bag.__dask_optimize__({**folded.dask, last.key: last}, [last.key])
    return BagGraph(_without_aliases(fused), [last.key])


def _in_order_of_running(keys: list[tuple[str, int]]) -> list[tuple[str, int]]:
    """Dask does not start a bag's partitions from the first on, but results are wanted in input order."""
    if len(keys) == 1:
        return keys
    ranks = dask.order.order({key: Task(key, len, TaskRef("function")) for key in keys})
    return sorted(keys, key=ranks.__getitem__)


def _without_aliases(graph: dict[Any, Any]) -> dict[Any, Any]:
    """Fusing leaves one under each old key, and the scheduler would run it as a task."""
    for key, alias in list(graph.items()):
        if isinstance(alias, Alias):
            graph[key] = graph.pop(alias.target).substitute({}, key=key)
    return graph
