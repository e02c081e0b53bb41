"""Says what a run is waiting for, when it has finished nothing for a minute."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ...job.monitor import Monitor
from ...waiting import current_waits, last_progress

_QUIET_SECONDS = 60
_WAITS_NAMED = 5


@contextmanager
def explaining_stalls(monitor: Monitor) -> Iterator[None]:
    """In a thread of its own, since the run's may be the one that is stuck."""
    ended = threading.Event()
    threading.Thread(target=_watch, args=(monitor, ended), name="molbag-stalls", daemon=True).start()
    try:
        yield
    finally:
        ended.set()


def _watch(monitor: Monitor, ended: threading.Event) -> None:
    """Counts its own seconds, which leaves out a suspension. It speaks again whenever the stall has doubled."""
    seen, seconds, due = last_progress(), 0, _QUIET_SECONDS
    while not ended.wait(1):
        seconds += 1
        if seen != last_progress():
            seen, seconds, due = last_progress(), 0, _QUIET_SECONDS
        elif seconds == due:
            due *= 2
            waits = current_waits() or ["this process to put the results together"]
            more = [f"and {len(waits) - _WAITS_NAMED} more"] if waits[_WAITS_NAMED:] else []
            if not ended.is_set():
                heading = f"Nothing has finished for {seconds} s. Waiting for:"
                monitor.notice("\n  ".join([heading, *waits[:_WAITS_NAMED], *more]))
