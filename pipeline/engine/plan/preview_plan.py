"""A plan that reads only the first records of the input."""

from __future__ import annotations

from collections.abc import Container, Iterator
from dataclasses import dataclass

from .input_plan import Plan
from .splits import Block, FedSplit, Piece, Split, StreamSplit, piece_key

_BLOCK_BYTES = 64 * 1024


@dataclass(frozen=True)
class Opening(Plan):
    first_records: int

    def splits(self, cores: int, sends_records: bool, complete: Container[str]) -> Iterator[Split]:
        """One piece with enough blocks. The worker stops at the last record that is wanted."""
        yield FedSplit(Piece(piece_key(0, 0, 0), list(self._blocks())))

    def _blocks(self) -> Iterator[Block]:
        missing = self.first_records
        for piece in StreamSplit(self.sources, _BLOCK_BYTES, numbers_lines=True).pieces():
            for block in piece.blocks:
                yield block
                missing -= len(block.layout.parse(block.data))
                if missing <= 0:
                    return
