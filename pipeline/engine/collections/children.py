"""The child processes of a lazy collection. No client tells them that the work is over, so they go when idle."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from ...errors import MolbagError
from ..worker.child_pool import ChildPool
from ..worker.memory import memory_for_children
from .in_tasks import current_worker, warn

_IDLE_SECONDS = 10.0
_LOOK_SECONDS = 0.1


@dataclass
class Children:
    """Those of one collection in this process."""

    pool: ChildPool = field(default_factory=lambda: ChildPool(None))
    tasks: int = 0
    last_used: float = field(default_factory=time.monotonic)
    is_checked: bool = False
    """This process is known to have the software that the job needs."""
    has_warned: bool = False


_lock = threading.Lock()
_children: dict[str, Children] = {}


@contextmanager
def children_of(collection: str) -> Iterator[Children]:
    """For one task. What a user's class stores only when it is closed has been stored by the time that this ends."""
    with _lock:
        children = _children.get(collection) or _children.setdefault(collection, _started(collection))
        children.tasks += 1
    try:
        yield children
        children.pool.finish_unflushed()
    finally:
        with _lock:
            children.tasks -= 1
            children.last_used = time.monotonic()


def _started(collection: str) -> Children:
    children = Children()
    if worker := current_worker():
        children.pool.memory = memory_for_children(worker.memory_manager.memory_limit)
    # Not a daemon, so that a program that is ending waits for the user's classes to close.
    threading.Thread(target=_dismiss_when_idle, args=(collection, children), name="molbag-idle", daemon=False).start()
    return children


def _dismiss_when_idle(collection: str, children: Children) -> None:
    while not _is_given_up(collection, children):
        time.sleep(_LOOK_SECONDS)
    try:
        children.pool.finish()
    except MolbagError as error:
        warn(str(error))
    finally:
        children.pool.stop()


def _is_given_up(collection: str, children: Children) -> bool:
    with _lock:
        is_idle = not children.tasks and time.monotonic() - children.last_used >= _IDLE_SECONDS
        if is_over := is_idle or not threading.main_thread().is_alive():
            del _children[collection]
    return is_over
