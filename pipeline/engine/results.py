"""What a worker reports about one split of the input."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ..pictures.drops import Drops
from ..pictures.result_sample import ResultSample
from ..records.tally import Tally


@dataclass
class Payload:
    """What a sink made of the records that reached it."""

    data: bytes = b""
    schema: bytes = b""
    """Of the tables in `data`, as an empty table."""
    rows: int = 0
    storable: bool = False
    """If the run has a work folder, the worker puts `data` there instead of sending it to the client."""
    stored: int = 0
    """The size of what was put there."""
    checksum: int = 0
    sections: list[int] = field(default_factory=list)
    note: dict[str, Any] = field(default_factory=dict)
    """These two are those of a stage's `Packed`, with the size of each section."""


@dataclass
class Notes:
    """For an HTML report."""

    drops: list[Drops]
    """Of each step."""
    kept: ResultSample


@dataclass
class PassResult:
    """Of one pass."""

    pass_: int
    tally: Tally
    dropped: bytes
    payload: Payload
    trail: bytes = b""
    branches: list[PassResult] = field(default_factory=list)
    notes: Notes | None = None

    def with_branches(self) -> Iterator[PassResult]:
        yield self
        for branch in self.branches:
            yield from branch.with_branches()


@dataclass
class BlockNote:
    """What the client needs in order to number lines, which a worker that starts in mid-file cannot."""

    file: str
    file_index: int
    first_line: int
    lines: int
    member: str = ""


@dataclass
class SplitResult:
    key: str
    blocks: list[BlockNote]
    pass_result: PassResult
    progress: float
    kernel_trouble: str | None = None
    resumed: bool = False
    warnings: list[str] = field(default_factory=list)
    unflushed_classes: list[str] = field(default_factory=list)
    """The user's classes that may still hold this split's work."""

    def all_warnings(self) -> Iterator[str]:
        yield from map(never_closed, self.unflushed_classes if self.resumed else ())
        yield from self.warnings
        if self.kernel_trouble:
            yield f"the kernel is off, so RDKit does all the work: {self.kernel_trouble}"

    def size(self) -> int:
        """Roughly the bytes that it holds."""
        return sum(
            len(each.payload.data) + len(each.dropped) + len(each.trail) for each in self.pass_result.with_branches()
        )


def never_closed(name: str) -> str:
    return (
        f"a process was interrupted, so whatever only `{name}.close` stores may lack some records; "
        "give the class a `flush` that stores it after each split"
    )
