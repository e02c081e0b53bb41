"""The distribution of a column, in a form that adds up to the same whatever the splits."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.typing import NDArray

_DIGITS = 3
_SMALLEST_EXPONENT = -12
_LARGEST = 1e300
_MOST_BINS = 30
_TAIL = 0.002
_ROUNDING = 1e-6  # 0.29 / 0.01 is a hair under 29


@dataclass(frozen=True)
class Bins:
    start: float
    width: float
    counts: list[int]
    below: int
    above: int
    """Outliers are counted apart, or they would squeeze all else into one bar."""


@dataclass(frozen=True)
class Histogram:
    """How often each value occurs, rounded down to three digits."""

    packed_values: bytes
    packed_counts: bytes
    least: float
    most: float

    @classmethod
    def of(cls, values: NDArray[np.float64]) -> Histogram | None:
        """None if there is no finite value."""
        values = values[np.abs(values) < _LARGEST]
        if not len(values):
            return None
        steps = _resolution(values)
        digits = np.floor(values / steps + _ROUNDING)
        rounded, counts = np.unique(digits * steps + 0.0, return_counts=True)
        ends = float(values.min()) + 0.0, float(values.max()) + 0.0  # with no negative zero
        return cls(rounded.tobytes(), counts.astype(np.int64).tobytes(), *ends)

    @property
    def values(self) -> NDArray[np.float64]:
        return np.frombuffer(self.packed_values, np.float64)

    @property
    def counts(self) -> NDArray[np.int64]:
        return np.frombuffer(self.packed_counts, np.int64)

    def __add__(self, other: Histogram) -> Histogram:
        values, which = np.unique(np.append(self.values, other.values), return_inverse=True)
        counts = np.bincount(which, np.append(self.counts, other.counts)).astype(np.int64)
        return Histogram(values.tobytes(), counts.tobytes(), min(self.least, other.least), max(self.most, other.most))

    def total(self) -> int:
        return int(self.counts.sum())

    def quantile(self, share: float) -> float:
        return float(self.values[np.searchsorted(self.counts.cumsum(), share * self.total())])

    def is_of_whole_numbers(self) -> bool:
        return bool((np.abs(self.values - self.values.round()) < _ROUNDING).all())

    def bins(self) -> Bins:
        """Of a round width, which no rounded value straddles."""
        low, high = self.quantile(_TAIL), self.quantile(1 - _TAIL)
        finest = 1.0 if self.is_of_whole_numbers() else 0.0
        finest = max(finest, float(_resolution(np.array([low, high])).max()))
        widths = (digit * finest * 10.0**power for power in count() for digit in (1, 2, 5))
        most = _MOST_BINS if finest == 1 else min(_MOST_BINS, 6 + 2 * math.sqrt(self.total()))
        width = next(width for width in widths if (high - low) / width < most)
        first, last = (math.floor(edge / width + _ROUNDING) for edge in (low, high))
        return self._binned(first, last - first + 1, width)

    def in_bins(self, others: Bins) -> Bins:
        return self._binned(round(others.start / others.width), len(others.counts), others.width)

    def _binned(self, first: int, number: int, width: float) -> Bins:
        places = np.floor(self.values / width + _ROUNDING).clip(first - 1, first + number) - first + 1
        below, *counts, above = np.bincount(places.astype(np.int64), self.counts, number + 2).astype(int).tolist()
        return Bins(first * width, width, counts, below, above)


def sum_of(one: Histogram | None, other: Histogram | None) -> Histogram | None:
    return one + other if one and other else one or other


def _resolution(values: NDArray[np.float64]) -> NDArray[np.float64]:
    exponents = np.floor(np.log10(np.maximum(np.abs(values), 10.0**_SMALLEST_EXPONENT)))
    return np.asarray(10.0 ** (exponents - (_DIGITS - 1)))
