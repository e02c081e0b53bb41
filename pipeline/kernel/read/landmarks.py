"""Compiled: the one pass over every byte of an SD file, from which `formats/sdf.py` works out where its records are."""

from ..structs import Bytes, Words
from ..toolchain.jit import as_byte, bytes_at, compiled, prefetch, vectorised, words_at
from .molfile import NEWLINE

DOLLAR, UPPER_E, UPPER_M = b"$EM"
STRETCH = 64
FOURTH = 4  # from a line feed to the fourth byte of the next line
LOOK_AHEAD = 2048


@vectorised
def _survey(text: Bytes) -> tuple[int, bool]:
    """The line feeds of one stretch, and whether a landmark may follow one. The text goes on for four more bytes."""
    line_feeds = likely = as_byte(0)  # the CPU adds bytes side by side
    for place in range(STRETCH):
        is_line_feed, fourth = text[place] == NEWLINE, text[place + FOURTH]
        line_feeds = as_byte(line_feeds + is_line_feed)
        likely = as_byte(likely + (is_line_feed & ((fourth == DOLLAR) | (fourth == UPPER_E))))
    return line_feeds, likely != 0


@compiled
def _list_landmarks(text: Bytes, start: int, end: int, found: Words, count: int) -> int:
    """Count them all, and list those that have room."""
    for place in range(start, min(end, len(text) - FOURTH)):
        first, fourth = text[place + 1], text[place + FOURTH]
        fits = (first == DOLLAR) & (fourth == DOLLAR) | (first == UPPER_M) & (fourth == UPPER_E)
        if fits & (text[place] == NEWLINE):
            found[min(count, len(found) - 1)] = place + 1
            count += 1
    return count


@compiled
def find_landmarks(data: int, size: int, output: int, room: int) -> tuple[int, int]:
    """List the lines after the first that may start with `$$$$` or `M  END`. Count those, and the line feeds."""
    text, found = bytes_at(data, size), words_at(output, room)
    start = count = line_feeds = 0
    while start + STRETCH + FOURTH <= size:
        prefetch(text, start + LOOK_AHEAD)
        in_stretch, is_likely = _survey(text[start:])
        if is_likely:
            count = _list_landmarks(text, start, start + STRETCH, found, count)
        line_feeds += in_stretch
        start += STRETCH
    for place in range(start, size):
        line_feeds += text[place] == NEWLINE
    return _list_landmarks(text, start, size, found, count), line_feeds
