"""Ends a run that has gone well. Nothing gets its name until everything is whole, and nothing is replaced unasked."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace

from ...errors import MolbagError
from ...storage.drafts import Draft, NameTakenError
from ...storage.location import StorageError
from ..outputs.destination import Destination, Drafting
from ..outputs.dropped import DroppedRecords
from .preparation import Preparation


def publish_all(preparation: Preparation, dropped: DroppedRecords, report_text: Callable[[], str]) -> list[str]:
    """Returns the outputs' stamps."""
    try:
        return _publish(preparation, dropped, report_text)
    except NameTakenError as error:
        if preparation.part_holder() and preparation.can_read_again():
            raise
        names = _publish_aside(preparation, dropped, report_text)
        raise MolbagError(f"{error}. The run cannot be resumed, so it wrote {', '.join(names)} instead") from None


def _may_replace(destination: Destination, preparation: Preparation) -> bool:
    return preparation.plan.job.overwrite or destination.holds_what_may_go()


def _publish_aside(preparation: Preparation, dropped: DroppedRecords, report_text: Callable[[], str]) -> list[str]:
    """Give a new name to each result that has lost its own. Returns those names."""
    prefix = f"molbag_{uuid.uuid4().hex[:8]}_"
    blocked = [each for each in preparation.destinations.values() if each.is_blocked(_may_replace(each, preparation))]
    for destination in blocked:
        destination.step_aside(prefix)
    side_files = preparation.side_files.stepped_aside(prefix)
    _publish(replace(preparation, side_files=side_files), dropped, report_text)
    moved = [each for each in side_files.locations() if each not in preparation.side_files.locations()]
    return [*(each.name for each in blocked), *(each.name for each in moved)]


def _require_unblocked(destinations: Iterable[Destination], may_replace: Mapping[Destination, bool]) -> None:
    if blocked := next((each for each in destinations if each.is_blocked(may_replace[each])), None):
        raise NameTakenError(blocked.name)


def _publish(preparation: Preparation, dropped: DroppedRecords, report_text: Callable[[], str]) -> list[str]:
    destinations, side_files = list(preparation.destinations.values()), preparation.side_files
    may_replace = {each: _may_replace(each, preparation) for each in destinations}
    _require_unblocked(destinations, may_replace)
    with ExitStack() as stack:
        drafting = Drafting(stack)
        drafts = [drafting.held(each.draft(drafting, may_replace[each])) for each in destinations]
        folder = destinations[0].workspace.folder if destinations else None
        sides = side_files.drafts(dropped, report_text, drafting, folder)
        for destination in destinations:
            destination.workspace.lease.require_held(look=True)
        _require_unblocked((each for each in destinations if not each.draft_holds_name), may_replace)
        own: list[Destination] = []
        try:
            for destination, draft in zip(destinations, drafts, strict=True):
                _publish_one(destination, draft, may_replace[destination])
                own.append(destination)
            for draft, replaces in sides:
                draft.publish(replaces)
        finally:
            stamps = list(map(_stamped, own))
    return stamps


def _publish_one(destination: Destination, draft: Draft, may_replace: bool) -> None:
    """Leaves word that the output is this run's own, so that a run which resumes it may replace that."""
    destination.workspace.allow_replacing(None)
    try:
        draft.publish(may_replace)
    except NameTakenError:
        destination.workspace.forbid_replacing()
        raise


def _stamped(destination: Destination) -> str:
    """Narrows that word to the output as it is now."""
    stamp = ""
    with suppress(StorageError):  # it is published all the same
        destination.workspace.allow_replacing(stamp := destination.stamp())
    return stamp
