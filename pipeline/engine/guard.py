"""Lets a record kill the process that works on it, and cost no more than itself."""

from __future__ import annotations

import mmap
import os
import signal
import struct
from collections.abc import Mapping

from ..errors import RecordError

Suspect = tuple[int, int, int]
"""A block, a step and a record."""

TOO_SLOW = "took longer than the record timeout"
TOO_LARGE = "took more memory than a record may"

_NOTE = struct.Struct("3q")
_NO_RECORD = (-1, -1, -1)


class Noteboard:
    """Shared memory in which a child notes the record that it is on."""

    size = _NOTE.size

    def __init__(self, descriptor: int) -> None:
        self._memory = mmap.mmap(descriptor, self.size)

    def write(self, suspect: Suspect | None) -> None:
        _NOTE.pack_into(self._memory, 0, *(suspect or _NO_RECORD))

    def read(self) -> Suspect | None:
        block, step, origin = _NOTE.unpack_from(self._memory)
        return None if (block, step, origin) == _NO_RECORD else (block, step, origin)


class ChildGuard:
    def __init__(self, board: Noteboard, timeout: float, condemned: Mapping[Suspect, str], parent: int) -> None:
        self._board = board
        self._timeout = timeout
        self._condemned = condemned
        self._parent = parent

    def enter(self, block: int, step: int, origin: int) -> None:
        if reason := self._condemned.get((block, step, origin)):
            raise RecordError(reason)
        if os.getppid() != self._parent:
            os._exit(1)
        # SIGALRM has no handler, so it ends the process even inside RDKit, where Python cannot interrupt.
        signal.setitimer(signal.ITIMER_REAL, self._timeout)
        self._board.write((block, step, origin))

    def leave(self) -> None:
        signal.setitimer(signal.ITIMER_REAL, 0)
        self._board.write(None)


class NoGuard:
    """For `--workers 0`, where a debugger may rest on a record for as long as it likes."""

    def enter(self, block: int, step: int, origin: int) -> None:
        pass

    def leave(self) -> None:
        pass
