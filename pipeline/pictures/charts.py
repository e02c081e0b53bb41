"""Numbers as the lengths of bars, in per cent of the room that they have."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

from .cards import Card, number_text
from .histogram import Histogram
from .result_sample import COUNT

_THINNEST = 0.5
_MOST_TICKS = 6
_EMPTY = "(empty)"


def length(amount: float, whole: float) -> float:
    """What is there at all can be seen."""
    return round(max(_THINNEST, 100 * amount / whole), 2) if amount > 0 else 0


def share(part: float, whole: float) -> str:
    """Never 0% or 100% unless it is just that."""
    percent = 100 * part / whole if whole else 0
    if 0 < percent < 0.1 or 99.9 < percent < 100:
        return "<0.1%" if percent < 1 else ">99.9%"
    return f"{percent:.1f}".removesuffix(".0") + "%"


@dataclass(frozen=True)
class Bar:
    label: str
    value: str
    length: float


def bars(amounts: Iterable[tuple[str, float]], spelling: str = "{:,}") -> list[Bar]:
    amounts = list(amounts)
    longest = max((amount for _, amount in amounts), default=0)
    return [Bar(label, spelling.format(amount), length(amount, longest)) for label, amount in amounts]


def count_bars(cards: Sequence[Card]) -> list[Bar]:
    """The largest comes first. A row's keys are the columns before its count."""
    keys = (list(card.cells.values())[: list(card.cells).index(COUNT)] for card in cards)
    counts = [int(card.cells[COUNT]) for card in cards]
    sizes = [math.log10(count) + 0.2 for count in counts] if needs_log_scale(cards) else list(map(float, counts))
    return [
        Bar(", ".join(each or _EMPTY for each in key) or COUNT, f"{count:,}", length(size, sizes[0]))
        for key, count, size in zip(keys, counts, sizes, strict=True)
    ]


def needs_log_scale(cards: Sequence[Card]) -> bool:
    """Or most bars would be too short to tell apart."""
    return bool(cards) and int(cards[0].cells[COUNT]) > 200 * int(cards[len(cards) // 2].cells[COUNT])


@dataclass(frozen=True)
class Plot:
    name: str
    bars: list[Bar]
    ticks: list[tuple[float, str]]
    """Each one's place along the axis, and its label."""
    caption: str


def side_by_side(groups: Mapping[str, Histogram | None]) -> list[Plot]:
    """All on one axis."""
    filled = {name: histogram for name, histogram in groups.items() if histogram}
    whole = reduce(operator.add, filled.values()) if filled else None
    return [plot(name, histogram, whole) for name, histogram in filled.items()]


def plot(name: str, histogram: Histogram, whole: Histogram | None = None) -> Plot:
    """With the axis of a `whole` that it is part of."""
    whole = whole or histogram
    bins = histogram.in_bins(whole.bins())
    edges = [f"{bins.start + number * bins.width:.6g}" for number in range(len(bins.counts) + 1)]
    has_bar_a_value = bins.width == 1 and whole.is_of_whole_numbers()
    labels = (
        edges[:-1] if has_bar_a_value else [f"{edge} to under {edges[at + 1]}" for at, edge in enumerate(edges[:-1])]
    )
    ticks = _ticks(edges[:-1] if has_bar_a_value else edges, round(bins.start / bins.width))
    places = [(round(100 * (at + has_bar_a_value / 2) / len(bins.counts), 2), edges[at]) for at in ticks]
    median = max(histogram.quantile(0.5), histogram.least)
    caption = (
        f"{histogram.total():,} from {number_text(histogram.least)} to {number_text(histogram.most)}, "
        f"median {'' if has_bar_a_value else 'about '}{number_text(round(median, 12))}"
    )
    if outliers := bins.below + bins.above:
        caption += f"; {outliers:,} off the axis"
    return Plot(name, bars(zip(labels, bins.counts, strict=True)), places, caption)


def _ticks(edges: Sequence[str], first: int) -> Iterator[int]:
    stride = next(stride for stride in (1, 2, 5, 10) if len(edges) <= stride * _MOST_TICKS)
    return (at for at in range(len(edges)) if (first + at) % stride == 0)
