"""Gathers what an HTML report shows besides the counts. Workers note a little of each split, and the client adds up."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ...pictures.drops import Drops, DropsInSplit
from ...pictures.histogram import Histogram
from ...pictures.report_data import KEPT_SHOWN, Measures, ReportData, add_measures
from ...pictures.result_sample import ResultSample
from ...records.batch import Batch, Mask
from ...records.ledger import Trail
from ...records.tables import from_bytes
from ...stages.context.context import StageContext
from ..plan.passes import Pass
from ..results import Notes, PassResult


class ReportSampler:
    """Watches one split on one pass."""

    def __init__(self) -> None:
        self._drops: defaultdict[int, DropsInSplit] = defaultdict(DropsInSplit)
        self._kept = ResultSample(KEPT_SHOWN)
        self._measures: Measures = {}

    def note_drops(self, context: StageContext, batch: Batch, passes: Mask, objection: Callable[[int], str]) -> None:
        self._drops[context.step].note(batch, passes, objection, context.first_origin)

    def note_measure(self, title: str, group: str, values: NDArray[np.float64]) -> None:
        add_measures(self._measures, {title: {group: Histogram.of(values)}})

    def note_kept(self, batch: Batch) -> None:
        self._kept = self._kept.including(batch)

    def notes(self, steps: int) -> Notes:
        return Notes([self._drops[step].drops for step in range(steps)], self._kept, self._measures)


class PassSamples:
    """Adds the notes of one pass's splits to the report data of its branch."""

    def __init__(self, pass_: Pass, report_data: ReportData) -> None:
        self._report_data = report_data
        self._drops = [Drops() for _ in pass_.steps()]
        if pass_.finishes_stage:  # its drops are that stage's
            self._drops[1] = report_data.drops.pop()[1]
        report_data.drops += [
            (stage.name, drops) for stage, drops in zip(pass_.steps(), self._drops, strict=True) if stage
        ]

    def add(self, pass_result: PassResult, records_counted: int) -> None:
        assert pass_result.notes is not None, "a run resumes only from one that took notes too"
        end = _first_uncounted(pass_result, records_counted)
        for drops, later in zip(self._drops, pass_result.notes.drops, strict=True):
            drops.extend(later, before_origin=end)
        self._report_data.kept += pass_result.notes.kept
        self.add_measures(pass_result.notes.measures)

    def add_measures(self, measures: Measures) -> None:
        add_measures(self._report_data.measures, measures)


def _first_uncounted(pass_result: PassResult, records_counted: int) -> float:
    """A `limit` counts a split only up to the last record that it takes."""
    if records_counted == pass_result.tally.read:
        return np.inf
    return int(np.flatnonzero(Trail.from_table(from_bytes(pass_result.trail)).flow[0])[records_counted])
