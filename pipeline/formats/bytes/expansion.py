"""The limit on what an archive expands to, with the members that are themselves compressed."""

from __future__ import annotations

import io
from dataclasses import dataclass
from typing import Any, BinaryIO

from ...errors import MolbagError
from .readable import ReadableFile

MOST_EXPANSION = 200
_ALWAYS_ALLOWED = 64_000_000


@dataclass
class Expansion:
    """No real data shrinks so far, and a small file must not be able to keep the machine busy for days."""

    archive: ReadableFile
    total: int = 0

    def add(self, size: int) -> None:
        self.total += size
        if self.archive.size is not None and self.total > max(_ALWAYS_ALLOWED, MOST_EXPANSION * self.archive.size):
            raise MolbagError(
                f"{self.archive.name} expands to {self.total // 1_000_000:,} MB or more, which is over the limit of "
                f"{MOST_EXPANSION} times its size; if it is sound, unpack it first"
            )


class Member:
    """A file that may lie in an archive, whose expansion it is then part of."""

    expansion: Expansion | None = None
    counted = 0

    def expands_to(self, size: int) -> None:
        """Its start is read several times, and counts once."""
        if self.expansion and size > self.counted:
            self.expansion.add(size - self.counted)
            self.counted = size


class Counted(io.RawIOBase):
    """The inflated content of a member, whose size nothing states beforehand."""

    def __init__(self, content: BinaryIO, member: Member):
        self._content = content
        self._member = member
        self._position = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count: int = self._content.readinto(buffer)  # type: ignore[attr-defined]
        self._position += count
        self._member.expands_to(self._position)
        return count
