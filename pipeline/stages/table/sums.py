"""Exact sums. A number is cut into integer digits at fixed binary places, which add up alike in any order."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from ...records.batch import Rows
from ..columns.numbers import Floats

_DIGIT_BITS = 26  # a float spans three digits, and 64 bits hold the sum of 137 billion
LARGEST_SQUARED = 1e150
_HALVES = 2.0**27 + 1


def digits_of(values: Floats) -> dict[int, Rows]:
    """By place: the digit at place `n` is worth 2 ** (26 n). The values must be finite."""
    digits = {}
    while largest := float(np.abs(values).max(initial=0)):
        place = (math.frexp(largest)[1] - 1) // _DIGIT_BITS
        leading = np.trunc(np.ldexp(values, -place * _DIGIT_BITS))
        digits[place] = leading.astype(np.int64)
        values = values - np.ldexp(leading, place * _DIGIT_BITS)
    return digits


def square_digits_of(values: Floats) -> dict[int, Rows]:
    """Each value is cut into two halves, whose products need no rounding."""
    high = _HALVES * values - (_HALVES * values - values)
    low, digits = values - high, dict[int, Rows]()
    for product in high * high, 2 * high * low, low * low:
        for place, own in digits_of(product).items():
            digits[place] = digits.get(place, 0) + own
    return digits


def fractions_of(digits: Mapping[int, Rows], rows: int) -> tuple[NDArray[np.object_], int]:
    """The sums as Python's integers, and their common denominator."""
    lowest = min([0, *digits])
    numerators = np.zeros(rows, object)
    for place, sums in digits.items():
        numerators += sums.astype(object) << (place - lowest) * _DIGIT_BITS
    return numerators, 1 << -lowest * _DIGIT_BITS
