"""The tasks behind a lazy result, from which its bag, its DataFrame and its report are made."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Task, TaskRef


@dataclass
class GraphBuilder:
    """Built by hand, since `dask.delayed` would search and hash every argument."""

    inputs: Sequence[Delayed] = ()
    """What its tasks may refer to, besides each other."""
    token: str = field(default_factory=lambda: uuid.uuid4().hex)
    _tasks: dict[Any, Task] = field(default_factory=dict)

    def name(self, step: str) -> str:
        return f"molbag-{step}-{self.token}"

    def add(self, step: str, number: int, function: Callable[..., Any], *arguments: Any) -> TaskRef:
        """The function gets the result of each argument that is a `TaskRef`."""
        key = (self.name(step), number)
        self._tasks[key] = Task(key, function, *arguments)
        return TaskRef(key)

    def finished(self, step: str) -> HighLevelGraph:
        return HighLevelGraph.from_collections(self.name(step), self._tasks, self.inputs)  # type: ignore[arg-type]

    def delayed(self, results: Sequence[TaskRef]) -> list[Delayed]:
        graph = self.finished("job")
        return [Delayed(result.key, graph, layer=self.name("job")) for result in results]


@dataclass(frozen=True)
class LazyResult:
    tables: list[Delayed]
    """An Arrow table for each partition."""
    report: Delayed
    rejects: list[Delayed]
    """Lists of dicts."""

    @classmethod
    def of(cls, graph: GraphBuilder, tables: list[TaskRef], report: TaskRef, rejects: list[TaskRef]) -> LazyResult:
        lazy_report, *others = graph.delayed([report, *tables, *rejects])
        return cls(others[: len(tables)], lazy_report, others[len(tables) :])
