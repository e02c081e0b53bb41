"""The workers, as a stage sees them between two passes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import pyarrow as pa

from ...records.dialect import DecimalMark
from ...stages.whole_input.interface import Order, ShuffleInput, ascending
from ...stages.whole_input.stored import StoredTable
from ...storage.location import Location
from ..clusters.dispatch import Dispatcher
from ..outputs.dropped import DroppedRecords
from ..plan.input_plan import USUAL_SPLITS
from ..plan.passes import Pass
from .ranges import BUCKET, Shrink, Shuffle

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_ROWS = 2**17
_MOST_BYTES, _MOST_SECONDS = 8 * 1024**2, 5
_FEWEST_ROWS = 16


@dataclass(frozen=True)
class StageWorkers:
    dispatcher: Dispatcher
    folder: Location
    saves_filtered: bool
    uses_kernel: bool
    needs_only_smiles: bool
    decimal_mark: DecimalMark
    dropped: DroppedRecords
    pass_: Pass
    """The one that has just ended."""

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        return self.dispatcher.map(self.pass_.step_names()[-1], function, items)

    def shuffle(
        self,
        inputs: Sequence[ShuffleInput],
        order: Order,
        reduce: Callable[[pa.Table], Result],
        shrink: Shrink | None = None,
    ) -> list[Result]:
        return Shuffle(self.map, self.folder, order, shrink).reduced(inputs, reduce)

    def group(self, inputs: Sequence[ShuffleInput], key: str, reduce: Callable[[pa.Table], Result]) -> list[Result]:
        return Shuffle(self.map, self.folder, ascending([BUCKET])).hashed(inputs, key, reduce)

    def deal(self, tables: Sequence[StoredTable], column: str, starts: Sequence[int]) -> list[list[StoredTable]]:
        splitters = pa.table({column: pa.array(starts[1:], pa.int64())})
        return Shuffle(self.map, self.folder, ascending([column])).cut(tables, splitters, None)

    def rows_a_split(self, rows: int, row_bytes: int = 0) -> int:
        """Few enough for memory, and for slow stages to use every core. From the job alone, as a split's size is."""
        stages = self.pass_.then.all_stages() if self.pass_.then else []
        seconds = sum(stage.rdkit_seconds() for stage in stages)
        most = min(MOST_ROWS, _MOST_BYTES / max(row_bytes, 1), _MOST_SECONDS / max(seconds, 1e-9))
        return max(1, min(int(most), self.rows_for_user_code(rows) or MOST_ROWS))

    def rows_for_user_code(self, rows: int) -> int | None:
        stages = self.pass_.then.all_stages() if self.pass_.then else []
        return max(_FEWEST_ROWS, rows // USUAL_SPLITS) if any(stage.runs_user_code for stage in stages) else None

    def save_filtered(self, filtered: Iterable[pa.Table]) -> None:
        label = self.pass_.label(self.pass_.step_names()[-1])
        for table in filtered:
            stages = pa.repeat(pa.scalar(label, table["stage"].type), len(table))
            self.dropped.add(table.set_column(table.column_names.index("stage"), "stage", stages), [("", 0)], None)
