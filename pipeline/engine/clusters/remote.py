"""Somebody's running Dask cluster. Tasks go only to workers that have been checked, and harm none."""

from __future__ import annotations

import importlib.util
import logging
import threading
import time
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future, wait
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any

import distributed

from ...errors import ResumableError, UsageError
from ...job import model as job
from ...job.monitor import Monitor
from ...secrecy.urls import public_name
from ...waiting import waiting_for
from ..tasks import Function, Task
from ..versions import versions
from .base import Executor, Futures, Needs
from .on_workers import Checked, Requirements, close_user_classes, end_run, what_is_awaited, what_is_lacking
from .submissions import Shared, Submissions

_CONNECT_SECONDS = 10
_USUAL_WAIT = 60
_LOOK_SECONDS = 1.0
_QUEUED_TASKS = 2000
_COMPARED_BYTES = 256
_ANSWER_SECONDS = 10
_WORKERS_NAMED = 3


def _in_background(call: Callable[[], Any]) -> Future[Any]:
    """Dask's calls have no time limit, and a frozen worker never answers. Nor may the thread hold up the exit."""
    outcome: Future[Any] = Future()

    def run() -> None:
        try:
            outcome.set_result(call())
        except Exception as error:  # noqa: BLE001 - handed to whoever waits
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome


class RemoteCluster(Executor):
    is_local = False

    def __init__(
        self, settings: job.Cluster, needs: Needs, monitor: Monitor, client: distributed.Client | None = None
    ) -> None:
        """A `client` is the user's own, and stays open."""
        super().__init__()
        self._users_client = client
        self.settings = settings
        self.monitor = monitor
        self.resources = ExitStack()
        self.workers_seen = 0
        self._needs = needs
        self._threads: dict[str, int] = {}
        """Of each worker that has passed the checks."""
        self._unfit: set[str] = set()
        self._looked = self._last_had_workers = time.monotonic()
        self._said_waiting = False
        self._asking = threading.Lock()

    def start(self) -> None:
        """It does not wait for a worker, since an adaptive cluster starts none until it has tasks."""
        if self._users_client is None:
            self._silence_dask()
        with waiting_for("a connection to the scheduler"):
            self._client = self._users_client or self.resources.enter_context(self.connect())
        self._submissions = Submissions(self._client)
        self.resources.enter_context(waiting_for(self._what_is_awaited))
        self.resources.callback(lambda: wait([_in_background(self._end_run)], _ANSWER_SECONDS))
        self._requirements = self._required()
        self._look()

    def _silence_dask(self) -> None:
        """Its warnings are about what molbag checks itself, or does on purpose."""
        self.resources.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", module="distributed|dask_jobqueue")
        for logger in map(logging.getLogger, ("distributed", "tornado", "asyncio")):
            self.resources.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL + 1)

    def connect(self) -> distributed.Client:
        settings, tls = self.settings, self.settings.tls
        name = public_name(settings.scheduler or f"in {settings.scheduler_file}")
        for path in filter(None, (settings.scheduler_file, *((tls.ca_file, tls.cert, tls.key) if tls else ()))):
            if not Path(path).is_file():
                raise UsageError(f"cannot open {path}: no such file")
        security = tls and distributed.Security(
            tls_ca_file=tls.ca_file, tls_client_cert=tls.cert, tls_client_key=tls.key, require_encryption=True
        )
        try:
            return distributed.Client(
                settings.scheduler,
                scheduler_file=settings.scheduler_file,
                security=security,
                timeout=_CONNECT_SECONDS,
                set_as_default=False,
            )
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            advice = "If it uses TLS, give `tls: {ca_file:, cert:, key:}` under `cluster`"
            raise ResumableError(
                f"cannot connect to the scheduler {name}: {error.__cause__ or error}. {advice}"
            ) from None

    def _required(self) -> Requirements:
        samples = []
        for plan in self._needs.plan.with_others():
            files = [source.file for source in plan.sources if source.file.version is not None]
            samples += [(file, file.head()[:_COMPARED_BYTES]) for file in files[:1] + files[1:][-1:]]
        return Requirements(self.run, versions(), self._needs.packages(), samples, self._needs.manifest)

    def cores(self) -> int:
        return max(1, sum(self._threads.values()))

    def has_workers(self) -> bool:
        return bool(self._threads)

    def queue_length(self) -> int:
        return 0 if self._unfit else _QUEUED_TASKS

    def shared(self, function: Function) -> Shared:
        return Shared(self._client, Checked(self._requirements, function))

    def submit(self, name: str, function: Shared, tasks: Sequence[Task], after_fold: Shared | None) -> Futures:
        has_file_open = tasks[0].worker is not None and tasks[0].worker in self._threads
        workers = frozenset([str(tasks[0].worker)]) if has_file_open else self._usual_workers() or None
        return self._submissions.add(name, function, tasks, after_fold, workers)

    def _usual_workers(self) -> frozenset[str] | None:
        """Tasks are tied to workers only while there is one that must get none."""
        return frozenset(self._threads) if self._unfit else None

    def tend(self) -> None:
        if time.monotonic() - self._looked >= _LOOK_SECONDS:
            self._look()

    def _look(self) -> None:
        try:
            if self._client.status != "running":
                raise OSError("the connection was closed")
            with waiting_for("an answer from the scheduler"):
                present: dict[str, int] = self._client.nthreads()
            self._check(sorted(present.keys() - self._threads.keys() - self._unfit), present)
        except (OSError, CancelledError) as error:
            raise ResumableError(f"lost the scheduler: {error}") from None
        self._threads = {worker: threads for worker, threads in self._threads.items() if worker in present}
        self._looked = time.monotonic()
        with waiting_for("the batch system to take or list jobs"):
            self.keep_workers()
        self._mind_absence()
        self._unfit &= present.keys()
        self._submissions.send_again(self._threads.keys(), self._usual_workers())

    def _check(self, workers: list[str], threads: dict[str, int]) -> None:
        # The first question needs only the standard library, so any worker can answer it.
        found = self._ask(workers, importlib.util.find_spec, "molbag")
        lacks = {worker: "has no molbag. Install it in its Python environment" for worker in found if not found[worker]}
        answers = self._ask([worker for worker in found if found[worker]], what_is_lacking, self._requirements)
        for worker, answer in answers.items():
            if isinstance(answer, Exception):
                lacks[worker] = f"cannot run the client's molbag ({answer!r}). Install the same version there"
            elif answer:
                lacks[worker] = answer
        complaints = [f"the worker {worker} {lack}" for worker, lack in lacks.items()]
        fit = {worker: threads[worker] for worker in answers if worker not in lacks}
        may_be_at_work = self._said_waiting and fit  # a worker that joins takes queued tasks before it is looked at
        if complaints and not (self.workers_seen or may_be_at_work):
            more = f" ({len(complaints) - 1} more are unfit too)" if complaints[1:] else ""
            raise UsageError(complaints[0] + more)
        for complaint in complaints:
            self.monitor.warn(f"{complaint}. It gets no work")
        self._unfit |= lacks.keys()
        self._threads |= fit
        self.workers_seen += len(fit)

    def _ask(self, workers: list[str], question: Any, *arguments: Any) -> dict[str, Any]:
        """Leaves out workers that have gone meanwhile."""
        with waiting_for(lambda: f"an answer to `{question.__name__}` from {', '.join(workers[:_WORKERS_NAMED])}"):
            answers = self._client.run(question, *arguments, workers=workers, on_error="return") if workers else {}
        return {worker: answer for worker, answer in answers.items() if not isinstance(answer, OSError)}

    def _what_is_awaited(self) -> str:
        """Asked from another thread, when the run stands still."""
        if not self._asking.acquire(blocking=False):  # a worker in this very process asks back
            return ""
        try:
            return self._ask_workers_why() if self._threads else "a worker to join"
        finally:
            self._asking.release()

    def _ask_workers_why(self) -> str:
        ask = partial(self._client.run, what_is_awaited, on_error="return")
        answers = {worker: _in_background(partial(ask, workers=[worker])) for worker in list(self._threads)}
        wait(answers.values(), _ANSWER_SECONDS)
        silent = [worker for worker, answer in answers.items() if not answer.done() or answer.exception()]
        said = {worker: answer.result().get(worker) for worker, answer in answers.items() if worker not in silent}
        lines = [f"the worker {worker}, which does not answer" for worker in silent]
        lines += [f"{what}, on {worker}" for worker, waits in said.items() if isinstance(waits, list) for what in waits]
        more = [f"{len(lines) - _WORKERS_NAMED} more on workers"] if lines[_WORKERS_NAMED:] else []
        idle = "the scheduler to give this run's tasks a turn" if self._submissions else ""
        return "\n  ".join([*lines[:_WORKERS_NAMED], *more]) or idle

    def keep_workers(self) -> None:
        """For clusters whose workers are molbag's to start."""

    def waiting_notice(self) -> str:
        return f"Waiting for workers to join the scheduler, for up to {self.patience():g} s"

    def patience(self) -> float:
        return self.settings.wait or _USUAL_WAIT

    def _mind_absence(self) -> None:
        if self._threads:
            self._last_had_workers, self._said_waiting = time.monotonic(), False
        elif time.monotonic() - self._last_had_workers > self.patience():
            raise ResumableError(f"no usable worker came in {self.patience():g} s; `cluster: {{wait:}}` sets that time")
        elif not self._said_waiting:
            self.monitor.notice(self.waiting_notice())
            self._said_waiting = True

    def close_user_classes(self) -> None:
        self._look()
        for answer in self._ask(list(self._threads), close_user_classes, self.run).values():
            if isinstance(answer, Exception):
                raise answer

    def _end_run(self) -> None:
        with suppress(OSError, CancelledError):
            if self._client.status == "running":
                self._submissions.cancel()
                self._ask(list(self._client.nthreads().keys() - self._unfit), end_run, self.run)

    def close(self) -> None:
        self.resources.close()
