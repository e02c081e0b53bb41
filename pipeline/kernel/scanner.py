"""Python's side of a call into the kernel."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..records.batch import Mask, Notation, Spans
from . import layout
from .molecule import set_up
from .operations import Matching, Operation, Output, Positions, Slot
from .query.program import compile_gates, compile_list
from .structs import allocate

if TYPE_CHECKING:
    from .toolchain.machine import MachineCode

T = TypeVar("T")

_ALL = slice(None)


@dataclass(frozen=True)
class Findings(Generic[T]):
    """What the kernel says of some records for one operation."""

    deferrals: NDArray[np.uint8]
    """For each record, 0 if it is decided, otherwise an index into DEFERRAL_REASONS."""
    result: T

    @property
    def undecided(self) -> Mask:
        return self.deferrals.astype(bool)


@dataclass(frozen=True)
class Scan:
    operations: dict[Operation[Any], int]
    """With their places."""
    outputs: list[Output]
    reached: NDArray[np.uint8]
    """For each record, 0 if it could not be read, or else 1 more than its number of finished operations."""
    deferrals: NDArray[np.uint8]
    """For each record, why the others are left to RDKit, or 0 if it was stopped or there are none."""

    def unread(self) -> NDArray[np.uint8]:
        """The deferrals of the records of which the kernel cannot even say that RDKit accepts them."""
        return np.where(self.reached, 0, self.deferrals)

    def is_done(self, operation: Operation[Any]) -> Mask:
        finished = self.operations[operation] + 1  # with those before it
        return self.reached >= 1 + finished

    def covers(self, operation: Operation[Any], positions: Positions) -> bool:
        """Whether its findings hold for just these records. They do not if the kernel misjudged who would get here."""
        is_done = self.is_done(operation)
        if operation.adds_up and np.count_nonzero(is_done) != np.count_nonzero(is_done[positions]):
            return False
        return bool(np.all(is_done[positions] | (self.deferrals[positions] != 0)))

    def findings(self, operation: Operation[T], positions: Positions = _ALL) -> Findings[T]:
        deferrals = self.deferrals[positions] * ~self.is_done(operation)[positions]
        return Findings(deferrals, operation.result(self.outputs[self.operations[operation]], positions))


class Scanner:
    """A list of operations, with the scratch memory to run them. For one thread at a time."""

    def __init__(self, code: MachineCode, notation: Notation, operations: Sequence[Operation[Any]]) -> None:
        self._code, self._molecule, self._call = code, allocate(layout.Molecule), allocate(layout.Call)
        set_up(self.molecule, from_molfile=notation == "molblock")
        self.operations: dict[Operation[Any], int] = {}
        self._slots: list[Slot] = []
        for operation in dict.fromkeys(operations):
            self._slots.append(operation.slot(self.operations))
            self.operations[operation] = len(self.operations)
        self._call["operation_count"] = len(self._slots)
        self._compiled = self._call[0]["operations"][: len(self._slots)]
        self._program = compile_gates([each.gate for each in self.operations if isinstance(each, Matching)])
        self._lists = {which: compile_list(which) for which in {n for slot in self._slots for n in slot.runs.patterns}}
        for which, program in self._lists.items():
            self.molecule["programs"][which] = program.ctypes.data
        for program in (self._program, *self._lists.values()):
            self.molecule["needs"] |= program[0]["needs"]
        for operation, slot, compiled in zip(self.operations, self._slots, self._compiled, strict=True):
            self._describe(operation, slot, compiled)

    def _describe(self, operation: Operation[Any], slot: Slot, compiled: np.void) -> None:
        state = self._program if slot.state is None else slot.state
        compiled["kind"], compiled["function"], compiled["state"] = slot.kind, slot.function, state.ctypes.data
        compiled["needs"], compiled["most_bytes"] = slot.runs.needs, slot.most_bytes
        compiled["stops"] = isinstance(operation, Matching) and operation.stops
        self.molecule["needs"] |= slot.runs.needs

    @property
    def molecule(self) -> np.void:
        """The `layout.Molecule` as the last record left it."""
        molecule: np.void = self._molecule[0]
        return molecule

    def forget(self) -> None:
        """Let no earlier record have a say in what the next ones give."""
        for slot in self._slots:
            slot.forget()

    def scan(self, structures: Spans) -> Scan:
        count, call = len(structures), self._call[0]
        arrays: dict[str, NDArray[Any]] = {
            "data": np.ascontiguousarray(structures.data, np.uint8),
            "starts": np.ascontiguousarray(structures.starts, np.int64),
            "ends": np.ascontiguousarray(structures.ends, np.int64),
            "deferrals": np.empty(count, np.uint8),
            "reached": np.empty(count, np.uint8),
        }
        _require_within(arrays["starts"], arrays["ends"], len(arrays["data"]))
        for name, array in arrays.items():
            call[name] = array.ctypes.data
        call["record_count"], call["row"] = count, 0
        outputs = [_new_output(slot, count) for slot in self._slots]
        self._compiled["written"] = 0
        while call["row"] < count:
            for output, compiled in zip(outputs, self._compiled, strict=True):
                _connect(output, compiled)
            call["is_full"] = False
            self._code.scan(self._molecule.ctypes.data, self._call.ctypes.data)
        for output in outputs:
            np.maximum.accumulate(output.edges, out=output.edges)  # for the records that wrote nothing
        return Scan(self.operations, outputs, arrays["reached"], arrays["deferrals"])


def _require_within(starts: NDArray[np.int64], ends: NDArray[np.int64], size: int) -> None:
    if len(starts) != len(ends) or starts.min(initial=0) < 0 or ends.max(initial=0) > size or np.any(ends < starts):
        raise ValueError("every span needs a start and an end within the data")


def _new_output(slot: Slot, count: int) -> Output:
    numbers = np.zeros(count if slot.kind in (layout.MATCH, layout.COMPUTE_NUMBER) else 0)
    edges = np.zeros(count + 1 if slot.kind == layout.WRITE_BYTES else 0, np.int64)
    if slot.kind == layout.MATCH:
        return Output(numbers, np.full(count * slot.most_bytes, layout.UNSURE, np.uint8), edges)
    if slot.kind == layout.COUNT_ELEMENTS:
        return Output(numbers, np.zeros(layout.ELEMENT_COUNT, np.int64).view(np.uint8), edges)
    return Output(numbers, np.empty(count * slot.usual_bytes + slot.most_bytes, np.uint8), edges)


def _connect(output: Output, compiled: np.void) -> None:
    """Give the compiled code the output's addresses, after making room for at least one more record."""
    if compiled["written"] + compiled["most_bytes"] > len(output.data):
        output.data = np.resize(output.data, 2 * len(output.data))
    compiled["numbers"], compiled["ends"] = output.numbers.ctypes.data, output.edges.ctypes.data + output.edges.itemsize
    compiled["output"], compiled["capacity"] = output.data.ctypes.data, len(output.data)


@dataclass(frozen=True)
class Kernel:
    code: MachineCode
    distrusted: frozenset[str] = frozenset()
    """The columns and fingerprints on which it disagrees with the installed RDKit."""

    def scanner(self, notation: Notation, operations: Sequence[Operation[Any]]) -> Scanner:
        return Scanner(self.code, notation, operations)
