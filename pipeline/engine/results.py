"""What a worker reports about one split of the input."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Any

from ..pictures.drops import Drops
from ..pictures.report_data import Measures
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
    later_parts: list[tuple[str, int]] = field(default_factory=list)
    """The key and size of each part that the splits which were joined to this one have stored."""


@dataclass
class Notes:
    """For an HTML report."""

    drops: list[Drops]
    """Of each step."""
    kept: ResultSample
    measures: Measures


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
    splits: int = 1
    """With those that were joined to it."""

    def can_join(self, later: SplitResult) -> bool:
        """Whether they are neighbours, of which the client needs only the sums and the places of their parts."""
        remarks = attrgetter("resumed", "warnings", "kernel_trouble", "unflushed_classes")
        pairs = zip(self.pass_result.with_branches(), later.pass_result.with_branches(), strict=True)
        (prefix, _, number), (later_prefix, _, later_number) = self.key.rpartition("-"), later.key.rpartition("-")
        return (
            (prefix, int(number) + self.splits) == (later_prefix, int(later_number))
            and not (self.size() or later.size())
            and remarks(self) == remarks(later)
            and all(one.payload.schema == other.payload.schema for one, other in pairs)
        )

    def join(self, later: SplitResult) -> None:
        for one, other in zip(self.pass_result.with_branches(), later.pass_result.with_branches(), strict=True):
            one.tally += other.tally
            one.payload.later_parts += [(later.key, other.payload.stored)] if other.payload.stored else []
        for block in later.blocks:
            if self.blocks and replace(block, lines=self.blocks[-1].lines) == self.blocks[-1]:
                self.blocks[-1].lines += block.lines
            else:
                self.blocks.append(block)
        self.progress += later.progress
        self.splits += 1

    def all_warnings(self) -> Iterator[str]:
        yield from map(never_closed, self.unflushed_classes if self.resumed else ())
        yield from self.warnings
        if self.kernel_trouble:
            yield self.kernel_trouble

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
