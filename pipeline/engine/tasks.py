"""What the client and any of its Dask tasks agree on, so that results come back in order."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple


@dataclass(frozen=True)
class Task:
    key: str
    """None of its values has a lower one."""
    argument: Any
    splits: int = 1
    """Roughly how many it works through."""
    sent_bytes: int = 0
    """How much input travels with it."""
    worker: str | None = None
    """Where it should run, since that worker has its file open."""


class Value(NamedTuple):
    key: str
    value: Any
    """An exception is raised on the client, when its turn comes."""
    size: int = 0


@dataclass
class TaskResult:
    values: list[Value] = field(default_factory=list)
    rests: list[Task] = field(default_factory=list)
    """What was left undone, so that the client gets these values now."""

    def __add__(self, other: TaskResult) -> TaskResult:
        return TaskResult(self.values + other.values, self.rests + other.rests)


@dataclass(frozen=True)
class Entry:
    """An element of a bag that `foldby` reduces."""

    key: Hashable
    value: Any
    add: Callable[[Any, Any], Any]

    def __add__(self, other: Entry) -> Entry:
        return Entry(self.key, self.add(self.value, other.value), self.add)


Function = Callable[[Any], list[Any]]
"""Makes a partition of a bag from a `Task`: entries for `foldby`, or else one `TaskResult`."""
