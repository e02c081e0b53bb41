"""Texts into words, exactly as Python's `str.split` and `str.lower` make them."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...formats.bytes.scan import SPACE, ByteArray
from ...records.arrays import concatenated, from_numpy, gather, joined, text_array, to_mask, to_numpy
from ...records.batch import Rows, Spans
from ..columns.packing import SHORT, eight_before, packed, unpacked

_STRETCH = 1 << 17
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
    if not ignore_case and np.frombuffer(concatenated(tokens), np.int8).min(initial=SPACE + 1) > SPACE:
        filled = from_numpy(to_numpy(pc.binary_length(tokens)) > 0)  # and all is printable ASCII
        return [tokens.filter(filled), counts.filter(filled)]
    words, positions = words_of(tokens, ignore_case)
    return [words, counts.take(from_numpy(positions))]


def _counted_tokens(data: ByteArray) -> tuple[pa.Array, pa.Array]:
    integers, long_starts, long_ends = zip(*_packed_tokens(data), strict=True)
    short = pc.value_counts(pa.chunked_array(integers))
    long = pc.value_counts(gather(Spans(data, np.concatenate(long_starts), np.concatenate(long_ends))))
    tokens = pa.concat_arrays([unpacked(short.field("values")), long.field("values")])
    return tokens, pa.concat_arrays([short.field("counts"), long.field("counts")])


def _packed_tokens(data: ByteArray) -> Iterator[tuple[pa.Array, Rows, Rows]]:
    """A stretch at a time, to stay in the cache: the tokens as integers, and where the long ones start and end."""
    windows = eight_before(data)
    last_end = -1
    for offset in range(0, len(data) + 1, _STRETCH):
        ends = np.flatnonzero(data[offset : offset + _STRETCH] == SPACE)
        lengths = ends - 1
        lengths[1:] -= ends[:-1]
        lengths[:1] += offset - last_end
        last_end = int(ends[-1]) + offset if len(ends) else last_end
        long = np.flatnonzero(lengths > SHORT)
        long_ends = ends[long] + offset
        yield packed(windows[offset:], ends, lengths), long_ends - lengths[long], long_ends
