"""Input files, as the readers in `formats` want them: a head, byte ranges and a stream."""

from __future__ import annotations

import io
import mmap
import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from ..errors import MolbagError
from .location import Location

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

HEAD_SIZE = 64 * 1024
_LARGEST_REQUEST = 16 * 1024 * 1024
_READ_AHEAD_STEP = 128 * 1024  # Linux may ignore what one call asks for beyond this
_MAPPED_AT_ONCE = mmap.MAP_SHARED | getattr(mmap, "MAP_POPULATE", 0)
_REPLAY_LIMIT = 80 * 1024 * 1024


def input_changed(name: str) -> MolbagError:
    return MolbagError(f"{name} changed during the run, so the result would be a mix of two versions")


@dataclass
class InputFile(ABC):
    location: Location
    name: str
    size: int | None
    version: str | None
    """Changes when the content does. What only the client can read, such as a pipe, has none."""
    seekable: bool = True
    streamed: int = 0
    """How far the newest stream has read, for showing progress."""
    is_index: bool = False
    """It is the manifest of an index, and stands for the whole of that."""
    may_be_mapped: bool = False
    """Only for a process that can be lost, since a mapped file that shrinks or fails ends it."""
    _head: bytes | None = field(default=None, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_head": None}

    def is_same_as(self, later: InputFile) -> bool:
        """`later` is from a new listing."""
        return (self.size, self.version) == (later.size, later.version)

    def has_changed(self) -> bool:
        """As far as can be told in no time."""
        return False

    def for_another_process(self) -> InputFile | None:
        """The file as any process on this machine can read it, with no connection or secret. None if it cannot."""
        return None

    def read_ahead(self, start: int, end: int) -> None:  # noqa: B027 - only a local file has a cache to fill
        """Have the system fetch a range that will soon be read."""

    def head(self) -> bytes:
        if (head := self._head) is None:  # another thread may forget it meanwhile
            head = self._head = self._fetch(0, min(HEAD_SIZE, self.size)) if self.size else b""
        return head

    def forget_head(self) -> None:
        self._head = None

    def read_range(self, start: int, end: int) -> bytes:
        end = min(end, self.size or 0)
        if start >= end:
            return b""
        if (head := self._head) is not None and end <= len(head):
            return head[start:end]
        return self._fetch(start, end)

    def view_range(self, start: int, end: int) -> bytes | memoryview:
        return self.read_range(start, end)

    def _fetch(self, start: int, end: int) -> bytes:
        return self.location.attempt("read", lambda: self._request(start, end))

    @abstractmethod
    def _request(self, start: int, end: int) -> bytes: ...

    def open(self) -> BinaryIO:
        return stream_of(self, self._chunk_from)

    def _chunk_from(self, offset: int, wanted: int) -> bytes:
        # Requests grow with the offset, so that a look at a file's start stays cheap.
        if offset < len(head := self.head()):
            return head[offset:]
        return self.read_range(offset, offset + min(max(offset, wanted), _LARGEST_REQUEST))


class LocalFile(InputFile):
    def has_changed(self) -> bool:
        with suppress(OSError):
            status = os.stat(self.location.url)  # noqa: PTH116 (a Path takes several times as long)
            return (status.st_size, str(status.st_mtime_ns)) != (self.size, self.version)
        return True

    def for_another_process(self) -> InputFile | None:
        real = os.path.realpath(self.location.path)  # a link such as /proc/self/fd/3 leads elsewhere in each process
        return replace(self, location=Location(real)) if os.path.isfile(real) else None  # noqa: PTH113

    def read_ahead(self, start: int, end: int) -> None:
        if sys.platform == "linux":
            with suppress(OSError), Path(self.location.path).open("rb", buffering=0) as file:
                for place in range(start, end, _READ_AHEAD_STEP):
                    os.posix_fadvise(file.fileno(), place, _READ_AHEAD_STEP, os.POSIX_FADV_WILLNEED)

    def view_range(self, start: int, end: int) -> bytes | memoryview:
        origin = start - start % mmap.ALLOCATIONGRANULARITY
        if self.may_be_mapped and start < end:
            with suppress(OSError, ValueError), Path(self.location.path).open("rb", buffering=0) as file:
                mapped = mmap.mmap(file.fileno(), end - origin, _MAPPED_AT_ONCE, mmap.PROT_READ, offset=origin)
                return memoryview(mapped)[start - origin :]
        return self.read_range(start, end)  # which also words any error

    def _request(self, start: int, end: int) -> bytes:
        with Path(self.location.path).open("rb") as file:
            file.seek(start)
            data = file.read(end - start)
        if len(data) != end - start:
            raise input_changed(self.name)
        return data

    def _chunk_from(self, offset: int, wanted: int) -> bytes:
        return self.read_range(offset, offset + max(wanted, 1024 * 1024))


class RemoteFile(InputFile):
    def _request(self, start: int, end: int) -> bytes:
        no_read_ahead = {"block_size": 1} if self.location.protocol == "webhdfs" else {}
        data: bytes = self.location.fs.cat_file(self.location.path, start=start, end=end, **no_read_ahead)
        if len(data) != end - start:
            raise ConnectionError(f"got {len(data)} of {end - start} bytes")
        return data


class SequentialFile(InputFile):
    """Readable only from its start."""

    def head(self) -> bytes:
        if self._head is None:
            with self.open() as stream:
                self._head = stream.read(HEAD_SIZE)
        return self._head

    def _request(self, start: int, end: int) -> bytes:
        raise MolbagError(f"{self.name} can only be read from its start, and its format needs more; save it first")


class Pipe(SequentialFile):
    """Standard input or a named pipe. It keeps its first bytes, so that they can be inspected and then read."""

    def __init__(self, name: str, connect: Callable[[], BinaryIO]) -> None:
        super().__init__(Location(name), name, size=None, version=None, seekable=False)
        self._connect = connect
        self._source: BinaryIO | None = None
        self._replay = bytearray()
        self._taken = 0

    def _chunk_from(self, offset: int, wanted: int) -> bytes:
        if offset < len(self._replay):
            return bytes(self._replay[offset : offset + wanted])
        if offset != self._taken:
            raise MolbagError(f"{self.name}: no record starts in the first {_REPLAY_LIMIT >> 20} MB")
        source = self._source = self._source or self.location.attempt("read", self._connect)
        chunk = self.location.attempt("read", lambda: source.read(wanted))
        self._taken += len(chunk)
        if self._taken <= _REPLAY_LIMIT:
            self._replay += chunk
        else:
            self._replay.clear()
        return chunk


class _ChunkStream(io.RawIOBase):
    """Reads whatever `chunk_from(offset, wanted)` gives, up to the first empty chunk."""

    def __init__(self, file: InputFile, chunk_from: Callable[[int, int], bytes]) -> None:
        self._file = file
        self._chunk_from = chunk_from
        self._offset = 0
        self._unread = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: WriteableBuffer) -> int:
        target = memoryview(buffer).cast("B")
        self._unread = self._unread or memoryview(self._chunk_from(self._offset, len(target)))
        count = min(len(target), len(self._unread))
        target[:count], self._unread = self._unread[:count], self._unread[count:]
        self._offset += count
        self._file.streamed = self._offset
        return count


def stream_of(file: InputFile, chunk_from: Callable[[int, int], bytes]) -> BinaryIO:
    return io.BufferedReader(_ChunkStream(file, chunk_from))
