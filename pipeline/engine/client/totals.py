"""Adds up the results of a pass's splits, which it gets in input order."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ...pictures.histogram import Histogram
from ...pictures.report_data import ReportData
from ...records.batch import TEXT
from ...records.tables import from_bytes
from ...records.tally import StageTally, Tally
from ...stages.base import Stage
from ...stages.context.context import NEW_COORDINATES
from ...stages.whole_input.interface import Matches, Places
from ..outputs.dropped import DroppedRecords
from ..plan.passes import Pass
from ..plan.splits import Source
from ..results import BlockNote, PassResult, SplitResult
from ..worker.report_sampler import PassSamples
from .collectors import Collector


@dataclass(frozen=True)
class Tallies:
    """Of a pass and all that follow it."""

    tally: Tally
    branches: dict[str, Tally] = field(default_factory=dict)
    collector: Collector | None = None
    """That of the last pass."""


class PassTotals:
    """`report_data` is by branch, and None unless the report is a page."""

    def __init__(
        self, pass_: Pass, collector_for: Callable[[Pass], Collector], report_data: dict[str | None, ReportData] | None
    ) -> None:
        self.pass_ = pass_
        self.tally = Tally(tuple(map(StageTally, pass_.step_names())))
        self.collector = collector_for(pass_)
        self._samples = None
        if report_data is not None:
            self._samples = PassSamples(pass_, report_data.setdefault(pass_.branch, ReportData()))
        self.branches = [PassTotals(branch, collector_for, report_data) for branch in pass_.branches]

    def add(self, result: SplitResult, places: Places, dropped: DroppedRecords) -> None:
        """Raises as soon as there are more rejects than the job allows."""
        read_before = self.tally.read if self.pass_.reads_input else None
        if tables := self._add(result.key, result.pass_result, places):
            dropped.add(pa.concat_tables(tables), places, read_before)
            dropped.judge_functions(self._user_steps(), is_final=False)

    def note_measures(self, measures: Mapping[str, NDArray[np.float64]]) -> None:
        if self._samples:
            self._samples.add_measures({title: {"": Histogram.of(values)} for title, values in measures.items()})

    def judge(self, dropped: DroppedRecords) -> None:
        """Raises for what shows only at the end of a pass."""
        dropped.judge_functions(self._user_steps(), is_final=True)
        if self.pass_.reads_input:
            all_rejected = any(0 < each.tally.rejected == each.tally.read for each in self.with_branches())
            dropped.judge_whole(self.tally.read, all_rejected)
        dropped.judge_steps(self._steps())

    def _add(self, key: str, result: PassResult, places: Places) -> list[pa.Table]:
        """Returns the dropped records that count."""
        counted = self.collector.add(key, result, places)
        self.tally += counted.tally
        if self._samples:
            self._samples.add(result, counted.tally.read)
        dropped = [self._labelled(from_bytes(counted.dropped))] if counted.dropped else []
        for branch, branch_result in zip(self.branches, result.branches, strict=True):
            dropped += branch._add(key, branch_result, places)
        return dropped

    def _labelled(self, dropped: pa.Table) -> pa.Table:
        if not self.pass_.label(""):
            return dropped
        prefix, nothing = pa.scalar(self.pass_.label(""), TEXT), pa.scalar("", TEXT)
        stages = pc.binary_join_element_wise(prefix, dropped["stage"], nothing)
        return dropped.set_column(dropped.column_names.index("stage"), "stage", stages)

    def with_branches(self) -> Iterator[PassTotals]:
        yield self
        for branch in self.branches:
            yield from branch.with_branches()

    def _steps(self, is_wanted: Callable[[Stage | None], bool] = lambda _: True) -> Iterator[tuple[str, StageTally]]:
        """By the label that their rejects have."""
        for each in self.with_branches():
            for stage, tally in zip(each.pass_.steps(), each.tally.stages, strict=True):
                if is_wanted(stage):
                    yield each.pass_.label(tally.name), tally

    def _user_steps(self) -> Iterator[tuple[str, StageTally]]:
        return self._steps(lambda stage: stage is not None and stage.runs_user_code)

    def warnings(self) -> list[str]:
        absent = (name for each in self.with_branches() for name, seen in each.tally.sightings.items() if not seen)
        remarks = (
            text.format(count) for each in self.with_branches() for text, count in each.tally.remarks.items() if count
        )
        return [*(f"a stage names the column `{name}`, which no record has" for name in absent), *sorted(remarks)]

    def matches(self) -> Iterator[Matches]:
        """Of the stages that have seen all their records."""
        for each in self.with_branches() if not self.collector.is_satisfied else ():
            for step, stage in enumerate(each.pass_.stages, 1):
                if packed := each.tally.marks.get(str(step)):
                    marks = np.unpackbits(np.frombuffer(zlib.decompress(packed), np.uint8)).view(np.bool_)
                    yield from filter(None, [stage.matches(marks, each.tally.stages[step].entered)])

    def makers_of_coordinates(self) -> list[str | None]:
        """The branches in which a user's function has made some."""
        return [each.pass_.branch for each in self.with_branches() if NEW_COORDINATES in each.tally.sightings]


class LineCounter:
    """Numbers the lines of each file, which a worker that starts in mid-file cannot."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self._sources = sources
        self._file: tuple[int, str] | None = None
        self._next_line = 0

    def places(self, blocks: list[BlockNote]) -> Places:
        places = []
        for block in blocks:
            if (block.file_index, block.member) != self._file:
                self._file, self._next_line = (block.file_index, block.member), block.first_line
            # A result may be from a run in another folder, which had another name for the file.
            file = block.file if block.file_index < 0 else self._sources[block.file_index].file.name + block.member
            places.append((file, self._next_line))
            self._next_line += block.lines
        return places
