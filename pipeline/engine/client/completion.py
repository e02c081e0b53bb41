"""Remembers which job wrote a finished output, so that `--resume` can tell that nothing is left to do.

The note is not in the output, whose bytes must depend on the job alone, nor among the user's files. It goes to the
user's state folder, and only where that cannot be written to a hidden file beside the output.
"""

from __future__ import annotations

import json
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from ...errors import UsageError
from ...job.report import OtherInputTally, Report
from ...pictures.report_data import is_page
from ...records.tally import Tally
from ...storage.location import Location, StorageError
from ..outputs.destination import digest_of
from .preparation import Preparation

_KEPT_SECONDS = 90 * 24 * 3600
_CHANGES = {
    "the input": "the input has changed",
    "the setting": "the job or its code is not the same",
    "the version of": "the version of molbag, RDKit or PyArrow has changed",
}


@dataclass(frozen=True)
class _Summary:
    """The part of a `Report` that is plain data."""

    tally: Tally
    branches: dict[str, Tally]
    splits: int
    reject_reasons: Counter[str]
    stopped_by_machine: int
    warnings: list[str]
    elapsed: float
    job: dict[str, Any]
    versions: dict[str, str]
    columns_taken: list[str]
    other_inputs: list[OtherInputTally]


@dataclass(frozen=True)
class _Note:
    resume_key: dict[str, str]
    stamps: list[str]
    """Of the outputs, and then of the files of rejected and filtered records that were asked for."""
    summary: _Summary


def note_completion(preparation: Preparation, stamps: list[str], report: Report) -> None:
    if not _is_wholly_stored(preparation):
        return
    summary = _Summary(**{field.name: getattr(report, field.name) for field in fields(_Summary)})
    with suppress(StorageError, OSError):  # the results are there; only a later `--resume` would be refused
        note = _Note(_digests(preparation), [*stamps, *_side_stamps(preparation)], summary)
        text = json.dumps(note, default=vars).encode()
        beside, in_state_folder = _places(preparation)
        if beside and beside.exists():
            beside.remove()
        try:
            in_state_folder.parent.make_folder()
            in_state_folder.write(text)
        except StorageError:
            if beside:
                beside.write(text)
        for old in Path(in_state_folder.path).parent.glob("*.json"):
            if time.time() - old.stat().st_mtime > _KEPT_SECONDS:
                old.unlink()


def finished_before(preparation: Preparation) -> Report | None:
    """The report of the run that has written just these outputs. Raises `UsageError` if it was of another kind."""
    summary = _summary_of_same_run(preparation)
    return _report_from(summary, preparation) if summary else None


def is_finished(preparation: Preparation) -> bool:
    return _summary_of_same_run(preparation) is not None


def _summary_of_same_run(preparation: Preparation) -> _Summary | None:
    job, destinations = preparation.plan.job, list(preparation.destinations.values())
    note = _read_note(preparation) if job.resumes() and _is_wholly_stored(preparation) else None
    if note is None or not all(each.is_taken() for each in destinations):
        return None
    now = _digests(preparation)
    change = next((text for key, text in _CHANGES.items() if note.resume_key.get(key) != now[key]), None)
    if not change and note.stamps != [*(each.stamp() for each in destinations), *_side_stamps(preparation)]:
        change = "what it wrote has been changed or removed"
    if not change:
        return note.summary
    is_unfinished = any(each.is_unfinished() for each in preparation.workspaces())
    if job.overwrite or is_unfinished or all(each.appends for each in destinations):
        return None
    raise UsageError(f"{destinations[0].name} exists from an earlier run, but {change}; use --overwrite to replace it")


def _report_from(summary: _Summary, preparation: Preparation) -> Report:
    side_files, outputs = preparation.side_files, [each.name for each in preparation.destinations.values()]
    rejects = side_files.rejects_now() if summary.reject_reasons else None
    report = Report(**vars(summary), resumed=summary.splits, outputs=outputs, rejects_location=rejects)
    if side_files.report and (side_files.report.is_stream or not side_files.report.exists()):
        if is_page(preparation.plan.job.report):
            raise UsageError(f"{outputs[0]} is finished, and {side_files.report.name} needs a run; use --overwrite")
        side_files.report.parent.make_folder()
        side_files.report.write(report.to_json().encode(errors="replace"))
    return replace(report, was_finished=True)


def _is_wholly_stored(preparation: Preparation) -> bool:
    """What was printed, or read from a pipe, is gone."""
    job = preparation.plan.job
    return preparation.can_read_again() and len(preparation.destinations) == max(1, len(job.branches))


def _digests(preparation: Preparation) -> dict[str, str]:
    return {key: digest_of(facts) for key, facts in preparation.resume_key.items()}


def _side_stamps(preparation: Preparation) -> list[str]:
    return [digest_of(location.version()) for location in preparation.side_files.asked_for_records()]


def _places(preparation: Preparation) -> tuple[Location | None, Location]:
    from platformdirs import user_state_path

    first = next(iter(preparation.destinations.values()))
    key, name = digest_of(first.identity), first.location.url.rstrip("/").rpartition("/")[2]
    beside = None if first.location.is_bucket else first.location.parent / f".{name}.finished"
    return beside, Location(str(user_state_path("molbag") / "finished" / key[:2] / f"{key}.json"))


def _read_note(preparation: Preparation) -> _Note | None:
    for place in filter(None, _places(preparation)):
        with suppress(ValueError, StorageError):
            return TypeAdapter(_Note).validate_json(place.read_if_present() or b"")
    return None
