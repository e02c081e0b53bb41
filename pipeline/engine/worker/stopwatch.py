"""Times the work on one record, so that a busy or suspended machine does not count against it."""

from __future__ import annotations

import time
from contextlib import suppress

import psutil

_LONGEST_INTERVAL_SECONDS = 0.25


class Stopwatch:
    """Counts the time in which a process ran, or slept of its own accord, but not that in which it was held up.

    Its threads and the processes that it starts count as part of it.
    """

    def __init__(self, process: psutil.Process) -> None:
        self._process = process
        self._looked, self._cpu = time.monotonic(), _cpu_seconds(self._family())
        self._seconds = 0.0

    def _family(self) -> list[psutil.Process]:
        return [self._process, *self._process.children(recursive=True)]

    def seconds(self) -> float:
        family = self._family()
        now, cpu = time.monotonic(), _cpu_seconds(family)
        is_stopped = self._process.status() in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP)
        # A long interval means that the worker was suspended too.
        interval = min(now - self._looked, _LONGEST_INTERVAL_SECONDS)
        asleep = 0 if is_stopped or any(map(_wants_a_core, family)) else interval
        self._seconds += max(asleep, min(cpu - self._cpu, now - self._looked))
        self._looked, self._cpu = now, cpu
        return self._seconds


def _cpu_seconds(family: list[psutil.Process]) -> float:
    seconds = 0.0
    for process in family:
        with suppress(psutil.Error):  # it has just ended
            seconds += sum(process.cpu_times()[:4])
    return seconds


def _wants_a_core(process: psutil.Process) -> bool:
    """Only Linux tells a thread that waits for a core from one that sleeps."""
    with suppress(psutil.Error):
        threads = process.threads() if psutil.LINUX else ()
        return any(psutil.Process(thread.id).status() == psutil.STATUS_RUNNING for thread in threads)
    return False
