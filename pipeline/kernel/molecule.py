"""Makes a new `layout.Molecule` ready for the compiled code, with the facts that it takes from RDKit."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from rdkit import Chem

from . import layout
from .structs import dtype_of

_NONMETALS = {0, 1, 2, 5, 6, 7, 8, 9, 10, 14, 15, 16, 17, 18, 33, 34, 35, 36, 52, 53, 54, 85, 86}
_LOWERCASE_SYMBOLS = ("b", "c", "n", "o", "p", "s", "si", "as", "se", "te")
_NO_STATE = -1


@cache
def _periodic_table() -> tuple[NDArray[np.void], dict[str, int]]:
    table = Chem.GetPeriodicTable()
    facts = np.zeros(layout.ELEMENT_COUNT, dtype_of(layout.Periodic))
    for element in range(layout.ELEMENT_COUNT):
        valences = list(table.GetValenceList(element))
        allowed = sum(1 << valence for valence in valences if valence >= 0)
        outer, isotope = table.GetNOuterElecs(element), table.GetMostCommonIsotope(element)
        facts[element] = allowed, valences[0], valences[-1], outer, element not in _NONMETALS, isotope
    symbols = {table.GetElementSymbol(element): element for element in range(1, layout.ELEMENT_COUNT)}
    symbols |= {symbol: symbols[symbol.title()] for symbol in _LOWERCASE_SYMBOLS}
    return facts, {symbol: element for symbol, element in symbols.items() if len(symbol) <= 2}


def set_up(molecule: np.void, from_molfile: bool) -> None:
    molecule["from_molfile"] = from_molfile
    molecule["periodic"], symbols = _periodic_table()
    for symbol, element in symbols.items():
        molecule["symbols"][tuple(symbol.encode().ljust(2, b"\0"))] = element
    molecule["valence_memo"]["key"] = molecule["electron_memo"]["key"] = _NO_STATE
