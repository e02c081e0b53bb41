"""This machine. Dask's own local schedulers do, so nothing listens on any port."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from ...user_code.loading import UserCode
from ..results import SplitResult
from ..tasks import Task, TaskResult
from ..worker.child import NO_USER_CODE, USES_KERNEL
from ..worker.child_pool import pool_of
from .base import Executor, Futures, Needs


def usable_cores() -> int:
    from dask.system import cpu_count

    return int(cpu_count())


def _computed(name: str, function: Any, tasks: Sequence[Task], after_fold: Any, pool: ThreadPoolExecutor | None) -> Any:
    """The result of one task, or of several that are folded."""
    import dask.local
    import dask.threaded
    from dask.task_spec import DataNode

    from .graph import graph_of

    graph = graph_of(name, function, [DataNode(None, task) for task in tasks], after_fold)
    if pool is None:
        return dask.local.get_sync(graph.tasks, graph.results[0])
    return dask.threaded.get(graph.tasks, graph.results[0], pool=pool)


def _done(result: TaskResult) -> Future[list[TaskResult]]:
    future: Future[list[TaskResult]] = Future()
    future.set_result([result])
    return future


class Threads(Executor):
    """There are more threads than cores, so that the next splits are read while these are worked on."""

    def __init__(self, cores: int) -> None:
        super().__init__()
        self._cores = cores
        self._threads = ThreadPoolExecutor(2 * cores + 2, "molbag-task")
        self._bags = ThreadPoolExecutor(2 * cores + 2, "molbag-bag")

    def cores(self) -> int:
        return self._cores

    def submit(self, name: str, function: Any, tasks: Sequence[Task], after_fold: Any) -> Futures:
        if after_fold:
            return [self._bags.submit(_computed, name, function, tasks, after_fold, self._threads)]
        return [self._threads.submit(_computed, name, function, [task], None, None) for task in tasks]

    def close(self) -> None:
        pool_of(self.run).stop()
        self._bags.shutdown(wait=False)
        self._threads.shutdown(wait=False)


class LocalCores(Threads):
    """The threads drive a child process for each core."""

    def __init__(self, workers: int, needs: Needs) -> None:
        super().__init__(workers)
        self._needs = needs
        self._pool = pool_of(self.run, workers)

    def start(self) -> None:
        plan = self._needs.plan
        hints = [USES_KERNEL if self._needs.kernel else None, None if plan.job.has_user_code() else NO_USER_CODE]
        self._pool.start_early(min(self.cores(), plan.estimated_splits()), list(filter(None, hints)))

    def news(self) -> Iterator[SplitResult]:
        while self._pool.news:
            yield self._pool.news.popleft()

    def close_user_classes(self) -> None:
        self._pool.finish()


class InProcess(Executor):
    """All in the client's own thread, where a debugger can follow it."""

    user_code: UserCode

    def __init__(self) -> None:
        super().__init__()
        self.user_code = UserCode()

    def cores(self) -> int:
        return 1

    def submit(self, name: str, function: Any, tasks: Sequence[Task], after_fold: Any) -> Futures:
        """One by one, so that the user's code sees the records in input order."""
        results: list[TaskResult] = [_computed(name, function, [task], after_fold, None)[0] for task in tasks]
        return [_done(result) for result in ([sum(results, TaskResult())] if after_fold else results)]

    def close_user_classes(self) -> None:
        self.user_code.close()

    def close(self) -> None:
        self.user_code.forget()
        pool_of(self.run).stop()
