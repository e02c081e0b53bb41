"""A child as its worker sees it: started, asked, watched for time and memory, and ended."""

from __future__ import annotations

import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import psutil

from ...errors import MolbagError, ResumableError
from ..results import SplitResult
from . import wire
from .child import CLOSE, Request
from .guard import TOO_LARGE, TOO_SLOW, CurrentRecord, Suspect
from .stopwatch import Stopwatch

_WATCH_INTERVAL_MS = 50
_SOCKET_BUFFER = 4 * 1024 * 1024
_FAULTS = (signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT, signal.SIGFPE, signal.SIGILL)
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
_STANDARD_ERROR = 2


@dataclass(frozen=True)
class Death:
    suspect: Suspect | None
    cause: str
    is_certain: bool = True
    """False if somebody else may have killed the process."""
    may_lack_memory: bool = False


Answer = SplitResult | Exception | Death | None
"""None is for a record that has passed by itself."""

MemoryCheck = Callable[["ChildProcess"], int | None]
"""The limit that this child breaks, if any."""


class ChildProcess:
    start_program: ClassVar[Callable[..., subprocess.Popen[bytes]]] = subprocess.Popen
    """The tests put a quicker way in its place."""

    def __init__(self, hints: Sequence[str] = ()) -> None:
        self.memory = 0
        """Its own bytes at the last look, without the libraries and mapped files that it shares."""
        self.unflushed_classes: list[str] = []
        self._is_ready = self._has_worked = False
        self._work = b""
        self._resources = ExitStack()
        self._connection, theirs = socket.socketpair()
        self._resources.enter_context(self._connection)
        self._connection.settimeout(None)
        with suppress(OSError):  # macOS refuses a size over its limit, where Linux takes the most that it allows
            self._connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SOCKET_BUFFER)
        self._journal = self._resources.enter_context(tempfile.TemporaryFile("a+b", buffering=0))  # noqa: SIM115
        lifeline, their_lifeline = socket.socketpair()
        self._resources.enter_context(lifeline)
        with theirs, their_lifeline, tempfile.TemporaryFile() as shared:
            os.write(shared.fileno(), bytes(CurrentRecord.size))  # a hole would be a SIGBUS on a full disk
            self.current = CurrentRecord(shared.fileno())
            descriptors = theirs.fileno(), shared.fileno(), self._journal.fileno(), their_lifeline.fileno()
            program = f"from {__package__}.child import serve; serve()"
            self._process = ChildProcess.start_program(
                [sys.executable, "-P", "-u", "-c", program, *map(str, descriptors), *hints],
                pass_fds=descriptors,
                stdin=subprocess.DEVNULL,
                stdout=_STANDARD_ERROR,  # what a user's function prints is no result
                env={**_ONE_THREAD, **os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
                start_new_session=True,  # Ctrl-C is for the client, which then ends its children
            )
        self.pid = self._process.pid
        self._gauges = psutil.Process(self.pid)

    def ask(self, request: Request, broken_limit: MemoryCheck) -> Answer:
        """After a death or a retry alone, what the child has saved is added to the request."""
        self._has_worked = True
        self._journal.truncate(0)
        answer: Answer
        try:
            answer = None if self._is_ready else self._receive(request.timeout, broken_limit)
            if answer is None:
                self._is_ready = True
                wire.send(self._connection, replace(request, work=b"") if request.work == self._work else request)
                self._work = request.work
                answer = self._receive(request.timeout, broken_limit)
        except (EOFError, OSError, ValueError, psutil.Error):
            answer = self._death()
        if isinstance(answer, SplitResult):
            self.unflushed_classes = answer.unflushed_classes
        elif answer is None or isinstance(answer, Death):
            self._journal.seek(0)
            request.journals.append(self._journal.read())
        return answer

    def _receive(self, timeout: float, broken_limit: MemoryCheck) -> Any:
        arrival = select.poll()
        arrival.register(self._connection, select.POLLIN)
        watched, stopwatch = None, None
        while not arrival.poll(_WATCH_INTERVAL_MS):
            if self._process.poll() is not None:  # a process that it has started may hold the socket open
                raise EOFError
            if (note := self.current.read()) != watched:
                watched, stopwatch = note, None
            elif note.suspect:  # only work that lasts is timed, which keeps watching cheap
                stopwatch = stopwatch or Stopwatch(self._gauges)
            self._measure()
            if limit := broken_limit(self):
                self.kill()
                return Death(note.suspect, f"{TOO_LARGE} ({limit / 1e9:.2g} GB)", may_lack_memory=True)
            if stopwatch and stopwatch.seconds() > note.allowed_seconds:
                self.kill()
                return Death(note.suspect, f"{TOO_SLOW} ({timeout:g} s)")
        message = wire.receive(self._connection)
        self._measure()
        return message

    def _measure(self) -> None:
        memory = self._gauges.memory_info()
        self.memory = memory.rss - getattr(memory, "shared", 0)

    def _death(self) -> Death:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(5)
        self.kill()
        suspect, status = self.current.read().suspect, self._process.returncode
        if status == -signal.SIGKILL:
            return Death(suspect, f"{TOO_LARGE}, or was killed for another reason", False, may_lack_memory=True)
        how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return Death(suspect, f"crashed the process that worked on it ({how})", -status in _FAULTS)

    def finish(self) -> MolbagError | None:
        """Let the user's classes close."""
        try:
            if not self._has_worked:
                return None
            wire.send(self._connection, CLOSE)
            error: MolbagError | None = self._receive(0, lambda _: None)
        except (EOFError, OSError, psutil.Error):
            return ResumableError("a worker's process died before it could close your class")
        finally:
            self.close()
        return error

    def kill(self) -> None:
        if self._process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, signal.SIGKILL)  # with what it has started, such as the kernel's compiler
        self._process.wait()

    def close(self) -> None:
        self.kill()
        self._resources.close()
