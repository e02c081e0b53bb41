"""A file's content as one stream: fetched, decompressed and, where it must be, transcoded."""

from __future__ import annotations

import codecs
import io
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any, BinaryIO, cast

from ...errors import MolbagError
from .bzip2 import ParallelBzip2
from .compression import DAMAGE, inflating
from .expansion import Counted, Member
from .readable import ReadableFile
from .seeking import SeekableView

_SMALL_FILE = 1 << 21
_TRANSCODED_AT_ONCE = 1 << 18


@dataclass(frozen=True)
class Packing:
    """What lies between the stored bytes and lines that end in a line feed and spell ASCII as ASCII."""

    compression: str | None = None
    encoding: str | None = None
    carriage_returns: bool = False
    """Lines end in a carriage return alone."""

    def __bool__(self) -> bool:
        return bool(self.compression or self.encoding or self.carriage_returns)

    def describe(self) -> list[str]:
        return [word for word in (self.encoding, "CR line ends" * self.carriage_returns, self.compression) if word]


@contextmanager
def open_content(file: ReadableFile, packing: Packing, *, to_the_end: bool = True) -> Iterator[BinaryIO]:
    """Damage that reading meets becomes a `MolbagError`."""
    parallel = to_the_end and packing.compression == "bzip2" and file.seekable and (file.size or 0) > _SMALL_FILE
    with ParallelBzip2(file) if parallel else _Stored(file) as raw:
        content = inflating(raw, None if parallel else packing.compression)
        if packing.compression and isinstance(file, Member):
            content = io.BufferedReader(Counted(content, file))
        if packing.encoding or packing.carriage_returns:
            content = io.BufferedReader(_Transcoded(content, packing, file.name))
        try:
            yield content
        except DAMAGE as error:
            if packing.compression is None:
                raise
            place = f" within its first {raw.position:,} bytes" if isinstance(raw, _Stored) else ""
            raise MolbagError(
                f"{file.name}: the {packing.compression} data is cut short or damaged{place} ({error}); "
                "fetch or copy the file again"
            ) from None


@contextmanager
def seekable_content(file: ReadableFile, packing: Packing, read_ahead: int = 1 << 20) -> Iterator[IO[bytes]]:
    """For a format whose index is at its end. What can only be read from its start is copied to a nameless file."""
    if file.seekable and file.size is not None and not packing:
        yield cast(IO[bytes], SeekableView(file, read_ahead))
        return
    with tempfile.TemporaryFile() as copy:
        with open_content(file, packing) as content:
            shutil.copyfileobj(content, copy)
        yield copy


def read_start(file: ReadableFile, packing: Packing, size: int) -> bytes:
    with open_content(file, packing, to_the_end=False) as content:
        return content.read(size)


def fill(content: BinaryIO, buffer: memoryview) -> int:
    """Read until the buffer is full or the content ends, and return how much was read."""
    filled = 0
    while filled < len(buffer) and (count := content.readinto(buffer[filled:])):  # type: ignore[attr-defined]
        filled += count
    return filled


class _Stored(io.RawIOBase):
    """The stored bytes. The cached head comes first, and the rest is asked for only if it is read."""

    def __init__(self, file: ReadableFile):
        self._file = file
        self._head = file.head()
        self._rest: BinaryIO | None = None
        self.position = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self.position < len(self._head):
            count = min(len(buffer), len(self._head) - self.position)
            buffer[:count] = self._head[self.position : self.position + count]
        else:
            self._rest = self._rest or self._open_rest()
            count = self._rest.readinto(buffer)  # type: ignore[attr-defined]
        self.position += count
        return count

    def _open_rest(self) -> BinaryIO:
        size = self._file.size
        if size == len(self._head):
            return io.BytesIO()
        if self._file.seekable and size is not None and size <= _SMALL_FILE:
            return io.BytesIO(self._file.read_range(len(self._head), size))
        self._rest = self._file.open()
        fill(self._rest, memoryview(bytearray(len(self._head))))
        return self._rest

    def close(self) -> None:
        if self._rest is not None:
            self._rest.close()
        super().close()


class _Transcoded(io.RawIOBase):
    """The content as UTF-8, or with its bytes kept if no encoding is known, and with line feeds."""

    def __init__(self, content: BinaryIO, packing: Packing, name: str):
        self._content = content
        self._name = name
        self._source, self._target = (packing.encoding, "utf-8") if packing.encoding else ("latin-1", "latin-1")
        decoder = codecs.getincrementaldecoder(self._source)()
        self._decoder = io.IncrementalNewlineDecoder(decoder, translate=packing.carriage_returns)
        self._ready = io.BytesIO()
        self._lines = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not (count := self._ready.readinto(buffer)):
            data = self._content.read(_TRANSCODED_AT_ONCE)
            text = self._decode(data)
            if not data and not text:
                break
            self._ready = io.BytesIO(text.encode(self._target, "replace"))
        return count

    def _decode(self, data: bytes) -> str:
        try:
            text = self._decoder.decode(data, final=not data)
        except UnicodeError as error:
            good = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
            line = self._lines + good.decode(self._source, "replace").count("\n") + 1
            raise MolbagError(
                f"{self._name}, line {line}: this is not {self._source} text; name its encoding with --encoding"
            ) from None
        self._lines += text.count("\n")
        return text
