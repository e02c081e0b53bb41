"""Vectorised searches in a block of bytes."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ...records.batch import Mask, Rows, Spans

ByteArray = NDArray[np.uint8]
TAB, LF, CR, SPACE, QUOTE, HASH, BAR = b'\t\n\r "#|'
CACHE_SIZED = 1 << 18


def positions(data: ByteArray, test: Callable[[ByteArray], Mask]) -> Rows:
    """Where the test holds. Going a stretch at a time keeps the masks in the processor's cache."""
    starts = range(0, len(data) or 1, CACHE_SIZED)
    return np.concatenate([np.flatnonzero(test(data[start : start + CACHE_SIZED])) + start for start in starts])


def rare_positions(mask: Mask) -> Rows:
    """`np.flatnonzero` for a mask that is nearly all false. It looks at eight places at a time, so is twice as fast."""
    if len(mask) % 8:
        return np.flatnonzero(mask)
    words = mask.view(np.uint64)
    (marked,) = (words != 0).nonzero()
    (places,) = words[marked].view(np.bool_).nonzero()
    found: Rows = marked[places >> 3] * 8 + (places & 7)
    return found


def byte_at(data: ByteArray, places: Rows) -> ByteArray:
    """The bytes at these places, as if line feeds surrounded the data."""
    if not len(data):
        return np.full(len(places), LF, np.uint8)
    found = data.take(places, mode="clip")
    found[(places < 0) | (places >= len(data))] = LF
    return found


def starting_with(data: ByteArray, places: Rows, text: bytes) -> Rows:
    """Those of the places at which the text stands."""
    for shift, byte in enumerate(text):
        places = places[byte_at(data, places + shift) == byte]
    return places


def ending_in_newline(data: ByteArray) -> ByteArray:
    return data if not len(data) or data[-1] == LF else np.append(data, np.uint8(LF))


def ends_line(data: ByteArray, places: Rows) -> Mask:
    """Which of these bytes end a line: a line feed, or a carriage return with no line feed after it."""
    kinds = data[places]
    ends: Mask = kinds == LF
    returns = np.flatnonzero(kinds == CR)
    ends[returns] = byte_at(data, places[returns] + 1) != LF
    return ends


def line_ends(data: ByteArray) -> Rows:
    places = positions(data, lambda byte: (byte == LF) | (byte == CR))
    return places[ends_line(data, places)]


def starts_after(ends: Rows) -> Rows:
    """Where lines or words start, given the one byte that ends each."""
    starts = np.zeros(len(ends), np.int64)
    np.add(ends[:-1], 1, out=starts[1:])
    return starts


def trimmed(spans: Spans) -> Spans:
    """Without white space at either end. The data must go on for a byte after every span."""
    data, starts, ends = spans.data, spans.starts.copy(), spans.ends.copy()
    for edge, look, step in (starts, 0, 1), (ends, -1, -1):
        rows = np.flatnonzero(data[edge + look] <= SPACE)
        while len(rows) > 16:
            rows = rows[(starts[rows] < ends[rows]) & _is_space(data[edge[rows] + look])]
            edge[rows] += step
        for row in rows:  # too few are left to repay a NumPy call for each byte
            text = data[starts[row] : ends[row]].tobytes()
            edge[row] += step * (len(text) - len((text.lstrip if step > 0 else text.rstrip)(b" \t\r")))
    return Spans(data, starts, ends)


def _is_space(found: ByteArray) -> Mask:
    spaces: Mask = (found == SPACE) | (found == TAB) | (found == CR)
    return spaces


def rows_spelling(spans: Spans, word: str) -> Rows:
    """The spans that equal the word, in any letter case."""
    letters = word.encode()
    rows = np.flatnonzero(spans.ends - spans.starts == len(letters))
    for shift, letter in enumerate(letters):
        rows = rows[spans.data[spans.starts[rows] + shift] | 0x20 == letter | 0x20]
    return rows
