"""A shard's fingerprints: for each key, a column that says which rows have it.

The column of a common key is a bitmap. That of a rare one is a list of rows for each chunk of 65,536.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..chem.fingerprints import MORGAN, Words
from ..kernel.fingerprints.layout import CHUNK_ROWS, SCANNED_AT_ONCE
from ..kernel.screen.layout import MORGAN_BIT, UNDESCRIBED
from ..records.batch import Mask, Rows
from .checked import CheckedFile

SECTIONS = {
    "keys": "<i8",
    "counts": "<i4",
    "bitmaps": "<u8",
    "list_sizes": "<i4",
    "lists": "<u2",
    "bit_counts": "<u2",
    "skeletons": "<u4",
}

Bitmap = NDArray[np.uint64]


def bitmap_bytes(rows: int) -> int:
    return SCANNED_AT_ONCE * max(1, -(-rows // (8 * SCANNED_AT_ONCE)))


def chunk_count(rows: int) -> int:
    return max(1, -(-rows // CHUNK_ROWS))


def are_bitmaps(keys: Rows, counts: NDArray[Any], rows: int) -> Mask:
    """Where a list would be no smaller, and for every path bit."""
    return np.asarray((keys < MORGAN_BIT) | (2 * counts >= bitmap_bytes(rows)))


def bitmap_of(rows: Rows, row_count: int) -> Bitmap:
    marks = np.zeros(8 * bitmap_bytes(row_count), np.bool_)
    marks[rows] = True
    return np.packbits(marks, bitorder="little").view(np.uint64)


def rows_in(bitmap: Bitmap) -> Rows:
    used = np.flatnonzero(bitmap != 0)
    places = np.flatnonzero(np.unpackbits(bitmap[used].view(np.uint8), bitorder="little").view(np.bool_))
    return np.asarray(64 * used[places >> 6] + (places & 63))


def count_in(bitmap: Bitmap) -> int:
    return int(np.bitwise_count(bitmap).sum(dtype=np.int32))


class Columns:
    """A column is known by its place among the keys, which ascend."""

    def __init__(self, file: CheckedFile, sections: Mapping[str, Sequence[int]], rows: int) -> None:
        self.rows, self._file = rows, file
        self._arrays = {name: file.data[slice(*sections[name])].view(kind) for name, kind in SECTIONS.items()}
        self.keys, self.counts = self.whole("keys").copy(), self.whole("counts").astype(np.int64)
        self.is_bitmap = are_bitmaps(self.keys, self.counts, rows)
        self._places = np.where(self.is_bitmap, np.cumsum(self.is_bitmap), np.cumsum(~self.is_bitmap)) - 1
        self._list_ends = np.cumsum(self.counts * ~self.is_bitmap)
        self._bitmaps = self._arrays["bitmaps"].reshape(-1, bitmap_bytes(rows) // 8)
        self._list_sizes = self._arrays["list_sizes"].reshape(-1, chunk_count(rows))

    def whole(self, section: str) -> NDArray[Any]:
        self._file.require_items(array := self._arrays[section], 0, len(array))
        return array

    @cached_property
    def undescribed(self) -> Rows:
        """The rows that have no fingerprints."""
        return rows_in(self.union(self.find([UNDESCRIBED])))

    def every_row(self) -> Bitmap:
        bitmap = np.zeros(self._bitmaps.shape[1], np.uint64)
        bitmap[: self.rows // 64] = 2**64 - 1
        bitmap[self.rows // 64 :][:1] = (1 << self.rows % 64) - 1
        return bitmap

    def find(self, keys: Rows | list[int]) -> Rows:
        """The columns of those keys that any row has."""
        places = self.keys.searchsorted(keys)
        return np.asarray(places[places < self.keys.searchsorted(keys, "right")])

    def bitmaps(self, columns: Rows) -> list[Bitmap]:
        """Of those of the columns that are bitmaps."""
        return [self._bitmaps[place] for place in self._require_bitmaps(columns).tolist()]

    def lists(self, columns: Rows) -> tuple[list[NDArray[np.uint16]], NDArray[np.int32]]:
        """Of the others: the rows of each, counted from their chunks' starts, and how many are in each chunk."""
        (places, starts, ends), lists = self._require_lists(columns), self._arrays["lists"]
        return [lists[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)], self._list_sizes[
            places
        ]

    def addresses(self, columns: Rows) -> dict[str, Rows]:
        """Those of the same arrays, for the kernel."""
        places, starts, _ = self._require_lists(columns)
        found = {
            "bitmaps": (self._bitmaps, self._require_bitmaps(columns)),
            "lists": (self._arrays["lists"], starts),
            "list_sizes": (self._list_sizes, places),
        }
        return {name: array.ctypes.data + array.strides[0] * items for name, (array, items) in found.items()}

    def _require_bitmaps(self, columns: Rows) -> Rows:
        places: Rows = self._places[columns[self.is_bitmap[columns]]]
        self._file.require_items(self._bitmaps, places, places + 1)
        return places

    def _require_lists(self, columns: Rows) -> tuple[Rows, Rows, Rows]:
        """Their places among the lists, and where their rows start and end."""
        columns = columns[~self.is_bitmap[columns]]
        places, ends = self._places[columns], self._list_ends[columns]
        self._file.require_items(self._list_sizes, places, places + 1)
        self._file.require_items(self._arrays["lists"], starts := ends - self.counts[columns], ends)
        return places, starts, ends

    def listed_rows(self, columns: Rows) -> Rows:
        """Those of each list in turn."""
        lists, sizes = self.lists(columns)
        starts = np.tile(CHUNK_ROWS * np.arange(sizes.shape[1]), len(sizes)).repeat(sizes.ravel())
        return np.asarray(starts + np.concatenate(lists)) if lists else starts

    def union(self, columns: Rows) -> Bitmap:
        """The rows that have any of the columns."""
        is_listed = not self.is_bitmap[columns].all()
        found = (
            bitmap_of(self.listed_rows(columns), self.rows)
            if is_listed
            else np.zeros(self._bitmaps.shape[1], np.uint64)
        )
        for bitmap in self.bitmaps(columns):
            found |= bitmap
        return found

    def fingerprints(self, rows: range) -> Words:
        """The Morgan fingerprints of some rows in a row."""
        found = np.zeros((len(rows), MORGAN.byte_count), np.uint8)
        columns = self.find(MORGAN_BIT + np.arange(MORGAN.bits))
        bits, is_bitmap = self.keys[columns] - MORGAN_BIT, self.is_bitmap[columns]
        for bit, bitmap in zip(bits[is_bitmap].tolist(), self.bitmaps(columns), strict=True):
            marks = np.unpackbits(bitmap.view(np.uint8)[rows.start // 8 : -(-rows.stop // 8)], bitorder="little")
            found[:, bit >> 3] |= marks[rows.start % 8 :][: len(rows)] << (bit & 7)
        lists, sizes = self.lists(columns)
        for chunk in range(rows.start // CHUNK_ROWS, -(-rows.stop // CHUNK_ROWS) if lists else 0):
            places, numbers = _in_chunk(lists, sizes, chunk, rows)
            own = bits[~is_bitmap][numbers]
            np.add.at(found.reshape(-1), places * MORGAN.byte_count + (own >> 3), (1 << (own & 7)).astype(np.uint8))
        return found.view(np.uint64)


def _in_chunk(lists: list[NDArray[np.uint16]], sizes: NDArray[np.int32], chunk: int, rows: range) -> tuple[Rows, Rows]:
    """The entries of one chunk that are among the rows: their places there, and the numbers of their lists."""
    starts, own = sizes[:, :chunk].sum(axis=1), sizes[:, chunk]
    pieces = zip(lists, starts.tolist(), (starts + own).tolist(), strict=True)
    places = np.concatenate([each[start:end] for each, start, end in pieces]).astype(np.int32)
    places += chunk * CHUNK_ROWS - rows.start
    is_wanted = (places >= 0) & (places < len(rows))
    return places[is_wanted].astype(np.int64), np.arange(len(lists), dtype=np.int16).repeat(own)[is_wanted].astype(
        np.int64
    )
