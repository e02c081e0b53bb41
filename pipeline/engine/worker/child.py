"""The program of a child process: take a split, work it through, answer, until the worker hangs up."""

from __future__ import annotations

import fcntl
import os
import pickle
import resource
import signal
import socket
import sys
import traceback
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from ... import kernel
from ...errors import MolbagError
from ...secrecy.masking import scrubbed
from ...user_code.loading import UserCode
from ..plan.splits import Split
from ..results import SplitResult
from . import wire
from .guard import KERNEL, KERNEL_LOADING_SECONDS, ChildGuard, CurrentRecord, KnownFailures, Suspect
from .journal import Journal
from .runner import Runner
from .startup import keep_arrow_from_pandas


@dataclass
class Request:
    work: bytes
    """A pickled `Setup`. Only the child opens it, so users' code never enters a shared worker. It is empty
    if it is that of the child's last request."""
    split: Split
    timeout: float
    failures: KnownFailures
    retried_alone: Suspect | None = None
    """Work on this record alone, to see whether it fails by itself."""
    journals: list[bytes] = field(default_factory=list)


NO_USER_CODE, USES_KERNEL = "no-user-code", "uses-kernel"
CLOSE = "close"
"""In place of a request: the run has succeeded."""

_user_code = UserCode()


class _Work:
    """A setup is opened when it is first used, so that a failure to open it is the answer to each request."""

    def __init__(self, pickled: bytes) -> None:
        self._pickled = pickled

    @cached_property
    def runner(self) -> Runner:
        runner, self._pickled = Runner(pickle.loads(self._pickled), _user_code), b""
        return runner


def _answer(request: Request, work: _Work, current: CurrentRecord, journal: Journal) -> SplitResult | Exception | None:
    guard = ChildGuard(current, journal, request.timeout, request.failures)
    try:
        split = request.split.with_data(may_map=not request.journals)  # after a death, in case the mapping caused it
        if request.retried_alone is None:
            result = work.runner.run(split, guard)
            result.unflushed_classes = _user_code.unflushed_classes()
            return result
        work.runner.try_record(split, guard, request.retried_alone.block, request.retried_alone.origin)
        journal.save()
        return None
    except MemoryError:
        os.kill(os.getpid(), signal.SIGKILL)  # as the system would, so the worker finds the record in the same way
        raise
    except MolbagError as error:
        return error
    except Exception:  # noqa: BLE001 - a bug, which the client shows
        return RuntimeError(f"a child process failed:\n{scrubbed(traceback.format_exc())}")
    finally:
        guard.leave()


def _closing_error() -> MolbagError | None:
    try:
        _user_code.close()
    except MolbagError as error:
        return error
    return None


def _get_ready(hints: list[str], current: CurrentRecord) -> None:
    if NO_USER_CODE in hints:
        keep_arrow_from_pandas()
    if USES_KERNEL in hints and kernel.is_compiled():
        current.write(KERNEL, KERNEL_LOADING_SECONDS)
        with suppress(kernel.KernelUnavailable):  # said again when the first split needs it
            kernel.load()
        current.clear()


def _end_with_worker(lifeline: int) -> None:
    """When the worker's end closes, the system sends SIGIO. With no handler, that ends a process even inside RDKit."""
    signal.signal(signal.SIGIO, signal.SIG_DFL if sys.platform == "linux" else lambda *_: os._exit(1))
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGIO])
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpgrp())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


def serve() -> None:
    socket_descriptor, current_descriptor, journal_descriptor, lifeline = map(int, sys.argv[1:5])
    _end_with_worker(lifeline)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")  # short of memory, Linux takes this and not the worker
    connection, current = socket.socket(fileno=socket_descriptor), CurrentRecord(current_descriptor)
    _get_ready(sys.argv[5:], current)
    with suppress(EOFError, ConnectionError):
        wire.send(connection, None)
        work = _Work(b"")
        while (request := wire.receive(connection)) != CLOSE:
            work, request.work = _Work(request.work) if request.work else work, b""
            wire.send(connection, _answer(request, work, current, Journal(journal_descriptor, request.journals)))
        wire.send(connection, _closing_error())
