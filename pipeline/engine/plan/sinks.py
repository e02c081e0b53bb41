"""Where a pass ends, on the worker: in an output, a summary, or a stage over the whole input."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ...kernel.operations import Operation
from ...records.batch import Batch
from ...records.tables import to_bytes
from ...stages.base import Stage, Summary, WholeInput
from ...stages.context.context import StageContext
from ..results import Payload

LARGEST_FOLDED = 2 * 1024**2
_REPETITIVE = 4


class Sink(ABC):
    spells_smiles = False
    """It needs a SMILES of every record."""
    needs_each_split = False
    """The client must see the payload of each, and not only their sums."""

    @property
    def stage(self) -> Stage | None:
        """None for an output."""
        return None

    def operations(self) -> list[Operation[Any]]:
        """What an output asks of the kernel, as a stage does."""
        return []

    def is_foreseen(self) -> bool:
        return True

    def sends_records(self, has_work_folder: bool) -> bool:
        """Whether the client gets whole records, so that a task may not return many."""
        return not has_work_folder

    @abstractmethod
    def gather(self, batch: Batch, context: StageContext) -> tuple[Batch, Any]:
        """The batch less any rejects, and the sink's share of it."""

    @abstractmethod
    def pack(self, shares: list[Any]) -> Payload:
        """Join the shares of one split. There is at least one."""


@dataclass
class SummarySink(Sink):
    """A small partial table goes through `foldby`, and a large one is stored for the shuffle."""

    summary: Summary

    @property
    def stage(self) -> Summary:
        return self.summary

    def sends_records(self, has_work_folder: bool) -> bool:
        return bool(self.summary.key_columns()) and not has_work_folder

    def gather(self, batch: Batch, context: StageContext) -> tuple[Batch, pa.Table]:
        return self.summary.partial(batch, context)

    def pack(self, shares: list[pa.Table]) -> Payload:
        merged = self.summary.merge(shares)
        return Payload(to_bytes(merged), storable=bool(self.summary.key_columns()) and not _is_worth_folding(merged))


def _is_worth_folding(partial: pa.Table) -> bool:
    """Keys that repeat within a split tend to recur in the others, and then folding shrinks them further."""
    repeats = pc.sum(partial["count"], min_count=0).as_py() >= _REPETITIVE * len(partial)
    return bool(partial.nbytes <= LARGEST_FOLDED * (_REPETITIVE if repeats else 1))


@dataclass
class WholeInputSink(Sink):
    needs_each_split = True

    whole: WholeInput

    @property
    def stage(self) -> WholeInput:
        return self.whole

    def gather(self, batch: Batch, context: StageContext) -> tuple[Batch, Any]:
        return self.whole.gather(batch, context)

    def pack(self, shares: list[Any]) -> Payload:
        packed = self.whole.pack(shares)
        sizes = [len(section) for section in packed.sections]
        return Payload(b"".join(packed.sections), rows=packed.rows, storable=True, sections=sizes, note={**packed.note})
