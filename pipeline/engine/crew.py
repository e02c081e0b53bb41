"""The child processes that do one run's work for one Dask worker.

RDKit holds the GIL, can crash and cannot be interrupted. In a child, that costs a record and never a worker.
"""

from __future__ import annotations

import os
import pickle
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

import psutil

from ..errors import MolbagError, ResumableError
from . import wire
from .child import CLOSE, Request
from .guard import TOO_LARGE, TOO_SLOW, Noteboard, Suspect
from .outcome import Receipt
from .splits import Piece

RECORD_MEMORY = 1024**3
_WATCH_INTERVAL_MS = 50
_UNEXPLAINED_DEATHS = 5
_SOCKET_BUFFER = 4 * 1024 * 1024
_FAULTS = (signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT, signal.SIGFPE, signal.SIGILL)
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
_STANDARD_ERROR = 2
_ABANDONED_SECONDS = 120


class StoppedError(MolbagError):
    """The run has ended, and this task's result is not wanted."""


@dataclass(frozen=True)
class _Death:
    suspect: Suspect | None
    cause: str
    is_records_fault: bool
    """False if somebody else may have killed the process."""


class _Child:
    def __init__(self, hints: Sequence[str] = ()) -> None:
        self._has_worked = False
        self._connection, theirs = socket.socketpair()
        self._connection.settimeout(None)
        self._connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SOCKET_BUFFER)
        with theirs, tempfile.TemporaryFile() as shared:
            os.write(shared.fileno(), bytes(Noteboard.size))  # a hole would be a SIGBUS on a full disk
            self._board = Noteboard(shared.fileno())
            self._board.write(None)
            descriptors = theirs.fileno(), shared.fileno()
            program = f"from {__package__}.child import serve; serve()"
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-u", "-c", program, *map(str, (*descriptors, os.getpid(), *hints))],
                pass_fds=descriptors,
                stdin=subprocess.DEVNULL,
                stdout=_STANDARD_ERROR,  # what a user's function prints is no result
                env={**_ONE_THREAD, **os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
                start_new_session=True,  # Ctrl-C is for the client, which then ends its children
            )

    def ask(self, request: Request) -> Receipt | Exception | _Death:
        self._has_worked = True
        try:
            wire.send(self._connection, request)
            if glutton := self._wait_for_answer():
                self.close()
                return _Death(glutton, f"{TOO_LARGE} ({RECORD_MEMORY >> 30} GB)", is_records_fault=True)
            answer: Receipt | Exception = wire.receive(self._connection)
        except (EOFError, OSError, ValueError, psutil.Error):
            return self._death(request.timeout)
        return answer

    def _wait_for_answer(self) -> Suspect | None:
        """Returns early with a record that takes too much memory."""
        answer = select.poll()
        answer.register(self._connection, select.POLLIN)
        process = psutil.Process(self._process.pid)
        watched, memory_before = None, 0
        while not answer.poll(_WATCH_INTERVAL_MS):
            suspect, memory = self._board.read(), process.memory_info().rss
            if suspect is None or suspect != watched:
                watched, memory_before = suspect, memory
            elif memory - memory_before > RECORD_MEMORY:
                return suspect
        return None

    def _death(self, timeout: float) -> _Death:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(5)
        self.close()
        suspect, status = self._board.read(), self._process.returncode
        if status == -signal.SIGALRM:
            return _Death(suspect, f"{TOO_SLOW} ({timeout:g} s)", is_records_fault=True)
        if status == -signal.SIGKILL:
            return _Death(suspect, f"{TOO_LARGE}, or was killed for another reason", is_records_fault=False)
        how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return _Death(suspect, f"crashed the process that worked on it ({how})", -status in _FAULTS)

    def finish(self) -> MolbagError | None:
        """Let the user's classes close."""
        try:
            if not self._has_worked:
                return None
            wire.send(self._connection, CLOSE)
            error: MolbagError | None = wire.receive(self._connection)
        except (EOFError, OSError):
            return ResumableError("a worker's process died before it could close your class")
        finally:
            self.close()
        return error

    def kill(self) -> None:
        if self._process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)  # with what it has started, such as the kernel's compiler
        self._process.wait()

    def close(self) -> None:
        self.kill()
        self._connection.close()


class Crew:
    """At most `size` children work at once; with no size, as many as there are threads that ask."""

    def __init__(self, size: int | None) -> None:
        self._turns = threading.Semaphore(size or sys.maxsize)
        self._changed = threading.Condition()
        self._idle: list[_Child] = []
        self._busy: set[_Child] = set()
        self._tasks = 0
        self._stopped = False
        self.news: deque[Receipt] = deque(maxlen=None if size else 0)
        """Pieces as they are finished, for a client in the same process to show progress within a long task."""

    def start_early(self, children: int, hints: Sequence[str]) -> None:
        """They load RDKit and the kernel while the client gets ready."""
        self._idle += [_Child(hints) for _ in range(children)]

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

    def run(self, work: bytes, piece: Piece, timeout: float) -> Receipt:
        """Each time a record kills the child, the piece is run again without it."""
        blocks = [replace(block, data=pickle.PickleBuffer(block.data)) for block in piece.blocks]  # type: ignore[arg-type]
        request = Request(work, replace(piece, blocks=blocks), timeout, condemned={})
        unexplained: Counter[Suspect | None] = Counter()
        with self._turns:
            while isinstance(answer := self._ask(request), _Death):
                unexplained[answer.suspect] += 1
                if answer.suspect and (answer.is_records_fault or unexplained[answer.suspect] == 3):
                    request.condemned[answer.suspect] = answer.cause
                elif unexplained[answer.suspect] == _UNEXPLAINED_DEATHS:
                    raise ResumableError(
                        f"a part of {piece.blocks[0].file or 'the input'} {answer.cause} {_UNEXPLAINED_DEATHS} times, "
                        "and no single record is to blame; try a smaller --split-size or fewer --workers"
                    )
        if isinstance(answer, Exception):
            raise answer
        self.news.append(answer)
        return answer

    def _ask(self, request: Request) -> Receipt | Exception | _Death:
        with self._changed:
            self._require_running()
            child = self._idle.pop() if self._idle else _Child()
            self._busy.add(child)
        answer = child.ask(request)
        with self._changed:
            self._busy.remove(child)
            self._require_running()
            if not isinstance(answer, _Death):
                self._idle.append(child)
        return answer

    def _require_running(self) -> None:
        if self._stopped:
            raise StoppedError("the run was stopped")

    def finish(self) -> None:
        """Wait for the tasks under way, then end each child in good order."""
        with self._changed:
            self._changed.wait_for(lambda: not self._tasks)
            children, self._idle = self._idle, []
        errors = [child.finish() for child in children]
        if error := next(filter(None, errors), None):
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
            self._changed.notify_all()
            while self._idle:
                self._idle.pop().close()
            for child in self._busy:
                child.kill()
            self._changed.wait_for(lambda: not self._tasks, timeout=3)


_crews: dict[str, Crew] = {}


def crew_of(run: str, size: int | None = None) -> Crew:
    """Each run has children of its own, so nothing of one run lingers in the next. A stopped crew stays stopped."""
    return _crews.setdefault(run, Crew(size))


def dismiss_when_abandoned(run: str) -> None:
    """A shared worker outlives a client that is killed, and must not keep its children for good."""

    def watch() -> None:
        while crew_of(run).wait_while_in_use(_ABANDONED_SECONDS):
            with suppress(MolbagError):  # nobody is left to tell
                crew_of(run).finish()

    threading.Thread(target=watch, daemon=True).start()
