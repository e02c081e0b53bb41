"""The Dask graph, and the loop that keeps a cluster supplied with it.

Splits go out in waves, each a bag. So a stream of unknown length needs bounded memory, results come back in input
order while the run goes on, and the scheduler never holds more than a few tasks for each core.
"""

from __future__ import annotations

import pickle
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from itertools import islice
from operator import add, attrgetter, methodcaller
from typing import TYPE_CHECKING, Any

from ...errors import MolbagError
from ...secrecy import masking
from ...waiting import note_progress
from ..worker.task import Call, Partial

if TYPE_CHECKING:
    from dask.bag import Bag

    from ..clusters.base import Executor

_TICK_SECONDS = 0.1
_MOST_HELD_BYTES = 1024**3


def bag_of(calls: Sequence[Call], pickled: bool) -> Bag:
    """The calls' results in order, then a `(pass, Partial)` pair for each summary.

    With `pickled`, the graph names nothing of molbag's, so a scheduler need not have it installed.
    """
    import dask.bag
    from dask.task_spec import DataNode

    # Built by hand with a fresh name, since `from_sequence` would hash all the input that the calls hold.
    name = f"split-{uuid.uuid4().hex}"
    elements = [masking.pickled(call) if pickled else call for call in calls]
    graph: dict[Any, Any] = {(name, n): DataNode((name, n), [element]) for n, element in enumerate(elements)}
    bag = dask.bag.Bag(graph, name, len(graph))
    done = (bag.map(pickle.loads) if pickled else bag).map(methodcaller("run"))
    counts = done.map(attrgetter("partials")).flatten().foldby(attrgetter("pass_"), add)
    both: Bag = dask.bag.concat([done.map(attrgetter("result")), counts])
    return both


@dataclass(frozen=True)
class _Wave:
    future: Future[list[Any]]
    size: int
    held_bytes: int


def in_order(
    cluster: Executor, calls: Iterable[Call], results_are_large: bool, tick: Callable[[], None]
) -> Iterator[tuple[list[Any], list[Partial]]]:
    """Each wave's results and folded summaries."""
    waves: deque[_Wave] = deque()
    upcoming = _submitted(cluster, iter(calls))
    exhausted = False
    while waves or not exhausted:
        tick()
        running = [wave for wave in waves if not wave.future.done()]
        if waves and waves[0] not in running:
            wave = waves.popleft()
            items = wave.future.result()
            note_progress()
            yield items[: wave.size], [partial for _, partial in items[wave.size :]]
        elif not exhausted and _has_room(cluster, waves, running, results_are_large):
            submitted = next(upcoming, None)
            waves.extend([submitted] if submitted else [])
            exhausted = submitted is None
        else:
            wait([wave.future for wave in running], _TICK_SECONDS, FIRST_COMPLETED)


def _has_room(cluster: Executor, waves: deque[_Wave], running: list[_Wave], results_are_large: bool) -> bool:
    """Later waves go on past a slow one, as far as their results can be held."""
    return (
        sum(wave.size for wave in running) < cluster.window()
        and sum(wave.size for wave in waves) < cluster.window() * (2 if results_are_large else 20)
        and sum(wave.held_bytes for wave in running) < _MOST_HELD_BYTES
    )


def _submitted(cluster: Executor, calls: Iterator[Call]) -> Iterator[_Wave]:
    """A fault in reading ahead takes its turn, so that it counts only if the run gets that far."""
    fault: Future[list[Any]] = Future()
    while not fault.done():
        wave: list[Call] = []
        try:
            wave.extend(islice(calls, cluster.wave_size()))
        except MolbagError as error:
            fault.set_exception(error)
        if wave:
            yield _Wave(cluster.submit(wave), len(wave), sum(call.held_bytes() for call in wave))
        elif not fault.done():
            return
    yield _Wave(fault, 0, 0)
