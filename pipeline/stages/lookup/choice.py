"""A small other input goes to every worker, and a large one is shuffled. The results are the same."""

from __future__ import annotations

from dataclasses import replace

from ..base import RowStage, WholeInput
from .broadcast import Broadcast
from .matches import Lookup
from .other_side import OtherSide
from .shuffled import Shuffled

LARGEST_BROADCAST = 96 * 1024**2


def stage_for(lookup: Lookup, other: OtherSide) -> RowStage | WholeInput:
    lookup = replace(lookup, marks=other.marks, lacks_keys=not any(part.rows for part in other.parts))
    if other.size <= LARGEST_BROADCAST and not lookup.awaits_columns:
        return Broadcast.of(lookup, other)
    return Shuffled.of(lookup, other)
