"""What a stage can ask of the kernel for each record. A call of the kernel takes a list of these."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray

from ..chem.descriptors import common_descriptor
from ..chem.query import Gate
from ..records.batch import TEXT, Mask, Rows
from . import layout
from .functions import NUMBERS, TEXTS, WRITERS, Function
from .structs import allocate

T_co = TypeVar("T_co", covariant=True)
Positions = Rows | slice

_LONGEST_TEXT, _USUAL_TEXT = layout.MAX_SMILES_LENGTH + 1, 64
_RDKIT_MATCH_SECONDS = 4e-6


@dataclass
class Slot:
    """An operation as the compiled code takes it, with the memory that it keeps from call to call."""

    kind: int
    function: int = 0
    runs: Function = field(default=Function(""))
    """Says what it needs of the molecule."""
    state: NDArray[np.void] | None = None
    most_bytes: int = 0
    usual_bytes: int = 0
    kept_alive: object = None
    """Whatever `state` has the address of."""
    forget: Callable[[], object] = lambda: None
    """Undoes what the records so far have added to `state`."""

    @classmethod
    def writing(cls, name: str, runs: Function, state: NDArray[np.void] | None, most: int, usual: int) -> Slot:
        return cls(layout.WRITE_BYTES, list(WRITERS).index(name), runs, state, most, usual)


def text_slot(name: str, state: NDArray[np.void] | None) -> Slot:
    return Slot.writing(name, WRITERS[name], state, _LONGEST_TEXT, _USUAL_TEXT)


@dataclass
class Output:
    """What one call has given for one operation, by record. It is zero or empty for those that did not get so far."""

    numbers: NDArray[np.float64]
    data: NDArray[np.uint8]
    edges: Rows
    """Where each record's bytes start in `data`, and where the last ends."""

    def written(self, positions: Positions, kind: pa.DataType) -> pa.Array:
        buffers = [None, pa.py_buffer(self.edges), pa.py_buffer(self.data)]
        column = pa.Array.from_buffers(kind, len(self.edges) - 1, buffers)
        return column if isinstance(positions, slice) else column.take(positions)

    def items(self, positions: Positions, dtype: DTypeLike) -> tuple[Rows, NDArray[Any]]:
        """The items that these records wrote, after where each record's start and the last ends."""
        _, edges, data = (column := self.written(positions, pa.large_binary())).buffers()
        offsets = np.frombuffer(edges, np.int64, len(column) + 1) // np.dtype(dtype).itemsize
        return offsets, np.frombuffer(data or b"", dtype, offsets[-1])


class Operation(Generic[T_co]):
    adds_up: ClassVar[bool] = False
    """What it gives depends on all the records that reach it, so no record may reach it that the stage will not get."""

    def is_possible(self) -> bool:
        return True

    def checked_as(self) -> str | None:
        """Its name in the self-check, if that can rule it out alone."""
        return None

    def rdkit_seconds(self) -> float:
        """Roughly what RDKit takes for a record in its place."""
        return 0.0

    def effort(self) -> int:
        """The time or memory that a record takes, counted in answers to one query. Sizes batches."""
        return 1

    def slot(self, earlier: Mapping[Operation[Any], int]) -> Slot:
        """`earlier` has the places of the operations before it."""
        raise NotImplementedError

    def result(self, output: Output, positions: Positions) -> T_co:
        raise NotImplementedError


class Matches(NamedTuple):
    passes: Mask
    answers: NDArray[np.uint8]
    """For each query: NO, YES, or UNSURE where it was not worked out. They stand even for a deferred record."""


@dataclass(frozen=True, eq=False)
class Matching(Operation[Matches]):
    gate: Gate
    stops: bool = False
    """A record that fails the gate is likely to go no further."""

    def rdkit_seconds(self) -> float:
        return _RDKIT_MATCH_SECONDS * len(self.gate.queries)

    def effort(self) -> int:
        return len(self.gate.queries)

    def slot(self, earlier: Mapping[Operation[Any], int]) -> Slot:
        gates_before = sum(isinstance(operation, Matching) for operation in earlier)
        return Slot(layout.MATCH, gates_before, most_bytes=len(self.gate.queries))

    def result(self, output: Output, positions: Positions) -> Matches:
        answers = output.data.reshape(len(output.numbers), len(self.gate.queries))
        return Matches(output.numbers[positions] != 0, answers[positions])


@dataclass(frozen=True)
class Column(Operation[pa.Array]):
    """A descriptor."""

    name: str

    @classmethod
    def named(cls, name: str) -> Column | None:
        """None if the kernel has no such descriptor."""
        descriptor = common_descriptor(name)
        own_name = descriptor.name if descriptor else ""
        return cls(own_name) if own_name in NUMBERS or own_name in TEXTS else None

    def checked_as(self) -> str:
        return self.name

    def rdkit_seconds(self) -> float:
        return descriptor.seconds if (descriptor := common_descriptor(self.name)) else 0.0

    def slot(self, earlier: Mapping[Operation[Any], int]) -> Slot:
        if self.name in TEXTS:
            return text_slot(self.name, TEXTS[self.name].new_state())
        return Slot(layout.COMPUTE_NUMBER, list(NUMBERS).index(self.name), NUMBERS[self.name])

    def result(self, output: Output, positions: Positions) -> pa.Array:
        if self.name in TEXTS:
            return output.written(positions, TEXT)
        descriptor, numbers = common_descriptor(self.name), output.numbers[positions]
        return pa.array(numbers.astype(np.int64) if descriptor and descriptor.kind is int else numbers)


@dataclass(frozen=True)
class SubstanceKey(Operation[pa.Array]):
    """As `chem.molecules.record_key` gives it."""

    def checked_as(self) -> str:
        return "the key of a substance"

    def rdkit_seconds(self) -> float:
        return Column("canonical_smiles").rdkit_seconds()

    def slot(self, earlier: Mapping[Operation[Any], int]) -> Slot:
        return text_slot("substance_key", WRITERS["substance_key"].new_state())

    def result(self, output: Output, positions: Positions) -> pa.Array:
        return output.written(positions, TEXT)


class Range(NamedTuple):
    descriptor: str
    low: float = -np.inf
    high: float = np.inf


@dataclass(frozen=True, eq=False)
class Limits(Operation[None]):
    """Spares the later operations the records that a stage is going to drop. The stage still has the last word."""

    ranges: tuple[Range, ...]
    allowed: int = 0
    """How many of them a record may be outside."""

    def slot(self, earlier: Mapping[Operation[Any], int]) -> Slot:
        columns = ((Column.named(name), low, high) for name, low, high in self.ranges)
        known = [(earlier[each], low, high) for each, low, high in columns if each and each in earlier]
        rows = known[: layout.MAX_OPERATIONS]
        state = allocate(layout.CompiledLimits)
        state["allowed"], state["count"] = min(self.allowed, len(rows)), len(rows)
        state[0]["limits"][: len(rows)] = np.array(rows, state["limits"].dtype)
        return Slot(layout.CHECK_LIMITS, state=state)


@dataclass(frozen=True, eq=False)
class ElementCounts(Operation[NDArray[np.int64]]):
    """The atoms of all the decided records together, by atomic number, with all their hydrogens."""

    adds_up = True

    def slot(self, earlier: Mapping[Operation[Any], int]) -> Slot:
        return Slot(layout.COUNT_ELEMENTS)

    def result(self, output: Output, positions: Positions) -> NDArray[np.int64]:
        return output.data.view(np.int64)
