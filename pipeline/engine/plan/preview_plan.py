"""A plan that reads only the first records of the input."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass
from typing import Self

from ...settings import KernelUse
from .input_plan import Plan
from .splits import Block, IndexedBlock, Read, SentRead, Split, StreamRead, split_key

_BLOCK_BYTES = 64 * 1024


@dataclass(frozen=True)
class PreviewPlan(Plan):
    first_records: int

    @classmethod
    def of(cls, plan: Plan, first_records: int) -> Self:
        """Its other inputs are read whole."""
        return cls(plan.job, plan.sources, plan.split_size, plan.warnings, first_records, others=plan.others)

    def kernel_use(self) -> KernelUse:
        return "never"  # loading it would take longer than RDKit does

    def reads(
        self, cores: int, is_local: bool, complete: Container[str], indexes: Mapping[int, list[IndexedBlock]]
    ) -> Iterator[Read]:
        """One split with enough blocks. The worker stops at the last record that is wanted."""
        yield SentRead(Split(split_key(0, 0, 0), list(self._blocks())))

    def _blocks(self) -> Iterator[Block]:
        missing = self.first_records
        for split in StreamRead(self.sources, _BLOCK_BYTES, numbers_lines=True).splits():
            for block in split.blocks:
                yield block
                missing -= len(block.reader.parse(block.data))
                if missing <= 0:
                    return
