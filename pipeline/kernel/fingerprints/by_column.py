"""Compiled: one query against fingerprints that are stored as a column for each bit. It reads only the query's columns.

The rows are taken a chunk at a time, each with a counter of the bits that it shares with the query. The counters lie in
eight planes, one for each bit of a bitmap's bytes, so that adding a bitmap is a plain loop over bytes.
"""

from ..structs import I32, U8, U16, Array
from ..toolchain.jit import (
    address_of,
    array_at,
    as_byte,
    as_int,
    bytes_at,
    compiled,
    floats_at,
    prefetch,
    square_root,
    vectorised,
)
from .layout import (
    BITMAPS_AT_ONCE,
    CHUNK_ROWS,
    DICE,
    PLANE_BYTES,
    PLANE_ROOM,
    SCANNED_AT_ONCE,
    TANIMOTO,
    ColumnSearch,
    Hit,
)
from .similarity import replace_lowest

_FEWEST_LISTED_BITS = 6  # if a hit needs so many of the rare bits, few rows are left to look up in the bitmaps
_STRETCH = 8 * SCANNED_AT_ONCE
_FETCHED_AHEAD, _CACHE_LINE = 1024, 64

_numbers_at, _sizes_at, _hits_at = array_at(U16), array_at(I32), array_at(Hit)


@compiled
def _add_lists(search: ColumnSearch, chunk: int) -> None:
    for column in range(search.list_count):
        size = _sizes_at(search.list_sizes[column], chunk + 1)[chunk]
        following = bytes_at(search.lists[(column + 1) % search.list_count], 1)
        for at in range(0, _FETCHED_AHEAD, _CACHE_LINE):
            prefetch(following, at)
        for row in _numbers_at(search.lists[column], as_int(size)):
            search.shared[row & 7, row >> 3] += 1
        search.lists[column] += 2 * size


@vectorised
def _add_bitmaps(search: ColumnSearch, start: int, plane: int, counters: Array[U8]) -> None:
    size, shift = len(counters), as_byte(plane & 7)
    for at in range(0, search.bitmap_count, BITMAPS_AT_ONCE):
        one, two = bytes_at(search.bitmaps[at] + start, size), bytes_at(search.bitmaps[at + 1] + start, size)
        three, four = bytes_at(search.bitmaps[at + 2] + start, size), bytes_at(search.bitmaps[at + 3] + start, size)
        for byte in range(size):
            first_two = (one[byte] >> shift & 1) + (two[byte] >> shift & 1)
            counters[byte] += first_two + (three[byte] >> shift & 1) + (four[byte] >> shift & 1)


@compiled
def _with_bitmaps(search: ColumnSearch, row: int, shared: int, fewest: int) -> int:
    """A row's count of shared bits, or less once it cannot reach `fewest`. The rarest come first."""
    for column in range(search.bitmap_count):
        if not column % BITMAPS_AT_ONCE and shared + search.bitmap_count - column < fewest:
            break
        shared += bytes_at(search.bitmaps[column] + (row >> 3), 1)[0] >> (row & 7) & 1
    return shared


@vectorised
def _highest(counters: Array[U8]) -> int:
    highest = as_byte(0)
    for at in range(len(counters)):
        highest = max(highest, counters[at])
    return as_int(highest)


@compiled
def _fewest_shared(search: ColumnSearch) -> int:
    """For a score that reaches the floor, rounded down."""
    floor = search.floor
    share = floor if search.metric == TANIMOTO else floor / (2 - floor) if search.metric == DICE else floor * floor
    return as_int(share * search.query_bits)


@compiled
def _score(search: ColumnSearch, shared: float, own: float) -> float:
    """As `scores.turn_into_scores`."""
    if search.metric == TANIMOTO:
        return shared / max(own + search.query_bits - shared, 1.0)
    if search.metric == DICE:
        return 2 * shared / max(own + search.query_bits, 1.0)
    return shared / max(square_root(own * search.query_bits), 1.0)


@compiled
def _note_if_hit(search: ColumnSearch, row: int, shared: int) -> None:
    score = _score(search, float(shared), float(_numbers_at(search.bit_counts, search.row_count)[row]))
    if score >= search.floor:
        hit = _hits_at(search.hits, search.row_count)[search.hit_count]
        hit.row, hit.score = row, score
        search.hit_count += 1
        if search.top:
            search.floor = replace_lowest(floats_at(search.heap, search.top), score)


@compiled
def _search_stretch(search: ColumnSearch, first_row: int, counters: Array[U8], fewest: int, uncounted: int) -> None:
    """Of one plane, so the counters are of every eighth row. `uncounted` is 0 once the bitmaps have been added."""
    for start in range(0, len(counters), SCANNED_AT_ONCE):
        if _highest(counters[start : start + SCANNED_AT_ONCE]) + uncounted < fewest:
            continue
        for at in range(start, start + SCANNED_AT_ONCE):
            row, shared = first_row + 8 * at, as_int(counters[at])
            if shared + uncounted >= fewest and row < search.row_count:
                _note_if_hit(search, row, _with_bitmaps(search, row, shared, fewest) if uncounted else shared)


@compiled
def _search_plane(search: ColumnSearch, first_row: int, plane: int, counters: Array[U8]) -> None:
    fewest, uncounted = _fewest_shared(search), search.bitmap_count
    if fewest - uncounted < _FEWEST_LISTED_BITS:
        _add_bitmaps(search, first_row >> 3, plane, counters)
        uncounted = 0
    for start in range(0, len(counters), _STRETCH):
        stretch = counters[start : start + _STRETCH]
        if _highest(stretch) + uncounted >= fewest:
            _search_stretch(search, first_row + 8 * start + plane, stretch, fewest, uncounted)


@compiled
def search_columns(search: ColumnSearch) -> None:
    """An entry of its own. It notes, in no order, each row that reaches the floor, which `top` raises as it goes."""
    for first_row in range(0, search.row_count, CHUNK_ROWS):
        for plane in range(8):
            for at in range(PLANE_BYTES):
                search.shared[plane, at] = 0
        _add_lists(search, first_row // CHUNK_ROWS)
        size = min(PLANE_BYTES, search.bitmap_bytes - (first_row >> 3))
        for plane in range(8):
            _search_plane(search, first_row, plane, bytes_at(address_of(search) + plane * PLANE_ROOM, size))
