"""Shares the reads of a pass out among tasks, less the splits that an earlier run has finished."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ..plan.splits import FinishedRead, Read, SharedRead
from ..resume.checkpoint import Finished
from ..tasks import Task
from ..worker.task import task_for


def tasks_for(reads: Iterable[Read], finished: Finished, splits_a_task: int) -> Iterator[Task]:
    together: list[Read] = []
    results: dict[str, str] = {}
    for read in reads:
        read, own = _resumed(read, finished)
        together.append(read)
        results |= own
        if len(together) >= splits_a_task or read.usual_splits() > 1 or read.sent_bytes():
            yield task_for(together, results)
            together, results = [], {}
    if together:
        yield task_for(together, results)


def _resumed(read: Read, finished: Finished) -> tuple[Read, dict[str, str]]:
    """What is left to read, and the files with the results of the splits that are done."""
    if isinstance(read, SharedRead):
        results = finished.under(read.prefix())
        return FinishedRead(sorted(results)) if read.prefix() in finished.complete else read, results
    name = finished.result(read.key())
    return (FinishedRead([read.key()]), {read.key(): name}) if name else (read, {})
