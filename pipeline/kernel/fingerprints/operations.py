"""What a stage can ask of the kernel about fingerprints."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ...chem.fingerprints import Fingerprinter, Metric, as_words
from ...records.batch import TEXT, Rows
from ..functions import FINGERPRINTS
from ..layout import NEEDS_CIP_LABELS, NEEDS_STEREO
from ..operations import Operation, Output, Positions, Slot
from ..structs import allocate, dtype_of
from .layout import Comparison, Fingerprint, Score
from .queries import describe_queries

_EFFORT_A_SECOND = 5e5  # of RDKit's time, which keeps a batch of the slowest kind to a few seconds
_MOST_HEAP_PLACES = 1 << 20
_WORD = np.dtype([("word", np.uint64)])
_ENTRY = np.dtype([("index", np.int32), ("count", np.int32)])


@dataclass(frozen=True, eq=False)
class _OfFingerprints:
    fingerprinter: Fingerprinter

    def checked_as(self) -> str:
        return f"{self.fingerprinter.kind} with chirality" if self.fingerprinter.chirality else self.fingerprinter.kind

    def rdkit_seconds(self) -> float:
        return self.fingerprinter.seconds

    def effort(self) -> int:
        return max(int(_EFFORT_A_SECOND * self.fingerprinter.seconds), self.fingerprinter.bits // 16)

    def _describe(self, fingerprint: np.void) -> None:
        fingerprint["function"] = list(FINGERPRINTS).index(self.fingerprinter.kind)
        fingerprint["size"], fingerprint["radius"] = self.fingerprinter.bits, self.fingerprinter.radius
        fingerprint["chirality"] = self.fingerprinter.chirality

    def _writing(self, name: str, state: NDArray[np.void], most: int, usual: int) -> Slot:
        runs = FINGERPRINTS[self.fingerprinter.kind]
        needs = runs.needs | (NEEDS_STEREO | NEEDS_CIP_LABELS if self.fingerprinter.chirality else 0)
        return Slot.writing(name, runs._replace(needs=needs), state, most, usual)


class FingerprintBits(_OfFingerprints, Operation[pa.Array]):
    """In hex."""

    def slot(self, earlier: Mapping[Operation[Any], int]) -> Slot:
        state, digits = allocate(Fingerprint), 2 * self.fingerprinter.byte_count
        self._describe(state[0])
        return self._writing("bits", state, digits, digits)

    def result(self, output: Output, positions: Positions) -> pa.Array:
        return output.written(positions, TEXT)


class FingerprintWords(_OfFingerprints, Operation[tuple[Rows, NDArray[np.void]]]):
    """Each record's words, as `Output.items` gives them."""

    def slot(self, earlier: Mapping[Operation[Any], int]) -> Slot:
        state, size = allocate(Fingerprint), _WORD.itemsize * self.fingerprinter.word_count
        self._describe(state[0])
        return self._writing("words", state, size, size)

    def result(self, output: Output, positions: Positions) -> tuple[Rows, NDArray[np.void]]:
        return output.items(positions, _WORD)


class FingerprintCounts(_OfFingerprints, Operation[tuple[Rows, NDArray[np.void]]]):
    """Each record's entries of `index` and `count`, as `Output.items` gives them."""

    def slot(self, earlier: Mapping[Operation[Any], int]) -> Slot:
        state = allocate(Fingerprint)
        self._describe(state[0])
        state["wants_counts"] = True
        return self._writing("counts", state, _ENTRY.itemsize * self.fingerprinter.bits, _ENTRY.itemsize * 64)

    def result(self, output: Output, positions: Positions) -> tuple[Rows, NDArray[np.void]]:
        return output.items(positions, _ENTRY)


@dataclass(frozen=True, eq=False)
class Similarity(_OfFingerprints, Operation[tuple[Rows, NDArray[np.void]]]):
    """Each record's entries of `query` and `score`, as `Output.items` gives them: its nearest query, then its hits.

    With `top`, a hit is left out if so many earlier records are at least as like the query.
    """

    adds_up = True

    queries: Sequence[bytes]
    metric: Metric
    threshold: float
    top: int | None

    @cached_property
    def query_words(self) -> NDArray[np.uint64]:
        return as_words(self.queries, self.fingerprinter.byte_count)

    def effort(self) -> int:
        return super().effort() + len(self.queries) * (1 if self.threshold > 0 or self.heap_size() else 4)

    def heap_size(self) -> int:
        """For each query. It is 0 if the best so far are too many to keep track of."""
        return self.top if self.top and self.top * len(self.queries) <= _MOST_HEAP_PLACES else 0

    def slot(self, earlier: Mapping[Operation[Any], int]) -> Slot:
        state, count = allocate(Comparison), len(self.queries)
        comparison, heaps, floors = state[0], np.empty(count * self.heap_size()), np.empty(count)
        arrays = describe_queries(comparison["queries"], self.query_words, self.metric)
        comparison["heaps"], comparison["floors"] = heaps.ctypes.data, floors.ctypes.data
        comparison["top"] = self.heap_size()
        self._describe(comparison["fingerprint"])

        def forget() -> None:
            heaps[:] = floors[:] = np.nextafter(self.threshold, -np.inf)

        forget()
        size = dtype_of(Score).itemsize
        slot = self._writing("similarity", state, size * (count + 1), 2 * size)
        return replace(slot, kept_alive=arrays, forget=forget)

    def result(self, output: Output, positions: Positions) -> tuple[Rows, NDArray[np.void]]:
        return output.items(positions, dtype_of(Score))
