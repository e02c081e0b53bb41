"""Holds a job's outputs for one run, and decides what becomes of its work folders."""

from __future__ import annotations

import errno
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from ...errors import MolbagError, ResumableError, UsageError
from ...job.monitor import Monitor
from ...storage.drafts import NameTakenError
from ...storage.location import StorageError
from ..resume.checkpoint import Checkpoint
from ..resume.workspace import Workspace
from .preparation import Preparation
from .scratch import remove_abandoned_scratch

_KEPT = "The finished work is kept: run the same command with --resume to go on."
_KEPT_TO_PUBLISH = """The finished work is kept. To publish it, run the same command again
  with another name for the output, and --resume-from {folder}
  or with --resume, once what is in the way has been moved
  or with --resume --overwrite, to replace that"""


@contextmanager
def claimed(preparation: Preparation, monitor: Monitor) -> Iterator[Checkpoint | None]:
    workspaces, holder = preparation.workspaces(), preparation.part_holder()
    with ExitStack() as stack:
        try:
            checkpoints = _open_all(preparation, monitor, stack)
        except StorageError as error:
            if os.strerror(errno.ENOSPC).lower() in str(error):
                error.add_note("Make room. Removing an `.unfinished` folder gives up the work of the run that left it.")
                raise
            raise UsageError(str(error)) from None
        checkpoint = checkpoints[holder] if holder else None
        try:
            yield checkpoint
        except BaseException as error:
            if holder and checkpoint and _is_worth_resuming(error, checkpoint, holder.is_resumed):
                is_taken = isinstance(error, NameTakenError)
                error.add_note(_KEPT_TO_PUBLISH.format(folder=holder.folder.name) if is_taken else _KEPT)
            else:
                for workspace in workspaces:
                    if not workspace.lease.lost:
                        _quietly(workspace.clear)
            raise
        for workspace in reversed(workspaces):
            workspace.clear()


def _open_all(preparation: Preparation, monitor: Monitor, stack: ExitStack) -> dict[Workspace, Checkpoint]:
    job, checkpoints = preparation.plan.job, {}
    preparation.require_free()
    preparation.side_files.require_writable()
    if earlier := preparation.earlier_work:
        if not earlier.is_unfinished():
            raise UsageError(f"{earlier.folder.name} is not the work folder of an unfinished run")
        _hold(earlier, monitor, stack)
        checkpoints[earlier] = earlier.open(preparation.resume_key, resume=True, overwrite=False)
    for destination in preparation.destinations.values():
        if destination.is_folder and not destination.location.exists():
            stack.callback(_quietly, destination.location.remove_if_empty)
        workspace = destination.workspace
        _hold(workspace, monitor, stack)
        destination.require_writable()
        destination.require_free(job)  # another run may have finished since the first look
        checkpoints[workspace] = workspace.open(preparation.resume_key, job.resumes(), job.overwrite)
        if job.overwrite:
            destination.give_up_old_result()
    return checkpoints


def _hold(workspace: Workspace, monitor: Monitor, stack: ExitStack) -> None:
    stack.callback(_quietly, workspace.close)
    workspace.lease.acquire(monitor)


def remove_leftovers(preparation: Preparation, monitor: Monitor) -> None:
    """Of a run that was killed after it had published everything."""
    remove_abandoned_scratch()
    for workspace in preparation.workspaces():
        if workspace.folder.exists():
            with ExitStack() as stack:
                _hold(workspace, monitor, stack)
                if not workspace.is_of_another_job(preparation.resume_key):
                    workspace.clear()


def _is_worth_resuming(error: BaseException, checkpoint: Checkpoint, is_resumed: bool) -> bool:
    if is_resumed:
        return True
    if isinstance(error, MolbagError) and not isinstance(error, ResumableError):
        return False  # the input or the job has to change, and then nothing can be resumed
    try:
        return checkpoint.has_results()
    except StorageError:
        return True


def _quietly(clean_up: Callable[[], None]) -> None:
    """The failure that led here is the one to show."""
    with suppress(StorageError):
        clean_up()
