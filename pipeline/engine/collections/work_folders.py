"""Where the workers keep the files of one computation, and when those are removed.

Each computation has a folder inside one that lasts as long as the user's program. The small result of a task stands for
it, and every task that uses the folder depends on that one. So once Dask has let go of that result, the files can go.
"""

from __future__ import annotations

import asyncio
import atexit
import threading
import uuid
import weakref
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Any

from ...errors import UsageError
from ...storage.location import Location, StorageError
from ..client.scratch import scratch_folder
from .in_tasks import current_worker

if TYPE_CHECKING:
    from distributed import Client, Worker

_MARK = "shared"
_LOOK_SECONDS = 1

_roots: dict[Location | None, Location] = {}
_at_exit = ExitStack()
atexit.register(_at_exit.close)
_watchers: set[Any] = set()


def root_in(work_folder: Location | None) -> Location:
    """This program's folder there, or else among the temporary files."""
    if work_folder not in _roots or not _is_seen(_roots[work_folder]):
        if work_folder:
            _at_exit.callback(remove, root := work_folder / f"molbag-{uuid.uuid4().hex}")
        else:
            root = Location(str(_at_exit.enter_context(scratch_folder())))
        try:
            root.make_folder()
            (root / _MARK).write(b"")
        except StorageError as error:
            raise UsageError(str(error)) from None
        _roots[work_folder] = root
    return _roots[work_folder]


def _is_seen(root: Location) -> bool:
    return (root / _MARK).exists()


def require_seen(root: Location, client: Client | None = None) -> None:
    """By this process, and by all of the client's workers."""
    answers = client.run(_is_seen, root, on_error="return") if client else {}
    if not _is_seen(root) or False in answers.values():
        raise UsageError(
            f"this job passes its records through files in {root.name}, which a worker cannot see. "
            "Give `work_folder=` a folder on a shared disk or S3"
        )


def new_folder(root: Location) -> Location:
    require_seen(root)
    (folder := root / uuid.uuid4().hex).make_folder()
    return folder


def remove(folder: Location) -> None:
    with suppress(StorageError):  # the results are there
        folder.remove(recursive=True)


def _remove_from_any_thread(folder: Location) -> None:
    """Garbage may be collected in the thread that talks to the store, which cannot wait for itself."""
    if folder.is_local:
        remove(folder)
    else:
        threading.Thread(target=remove, args=(folder,), daemon=True).start()


class WorkFolder:
    """Made by a task. Its folder is removed when Dask no longer holds it."""

    def __init__(self, root: Location) -> None:
        self.location = new_folder(root)
        self._removal = None
        if worker := current_worker():
            watch = _remove_when_released(worker, worker.get_current_task(), self.location)
            _watchers.add(watcher := asyncio.run_coroutine_threadsafe(watch, worker.loop.asyncio_loop))  # type: ignore[attr-defined]
            watcher.add_done_callback(_watchers.discard)
        else:
            self._removal = weakref.finalize(self, _remove_from_any_thread, self.location)
            self._removal.atexit = False  # it goes with the program's folder

    def __getstate__(self) -> dict[str, Any]:
        """A copy may outlive this one, as on the scheduler `processes`. Then the folder goes with the program's."""
        if self._removal:
            self._removal.detach()
        return {"location": self.location, "_removal": None}


async def _remove_when_released(worker: Worker, key: Any, folder: Location) -> None:
    """Only the scheduler knows whether another worker has a copy. A result that is made again has a new folder."""
    with suppress(OSError):  # the cluster is closing
        while key in worker.active_keys or key in worker.data or (await worker.scheduler.who_has(keys=[key]))[key]:
            await asyncio.sleep(_LOOK_SECONDS)
        await asyncio.to_thread(remove, folder)
