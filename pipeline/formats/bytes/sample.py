"""The start of a text file, from which its reader is worked out."""

from __future__ import annotations

import codecs
import re
from dataclasses import dataclass, replace
from typing import TypedDict

from .compression import compression_of
from .content import Packing, read_start
from .encoding import stream_encoding
from .readable import ReadableFile

_FIRST_SIZE = 1 << 15
LARGEST_SAMPLE = 1 << 20
_ENOUGH_LINES = 10
_QUOTED = re.compile(rb'"[^"]*"')


class Placement(TypedDict):
    """The fields that say where a `TextReader` finds its first block."""

    packing: Packing
    compression: str | None
    offset: int
    first_line: int


@dataclass(frozen=True)
class Sample:
    file: ReadableFile
    packing: Packing
    data: bytes
    """Whole lines, unless the first is longer than the sample, after any byte order mark."""
    offset: int
    whole: bool
    """Whether the file ends here."""

    @classmethod
    def of(cls, file: ReadableFile) -> Sample:
        return cls.read(file, Packing(compression_of(file.head())))

    @classmethod
    def read(cls, file: ReadableFile, packing: Packing, size: int = _FIRST_SIZE) -> Sample:
        content = read_start(file, packing, size)
        whole = len(content) < size
        data = content.removeprefix(codecs.BOM_UTF8)
        last_break = data.rfind(b"\n" if b"\r\n" in data or b"\r" not in data else b"\r")
        lines = data if whole or last_break < 0 else data[: last_break + 1]
        return cls(file, packing, lines, len(content) - len(data), whole)

    def as_text(self, encoding: str | None) -> Sample:
        """Read again where the encoding, the line ends or very long lines call for it."""
        sample = self
        if encoding := stream_encoding(self.data, encoding):
            sample = self.read(self.file, replace(self.packing, encoding=encoding))
        unquoted = _QUOTED.sub(b"", sample.data) if b"\r" in sample.data else b""
        if unquoted.count(b"\r") - unquoted.count(b"\r\n") > unquoted.count(b"\n"):
            sample = self.read(self.file, replace(sample.packing, carriage_returns=True))
        return sample.enlarged() if sample.data.strip().count(b"\n") < _ENOUGH_LINES else sample

    def enlarged(self) -> Sample:
        return self if self.whole else self.read(self.file, self.packing, LARGEST_SAMPLE)

    def after(self, lines: int) -> Placement:
        """Place the first block after this many lines."""
        skipped = sum(map(len, self.data.splitlines(keepends=True)[:lines])) if lines else 0
        return Placement(
            packing=self.packing,
            compression=self.packing.compression,
            offset=self.offset + skipped,
            first_line=lines + 1,
        )
