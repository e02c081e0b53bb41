"""Python's side of the entry point for simple descriptors."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from rdkit import Chem, rdBase

from ...chem.descriptors import measured_descriptors
from ...records.batch import TEXT, Notation, Spans
from .. import layout, load_entry_point
from ..errors import KernelUnavailable, unavailable_on_error
from ..scanner import new_molecule
from .layout import COUNTS, MAX_FORMULA_LENGTH, MAX_ISOTOPE, MEASURES

# The order of the sum, isotopes, hydrogens that stay atoms, the order and charge of a formula, and a cage's rings.
_CASES = "CC(=O)Oc1ccccc1C(=O)O CN1C=NC2=C1C(=O)N(C)C(=O)N2C [2H]O[13CH3] [H][H] Cl [BH4-] [Fe+3] ClCBr C1CC2CCC1CC2"

Measured = tuple[NDArray[np.uint8], dict[str, pa.Array]]
"""Each record's reason to be deferred, or 0, and the named measures of the decided ones."""


def _new_block() -> NDArray[np.void]:
    memory = layout.allocate(MEASURES)
    block, table = memory[0], Chem.GetPeriodicTable()
    symbols = {element: table.GetElementSymbol(element) for element in range(1, layout.ELEMENT_COUNT)}
    block["formula_order"] = sorted(symbols, key=lambda z: (z != layout.CARBON, z != layout.HYDROGEN, symbols[z]))
    for element, symbol in symbols.items():
        if len(symbol) <= 2:
            block["symbols"][element] = list(symbol.encode().ljust(2, b"\0"))
            block["masses"][element, 0] = table.GetAtomicWeight(element)
            likely = range(2 * element - 1, min(3 * element + 1, MAX_ISOTOPE))  # RDKit gets any others
            block["masses"][element, likely] = [table.GetMassForIsotope(element, isotope) for isotope in likely]
    return memory


class Measurer:
    """For one thread at a time."""

    def __init__(self) -> None:
        self._code = load_entry_point("compute.driver")
        self._molecule, self._block = new_molecule(), _new_block()
        self._program = layout.allocate(layout.PROGRAM)

    def measure(self, structures: Spans, notation: Notation, names: Collection[str]) -> Measured:
        size = len(structures)
        arrays: dict[str, NDArray[Any]] = {
            "data": np.ascontiguousarray(structures.data, np.uint8),
            "starts": np.ascontiguousarray(structures.starts, np.int64),
            "ends": np.ascontiguousarray(structures.ends, np.int64),
            "deferrals": np.empty(size, np.uint8),
            "weights": np.empty(size, np.float64),
            "counts": np.zeros((size, len(COUNTS)), np.int64),
            "formulas": np.empty(size * MAX_FORMULA_LENGTH if "formula" in names else 0, np.uint8),
            "formula_edges": np.zeros(size + 1, np.int64),
        }
        block = self._block[0]
        for name, array in arrays.items():
            block[name] = array.ctypes.data
        block["data_size"], block["record_count"], block["molfiles"] = len(structures.data), size, notation != "smiles"
        block["wants_rings"], block["wants_formula"] = "rings" in names, "formula" in names
        self._code.scan(self._molecule.ctypes.data, self._program.ctypes.data, self._block.ctypes.data)
        formulas = [None, pa.py_buffer(arrays["formula_edges"]), pa.py_buffer(arrays["formulas"])]
        numbers = {"mw": arrays["weights"], **dict(zip(COUNTS, arrays["counts"].T, strict=True))}
        return arrays["deferrals"], {
            name: pa.Array.from_buffers(TEXT, size, formulas) if name == "formula" else pa.array(numbers[name])
            for name in names
        }


@unavailable_on_error("its descriptors could not be checked")
def checked_measurer() -> Measurer:
    """Raises `KernelUnavailable` if the installed RDKit computes these descriptors in another way."""
    measurer, cases, descriptors = Measurer(), _CASES.split(), measured_descriptors()
    _, found = measurer.measure(Spans.from_texts(cases), "smiles", descriptors)
    with rdBase.BlockLogs():
        molecules = list(map(Chem.MolFromSmiles, cases))
    for name, descriptor in descriptors.items():
        if found[name].to_pylist() != [descriptor.kind(descriptor.function(mol)) for mol in molecules]:
            raise KernelUnavailable(f"it disagrees with RDKit {rdBase.rdkitVersion} on `{name}`")
    return measurer
