"""A plan that reads only the first records of the input."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from ...settings import KernelUse
from .input_plan import Plan
from .shards import reads_of
from .splits import Block, Read, SentRead, Source, Split, StreamRead, split_key

_BLOCK_BYTES = 64 * 1024


def first_splits(source: Source, size: int) -> Iterator[Split]:
    """From its start, for as long as they are asked for."""
    reads = reads_of(source, size) if source.indexed else [StreamRead([source], size, numbers_lines=True)]
    return (split for read in reads for split in read.splits())


@dataclass(frozen=True)
class PreviewPlan(Plan):
    first_records: int

    @classmethod
    def of(cls, plan: Plan, first_records: int) -> Self:
        """Its other inputs are read whole."""
        return cls(plan.job, plan.sources, plan.split_size, plan.warnings, first_records, others=plan.others)

    def kernel_use(self) -> KernelUse:
        return "never"  # loading it would take longer than RDKit does

    def reads(self, *how: object, **settings: object) -> Iterator[Read]:
        """One split with enough blocks. The worker stops at the last record that is wanted."""
        yield SentRead(Split(split_key(0, 0, 0), list(self._blocks())))

    def _blocks(self) -> Iterator[Block]:
        missing = self.first_records
        for split in (split for source in self.sources for split in first_splits(source, _BLOCK_BYTES)):
            for block in split.blocks:
                yield block
                missing -= len(block.reader.parse(block.data))
                if missing <= 0:
                    return
