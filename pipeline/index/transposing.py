"""Turns the fingerprints of a shard's rows into its columns, a chunk of rows at a time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..chem.fingerprints import MORGAN
from ..kernel import Kernel
from ..kernel.fingerprints.layout import CHUNK_ROWS, SCANNED_AT_ONCE
from ..kernel.screen.layout import MORGAN_BIT, PATH_BIT, PATH_BITS, PATH_WORDS, RowsByKey
from ..kernel.structs import allocate
from ..records.arrays import to_numpy
from ..records.batch import Rows, stretches
from ..records.tables import only_chunk
from .columns import Bitmap, are_bitmaps, bitmap_bytes, bitmap_of, rows_in
from .parts import BITS, KEYS, PATHS, SKELETON, entries_of

_CHUNK_BYTES = CHUNK_ROWS // 8
_BYTES_AT_ONCE = SCANNED_AT_ONCE  # of each column, so that their rows stay in the processor's cache
_SWAPS = {4: 0x0F0F0F0F0F0F0F0F, 2: 0x3333333333333333, 1: 0x5555555555555555}


class _Lists:
    """Each of some rows has a list of codes, and `keys` has the number of the key that each code stands for."""

    def __init__(self, first_row: int, edges: Rows, codes: pa.Array, keys: Rows) -> None:
        self._first_row, self._edges, self._codes, self.keys = first_row, edges.astype(np.int64), to_numpy(codes), keys
        self.counts = np.bincount(self._codes, minlength=len(keys))

    def place_rows(self, rows: NDArray[np.uint16], places: Rows, kernel: Kernel | None) -> None:
        """The rows of each code go in order, from its place on."""
        count = len(self._edges) - 1
        if kernel is None:
            own = np.arange(self._first_row, self._first_row + count, dtype=np.uint16).repeat(np.diff(self._edges))
            rows[stretches(places, self.counts)] = own[np.argsort(self._codes, kind="stable")]
            return
        sorting, codes = (state := allocate(RowsByKey))[0], self._codes.astype(np.int32)
        sorting["first_row"], sorting["row_count"] = self._first_row, count
        sorting["code_count"], sorting["room"] = len(places), len(rows)
        sorting["edges"], sorting["codes"] = self._edges.ctypes.data, codes.ctypes.data
        sorting["places"], sorting["rows"] = places.ctypes.data, rows.ctypes.data
        kernel.code.place_rows(state.ctypes.data)


def _by_key(all_lists: list[_Lists], key_count: int, kernel: Kernel | None) -> tuple[Rows, NDArray[np.uint16]]:
    """A counting sort. It gives how many rows each key has, and those of each key in turn."""
    sizes = np.zeros(key_count, np.int64)
    for lists in all_lists:
        sizes[lists.keys] += lists.counts
    places, rows = np.cumsum(sizes) - sizes, np.empty(sizes.sum(), np.uint16)
    for lists in all_lists:
        lists.place_rows(rows, places[lists.keys], kernel)
        places[lists.keys] += lists.counts
    return sizes, rows


class _Chunk:
    """The rows of each key. Those of a common one are held as a bitmap, which takes less room."""

    def __init__(self, sizes: Rows, rows: NDArray[np.uint16]) -> None:
        self.sizes, edges = sizes, np.append(0, np.cumsum(sizes))
        is_common = 2 * self.sizes >= _CHUNK_BYTES
        self._bitmaps = {
            key: bitmap_of(rows[edges[key] : edges[key + 1]].astype(np.int64), CHUNK_ROWS)
            for key in np.flatnonzero(is_common).tolist()
        }
        self._rows, self._edges = (
            rows[np.repeat(~is_common, self.sizes)],
            [0, *np.cumsum(self.sizes * ~is_common).tolist()],
        )

    def rows(self, key: int) -> NDArray[Any]:
        return (
            rows_in(self._bitmaps[key]) if key in self._bitmaps else self._rows[self._edges[key] : self._edges[key + 1]]
        )

    def bitmap(self, key: int) -> Bitmap:
        return self._bitmaps[key] if key in self._bitmaps else bitmap_of(self.rows(key), CHUNK_ROWS)


class ColumnBuilder:
    """`keys` has all that occur, apart from Morgan and path bits."""

    def __init__(self, rows: int, keys: Rows) -> None:
        self._rows, self._keys = rows, np.append(MORGAN_BIT + np.arange(MORGAN.bits), keys)
        self._paths = np.zeros((PATH_BITS, bitmap_bytes(rows)), np.uint8)
        self._bit_counts, self._skeletons = np.zeros(rows, np.uint16), np.zeros(rows, np.int32)
        self._chunks: list[_Chunk] = []

    def add_all(self, tables: Iterable[pa.Table], kernel: Kernel | None) -> None:
        for chunk, own in enumerate(_in_chunks(tables)):
            firsts = np.cumsum([0, *map(len, own)]).tolist()
            placed = list(zip(own, firsts, strict=False))
            lists = [each for table, first in placed for each in self._lists(table, first)]
            self._chunks.append(_Chunk(*_by_key(lists, len(self._keys), kernel)))
            self._add_fixed(chunk, placed)

    def _lists(self, table: pa.Table, first: int) -> Iterator[_Lists]:
        yield _Lists(first, *entries_of(only_chunk(table[BITS])), np.arange(MORGAN.bits))
        edges, keys = entries_of(only_chunk(table[KEYS]))
        yield _Lists(first, edges, keys.indices, self._keys.searchsorted(to_numpy(keys.dictionary)))

    def _add_fixed(self, chunk: int, placed: list[tuple[pa.Table, int]]) -> None:
        place = self._paths[:, chunk * _CHUNK_BYTES : (chunk + 1) * _CHUNK_BYTES]
        words = np.zeros((8 * place.shape[1], PATH_WORDS), np.uint64)
        for table, first in placed:
            paths, rows = only_chunk(table[PATHS]), slice(start := chunk * CHUNK_ROWS + first, start + len(table))
            stored = np.frombuffer(paths.buffers()[1], np.uint64).reshape(-1, PATH_WORDS)
            words[first : first + len(table)] = stored[paths.offset : paths.offset + len(table)]
            self._bit_counts[rows] = np.diff(to_numpy(only_chunk(table[BITS]).offsets))
            self._skeletons[rows] = to_numpy(only_chunk(table[SKELETON]))
        place[:] = _transposed(words)

    def sections(self) -> Iterator[tuple[str, Iterable[NDArray[Any]]]]:
        """Each as the arrays that it is made of. A key that no row has gets no column."""
        sizes = np.array([chunk.sizes for chunk in self._chunks] or [0 * self._keys]).T
        path_counts, counts = (
            np.array([np.bitwise_count(each).sum() for each in self._paths.view(np.uint64)]),
            sizes.sum(axis=1),
        )
        paths, used = np.flatnonzero(path_counts), np.flatnonzero(counts)
        is_bitmap = are_bitmaps(self._keys[used], counts[used], self._rows)
        yield "keys", [PATH_BIT + paths, self._keys[used]]
        yield "counts", [path_counts[paths], counts[used]]
        yield (
            "bitmaps",
            chain((self._paths[bit].view(np.uint64) for bit in paths), map(self._bitmap, used[is_bitmap].tolist())),
        )
        yield "list_sizes", [sizes[used[~is_bitmap]]]
        yield "lists", map(self._list, used[~is_bitmap].tolist())
        yield "bit_counts", [self._bit_counts]
        yield "skeletons", [self._skeletons]

    def _list(self, key: int) -> NDArray[Any]:
        return np.concatenate([chunk.rows(key) for chunk in self._chunks])

    def _bitmap(self, key: int) -> Bitmap:
        return np.concatenate([chunk.bitmap(key) for chunk in self._chunks])[: bitmap_bytes(self._rows) // 8]


def _in_chunks(tables: Iterable[pa.Table]) -> Iterator[list[pa.Table]]:
    chunk: list[pa.Table] = []
    room = CHUNK_ROWS
    for rest in tables:
        while len(rest) >= room:
            yield [*chunk, rest.slice(0, room)]
            chunk, rest, room = [], rest.slice(room), CHUNK_ROWS
        chunk += [rest] if len(rest) else []
        room -= len(rest)
    if chunk:
        yield chunk


def _transposed(words: NDArray[np.uint64]) -> NDArray[np.uint8]:
    """From a row of bits for each record to one for each bit. Each square of 8 by 8 swaps its corners."""
    for step, mask in _SWAPS.items():
        pairs = words.reshape(-1, 2, step * PATH_WORDS)
        low, high = pairs[:, 0], pairs[:, 1]
        swapped = (low >> step ^ high) & mask
        high ^= swapped
        low ^= swapped << step
    squares = words.view(np.uint8).reshape(-1, _BYTES_AT_ONCE, 8, PATH_BITS // 8)
    return squares.transpose(0, 3, 2, 1).copy().transpose(1, 2, 0, 3).reshape(PATH_BITS, -1)
