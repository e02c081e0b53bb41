"""Texts into words, exactly as Python's `str.split` and `str.lower` make them."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...batch import TEXT, Rows, Spans
from ...formats.arrays import concatenated, from_numpy, gather, joined, text_array, to_mask, to_numpy
from ...formats.scan import SPACE, Bytes

_SHORT = 8
_PIECE = 1 << 17
_FIRST_SEPARATOR = 0x1C  # from here to the space, Python sees white space and Arrow's quick split does not


def words_of(texts: pa.Array, ignore_case: bool) -> tuple[pa.Array, Rows]:
    """The words, and the position of the text that each is from."""
    data = np.frombuffer(concatenated(texts), np.uint8)
    is_ascii = data.max(initial=0) < 0x80
    is_plain = is_ascii and (data - np.uint8(_FIRST_SEPARATOR)).min(initial=0xFF) >= SPACE - _FIRST_SEPARATOR
    lists = (pc.ascii_split_whitespace if is_plain else pc.utf8_split_whitespace)(texts)
    words, positions = lists.flatten(), to_numpy(pc.list_parent_indices(lists))
    filled = to_numpy(pc.binary_length(words)) > 0
    if not filled.all():
        words, positions = words.filter(from_numpy(filled)), positions[filled]
    return _lowered(words) if ignore_case else words, positions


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
    data = np.frombuffer(concatenated(joined(texts, " ")), np.uint8)
    if data.min(initial=SPACE):
        tokens, counts = _counted_tokens(data)
    else:  # a zero byte would pass for padding
        tokens, counts = texts, from_numpy(np.ones(len(texts), np.int64))
    words, positions = words_of(tokens, ignore_case)
    return [words, counts.take(from_numpy(positions))]


def _counted_tokens(data: Bytes) -> tuple[pa.Array, pa.Array]:
    """Most tokens fit in eight bytes, and are counted as integers, which is several times as fast."""
    data = np.concatenate([np.zeros(_SHORT, np.uint8), data])
    packed, long_starts, long_ends = zip(*_packed_tokens(data), strict=True)
    short = pc.value_counts(pa.chunked_array(packed))
    long = pc.value_counts(gather(Spans(data[_SHORT:], np.concatenate(long_starts), np.concatenate(long_ends))))
    padded = to_numpy(short.field("values")).view(np.uint8)
    edges = np.arange(0, len(padded) + 1, _SHORT)
    spelled = pa.Array.from_buffers(TEXT, len(short), [None, pa.py_buffer(edges), pa.py_buffer(padded)])
    tokens = pa.concat_arrays([pc.ascii_rtrim(spelled, "\0"), long.field("values")])
    return tokens, pa.concat_arrays([short.field("counts"), long.field("counts")])


def _packed_tokens(padded: Bytes) -> Iterator[tuple[pa.Array, Rows, Rows]]:
    """Piece by piece, to stay in the cache: the tokens as integers, 0 if long, and where the long ones start and end."""
    data = padded[_SHORT:]
    eight_before = np.ndarray(len(data) + 1, "V8", padded, strides=(1,))
    last_end = -1
    for offset in range(0, len(data) + 1, _PIECE):
        ends = np.flatnonzero(data[offset : offset + _PIECE] == SPACE)
        steps = np.empty_like(ends)
        np.subtract(ends[1:], ends[:-1], out=steps[1:])
        steps[:1] = ends[:1] + (offset - last_end)
        last_end = int(ends[-1]) + offset if len(ends) else last_end
        long = np.flatnonzero(steps > _SHORT + 1)
        packed = eight_before[offset:][ends].view("<u8")
        packed >>= ((_SHORT + 1 - steps) << 3).view(np.uint64)  # NumPy gives 0 for a shift of 64 or more
        long_ends = ends[long] + offset
        yield from_numpy(packed.view(np.int64)), long_ends - steps[long] + 1, long_ends
