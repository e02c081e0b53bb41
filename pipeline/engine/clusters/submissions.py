"""Tasks on a Dask scheduler. Dask queues them and moves them from a lost worker; what it gives up on is sent again."""

from __future__ import annotations

import asyncio
import uuid
from collections.abc import Collection, Sequence
from concurrent.futures import CancelledError, Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import dask
import distributed
from dask.task_spec import TaskRef
from distributed.comm.core import CommClosedError
from distributed.scheduler import KilledWorker

from ...errors import ResumableError
from ...secrecy import masking
from ..tasks import Task, TaskResult
from .graph import graph_of, unpickled

_MOST_TRIES = 10
_NO_SIZE_WARNING = {"distributed.admin.large-graph-warning-threshold": "1TB"}  # input from a pipe travels in the graph


class Shared:
    """Bytes that the scheduler keeps, and that workers fetch from each other. They go when the client does."""

    def __init__(self, client: distributed.Client, value: object) -> None:
        self._client, self._data = client, masking.pickled(value)
        self._future: distributed.Future[bytes] | None = None

    def in_graph(self) -> Any:
        if self._future is None or self._future.status in ("error", "cancelled"):
            self._future = self._client.submit(bytes, self._data, key=f"job-{uuid.uuid4().hex}")
        return unpickled(TaskRef(self._future.key))


@dataclass(eq=False)
class _Submission:
    """One task, or several that are folded."""

    name: str
    function: Shared
    tasks: Sequence[Task]
    after_fold: Shared | None
    result: Future[list[TaskResult]] = field(default_factory=Future)
    fetching: asyncio.Task[None] | None = None
    workers: frozenset[str] | None = None
    """The only ones that may run it."""
    is_lost: bool = False
    has_failed: bool = False
    tries: int = 0


class Submissions:
    def __init__(self, client: distributed.Client) -> None:
        self._client = client
        self._loop: asyncio.AbstractEventLoop = client.loop.asyncio_loop  # type: ignore[union-attr]
        self._open: set[_Submission] = set()

    def __bool__(self) -> bool:
        return bool(self._open)

    def add(
        self,
        name: str,
        function: Shared,
        tasks: Sequence[Task],
        after_fold: Shared | None,
        workers: frozenset[str] | None,
    ) -> list[Future[list[TaskResult]]]:
        groups = [tasks] if after_fold else [[task] for task in tasks]
        submissions = [_Submission(name, function, group, after_fold) for group in groups]
        self._open.update(submissions)
        for each in submissions:
            each.result.add_done_callback(lambda _, each=each: self._close(each))  # type: ignore[misc]
        self._send(submissions, workers)
        return [each.result for each in submissions]

    def _send(self, submissions: list[_Submission], workers: frozenset[str] | None) -> None:
        """As one bag. They have their functions in common."""
        first, tasks = submissions[0], [task for each in submissions for task in each.tasks]
        arguments = [unpickled(masking.pickled(task)) for task in tasks]
        with dask.config.set(_NO_SIZE_WARNING):
            after_fold = first.after_fold and first.after_fold.in_graph()
            graph = graph_of(first.name, first.function.in_graph(), arguments, after_fold)
            is_awaited = first.tries > 0 or tasks[0].worker is not None
            futures = self._client.get(
                graph.tasks, graph.results, sync=False, workers=workers and list(workers), priority=int(is_awaited)
            )
        for each in submissions:
            each.workers, each.is_lost = workers, False
        self._loop.call_soon_threadsafe(self._start_fetching, submissions, futures)

    def _start_fetching(self, submissions: list[_Submission], futures: list[distributed.Future[Any]]) -> None:
        for each, future in zip(submissions, futures, strict=True):
            self._stop_fetching(each)
            each.fetching = None if each.result.done() else self._loop.create_task(self._fetch(each, future))

    def _stop_fetching(self, submission: _Submission) -> None:
        """That drops Dask's future, so the scheduler forgets the task and the worker its result."""
        if submission.fetching:
            submission.fetching.cancel()
        submission.fetching = None

    async def _fetch(self, submission: _Submission, future: distributed.Future[Any]) -> None:
        """On the client's event loop, where it costs nothing to wait."""
        try:
            await future.exception()
        except asyncio.CancelledError:
            future.release()
            raise
        # Gathers share their requests. Cancelling one would cancel others, the user's too, and even all later ones.
        await asyncio.shield(self._gather(submission, future))

    async def _gather(self, submission: _Submission, future: distributed.Future[Any]) -> None:
        with suppress(InvalidStateError):  # the run no longer wants it
            try:
                submission.result.set_result(await self._client.gather(future, asynchronous=True))
            except (KilledWorker, CancelledError, asyncio.CancelledError, CommClosedError):
                submission.is_lost = True
            except InvalidStateError:
                raise
            except Exception as error:  # noqa: BLE001 - raised again where the result is awaited
                if submission.has_failed:
                    submission.result.set_exception(error)
                submission.is_lost = submission.has_failed = True  # its worker may have been unfit
            finally:
                future.release()

    def _close(self, submission: _Submission) -> None:
        self._open.discard(submission)
        if submission.result.cancelled():
            with suppress(RuntimeError):  # the loop is closed
                self._loop.call_soon_threadsafe(self._stop_fetching, submission)

    def send_again(self, fit: Collection[str], usual: frozenset[str] | None) -> None:
        """Those that Dask has given up, and those whose workers have all gone."""
        for each in sorted(self._open.copy(), key=lambda each: each.tasks[0].key):
            if not (each.is_lost or (each.workers is not None and each.workers.isdisjoint(fit))):
                continue
            workers = frozenset(fit) if each.has_failed else usual
            if workers is None or workers:
                each.tries += 1
                if each.tries > _MOST_TRIES:
                    raise ResumableError(f"workers were lost {_MOST_TRIES} times over while on the same splits")
                self._send([each], workers)

    def cancel(self) -> None:
        for each in self._open.copy():
            each.result.cancel()
