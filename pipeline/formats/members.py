"""A file inside another: a member of an archive, or a sheet of a workbook."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, BinaryIO, cast

from ..storage.files import HEAD_SIZE, Pipe
from .bytes.expansion import Member

_LARGEST_HELD = 8_000_000

ErrorWording = Callable[[], AbstractContextManager[None]]
"""Words the failures of the library that reads the member."""


def member(name: str, chunks: Iterator[bytes], size: int | None, wording: ErrorWording) -> HeldFile | PipedFile:
    """A small one is held whole, since Parquet and workbooks are read from their ends. A large one is read once."""
    if size is not None and size <= _LARGEST_HELD:
        with wording():
            return HeldFile(name, b"".join(chunks))
    return PipedFile(name, lambda: cast(BinaryIO, _Chunks(chunks, wording)))


class PipedFile(Pipe, Member):
    """One that is too large to hold."""


@dataclass
class HeldFile(Member):
    """One that is in memory."""

    name: str
    data: bytes
    seekable: bool = True
    streamed: int = 0

    @property
    def size(self) -> int:
        return len(self.data)

    def head(self) -> bytes:
        return self.data[:HEAD_SIZE]

    def read_range(self, start: int, end: int) -> bytes:
        return self.data[start:end]

    def view_range(self, start: int, end: int) -> memoryview:
        return memoryview(self.data)[start:end]

    def open(self) -> BinaryIO:
        return io.BytesIO(self.data)


@dataclass
class _Chunks:
    chunks: Iterator[bytes]
    wording: ErrorWording

    def read(self, _: Any) -> bytes:
        with self.wording():
            return next(self.chunks, b"")
