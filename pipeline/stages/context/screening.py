"""Runs the kernel once for several steps in a row, and hands each step its share of the result."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from ... import kernel
from ...chem.query import Gate
from ...kernel.compute.measures import Measured, Measurer, checked_measurer
from ...records.batch import Batch, Mask, Notation, Rows
from .guard import Guard

Loaded = TypeVar("Loaded")
T = TypeVar("T")

DEFERRAL_REASONS = (*kernel.DEFERRAL_REASONS, "malformed record")
MALFORMED = len(DEFERRAL_REASONS) - 1


class Step(Protocol):
    """What a stage says of its use of the kernel."""

    def gate(self) -> Gate | None: ...

    def stops_at_gate(self) -> bool: ...

    def counts_elements(self) -> bool: ...


@dataclass(frozen=True)
class Findings:
    """By position in the batch. With the kernel off, every record is undecided."""

    undecided: Mask
    deferrals: NDArray[np.uint8] | None = None
    passes: Mask | None = None
    """For decided records, whether they pass the step's gate."""
    answers: NDArray[np.uint8] | None = None
    """For each query of the step's gate: `kernel.NO`, `YES` or `UNSURE`."""
    elements: NDArray[np.int64] | None = None
    """The atoms of the decided records, by atomic number."""


@dataclass(frozen=True)
class _Group:
    """Steps that share one parse."""

    gates: dict[int, Gate]
    counts_elements: bool
    end: int


class Screen:
    """`steps` has None for each step that is not a stage."""

    def __init__(self, steps: Sequence[Step | None], use_kernel: bool) -> None:
        self.use_kernel = use_kernel
        self.trouble: str | None = None
        """Why the kernel was turned off."""
        self._steps = steps
        self._scanners: dict[tuple[int, Notation], tuple[_Group, kernel.Scanner]] = {}
        self._current: tuple[_Group, Batch, kernel.Scan] | None = None
        self._measurer: Measurer | None = None

    def next_batch(self) -> None:
        self._current = None

    def in_kernel(self, guard: Guard, load: Callable[[], Loaded], scan: Callable[[Loaded], T]) -> T | None:
        """The one way into compiled code. Gives None where RDKit has to do the work."""
        if not self.use_kernel or not guard.allows_kernel:
            return None
        try:
            guard.enter_kernel(is_loading=True)
            loaded = load()
            guard.enter_kernel(is_loading=False)
            return scan(loaded)
        except kernel.KernelUnavailable as error:
            self.use_kernel, self.trouble = False, str(error)
            return None
        finally:
            guard.leave()

    def findings(self, batch: Batch, step: int, guard: Guard) -> Findings:
        if self._current is None or step >= self._current[0].end:
            self._current = self._scan(batch, step, guard)
        if self._current is None:
            return Findings(undecided=np.ones(len(batch), bool))
        group, scanned, scan = self._current
        positions = _positions(batch.rows, scanned.rows)
        deferrals = scan.deferrals[positions]
        if step not in group.gates:
            return Findings(deferrals != 0, deferrals, elements=scan.elements)
        earlier = [gate for gate_step, gate in group.gates.items() if gate_step < step]
        first = sum(len(gate.queries) for gate in earlier)
        answers = scan.answers[positions, first : first + len(group.gates[step].queries)]
        return Findings(deferrals != 0, deferrals, scan.passed[positions] > len(earlier), answers)

    def measures(self, batch: Batch, names: Collection[str], guard: Guard) -> Measured | None:
        """`names` are those of descriptors in the kernel."""
        notation = batch.records.notation
        if not notation or not names or not len(batch):
            return None
        return self.in_kernel(
            guard, self._loaded_measurer, lambda measurer: measurer.measure(batch.structures(), notation, names)
        )

    def _loaded_measurer(self) -> Measurer:
        self._measurer = self._measurer or checked_measurer()
        return self._measurer

    def _scan(self, batch: Batch, step: int, guard: Guard) -> tuple[_Group, Batch, kernel.Scan] | None:
        notation = batch.records.notation
        if notation is None or not len(batch):
            return None
        return self.in_kernel(
            guard,
            lambda: self._scanner(step, notation),
            lambda loaded: (loaded[0], batch, loaded[1].scan(batch.structures())),
        )

    def _scanner(self, step: int, notation: Notation) -> tuple[_Group, kernel.Scanner]:
        if (step, notation) not in self._scanners:
            group = self._group_from(step)
            scanner = kernel.load(notation).scanner(list(group.gates.values()), group.counts_elements)
            self._scanners[step, notation] = group, scanner
        return self._scanners[step, notation]

    def _group_from(self, first: int) -> _Group:
        gates: dict[int, Gate] = {}
        queries = 0
        for step, stage in enumerate(self._steps[first:], first):
            gate = stage.gate() if stage else None
            if stage and stage.counts_elements():
                return _Group(gates, True, step + 1)
            if gate is None and step > first:
                return _Group(gates, False, step)
            if gate is not None:
                queries += len(gate.queries)
                if gates and (len(gates) == kernel.MAX_GATES or queries > kernel.MAX_QUERIES):
                    return _Group(gates, False, step)
                gates[step] = gate
                # The kernel would stop records that go on. A stage that wants every answer has the last word itself.
                if not (stage and stage.stops_at_gate()) or gate.exhaustive:
                    return _Group(gates, False, step + 1)
        return _Group(gates, False, len(self._steps))


def _positions(rows: Rows, among: Rows) -> Rows | slice:
    if len(rows) == len(among):
        return slice(None)
    position_of = np.empty(among[-1] - among[0] + 1, np.int64)
    position_of[among - among[0]] = np.arange(len(among))
    positions: Rows = position_of[rows - among[0]]
    return positions
