"""Inflate a large bzip2 file on several cores. The standard library would keep even one worker waiting."""

import io
import os
from itertools import pairwise
from typing import Any

from ...errors import MolbagError
from .readable import ReadableFile
from .seeking import SeekableView

_THREADS = min(16, os.cpu_count() or 1)
_READ_AHEAD = 1 << 22
_EMPTY_MEMBER = 14
"""Bytes: a header of 4 and a trailer of 10. The same lies between the blocks of two members."""
_LONGEST_SEAM = 16 * _EMPTY_MEMBER


class _Source(SeekableView):
    """The library reads in its own threads, where an exception would be lost or reworded."""

    failure: MolbagError | None = None

    def read(self, size: int = -1) -> bytes:
        try:
            return super().read(size)
        except MolbagError as error:
            self.failure = error
            return b""


class ParallelBzip2(io.RawIOBase):
    def __init__(self, file: ReadableFile):
        import indexed_bzip2

        self._size = file.size or 0
        self._source = _Source(file, _READ_AHEAD)
        self._content = indexed_bzip2.IndexedBzip2FileRaw(self._source, max(2, _THREADS))

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            count: int = self._content.readinto(buffer)
        except (RuntimeError, ValueError) as error:
            raise self._source.failure or OSError(str(error)) from None
        if self._source.failure:
            raise self._source.failure
        if not count:
            self._check_nothing_was_skipped()
        return count

    def _check_nothing_was_skipped(self) -> None:
        """The library passes over a member whose first bytes are damaged or missing. Its index shows the gap."""
        index = sorted(self._content.bz2reader.block_offsets().items())
        gaps = [(after - bit) // 8 for (bit, done), (after, later) in pairwise(index) if done == later]
        tail = self._size - index[-1][0] // 8
        if max([*gaps, tail]) > _LONGEST_SEAM or tail % _EMPTY_MEMBER:
            raise OSError("part of it is not bzip2")

    def close(self) -> None:
        if not self.closed:
            self._content.close()
        super().close()
