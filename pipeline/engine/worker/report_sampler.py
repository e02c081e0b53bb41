"""Gathers what an HTML report shows besides the counts. Workers note a little of each piece, and the client adds up."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from ...pictures.drops import Drops, DropsInPiece
from ...pictures.report_data import KEPT_SHOWN, Sights
from ...pictures.result_sample import Glimpse
from ...records.batch import Batch, Mask
from ...records.ledger import Trail
from ...records.tables import from_bytes
from ...stages.context.context import Workbench
from ..plan.passes import Route
from .results import Notes, Outcome


class Surveyor:
    """Watches one piece on one route."""

    def __init__(self) -> None:
        self._drops: defaultdict[int, DropsInPiece] = defaultdict(DropsInPiece)
        self._kept = Glimpse(KEPT_SHOWN)

    def note_drops(self, bench: Workbench, batch: Batch, passes: Mask, objection: Callable[[int], str]) -> None:
        self._drops[bench.step].note(batch, passes, objection, bench.first_origin)

    def note_kept(self, batch: Batch) -> None:
        self._kept = self._kept.including(batch)

    def notes(self, steps: int) -> Notes:
        return Notes([self._drops[step].drops for step in range(steps)], self._kept)


class RouteSurvey:
    """Adds the notes of one route's pieces to the sights of its branch."""

    def __init__(self, route: Route, sights: Sights) -> None:
        self._sights = sights
        self._drops = [Drops() for _ in route.steps()]
        sights.drops += [(stage.name, drops) for stage, drops in zip(route.steps(), self._drops, strict=True) if stage]

    def add(self, outcome: Outcome, records_counted: int) -> None:
        assert outcome.notes is not None, "a run resumes only from one that took notes too"
        end = _first_uncounted(outcome, records_counted)
        for drops, later in zip(self._drops, outcome.notes.drops, strict=True):
            drops.extend(later, before_origin=end)
        self._sights.kept += outcome.notes.kept


def _first_uncounted(outcome: Outcome, records_counted: int) -> float:
    """A `limit` counts a piece only up to the last record that it takes."""
    if records_counted == outcome.tally.read:
        return np.inf
    return int(np.flatnonzero(Trail.from_table(from_bytes(outcome.trail)).flow[0])[records_counted])
