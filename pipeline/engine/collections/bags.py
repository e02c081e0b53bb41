"""A result as a `dask.bag`, for users to go on with."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import dask.bag
import dask.base
import pyarrow as pa
from dask.delayed import Delayed
from dask.task_spec import TaskRef

from ...records.dicts import dicts_of
from .graph import GraphBuilder


class _SparseRecord(dict[str, Any]):
    """A column that only other partitions have reads as None, as it does in the whole result."""

    def __missing__(self, _: str) -> None:
        return None


def bag_of_records(tables: list[Delayed], columns_vary: bool = False) -> dask.bag.Bag:
    return bag_of(tables, _sparse_records if columns_vary else _records)


def bag_of(partitions: list[Delayed], elements: Callable[[Any], list[Any]]) -> dask.bag.Bag:
    _default_to_threads()
    graph = GraphBuilder(partitions)
    for number, partition in enumerate(partitions):
        graph.add("bag", number, elements, TaskRef(partition.key))
    return dask.bag.Bag(graph.finished("bag"), graph.name("bag"), len(partitions))


def item_of(value: Delayed) -> dask.bag.Item:
    """Of a bag's kind, since `dask.compute(bag, delayed, other_bag)` gives its results in the wrong order."""
    _default_to_threads()
    return dask.bag.Item(value.dask, value.key, layer=value.__dask_layers__()[0])


def _default_to_threads() -> None:
    """A bag's own default starts processes that run the user's script again.

    A subclass could not change that for `sum`, `take` and others, whose results Dask makes with its own classes.
    """
    if dask.base.get_scheduler() is None:
        dask.config.set(scheduler="threads")


def _records(table: pa.Table) -> list[dict[str, Any]]:
    return list(dicts_of(table))


def _sparse_records(table: pa.Table) -> list[dict[str, Any]]:
    return list(map(_SparseRecord, dicts_of(table)))
