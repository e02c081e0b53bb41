"""Ends a run that has gone well. Nothing gets its name until everything is whole, and nothing is replaced unasked."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack, suppress

from ..storage.drafts import Draft, NameTakenError
from ..storage.location import StorageError
from .destination import Destination, Drafting
from .losses import Losses
from .preparation import Preparation


def publish_all(preparation: Preparation, losses: Losses, report_text: Callable[[], str]) -> list[str]:
    """Returns the outputs' stamps."""
    destinations = list(preparation.destinations.values())
    try:
        return _publish(preparation, destinations, losses, report_text)
    except NameTakenError as error:
        if preparation.part_holder() is None:
            for destination in destinations:
                error.add_note(f"The result for {destination.name} is in {destination.publish_aside()} instead.")
        raise


def _publish(
    preparation: Preparation, destinations: list[Destination], losses: Losses, report_text: Callable[[], str]
) -> list[str]:
    overwrite, side_files = preparation.plan.job.overwrite, preparation.side_files
    may_replace = {each: overwrite or each.holds_what_may_go() for each in destinations}
    fresh = [each for each in destinations if not may_replace[each]]
    for destination in fresh:
        destination.require_still_free()
    with ExitStack() as stack:
        drafting = Drafting(stack)
        drafts = [drafting.held(each.draft(drafting, may_replace[each])) for each in destinations]
        folder = destinations[0].workspace.folder if destinations else None
        sides = side_files.drafts(losses, report_text, drafting, folder)
        for destination in destinations:
            destination.workspace.lease.require_held(look=True)
            if destination in fresh and not destination.draft_holds_name:
                destination.require_still_free()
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
