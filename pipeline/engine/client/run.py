"""Runs a job from start to end."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...errors import ResumableError
from ...job.model import Job
from ...job.monitor import Monitor
from ...job.report import Report
from ...pictures.report_data import is_page
from ...secrecy.masking import each_text, public_text
from ...storage.location import Location
from ...waiting import note_progress, waiting_for
from ..clusters import open_cluster
from ..clusters.base import Needs
from ..outputs.dropped import DroppedRecords, RejectLimitError
from ..plan.sinks import Sink
from ..resume.checkpoint import Checkpoint
from ..versions import versions
from .claim import claimed, remove_leftovers
from .completion import finished_before, note_completion
from .preparation import Preparation, prepare
from .publishing import publish_all
from .scratch import scratch_folder
from .session import Session
from .stalls import explaining_stalls
from .totals import Tallies

if TYPE_CHECKING:
    from distributed import Client


def run_job(
    job: Job, show: Callable[[bytes], None], monitor: Monitor, unsent: Sink | None = None, client: Client | None = None
) -> Report:
    """A result that has no output goes to `show`: as printed text, or as `unsent` makes it."""
    started = time.perf_counter()
    with explaining_stalls(monitor):
        with waiting_for("the input to be listed and inspected"):
            preparation = prepare(job, unsent)
        note_progress()
        if report := finished_before(preparation):
            remove_leftovers(preparation, monitor)
            return report
        return run_prepared(preparation, show, monitor, client, started)


def run_prepared(
    preparation: Preparation, show: Callable[[bytes], None], monitor: Monitor, client: Client | None, started: float
) -> Report:
    job, side_files = preparation.plan.job, preparation.side_files
    with scratch_folder() as scratch, claimed(preparation, monitor) as checkpoint:
        dropped = DroppedRecords(scratch, job.max_rejects, keeps_rejects=side_files.rejects is not None)
        with _session(preparation, checkpoint, dropped, scratch, show, monitor, client) as session:
            try:
                tallies = session.run(preparation.sinks)
            except RejectLimitError as error:
                if saved := side_files.write_rejects_of_failure(dropped):
                    error.add_note(f"The rejects so far are in {saved.name}.")
                raise
            except ResumableError:
                _blame_changed_input(preparation)
                raise
            if job.has_user_code() or any(each.needs_memory for each in preparation.destinations.values()):
                session.executor.close_user_classes()
            monitor.begin("Writing", None)
            for destination in preparation.destinations.values():
                destination.prepare(session.dispatcher.run_all)
        return _publish(preparation, session, tallies, started)


def _publish(preparation: Preparation, session: Session, tallies: Tallies, started: float) -> Report:
    publishing = time.perf_counter()
    for remark in filter(None, (destination.remark() for destination in preparation.destinations.values())):
        session.warn(remark)

    @cache
    def report() -> Report:
        """As of when it is first needed, which is after the outputs are written."""
        seconds = {**tallies.tally.seconds, "publish": time.perf_counter() - publishing}
        timed = replace(tallies, tally=replace(tallies.tally, seconds=seconds))
        return _report(preparation, session, timed, time.perf_counter() - started)

    def text() -> str:
        return _page(report(), session) if is_page(preparation.plan.job.report) else report().to_json()

    note_completion(preparation, publish_all(preparation, session.dropped, text), report())
    return report()


def _blame_changed_input(preparation: Preparation) -> None:
    """A file that is cut short or replaced first shows as a failed read."""
    for plan in preparation.plan.with_others():
        if all(source.file.location.is_local for source in plan.sources):
            plan.require_unchanged()


@contextmanager
def _session(
    preparation: Preparation,
    checkpoint: Checkpoint | None,
    dropped: DroppedRecords,
    scratch: Path,
    show: Callable[[bytes], None],
    monitor: Monitor,
    client: Client | None,
) -> Iterator[Session]:
    plan = preparation.plan
    workspace = preparation.part_holder()
    needs = Needs(
        plan,
        workspace.manifest if workspace else None,
        any(each.kernel_use() != "never" for each in plan.with_others()),
    )
    with open_cluster(plan.job.cluster, needs, monitor, client) as executor:
        session = Session(
            plan,
            executor,
            preparation.destinations,
            checkpoint,
            dropped,
            Location(str(scratch)),
            show,
            monitor,
        )
        for warning in plan.warnings:
            session.warn(warning)
        session.is_resumed = bool(workspace and workspace.is_resumed)
        yield session


def _report(preparation: Preparation, session: Session, tallies: Tallies, elapsed: float) -> Report:
    dropped, side_files = session.dropped, preparation.side_files
    return Report(
        tallies.tally,
        tallies.branches,
        session.splits,
        session.resumed,
        dropped.reasons,
        dropped.stopped_by_machine,
        [destination.name for destination in preparation.destinations.values()],
        side_files.rejects_now() if dropped.rejects.lines else None,
        session.warnings,
        elapsed,
        public_settings(preparation.plan.job),
        versions(),
        [remark for plan in preparation.plan.with_others() for remark in plan.remarks()],
        session.other_inputs,
    )


def public_settings(job: Job) -> dict[str, Any]:
    """As a report has them."""
    return dict(each_text(job.model_dump(mode="json", exclude_defaults=True, exclude={"cluster"}), public_text))


def _page(report: Report, session: Session) -> str:
    from ...pictures.pages import report_page

    return report_page(report, session.plan.job, session.report_data, session.dropped.examples)
