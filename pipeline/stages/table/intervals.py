"""Arithmetic and comparisons on numbers of which some are known only by a bound, as `<0.5` is."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...records.batch import Mask
from ..columns.numbers import Bounds, Floats


class Operand(NamedTuple):
    values: Floats
    excess: Floats
    """As in `Numbers`."""
    bounds: Bounds | None = None

    def interval(self) -> Bounds:
        return self.bounds or Bounds(np.zeros(len(self.values), np.bool_), self.values, self.values)

    def negated(self) -> Operand:
        bounds = self.bounds and Bounds(self.bounds.given, -self.bounds.high, -self.bounds.low)
        return Operand(-self.values, -self.excess, bounds)

    def absolute(self) -> Operand:
        bounds = None
        if self.bounds:
            given, low, high = self.bounds
            bounds = Bounds(given, np.maximum(np.maximum(low, -high), 0), np.maximum(-low, high))
        return Operand(np.abs(self.values), self.excess * np.sign(self.values), bounds)


def combined(
    operation: ast.operator, work: Callable[[Floats, Floats], Floats], left: Operand, right: Operand
) -> Bounds | None:
    """The result lies between those at the corners, where the operation only rises or falls. Elsewhere it is NaN."""
    if left.bounds is None and right.bounds is None:
        return None
    one, other = left.interval(), right.interval()
    corners = [work(a, b) for a in (one.low, one.high) for b in (other.low, other.high)]
    match operation:
        case ast.Div() | ast.FloorDiv():
            is_monotonic = (other.low > 0) | (other.high < 0)
        case ast.Pow():
            is_monotonic = one.low > 0
        case _:
            is_monotonic = np.full(len(one.low), not isinstance(operation, ast.Mod))
    given = one.given | other.given
    low, high = (np.where(is_monotonic | ~given, end(corners, axis=0), np.nan) for end in (np.min, np.max))
    return Bounds(given, low, high)


def settled(compare: Callable[[Any, Any], Any], one: Bounds, other: Bounds) -> tuple[Mask, Mask]:
    """Where the comparison holds for all values within the bounds, and where it holds for none."""
    if compare in (operator.eq, operator.ne):
        apart, nowhere = (one.high < other.low) | (one.low > other.high), np.zeros(len(one.low), np.bool_)
        return (nowhere, apart) if compare is operator.eq else (apart, nowhere)
    ends = compare(one.low, other.high), compare(one.high, other.low)
    is_known = ~np.isnan([one.low, one.high, other.low, other.high]).any(axis=0)
    return ends[0] & ends[1], ~ends[0] & ~ends[1] & is_known
