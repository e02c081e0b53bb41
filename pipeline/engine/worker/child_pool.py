"""The child processes that do one run's work for one Dask worker.

RDKit holds the GIL, can crash and cannot be interrupted. In a child, that costs a record and never a worker.
"""

from __future__ import annotations

import sys
import threading
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from ...errors import MolbagError
from ...waiting import waiting_for
from ..plan.splits import Split
from ..results import SplitResult, never_closed
from .child import Request
from .child_process import Answer, ChildProcess, Death
from .guard import KERNEL, KnownFailures
from .memory import memory_for_children
from .recovery import Recovery

_KERNEL_FAILURES = 3
_ABANDONED_SECONDS = 120


class StoppedError(MolbagError):
    """The run has ended, and this task's result is not wanted."""


@dataclass(frozen=True)
class Assignment:
    """What children need for all splits of a pass."""

    work: bytes
    """A pickled `Setup`."""
    step_names: Mapping[int, str]
    record_timeout: float
    max_memory: int | None


class ChildPool:
    """At most `size` children work at once; with no size, as many as there are threads that ask.

    They share the worker's memory, so fewer work at once if each holds much.
    """

    def __init__(self, size: int | None) -> None:
        self._turns = threading.Semaphore(size or sys.maxsize)
        self._changed = threading.Condition()
        self._idle: list[ChildProcess] = []
        self._busy: set[ChildProcess] = set()
        self._tasks = 0
        self._stopped = False
        self._wanting_all_memory = 0
        self._memory_a_child = 0
        """What the last one held after its split."""
        self._kernel_failures = 0
        self.memory = memory_for_children()
        self.worker: str | None = None
        """The address of the Dask worker, on a cluster."""
        self.open_reads: dict[str, Iterator[Split]] = {}
        """The splits that paused reads have left, by the key of the first."""
        self.news: deque[SplitResult] = deque(maxlen=None if size else 0)
        """Splits as they are finished, for a client in the same process to show progress within a long task."""

    def start_early(self, children: int, hints: Sequence[str]) -> None:
        """They load RDKit and the kernel while the client gets ready."""
        self._idle += [ChildProcess(hints) for _ in range(children)]

    @contextmanager
    def task(self) -> Iterator[None]:
        with self._changed:
            self._require_running()
            self._tasks += 1
        try:
            yield
        finally:
            with self._changed:
                self._tasks -= 1
                self._changed.notify_all()

    def run(self, assignment: Assignment, split: Split) -> SplitResult:
        """Each time a child dies, another goes on with what is known by then."""
        with self._turns:
            request = Request(assignment.work, split, assignment.record_timeout, KnownFailures())
            recovery = Recovery(request)
            request.failures.allows_kernel = self._kernel_failures < _KERNEL_FAILURES
            while not isinstance(answer := self._ask(assignment, recovery), SplitResult):
                if isinstance(answer, Exception):
                    raise answer
                if answer:
                    recovery.after_death(answer)
                else:
                    recovery.after_passing_alone()
            if recovery.kernel_failure:
                self._kernel_failures += 1
                answer.warnings.append(f"RDKit took over from the kernel, which {recovery.kernel_failure}")
            answer.warnings += map(never_closed, recovery.unclosed_classes)
        self.news.append(answer)
        return answer

    def _ask(self, assignment: Assignment, recovery: Recovery) -> Answer:
        request, limit = recovery.request, assignment.max_memory or self.memory
        with self._room(recovery.needs_all_memory):
            with self._changed:
                self._changed.wait_for(lambda: self._stopped or self._has_room(limit, recovery.needs_all_memory))
                self._require_running()
                child = self._idle.pop() if self._idle and not request.retried_alone else ChildProcess()
                self._busy.add(child)
                spare = [self._idle.pop() for _ in range(len(self._idle) if recovery.needs_all_memory else 0)]
            answer: Answer = None
            try:
                answer = _finish_all(spare)
                with waiting_for(lambda: _doing(child, request, assignment.step_names)):
                    answer = answer or child.ask(request, lambda child: self._broken_limit(child, limit))
            finally:
                self._take_back(child, answer)
        if isinstance(answer, Death):
            recovery.unclosed_classes += child.unflushed_classes
        return answer

    @contextmanager
    def _room(self, needs_all_memory: bool) -> Iterator[None]:
        """No other split is started while one waits for all the memory, or has it."""
        with self._changed:
            self._wanting_all_memory += needs_all_memory
        try:
            yield
        finally:
            with self._changed:
                self._wanting_all_memory -= needs_all_memory
                self._changed.notify_all()

    def _has_room(self, limit: int, needs_all_memory: bool) -> bool:
        if needs_all_memory:
            return not self._busy
        fits = not self._busy or bool(self._idle) or (len(self._busy) + 1) * self._memory_a_child <= limit
        return fits and not self._wanting_all_memory

    def _broken_limit(self, child: ChildProcess, limit: int) -> int | None:
        """If together they hold too much, the largest at work has to go."""
        with self._changed:
            is_over = sum(each.memory for each in (*self._busy, *self._idle)) > limit
            return limit if is_over and child.memory == max(each.memory for each in self._busy) else None

    def _take_back(self, child: ChildProcess, answer: Answer) -> None:
        with self._changed:
            self._busy.remove(child)
            if self._stopped or isinstance(answer, Death):
                child.close()
            else:
                self._idle.append(child)
                self._memory_a_child = child.memory
            self._require_running()

    def _require_running(self) -> None:
        if self._stopped:
            raise StoppedError("the run was stopped")

    def is_idle(self) -> bool:
        return not self._tasks

    def finish(self) -> None:
        """Wait for the tasks under way, then end each child in good order."""
        with self._changed:
            self._changed.wait_for(lambda: not self._tasks)
            children, self._idle = self._idle, []
        if error := _finish_all(children):
            raise error

    def finish_unflushed(self) -> None:
        """End the idle children whose classes store their work only when they are closed."""
        with self._changed:
            children = [child for child in self._idle if child.unflushed_classes]
            self._idle = [child for child in self._idle if child not in children]
        if error := _finish_all(children):
            raise error

    def wait_while_in_use(self, silence: float) -> bool:
        """Returns True once there are children and they have had no task for so long, or False once stopped."""
        with self._changed:
            while not self._stopped:
                if not self._changed.wait(silence) and self._idle and not self._tasks:
                    return True
        return False

    def stop(self) -> None:
        """End the children at once, and give tasks a moment to finish the file that they are writing."""
        with self._changed:
            self._stopped = True
            self.open_reads.clear()
            self._changed.notify_all()
            while self._idle:
                self._idle.pop().close()
            for child in self._busy:
                child.kill()
            self._changed.wait_for(lambda: not self._tasks, timeout=3)


def _finish_all(children: list[ChildProcess]) -> MolbagError | None:
    with waiting_for("your classes to close"):
        errors = [child.finish() for child in children]
    return next(filter(None, errors), None)


def _doing(child: ChildProcess, request: Request, step_names: Mapping[int, str]) -> str:
    suspect = child.current.read().suspect
    if suspect is None or suspect == KERNEL:
        what = "the kernel" if suspect else "setting up, reading, parsing or flushing"
        return f"{what} on a split of {request.split.source()}, in process {child.pid}"
    records = f"record {suspect.origin + 1:,}" if suspect.rows == 1 else f"{suspect.rows:,} records"
    file = request.split.source(suspect.block)
    return f"`{step_names[suspect.step]}` on {records} of a split of {file}, in process {child.pid}"


_pools: dict[str, ChildPool] = {}


def pool_of(run: str, size: int | None = None) -> ChildPool:
    """Each run has children of its own, so nothing of one run lingers in the next. A stopped pool stays stopped."""
    return _pools.get(run) or _pools.setdefault(run, ChildPool(size))


def dismiss_when_abandoned(run: str) -> None:
    """A shared worker outlives a client that is killed, and must not keep its children for good."""

    def watch() -> None:
        while pool_of(run).wait_while_in_use(_ABANDONED_SECONDS):
            with suppress(MolbagError):  # nobody is left to tell
                pool_of(run).open_reads.clear()
                pool_of(run).finish()

    threading.Thread(target=watch, daemon=True).start()
