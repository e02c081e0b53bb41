"""The child's side of the guard: it notes what it is on, where the worker can read that even after a crash."""

from __future__ import annotations

import math
import mmap
import struct
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...errors import RecordError
from ...stages.context.guard import Guard
from .journal import Journal


class Suspect(NamedTuple):
    """The work that a process was on."""

    block: int
    step: int
    origin: int
    rows: int


KERNEL = Suspect(-1, -1, -1, 0)
KERNEL_LOADING_SECONDS = 600
"""It may have to be compiled first."""

TOO_SLOW = "took longer than the record timeout"
TOO_LARGE = "took more memory than the worker has"

_LEAST_KERNEL_SECONDS = 10
_LEEWAY = 10
_NOTE = struct.Struct("5qd")


class Note(NamedTuple):
    suspect: Suspect | None
    allowed_seconds: float
    serial: int
    """Tells one call from the next on the same record."""


class CurrentRecord:
    """Memory that a child shares with its worker."""

    size = _NOTE.size

    def __init__(self, descriptor: int) -> None:
        self._memory = mmap.mmap(descriptor, self.size)
        self._serial = 0

    def write(self, suspect: tuple[int, int, int, int], allowed_seconds: float) -> None:
        self._serial += 1
        _NOTE.pack_into(self._memory, 0, *suspect, self._serial, allowed_seconds)

    def write_record(self, block: int, step: int, origin: int, allowed_seconds: float) -> None:
        self._serial += 1
        _NOTE.pack_into(self._memory, 0, block, step, origin, 1, self._serial, allowed_seconds)

    def clear(self) -> None:
        self._memory[:] = bytes(self.size)

    def read(self) -> Note:
        *suspect, serial, seconds = _NOTE.unpack_from(self._memory)
        return Note(Suspect(*suspect), seconds, serial) if seconds else Note(None, math.inf, 0)


@dataclass
class KnownFailures:
    """What the deaths of earlier children have shown about a split."""

    skipped: dict[Suspect, str] = field(default_factory=dict)
    passed_alone: set[Suspect] = field(default_factory=set)
    """They failed among the others, and passed by themselves."""
    allows_kernel: bool = True


class ChildGuard(Guard):
    def __init__(self, current: CurrentRecord, journal: Journal, timeout: float, failures: KnownFailures) -> None:
        self._current = current
        self._journal = journal
        self._timeout = timeout
        self._failures = failures
        self._is_untroubled = not failures.skipped and not failures.passed_alone
        self.allows_kernel = failures.allows_kernel

    def enter(self, block: int, step: int, origin: int, rows: int = 1, usual_seconds: float = 0) -> None:
        if rows == 1 and self._is_untroubled:  # the short cut for nearly every record
            self._current.write_record(block, step, origin, self._timeout)
            return
        suspect = Suspect(block, step, origin, rows)
        if reason := self._failures.skipped.get(suspect):
            raise RecordError(reason)
        seconds = self._timeout if rows == 1 else _seconds_for_batch(self._timeout, rows, usual_seconds)
        self._current.write(suspect, seconds * _LEEWAY if suspect in self._failures.passed_alone else seconds)

    def enter_kernel(self, is_loading: bool) -> None:
        self._current.write(KERNEL, KERNEL_LOADING_SECONDS if is_loading else max(self._timeout, _LEAST_KERNEL_SECONDS))

    def leave(self) -> None:
        self._current.clear()

    def remember(self, call: Hashable, result: object, flush: Callable[[], None] | None) -> None:
        if self._journal.add(call, result, flush):
            self.leave()  # the time that a flush takes is no record's
            self._journal.save()

    def recall(self, call: Hashable) -> Any:
        return self._journal.earlier.get(call)


def _seconds_for_batch(timeout: float, rows: int, usual_seconds: float) -> float:
    """A timeout for every row would let one hang among 2,000 rows go on for more than a day."""
    return min(timeout * rows, timeout * math.sqrt(rows) + _LEEWAY * usual_seconds)
