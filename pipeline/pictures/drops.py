"""Why a stage drops records, as far as its first drops show. Asking it about every one would cost too much."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from ..records.batch import Batch, Mask
from .cards import Card, cards_of, number_text, shortened

DROPS_EXPLAINED = 1000
EXAMPLES = 5

# One that stands alone, and so is no part of a name or a SMARTS.
_NUMBER = re.compile(r"(?<= )(-?\d+(?:\.\d+)?(?:e[-+]?\d+)?)(?=$|[ ,)])")

Kind = tuple[str, ...]
"""A reason without its numbers."""


@dataclass(frozen=True)
class Example:
    number: int
    """Its place among the drops."""
    reason: str
    card: Card


@dataclass
class Cause:
    """Reasons that differ only in their numbers."""

    kind: Kind
    numbers: list[list[str]] = field(default_factory=list)
    examples: list[Example] = field(default_factory=list)

    @property
    def count(self) -> int:
        return len(self.numbers)

    @property
    def text(self) -> str:
        return self._with(map(_range_of, zip(*self.numbers, strict=True)))

    def part_of(self, reason: str) -> str:
        return self._with(_parts(reason)[self.kind])

    def _with(self, numbers: Iterable[str]) -> str:
        return "".join(words + number for words, number in zip(self.kind, [*numbers, ""], strict=True))

    def offer(self, example: Example) -> bool:
        """A molecule's conformers are one example."""
        card = example.card
        is_new = all((card.id or card) != (known.card.id or known.card) for known in self.examples)
        if is_taken := is_new and len(self.examples) < EXAMPLES:
            self.examples.append(example)
        return is_taken


def _range_of(numbers: tuple[str, ...]) -> str:
    if len(set(numbers)) == 1:
        return numbers[0]
    least, most = min(map(float, numbers)), max(map(float, numbers))
    return (" to " if least < 0 else "\N{EN DASH}").join(map(number_text, (least, most)))


def _parts(reason: str) -> dict[Kind, list[str]]:
    """A stage that has several objections puts semicolons between them."""
    pieces = (_NUMBER.split(part) for part in reason.split("; "))
    return {tuple(each[::2]): each[1::2] for each in pieces}


@dataclass
class Drops:
    """The first rows that one stage dropped, in input order."""

    origins: list[int] = field(default_factory=list)
    reasons: list[str] = field(default_factory=list)
    examples: list[Example] = field(default_factory=list)
    """Enough for each cause to have its first few."""

    def extend(self, later: Drops, before_origin: float) -> None:
        wanted = min(DROPS_EXPLAINED - len(self.reasons), sum(origin < before_origin for origin in later.origins))
        self.examples += [
            Example(example.number + len(self.reasons), example.reason, example.card)
            for example in later.examples
            if example.number < wanted
        ]
        self.origins += later.origins[:wanted]
        self.reasons += later.reasons[:wanted]

    def causes(self) -> list[Cause]:
        """The commonest first."""
        causes: dict[Kind, Cause] = {}
        for reason in self.reasons:
            for kind, numbers in _parts(reason).items():
                causes.setdefault(kind, Cause(kind)).numbers.append(numbers)
        for example in self.examples:
            for kind in _parts(example.reason):
                causes[kind].offer(example)
        return sorted(causes.values(), key=lambda cause: -cause.count)


class DropsInSplit:
    def __init__(self) -> None:
        self.drops = Drops()
        self._causes: defaultdict[Kind, Cause] = defaultdict(lambda: Cause(()))
        self._served: set[str] = set()

    def note(self, batch: Batch, passes: Mask, objection: Callable[[int], str], first_origin: int) -> None:
        if (room := DROPS_EXPLAINED - len(self.drops.reasons)) <= 0:
            return
        positions = np.flatnonzero(~passes)[:room]
        self.drops.origins += (batch.origins()[positions] + first_origin).tolist()
        for position in positions.tolist():
            reason = shortened(objection(position))
            if reason not in self._served:
                self._consider(reason, batch, position)
            self.drops.reasons.append(reason)

    def _consider(self, reason: str, batch: Batch, position: int) -> None:
        wanting = [self._causes[kind] for kind in _parts(reason) if len(self._causes[kind].examples) < EXAMPLES]
        if not wanting:
            self._served.add(reason)
            return
        example = Example(len(self.drops.reasons), reason, cards_of(batch, np.array([position]))[0])
        if sum(cause.offer(example) for cause in wanting):
            self.drops.examples.append(example)
