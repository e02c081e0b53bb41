"""Keeps a cluster supplied with tasks, and gives back their values in the order of their keys.

Tasks whose input and results are small go to Dask thousands at a time. The others go through a window of about two a
core, so that a stream of unknown length needs bounded memory. No task waits for an earlier one: values that come before
their turn are held, on the client's disk if they are large.
"""

from __future__ import annotations

import heapq
import pickle
import queue
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple

import psutil

from ...errors import MolbagError
from ...stages.whole_input.stored import new_file
from ...storage.location import Location
from ...waiting import note_progress
from ..tasks import Function, Task, TaskResult, Value
from ..worker.child_pool import pool_of
from .base import Executor

MOST_HELD_IN_MEMORY, MOST_HELD = 64 * 1024**2, 2 * 1024**3
_SMALLEST_SPOOLED = 16 * 1024
_SHARE_OF_MEMORY_SENT = 0.25
_SENT_IN_A_BAG = 16 * 1024**2
_FEWEST_FOLDED, _MOST_FOLDED = 16, 64
_CALLS_A_TASK = 4
_TICK_SECONDS = 0.1
_AFTER_ALL_VALUES, _AFTER_ALL_KEYS = "~", "~~"
_CORES_A_SPLIT, _TASKS_A_CORE = 16, 3


@dataclass(frozen=True)
class Work:
    name: str
    """Of its tasks, on Dask's dashboard."""
    function: Function
    after_fold: Function | None = None
    has_large_results: bool = False
    needs_memory: bool = False
    """Its tasks hold their data themselves, so a machine should run only one a core."""


def splits_a_task(cores: int, splits: int) -> int:
    """A task costs the scheduler a millisecond or so. On a large cluster it must last longer than one split may."""
    return max(1, min(cores // _CORES_A_SPLIT, splits // (_TASKS_A_CORE * cores)))


@dataclass(frozen=True)
class Dispatcher:
    executor: Executor
    scratch: Location
    tick: Callable[[], None]
    """Called several times a second. May raise to end the run."""

    def in_order(self, work: Work, tasks: Iterable[Task]) -> Generator[Any, None, None]:
        """The tasks' keys must ascend."""
        held, running = _Held(self.scratch), _Running(self.executor, work)
        upcoming, rests = _Upcoming(tasks, held), list[Task]()
        try:
            while held or running or upcoming or rests:
                self.tick()
                for result in running.take_finished():
                    held.add(result.values)
                    rests += result.rests
                first = min([running.first_key(), *(task.key for task in rests)])
                # While too much is held, only what all wait for goes on. It may be the next task.
                for task in [task for task in rests if not held.is_full or task.key == first]:
                    rests.remove(task)
                    running.submit([task])
                while held and held.first_key() < first and upcoming.is_past(held.first_key()):
                    yield held.pop()
                if upcoming and running.has_room() and not (held.is_full and upcoming.is_past(first)):
                    running.submit(running.next_bag(upcoming))
                elif running:
                    running.wait()
        finally:
            running.cancel()

    def map(self, name: str, function: Callable[[Any], Any], items: Iterable[Any], batch: int = 1) -> Iterator[Any]:
        """`function` of each item, in their order, with `batch` items a task."""
        numbered = list(enumerate(items))
        tasks = (Task(_key(start), numbered[start : start + batch]) for start in range(0, len(numbered), batch))
        return self.in_order(
            Work(name, _Mapping(self.executor.run, function), has_large_results=True, needs_memory=True), tasks
        )

    def run_all(self, name: str, function: Callable[[Any], Any], items: list[Any]) -> list[Any]:
        """For calls whose results are small."""
        cores = self.executor.cores()
        batch = max(splits_a_task(cores, len(items)), min(_CALLS_A_TASK, len(items) // (_CALLS_A_TASK * cores)))
        return list(self.map(name, function, items, batch))


def _key(number: int) -> str:
    return f"{number:012}"


@dataclass(frozen=True)
class _Mapping:
    run: str
    function: Callable[[Any], Any]

    def __call__(self, task: Task) -> list[TaskResult]:
        try:
            with pool_of(self.run).task():  # so that a run which is stopped waits for the file in hand
                results = [(_key(number), self.function(item)) for number, item in task.argument]
        except MolbagError as error:
            return [TaskResult([Value(task.key, error)])]
        return [TaskResult([Value(key, result, _size_of(result)) for key, result in results])]


def _size_of(result: object) -> int:
    """Only lists of tables, such as those of filtered records, are ever large."""
    return sum(getattr(each, "nbytes", 0) for each in result) if isinstance(result, list) else 0


class _Held:
    """Values that wait for their turn."""

    def __init__(self, scratch: Location) -> None:
        self._scratch = scratch
        self._heap: list[tuple[str, int, Value, Location | None]] = []
        self._arrivals = count()
        self._bytes = self._bytes_in_memory = 0
        self._has_fault = False

    def __bool__(self) -> bool:
        return bool(self._heap)

    @property
    def is_full(self) -> bool:
        return self._bytes > MOST_HELD or self._has_fault

    def first_key(self) -> str:
        return self._heap[0][0]

    def add(self, values: list[Value]) -> None:
        for value in values:
            self._has_fault |= isinstance(value.value, Exception)
            file = None
            if value.size >= _SMALLEST_SPOOLED and self._bytes_in_memory > MOST_HELD_IN_MEMORY:
                file = new_file(self._scratch, [pickle.dumps(value.value, protocol=5)])[0].file
                value = value._replace(value=None)
            self._bytes += value.size
            self._bytes_in_memory += 0 if file else value.size
            heapq.heappush(self._heap, (value.key, next(self._arrivals), value, file))

    def pop(self) -> Any:
        _, _, (_, value, size), file = heapq.heappop(self._heap)
        self._bytes -= size
        self._bytes_in_memory -= 0 if file else size
        if file:
            value = pickle.loads(file.read())
            file.remove()
        if isinstance(value, Exception):
            raise value
        return value


class _Upcoming:
    """Tasks that have not been submitted. One is made only when it is needed, since that may mean reading a pipe."""

    def __init__(self, tasks: Iterable[Task], held: _Held) -> None:
        self._tasks: Iterator[Task] | None = iter(tasks)
        self._held = held
        self._next: Task | None = None
        self._last_key = ""

    def __bool__(self) -> bool:
        return bool(self._next or self._tasks)

    def _peek(self) -> Task | None:
        """A fault in reading ahead takes its turn, so that it counts only if the run gets that far."""
        if self._next is None and self._tasks:
            try:
                self._next = next(self._tasks, None)
            except MolbagError as error:
                self._held.add([Value(_AFTER_ALL_VALUES, error)])
            self._tasks = self._tasks if self._next else None
        return self._next

    def pop(self) -> Task | None:
        task, self._next = self._peek(), None
        self._last_key = task.key if task else self._last_key
        return task

    def is_past(self, key: str) -> bool:
        """Whether none of them can give a value that comes before this key."""
        return key <= self._last_key or (task := self._peek()) is None or key < task.key


class _Pace(NamedTuple):
    most_tasks: int
    refilled_below: int
    """A long queue is filled up only when half of it is gone, so that the bags are large."""
    folded_together: int
    """In splits. The client hears of none of them until all are done."""


def _pace_for(work: Work, executor: Executor, sends_input: bool) -> _Pace:
    """The window is enough that every core has its next task waiting."""
    cores = executor.cores()
    window = cores if work.needs_memory and executor.is_local else 2 * cores + 2
    if work.has_large_results or sends_input:
        return _Pace(window, window, min(max(2, cores // 4), _MOST_FOLDED))
    folded = min(max(_FEWEST_FOLDED, cores), _MOST_FOLDED)
    if work.after_fold:
        return _Pace(window + folded, window + folded, folded)
    return _Pace(window + executor.queue_length(), window + executor.queue_length() // 2, folded)


class _Running:
    def __init__(self, executor: Executor, work: Work) -> None:
        self._executor, self._work = executor, work
        self._function = executor.shared(work.function)
        self._after_fold = work.after_fold and executor.shared(work.after_fold)
        self._futures: dict[Future[list[TaskResult]], list[Task]] = {}
        self._finished: queue.SimpleQueue[Future[list[TaskResult]]] = queue.SimpleQueue()
        self._keys: list[str] = []
        self._finished_keys: set[str] = set()
        self._tasks = self._sent_bytes = 0
        self._most_sent = psutil.virtual_memory().total * _SHARE_OF_MEMORY_SENT

    def __bool__(self) -> bool:
        return bool(self._futures)

    def first_key(self) -> str:
        while self._keys and self._keys[0] in self._finished_keys:
            self._finished_keys.remove(heapq.heappop(self._keys))
        return self._keys[0] if self._keys else _AFTER_ALL_KEYS

    def _pace(self) -> _Pace:
        return _pace_for(self._work, self._executor, sends_input=self._sent_bytes > 0)

    def has_room(self) -> bool:
        return self._tasks < self._pace().refilled_below and self._sent_bytes < self._most_sent

    def next_bag(self, upcoming: _Upcoming) -> list[Task]:
        pace, tasks = self._pace(), list[Task]()
        splits = sent_bytes = 0
        while task := upcoming.pop():
            tasks.append(task)
            splits, sent_bytes = splits + task.splits, sent_bytes + task.sent_bytes
            is_foldable = len(tasks) > 1 and splits >= pace.folded_together
            is_whole = is_foldable if self._after_fold else self._tasks + len(tasks) >= pace.most_tasks
            if is_whole or sent_bytes >= _SENT_IN_A_BAG or (sent_bytes and len(tasks) > self._executor.cores() // 4):
                break
        return tasks

    def submit(self, tasks: list[Task]) -> None:
        futures = self._executor.submit(self._work.name, self._function, tasks, self._after_fold) if tasks else []
        for future, own in zip(futures, [tasks] if self._after_fold else ([task] for task in tasks), strict=False):
            self._futures[future] = own
            self._count(own, 1)
            heapq.heappush(self._keys, own[0].key)
            future.add_done_callback(self._finished.put)

    def _count(self, tasks: list[Task], sign: int) -> None:
        self._tasks += sign * len(tasks)
        self._sent_bytes += sign * sum(task.sent_bytes for task in tasks)

    def wait(self) -> None:
        with suppress(queue.Empty):
            self._finished.put(self._finished.get(timeout=_TICK_SECONDS))

    def take_finished(self) -> Iterator[TaskResult]:
        for _ in range(self._finished.qsize()):
            tasks = self._futures.pop(future := self._finished.get())
            self._count(tasks, -1)
            self._finished_keys.add(tasks[0].key)
            note_progress()
            yield from future.result()

    def cancel(self) -> None:
        for future in self._futures:
            future.cancel()
