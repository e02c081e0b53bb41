"""Runs a job from start to end."""

from __future__ import annotations

import errno
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import MolbagError, ResumableError, UsageError
from ..job import Job
from ..pictures.sights import is_page
from ..report import Monitor, Report
from ..secrecy.masking import each_text, public_text
from ..storage.location import StorageError
from .checkpoint import Checkpoint, Finished
from .clusters import open_cluster
from .clusters.base import Needs
from .destination import FolderDestination
from .losses import Losses, RejectLimitError
from .preparation import Preparation, prepare
from .session import Session
from .sinks.base import Account, Sink
from .versions import versions

if TYPE_CHECKING:
    from distributed import Client

_KEPT = "The finished work is kept: run the same command with --resume to go on."


def run_job(
    job: Job, show: Callable[[bytes], None], monitor: Monitor, unsent: Sink | None = None, client: Client | None = None
) -> Report:
    """A result that has no output goes to `show`: as printed text, or as `unsent` makes it."""
    started = time.perf_counter()
    return run_prepared(prepare(job, unsent), show, monitor, client, started)


def run_prepared(
    preparation: Preparation, show: Callable[[bytes], None], monitor: Monitor, client: Client | None, started: float
) -> Report:
    job, side_files = preparation.plan.job, preparation.side_files
    with _claimed(preparation, monitor) as checkpoint, tempfile.TemporaryDirectory(prefix="molbag-") as scratch:
        losses = Losses(Path(scratch), job.max_rejects, keeps_rejects=side_files.rejects is not None)
        with _session(preparation, checkpoint, losses, Path(scratch), show, monitor, client) as session:
            try:
                account = session.read_input(preparation.route)
            except RejectLimitError as error:
                if saved := side_files.write_rejects_of_failure(losses):
                    error.add_note(f"The rejects so far are in {saved.name}.")
                raise
            except ResumableError:
                _blame_changed_input(preparation)
                raise
            if job.has_user_code():
                session.cluster.close_user_classes()
            monitor.begin("Writing", None)
            for destination in preparation.destinations.values():
                destination.prepare(session.run_calls)
        publishing = time.perf_counter()
        for destination in preparation.destinations.values():
            destination.workspace.lease.require_held(look=True)
            destination.workspace.allow_replacing()
            destination.publish()
            if remark := destination.remark():
                session.warn(remark)
        side_files.write_losses(losses)
        seconds = {**account.tally.seconds, "publish": time.perf_counter() - publishing}
        account = replace(account, tally=replace(account.tally, seconds=seconds))
        report = _report(preparation, session, account, time.perf_counter() - started)
        side_files.write_report(_page(report, session) if is_page(job.report) else report.to_json())
    return report


def _blame_changed_input(preparation: Preparation) -> None:
    """A file that is cut short or replaced first shows as a failed read."""
    if all(source.file.location.is_local for source in preparation.plan.sources):
        preparation.plan.require_unchanged()


@contextmanager
def _claimed(preparation: Preparation, monitor: Monitor) -> Iterator[Checkpoint | None]:
    """Hold the outputs for this run."""
    job = preparation.plan.job
    workspaces = [destination.workspace for destination in preparation.destinations.values()]
    with ExitStack() as stack:
        try:
            preparation.require_free()
            preparation.side_files.require_writable()
            checkpoints = []
            for destination in preparation.destinations.values():
                if isinstance(destination, FolderDestination) and not destination.location.exists():
                    stack.callback(_quietly, destination.location.remove_if_empty)
                stack.callback(_quietly, destination.workspace.close)
                destination.workspace.lease.acquire(monitor)
                destination.require_writable()
                destination.require_free(job)  # another run may have finished since the first look
                checkpoints.append(destination.workspace.open(preparation.fingerprint(), job.resume, job.overwrite))
        except StorageError as error:
            if os.strerror(errno.ENOSPC).lower() in str(error):
                error.add_note("Make room. Removing an `.unfinished` folder gives up the work of the run that left it.")
                raise
            raise UsageError(str(error)) from None
        holder = preparation.part_holder()
        checkpoint = checkpoints[workspaces.index(holder)] if holder else None
        try:
            yield checkpoint
        except BaseException as error:
            if holder and checkpoint and _is_worth_resuming(error, checkpoint, holder.is_resumed):
                error.add_note(_KEPT)
            else:
                for workspace in workspaces:
                    if not workspace.lease.lost:
                        _quietly(workspace.clear)
            raise
        for workspace in reversed(workspaces):
            workspace.clear()


def _is_worth_resuming(error: BaseException, checkpoint: Checkpoint, is_resumed: bool) -> bool:
    if is_resumed:
        return True
    if isinstance(error, MolbagError) and not isinstance(error, ResumableError):
        return False  # the input or the job has to change, and then nothing can be resumed
    try:
        return bool(checkpoint.finished().receipts)
    except StorageError:
        return True


def _quietly(clean_up: Callable[[], None]) -> None:
    """The failure that led here is the one to show."""
    with suppress(StorageError):
        clean_up()


@contextmanager
def _session(
    preparation: Preparation,
    checkpoint: Checkpoint | None,
    losses: Losses,
    scratch: Path,
    show: Callable[[bytes], None],
    monitor: Monitor,
    client: Client | None,
) -> Iterator[Session]:
    plan = preparation.plan
    use_kernel, notation = plan.uses_kernel(), plan.notation()
    workspace = preparation.part_holder()
    needs = Needs(plan, workspace.manifest if workspace else None, notation if use_kernel else None)
    with open_cluster(plan.job.cluster, needs, monitor, client) as cluster:
        session = Session(
            plan, cluster, preparation.destinations, checkpoint, Finished(), losses, use_kernel, scratch, show, monitor
        )
        for warning in plan.warnings:
            session.warn(warning)
        if workspace and workspace.is_resumed:
            session.take_up_earlier_work()
        yield session


def _report(preparation: Preparation, session: Session, account: Account, elapsed: float) -> Report:
    losses, rejects = session.losses, preparation.side_files.rejects
    settings = preparation.plan.job.model_dump(mode="json", exclude_defaults=True, exclude={"cluster"})
    return Report(
        account.tally,
        account.branches,
        session.pieces,
        session.resumed,
        losses.reasons,
        losses.stopped_by_machine,
        [destination.name for destination in preparation.destinations.values()],
        rejects if losses.rejects.lines else None,
        session.warnings,
        elapsed,
        each_text(settings, public_text),
        versions(),
        preparation.plan.remarks(),
    )


def _page(report: Report, session: Session) -> str:
    from ..pictures.pages import report_page

    return report_page(report, session.plan.job, session.sights, session.losses.examples)
