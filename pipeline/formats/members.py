"""A file inside another: a member of an archive, or a sheet of a workbook."""

import io
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, BinaryIO, cast

from ..errors import MolbagError
from ..storage.files import HEAD_SIZE, Pipe
from .bytes.readable import ReadableFile

MOST_EXPANSION = 200
_ALWAYS_ALLOWED = 64_000_000
_LARGEST_HELD = 8_000_000

ErrorWording = Callable[[], AbstractContextManager[None]]
"""Words the failures of the library that reads the member."""


def require_plausible(file: ReadableFile, expanded: int) -> None:
    """No real data shrinks so far, and a small file must not be able to keep the machine busy for days."""
    if file.size is not None and expanded > max(_ALWAYS_ALLOWED, MOST_EXPANSION * file.size):
        raise MolbagError(
            f"{file.name} expands to {expanded // 1_000_000:,} MB or more, which is over the limit of "
            f"{MOST_EXPANSION} times its size; if it is sound, unpack it first"
        )


def member(name: str, chunks: Iterator[bytes], size: int | None, wording: ErrorWording) -> ReadableFile:
    """A small one is held whole, since Parquet and workbooks are read from their ends. A large one is read once."""
    if size is not None and size <= _LARGEST_HELD:
        with wording():
            return HeldFile(name, b"".join(chunks))
    return Pipe(name, lambda: cast(BinaryIO, _Chunks(chunks, wording)))


@dataclass
class HeldFile:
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

    def open(self) -> BinaryIO:
        return io.BytesIO(self.data)


@dataclass
class _Chunks:
    chunks: Iterator[bytes]
    wording: ErrorWording

    def read(self, _: Any) -> bytes:
        with self.wording():
            return next(self.chunks, b"")
