"""Cut a text file into blocks of whole records, by ranges or as a stream. Nothing here parses a record."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import BinaryIO, ClassVar

import numpy as np

from ..errors import MolbagError
from .base import BlockData, Range, Reader
from .bytes.content import Packing, fill, open_content
from .bytes.readable import ReadableFile
from .bytes.scan import LF, line_ends
from .bytes.seeking import fetch, view

RECORD_LIMIT = 64_000_000
LONGEST_DELIMITER = 128
_LARGEST_BLOCK = 1 << 30
_LARGEST_MARGIN = 1 << 16


@dataclass(frozen=True, kw_only=True)
class TextReader(Reader):
    """A format whose records end at a pattern that can be found from anywhere in the file."""

    delimiter: ClassVar[re.Pattern[bytes]] = re.compile(rb"\n")
    record_end: ClassVar[str] = "line end"

    packing: Packing
    offset: int = 0
    """The bytes of content before the first block: a byte order mark, a title, a header."""

    def splittable(self) -> bool:
        return not self.packing

    def stored_from(self) -> int | None:
        return None if self.packing else self.offset

    def line_count(self, block: BlockData) -> int:
        """Without parsing, unless a carriage return alone may end a line, which formats differ on."""
        data = np.frombuffer(block, np.uint8)
        ends = line_ends(data)
        is_plain = (data[ends] == LF).all() and (not len(data) or data[-1] == LF)
        return len(ends) if is_plain else super().line_count(block)

    def last_boundary(self, data: memoryview) -> int:
        """Where the last whole record ends in data that starts with a record; 0 if there is none."""
        window = 1024
        while True:
            start = max(0, len(data) - window)
            ends = [match.end() for match in self.delimiter.finditer(data, start)]
            if ends or not start:
                return max(ends, default=0)
            window *= 8

    def plan_ranges(self, file: ReadableFile, split_size: int) -> Sequence[Range] | None:
        if not (self.splittable() and file.seekable) or file.size is None:
            return None
        return [Range(start, min(start + split_size, file.size)) for start in range(self.offset, file.size, split_size)]

    def read_range(self, file: ReadableFile, part: Range) -> BlockData:
        """Neighbours agree on an edge: it moves on to the end of the first delimiter that starts at or after it."""
        first = part.start == self.offset
        origin = part.start if first else part.start - 1
        edge = part.end - 1 - origin
        margin = min(max(edge // 64, 2 * LONGEST_DELIMITER), _LARGEST_MARGIN)
        data = view(file, origin, part.end + margin)
        start = 0
        if not first:
            opening = self.delimiter.search(data)
            if opening is None or opening.start() >= edge:
                return b""
            start = opening.end()
        searched = edge
        while not (closing := self.delimiter.search(data, searched)):
            if len(data) - edge > RECORD_LIMIT:
                raise self._too_long(file, part.end)
            if not (more := fetch(file, origin + len(data), origin + len(data) + margin)):
                return memoryview(data)[start:]
            searched = max(edge, len(data) - LONGEST_DELIMITER)
            data = b"".join((data, more))
            margin = min(2 * margin, RECORD_LIMIT // 8)
        return memoryview(data)[start : closing.end()]

    def stream_blocks(self, file: ReadableFile, split_size: int) -> Iterator[BlockData]:
        step = min(split_size, _LARGEST_BLOCK)
        with open_content(file, self.packing) as content:
            position = len(content.read(self.offset))
            rest = memoryview(b"")
            while True:
                # Doubling keeps the search linear where a record spans many steps.
                wanted = max(step, min(len(rest), RECORD_LIMIT + 1 - len(rest)))
                data = _extended(rest, content, wanted)
                if len(data) < len(rest) + wanted:
                    break
                cut = self.last_boundary(data)
                if cut:
                    yield data[:cut]
                position += cut
                rest = data[cut:]
                if len(rest) > RECORD_LIMIT:
                    raise self._too_long(file, position)
            if data:
                yield data

    def _too_long(self, file: ReadableFile, position: int) -> MolbagError:
        limit = f"{RECORD_LIMIT // 1_000_000} MB"
        return MolbagError(
            f"{file.name}, byte {position:,}: a record may have at most {limit}, but there is no {self.record_end} "
            f"in the next {limit}"
        )


def _extended(rest: memoryview, content: BinaryIO, wanted: int) -> memoryview:
    buffer = np.empty(len(rest) + wanted, np.uint8).data  # not zeroed, so a small file touches little of it
    buffer[: len(rest)] = rest
    return buffer[: len(rest) + fill(content, buffer[len(rest) :])]
