"""What this process is waiting for, so that a run that stands still can say why."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Description = str | Callable[[], str]
"""What follows the words "waiting for". A function is called only if somebody asks."""

_waits: dict[object, Description] = {}
_last_progress = 0.0


def note_progress() -> None:
    global _last_progress
    _last_progress = time.monotonic()


def last_progress() -> float:
    return _last_progress


@contextmanager
def waiting_for(what: Description) -> Iterator[None]:
    _waits[token := object()] = what
    try:
        yield
    finally:
        del _waits[token]


def current_waits() -> list[str]:
    """Of all threads, the oldest first."""
    texts = (what if isinstance(what, str) else what() for what in _waits.copy().values())
    return list(dict.fromkeys(filter(None, texts)))
