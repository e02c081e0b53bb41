"""Texts into words, exactly as Python's `str.split` and `str.lower` make them."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ...batch import TEXT, Rows, Spans
from ...formats.arrays import concatenated, from_numpy, gather, joined, text_array, to_mask
from ...formats.scan import CACHE_SIZED, SPACE, Bytes

_SHORT = 8
_BLANKS = np.uint64(int.from_bytes(b" " * _SHORT, "little"))
_MASKS = np.array([*((1 << 8 * length) - 1 for length in range(_SHORT + 1)), 0], np.uint64)
_FIRST_SEPARATOR = 0x1C  # from here to the space, Python sees white space and Arrow's quick split does not


def words_of(texts: pa.Array, ignore_case: bool) -> tuple[pa.Array, Rows]:
    """The words, and the position of the text that each is from."""
    data = np.frombuffer(concatenated(texts), np.uint8)
    is_ascii = data.max(initial=0) < 0x80
    is_plain = is_ascii and (data - np.uint8(_FIRST_SEPARATOR)).min(initial=0xFF) >= SPACE - _FIRST_SEPARATOR
    lists = (pc.ascii_split_whitespace if is_plain else pc.utf8_split_whitespace)(texts)
    words, positions = lists.flatten(), _integers(pc.list_parent_indices(lists))
    filled = _integers(pc.binary_length(words)) > 0
    if not filled.all():
        words, positions = words.filter(from_numpy(filled)), positions[filled]
    return _lowered(words) if ignore_case else words, positions


def _integers(values: pa.Array) -> Rows:
    return np.frombuffer(values.buffers()[1] or b"", np.int64, len(values), values.offset * 8)


def _lowered(words: pa.Array) -> pa.Array:
    """Arrow goes letter by letter, which is wrong for a final sigma."""
    foreign = pc.invert(pc.string_is_ascii(words))
    lowered = pc.ascii_lower(words)
    if not to_mask(foreign).any():
        return lowered
    distinct = pc.dictionary_encode(words.filter(foreign))
    spelled = text_array([word.lower() for word in distinct.dictionary.to_pylist()])
    return pc.replace_with_mask(lowered, foreign, spelled.take(distinct.indices))


def counted_words(texts: pa.Array, ignore_case: bool) -> list[pa.Array]:
    """Words and their counts. A word may be listed more than once.

    What stands between plain spaces is counted first, so only distinct tokens are searched for other white space.
    """
    tokens, counts = _counted_tokens(np.frombuffer(concatenated(joined(texts, " ")), np.uint8))
    words, positions = words_of(tokens, ignore_case)
    return [words, counts.take(from_numpy(positions))]


def _counted_tokens(data: Bytes) -> tuple[pa.Array, pa.Array]:
    """Most tokens fit in eight bytes, and are counted as integers, which is several times as fast."""
    data = np.concatenate([data, np.zeros(_SHORT, np.uint8)])
    packed, long_starts, long_ends = zip(*_packed_tokens(data), strict=True)
    short = pc.value_counts(from_numpy(np.concatenate(packed).view(np.int64)))
    long = pc.value_counts(gather(Spans(data, np.concatenate(long_starts), np.concatenate(long_ends))))
    padded = _integers(short.field("values")).view(np.uint64) ^ _BLANKS
    edges = np.arange(len(padded) + 1) * _SHORT
    spelled = pa.Array.from_buffers(TEXT, len(padded), [None, pa.py_buffer(edges), pa.py_buffer(padded)])
    tokens = pa.concat_arrays([pc.ascii_rtrim(spelled, " "), long.field("values")])
    return tokens, pa.concat_arrays([short.field("counts"), long.field("counts")])


def _packed_tokens(data: Bytes) -> Iterator[tuple[NDArray[np.uint64], Rows, Rows]]:
    """Piece by piece, to stay in the cache: the short tokens as integers, and where the long ones start and end."""
    eight_from = np.ndarray(len(data) - _SHORT + 1, np.uint64, data, strides=(1,))
    start = 0
    for offset in range(0, len(data), CACHE_SIZED):
        ends = np.flatnonzero(data[offset : offset + CACHE_SIZED] == SPACE) + offset
        starts = np.append(start, ends + 1)
        starts, start = starts[:-1], starts[-1]
        lengths = ends - starts
        long = np.flatnonzero(lengths > _SHORT)
        yield (eight_from[starts] ^ _BLANKS) & _MASKS.take(lengths, mode="clip"), starts[long], ends[long]
