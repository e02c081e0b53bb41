"""Python's side of a call into the kernel."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from rdkit import Chem

from ..chem.query import Gate
from ..records.batch import Notation, Spans
from . import layout
from .query.program import compile_gates

if TYPE_CHECKING:
    from .toolchain.machine import MachineCode

_NONMETALS = {0, 1, 2, 5, 6, 7, 8, 9, 10, 14, 15, 16, 17, 18, 33, 34, 35, 36, 52, 53, 54, 85, 86}
_LOWERCASE_SYMBOLS = ("b", "c", "n", "o", "p", "s", "si", "as", "se", "te")
_NO_STATE = -1


@dataclass(frozen=True)
class Scan:
    deferrals: NDArray[np.uint8]
    """For each record, 0 if it is decided, otherwise an index into DEFERRAL_REASONS."""
    passed: NDArray[np.uint8]
    """For each decided record, how many gates in a row it passed."""
    answers: NDArray[np.uint8]
    """By record and by query of all the gates in order: NO, YES, or UNSURE where it was not worked out.

    A deferred record's sure answers stand. A decided one has an answer to every query of each exhaustive gate that it
    reached.
    """
    elements: NDArray[np.int64]
    """Atoms by atomic number, with all hydrogens, in the decided records that passed every gate, if asked for."""


@cache
def _periodic_table() -> tuple[NDArray[np.void], dict[str, int]]:
    table = Chem.GetPeriodicTable()
    facts = np.zeros(layout.ELEMENT_COUNT, layout.PERIODIC)
    for element in range(layout.ELEMENT_COUNT):
        valences = list(table.GetValenceList(element))
        allowed = sum(1 << valence for valence in valences if valence >= 0)
        outer, isotope = table.GetNOuterElecs(element), table.GetMostCommonIsotope(element)
        facts[element] = allowed, valences[0], valences[-1], outer, element not in _NONMETALS, isotope
    symbols = {table.GetElementSymbol(element): element for element in range(1, layout.ELEMENT_COUNT)}
    symbols |= {symbol: symbols[symbol.title()] for symbol in _LOWERCASE_SYMBOLS}
    return facts, {symbol: element for symbol, element in symbols.items() if len(symbol) <= 2}


def new_molecule() -> NDArray[np.void]:
    memory = layout.allocate(layout.MOLECULE)
    molecule = memory[0]
    molecule["periodic"], symbols = _periodic_table()
    for symbol, element in symbols.items():
        molecule["symbols"][tuple(symbol.encode().ljust(2, b"\0"))] = element
    molecule["valence_memo"]["key"] = molecule["electron_memo"]["key"] = _NO_STATE
    return memory


class Scanner:
    """A set of gates, with the scratch memory to run them. For one thread at a time."""

    def __init__(
        self, kernel: Kernel, gates: Sequence[Gate], count_elements: bool, always_needs: int | None = None
    ) -> None:
        self._code = kernel.code
        self._molecule = new_molecule()
        self._program = compile_gates(gates)
        self._program["needs"] |= always_needs or 0
        self._query_count = sum(len(gate.queries) for gate in gates)
        self._block = np.zeros(1, layout.BLOCK_SCAN)
        self._block["molfiles"] = kernel.notation == "molblock"
        self._block["count_elements"] = count_elements
        self._block["always_prepare"] = always_needs is not None

    @property
    def needs(self) -> int:
        """How much of a molecule the queries look at, as `layout.NEEDS_*` bits."""
        return int(self._program[0]["needs"])

    @property
    def molecule(self) -> np.void:
        """The `layout.MOLECULE` as the last record left it."""
        molecule: np.void = self._molecule[0]
        return molecule

    def scan(self, structures: Spans) -> Scan:
        count = len(structures)
        data = np.ascontiguousarray(structures.data, np.uint8)
        starts, ends = (np.ascontiguousarray(edges, np.int64) for edges in (structures.starts, structures.ends))
        if len(ends) != count:
            raise ValueError("every span needs a start and an end")
        deferrals, passed = np.empty(count, np.uint8), np.empty(count, np.uint8)
        answers = np.full((count, self._query_count), layout.UNSURE, np.uint8)
        block = self._block[0]
        block["data"], block["starts"], block["ends"] = data.ctypes.data, starts.ctypes.data, ends.ctypes.data
        block["deferrals"], block["passed"] = deferrals.ctypes.data, passed.ctypes.data
        block["answers"] = answers.ctypes.data
        block["data_size"], block["record_count"], block["elements"] = len(data), count, 0
        self._code.scan(self._molecule.ctypes.data, self._program.ctypes.data, self._block.ctypes.data)
        return Scan(deferrals, passed, answers, block["elements"].copy())


@dataclass(frozen=True)
class Kernel:
    code: MachineCode
    notation: Notation

    def scanner(self, gates: Sequence[Gate], count_elements: bool) -> Scanner:
        return Scanner(self, gates, count_elements)

    def perceiver(self, needs: int = layout.NEEDS_RING_SET | layout.NEEDS_AROMATICITY) -> Scanner:
        """A scanner that perceives every record and matches nothing, for comparisons and profiles."""
        return Scanner(self, [], False, needs)
