"""A seekable view of a stored file, for libraries that want one."""

import io
from collections import deque
from typing import Any

from .readable import ReadableFile

_HEAD_SIZE = 1 << 16
_STRETCHES_HELD = 8


def fetch(file: ReadableFile, start: int, end: int) -> bytes:
    """A range of the stored bytes, in one request, or in none where the cached head holds it."""
    end = min(end, file.size or 0)
    known = file.head()[start:end] if start < _HEAD_SIZE else b""
    start += len(known)
    return known + file.read_range(start, end) if start < end else known


def view(file: ReadableFile, start: int, end: int) -> bytes | memoryview:
    """Like `fetch`, but perhaps with no copy."""
    return fetch(file, start, end) if start < _HEAD_SIZE else file.view_range(start, min(end, file.size or 0))


class SeekableView(io.RawIOBase):
    """Keeps the last few stretches that it fetched, so that small reads near each other cost one request."""

    def __init__(self, file: ReadableFile, read_ahead: int = 0):
        self._file = file
        self._size = file.size or 0
        self._read_ahead = read_ahead
        self._position = 0
        self._held: deque[tuple[int, bytes]] = deque(maxlen=_STRETCHES_HELD if read_ahead else 1)

    def prefetch(self, start: int, end: int) -> None:
        self._held.append((start, fetch(self._file, start, end)))

    def read(self, size: int = -1) -> bytes:
        end = self._size if size < 0 else min(self._position + size, self._size)
        stretches = []
        while self._position < end and (stretch := self._stretch(self._position, end)):
            stretches.append(stretch)
            self._position += len(stretch)
        return b"".join(stretches)

    def _stretch(self, start: int, end: int) -> bytes:
        for origin, data in self._held:
            if origin <= start < origin + len(data):
                return data[start - origin : end - origin]
        self.prefetch(start, max(end, start + self._read_ahead))
        return self._held[-1][1][: end - start]

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True
