"""A file that is read as memory, of which each block is fetched and checked when it is first needed.

The file is a whole number of blocks, and then the CRC-32 of each. Its own checksum is taken of those.
"""

from __future__ import annotations

import hashlib
import mmap
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from zlib_ng.zlib_ng import crc32

from ..errors import MolbagError
from ..records.batch import Rows, stretches
from ..storage.files import InputFile

BLOCK = 8192
_CRC = np.dtype("<u4")
_WIDEST_GAP, _LARGEST_REQUEST = 8, 1024  # in blocks
_REQUESTS_AT_ONCE = 16


def damaged(name: str, how: str) -> MolbagError:
    return MolbagError(f"{name} is damaged: {how}. Copy the index again, or build it again")


def checksum_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


class CheckedWriter:
    def __init__(self, sink: BinaryIO) -> None:
        self.size = 0
        self._sink = sink
        self._crcs: list[int] = []

    def write(self, data: Any) -> None:
        """Takes any contiguous buffer."""
        rest = np.frombuffer(data, np.uint8).data
        self._sink.write(rest)
        while rest:
            if not self.size % BLOCK:
                self._crcs.append(0)
            piece = rest[: BLOCK - self.size % BLOCK]
            self._crcs[-1], rest = crc32(piece, self._crcs[-1]), rest[len(piece) :]
            self.size += len(piece)

    def pad(self, unit: int, less: int = 0) -> None:
        """With spaces, until so many bytes are left to the end of a unit."""
        self.write(b" " * (-(self.size + less) % unit))

    def finish(self) -> str:
        """Returns the checksum. The last block must be full."""
        self._sink.write(table := np.array(self._crcs, _CRC).tobytes())
        self.size += len(table)
        return checksum_of(table)


class CheckedFile:
    def __init__(self, file: InputFile, checksum: str) -> None:
        self.file = file
        blocks = (file.size or 0) // (BLOCK + _CRC.itemsize)
        if checksum_of(table := file.read_range(blocks * BLOCK, file.size or 0)) != checksum:
            raise damaged(file.name, "its table of checksums is not the one that the index lists")
        self._crcs, self._is_checked = np.frombuffer(table, _CRC), np.zeros(blocks, np.bool_)
        self._memory = file.location.attempt("read", lambda: self._mapped(blocks * BLOCK))
        self.data: NDArray[np.uint8] = np.frombuffer(self._memory, np.uint8)
        """Only what has been required may be read."""
        self.address: int = self.data.ctypes.data

    def _mapped(self, size: int) -> mmap.mmap:
        if not self.file.location.is_local:
            return mmap.mmap(-1, size, access=mmap.ACCESS_COPY)
        with Path(self.file.location.path).open("rb", buffering=0) as local:
            return mmap.mmap(local.fileno(), size, access=mmap.ACCESS_READ)

    def require(self, starts: int | Rows, ends: int | Rows) -> None:
        """Make these stretches of `data` ready."""
        firsts, lasts = starts // BLOCK, (ends - 1) // BLOCK
        if isinstance(firsts, int) and isinstance(lasts, int):
            blocks = np.arange(firsts, lasts + 1)
        else:
            blocks = stretches(np.asarray(firsts), np.asarray(lasts + 1 - firsts))
        if not len(missing := blocks[~self._is_checked[blocks]]):
            return
        missing = np.sort(missing)
        missing = missing[np.diff(missing, prepend=-1) > 0]
        if not self.file.location.is_local:
            self._fetch(missing)
        data = self.data.data
        found = np.array([crc32(data[start : start + BLOCK]) for start in (missing * BLOCK).tolist()], _CRC)
        if len(wrong := missing[found != self._crcs[missing]]):
            raise damaged(self.file.name, f"the {BLOCK:,} bytes from {int(wrong[0]) * BLOCK:,} on have changed")
        self._is_checked[missing] = True

    def require_items(self, array: NDArray[Any], starts: int | Rows, ends: int | Rows) -> None:
        """Likewise for stretches of an array that views `data`, along its first axis."""
        offset, size = array.ctypes.data - self.address, array.strides[0]
        self.require(offset + size * starts, offset + size * ends)

    def _fetch(self, blocks: Rows) -> None:
        def fetch(run: tuple[int, int]) -> None:
            start, end = int(blocks[run[0]]) * BLOCK, int(blocks[run[1] - 1] + 1) * BLOCK
            self._memory[start:end] = self.file.read_range(start, end)

        is_first = (np.diff(blocks, prepend=-BLOCK) > _WIDEST_GAP) | (
            np.diff(blocks // _LARGEST_REQUEST, prepend=0) > 0
        )
        with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
            list(pool.map(fetch, pairwise([*np.flatnonzero(is_first).tolist(), len(blocks)])))

    def release(self) -> None:
        """Give back the memory of what has been fetched. It must be required again."""
        if not self.file.location.is_local:
            self._memory.madvise(mmap.MADV_DONTNEED)
            self._is_checked[:] = False
