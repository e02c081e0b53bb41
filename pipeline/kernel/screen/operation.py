"""What an index asks of the kernel for each record."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from ...records.arrays import from_numpy
from ..functions import WRITERS
from ..operations import Operation, Output, Positions, Slot
from ..structs import allocate
from .layout import FIRST_KEY, MOST_KEYS, Features

_USUAL_KEYS = 64
_PYTHON_SECONDS = 1e-3
_EFFORT = 400


@dataclass(frozen=True)
class ScreenFeatures(Operation[pa.Array]):
    """For each record a list: its skeleton, the words of its paths, and then its keys in any order."""

    def rdkit_seconds(self) -> float:
        return _PYTHON_SECONDS

    def effort(self) -> int:
        return _EFFORT

    def slot(self, earlier: Mapping[Operation[Any], int]) -> Slot:
        most, usual = (8 * (FIRST_KEY + keys) for keys in (MOST_KEYS, _USUAL_KEYS))
        return Slot.writing("screen", WRITERS["screen"], allocate(Features), most, usual)

    def result(self, output: Output, positions: Positions) -> pa.Array:
        return pa.LargeListArray.from_arrays(*map(from_numpy, output.items(positions, np.int64)))
