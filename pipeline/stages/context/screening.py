"""Runs the kernel once for a run of steps, and hands each step its share of the result.

The kernel is told which records each step is likely to drop, and spares those the later operations. Whether it judged
rightly is checked when a step asks for its findings. If it did not, the step's records are scanned again.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from ... import kernel
from ...kernel.operations import Column, Matching, Operation, Positions
from ...records.batch import Batch, Notation, Rows
from ...settings import KernelUse
from .guard import Guard

T = TypeVar("T")

SMILES = Column("canonical_smiles")
DEFERRAL_REASONS = (*kernel.DEFERRAL_REASONS, "kernel still compiling", "malformed record")
_COMPILING, MALFORMED = range(len(kernel.DEFERRAL_REASONS), len(DEFERRAL_REASONS))


class Step(Protocol):
    """What a stage says of its use of the kernel."""

    def operations(self) -> list[Operation[Any]]: ...

    def is_foreseen(self) -> bool: ...


@dataclass
class _Scanned:
    batch: Batch
    scanner: kernel.Scanner
    scan: kernel.Scan
    unconfirmed: set[Operation[Any]] = field(default_factory=set)
    """The operations that have added up records, until their steps turn out to get those very records."""

    def positions(self, batch: Batch) -> Positions | None:
        """None unless all its rows were scanned."""
        return _positions(batch.rows, self.batch.rows) if batch.records is self.batch.records else None

    def covers(self, operations: Sequence[Operation[Any]], positions: Positions) -> bool:
        return all(each in self.scan.operations and self.scan.covers(each, positions) for each in operations)


class Screen:
    """`steps` has None for each that is not a stage. `spells_smiles` says that the last needs each row's SMILES."""

    def __init__(self, steps: Sequence[Step | None], use: KernelUse, spells_smiles: bool) -> None:
        self.operations = [step.operations() if step else [] for step in steps]
        self.trouble: str | None = None
        """Why the kernel is off, wholly or for some columns."""
        self._use, self._spells_smiles = use, spells_smiles
        self._is_foreseen = [step is None or step.is_foreseen() for step in steps]
        self._kernel: kernel.Kernel | None = None
        self._scanners: dict[object, kernel.Scanner] = {}
        self._current: _Scanned | None = None

    def has_work(self) -> bool:
        """Whether the kernel is asked for more than to read the records."""
        return any(self.operations)

    def next_split(self) -> None:
        for scanner in self._scanners.values():
            scanner.forget()

    def discard_scan(self) -> None:
        """The running best of a similarity search may have taken in a record that an earlier step then dropped."""
        if self._current and self._current.unconfirmed:
            self._current.scanner.forget()
        self._current = None

    def unread(self, batch: Batch, guard: Guard) -> NDArray[np.uint8] | None:
        """For each record, 0 if RDKit is sure to accept it, or else a deferral. None if the kernel is off."""
        if not self._is_ready(batch, guard):
            is_compiling = self._use == "auto" and self._kernel is None and guard.allows_kernel
            return np.full(len(batch), _COMPILING, np.uint8) if is_compiling else None
        scanned = self._scan(batch, 0, (), guard)
        return scanned.scan.unread() if scanned else None

    def findings(
        self, batch: Batch, step: int, operations: Sequence[Operation[T]], guard: Guard
    ) -> dict[Operation[T], kernel.Findings[T]]:
        """For those of the operations that the kernel can do."""
        if not operations or not self._is_ready(batch, guard) or not (operations := self._trusted(operations)):
            return {}
        scanned = self._current
        positions = scanned.positions(batch) if scanned else None
        if scanned is None or positions is None or not scanned.covers(operations, positions):
            scanned, positions = self._scan(batch, step, operations, guard), slice(None)
        if scanned is None:
            return {}
        scanned.unconfirmed.difference_update(operations)
        return {operation: scanned.scan.findings(operation, positions) for operation in operations}

    def _is_ready(self, batch: Batch, guard: Guard) -> bool:
        if self._use == "never" or not guard.allows_kernel or not batch.records.notation or not len(batch):
            return False
        if self._kernel is None:
            with self._in_kernel(guard):
                self._kernel = kernel.load() if self._use == "always" else kernel.load_if_ready()
        return self._kernel is not None

    @contextmanager
    def _in_kernel(self, guard: Guard) -> Iterator[None]:
        try:
            guard.enter_kernel(is_loading=True)
            yield
        except kernel.KernelUnavailable as error:
            self._use, self.trouble = "never", f"the kernel is off, so RDKit does all the work: {error}"
        finally:
            guard.leave()

    def _trusted(self, operations: Sequence[Operation[T]]) -> list[Operation[T]]:
        distrusted = self._kernel.distrusted if self._kernel else frozenset()
        if wrong := sorted(distrusted.intersection(operation.checked_as() for operation in operations)):
            self.trouble = f"RDKit computes {', '.join(wrong)}, since the kernel's values differ from its own here"
        return [each for each in operations if each.is_possible() and each.checked_as() not in distrusted]

    def _scan(self, batch: Batch, step: int, asked: Sequence[Operation[Any]], guard: Guard) -> _Scanned | None:
        self.discard_scan()
        with self._in_kernel(guard):
            scanner = self._scanner(batch.records.notation, step, asked)
            guard.enter_kernel(is_loading=False)
            adding_up = {operation for operation in scanner.operations if operation.adds_up}
            self._current = _Scanned(batch, scanner, scanner.scan(batch.structures()), adding_up)
        return self._current

    def _scanner(self, notation: Notation | None, step: int, asked: Sequence[Operation[Any]]) -> kernel.Scanner:
        assert self._kernel is not None and notation is not None, "the kernel is ready, and the records are molecules"
        key = notation, step, tuple(asked)
        if key not in self._scanners:
            self._scanners[key] = self._kernel.scanner(notation, self._trusted(self._run_from(step, asked, notation)))
        return self._scanners[key]

    def _run_from(self, first: int, asked: Sequence[Operation[Any]], notation: Notation) -> list[Operation[Any]]:
        """What is asked for comes first, so that nothing can stop a record before it."""
        run = list(asked)
        for step in range(first, len(self.operations)):
            converts = self._spells_smiles and notation == "molblock" and step == len(self.operations) - 1
            longer = list(dict.fromkeys((*run, *self.operations[step], *[SMILES] * converts)))
            queries = sum(len(each.gate.queries) for each in longer if isinstance(each, Matching))
            if len(longer) > kernel.MAX_OPERATIONS or queries > kernel.MAX_QUERIES:
                break
            run = longer
            if not self._is_foreseen[step]:
                break
        return run


def _positions(rows: Rows, among: Rows) -> Positions | None:
    """Both ascend."""
    if rows is among or np.array_equal(rows, among):
        return slice(None)
    if rows[0] < among[0] or rows[-1] > among[-1]:
        return None
    position_of = np.full(among[-1] - among[0] + 1, -1)
    position_of[among - among[0]] = np.arange(len(among))
    positions: Rows = position_of[rows - among[0]]
    return positions if positions.min() >= 0 else None
