"""This machine. Dask's own local schedulers do, so nothing listens on any port."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from ...errors import MolbagError
from ...user_code.loading import UserCode
from ..client.graph import bag_of
from ..worker.child import NO_USER_CODE
from ..worker.child_pool import pool_of
from ..worker.results import SplitResult
from ..worker.task import Call
from .base import Executor, Needs


def usable_cores() -> int:
    from dask.system import cpu_count

    return int(cpu_count())


class LocalCores(Executor):
    """There are more threads than children, so that the next splits are read while these are worked on."""

    def __init__(self, workers: int, needs: Needs) -> None:
        super().__init__()
        self._workers = workers
        self._needs = needs
        self._pool = pool_of(self.run, workers)
        self._threads = ThreadPoolExecutor(self.window() + self.wave_size(), "molbag-task")
        self._waves = ThreadPoolExecutor(self.window(), "molbag-wave")

    def start(self) -> None:
        plan = self._needs.plan
        hints = [self._needs.kernel, None if plan.job.has_user_code() else NO_USER_CODE]
        self._pool.start_early(min(self._workers, plan.estimated_splits()), list(filter(None, hints)))

    def cores(self) -> int:
        return self._workers

    def submit(self, calls: Sequence[Call]) -> Future[list[Any]]:
        return self._waves.submit(bag_of(calls, pickled=False).compute, scheduler="threads", pool=self._threads)

    def news(self) -> Iterator[SplitResult]:
        while self._pool.news:
            yield self._pool.news.popleft()

    def close_user_classes(self) -> None:
        self._pool.finish()

    def close(self) -> None:
        self._pool.stop()
        self._waves.shutdown(wait=False)
        self._threads.shutdown(wait=False)


class InProcess(Executor):
    user_code: UserCode

    def __init__(self) -> None:
        super().__init__()
        self.user_code = UserCode()

    def close_user_classes(self) -> None:
        self.user_code.close()

    def close(self) -> None:
        self.user_code.forget()

    def cores(self) -> int:
        return 1

    def wave_size(self) -> int:
        return 1

    def submit(self, calls: Sequence[Call]) -> Future[list[Any]]:
        future: Future[list[Any]] = Future()
        try:
            future.set_result(bag_of(calls, pickled=False).compute(scheduler="synchronous"))
        except MolbagError as error:
            future.set_exception(error)
        return future
