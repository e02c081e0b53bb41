"""The start of a text file, from which its layout is worked out."""

from __future__ import annotations

import codecs
from dataclasses import dataclass, replace
from typing import TypedDict

from .base import InputFile
from .content import Packing, read_start
from .encoding import stream_encoding

_FIRST_SIZE = 1 << 15
LARGEST_SAMPLE = 1 << 20
_ENOUGH_LINES = 40


class Placement(TypedDict):
    """The fields that say where a `TextLayout` finds its first block."""

    packing: Packing
    compression: str | None
    offset: int
    first_line: int


@dataclass(frozen=True)
class Sample:
    file: InputFile
    packing: Packing
    data: bytes
    """Whole lines, unless the first is longer than the sample, after any byte order mark."""
    offset: int
    whole: bool
    """Whether the file ends here."""

    @classmethod
    def of(cls, file: InputFile, packing: Packing, encoding: str | None) -> Sample:
        sample = cls._read(file, packing, _FIRST_SIZE)
        if encoding := stream_encoding(sample.data, encoding):
            sample = cls._read(file, replace(packing, encoding=encoding), _FIRST_SIZE)
        if sample.data.count(b"\r") - sample.data.count(b"\r\n") > sample.data.count(b"\n"):
            sample = cls._read(file, replace(sample.packing, carriage_returns=True), _FIRST_SIZE)
        return sample.enlarged() if sample.data.strip().count(b"\n") < _ENOUGH_LINES else sample

    @classmethod
    def _read(cls, file: InputFile, packing: Packing, size: int) -> Sample:
        content = read_start(file, packing, size)
        whole = len(content) < size
        data = content.removeprefix(codecs.BOM_UTF8)
        end = None if whole else max(data.rfind(b"\n"), data.rfind(b"\r") if b"\r\n" not in data else -1) + 1 or None
        return cls(file, packing, data[:end], len(content) - len(data), whole)

    def enlarged(self) -> Sample:
        return self if self.whole else self._read(self.file, self.packing, LARGEST_SAMPLE)

    def after(self, lines: int) -> Placement:
        """Place the first block after this many lines."""
        skipped = sum(map(len, self.data.splitlines(keepends=True)[:lines])) if lines else 0
        return Placement(
            packing=self.packing,
            compression=self.packing.compression,
            offset=self.offset + skipped,
            first_line=lines + 1,
        )
