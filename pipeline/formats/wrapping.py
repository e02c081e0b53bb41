"""The base of readers that add to what another makes of a block."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any

from .base import BlockData, Range, Reader
from .bytes.readable import ReadableFile


@dataclass(frozen=True, kw_only=True)
class WrappingReader(Reader):
    inner: Reader

    @staticmethod
    def fields_of(inner: Reader, more_columns: Iterable[str]) -> dict[str, Any]:
        common = {field.name: getattr(inner, field.name) for field in fields(Reader)}
        return {**common, "inner": inner, "columns": tuple(dict.fromkeys((*inner.columns, *more_columns)))}

    def line_count(self, block: BlockData) -> int:
        return self.inner.line_count(block)

    def stored_from(self) -> int | None:
        return self.inner.stored_from()

    def plan_ranges(self, file: ReadableFile, split_size: int) -> Sequence[Range] | None:
        return self.inner.plan_ranges(file, split_size)

    def read_range(self, file: ReadableFile, part: Range) -> BlockData:
        return self.inner.read_range(file, part)

    def stream_blocks(self, file: ReadableFile, split_size: int) -> Iterator[BlockData]:
        return self.inner.stream_blocks(file, split_size)
