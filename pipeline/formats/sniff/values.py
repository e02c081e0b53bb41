"""What the first values of a column say about it."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from ..molblocks import COUNTS_LINE
from ..structure_cells import INCHI_PREFIX, Spelling
from .names import names_smarts, names_structure, words

Cells = Sequence[Sequence[str]]
"""A few values of each column."""

# Also element symbols, flags and codes such as NO, CO and Y/N.
_DOUBTFUL = re.compile(r"[A-Za-z]{1,3}")
_INCHI = re.compile(re.escape(INCHI_PREFIX) + r"\S+")
QUERY_NAMES = ("smarts", "pattern", "query", "substructure", "smiles")


@lru_cache(maxsize=4096)
def spelling_of(text: str) -> Spelling | None:
    from ...chem.sniff import looks_like_smiles

    if _INCHI.fullmatch(text):
        return "inchi"
    if "\nM  END" in text and COUNTS_LINE.search(text.encode(errors="replace")):
        return "molblock"
    return "smiles" if looks_like_smiles(text) else None


def spelling_in(name: str, column: Sequence[str]) -> Spelling:
    """That of most of the values, or if none is a structure, that which the column's name suggests."""
    if found := Counter(filter(None, map(spelling_of, column))):
        return found.most_common(1)[0][0]
    return "inchi" if "inchi" in words(name) else "molblock" if re.search("file|block|ctab", words(name)) else "smiles"


def _is_query(text: str) -> bool:
    from ...chem.sniff import looks_like_smarts

    return spelling_of(text) == "smiles" or looks_like_smarts(text)


@dataclass(frozen=True)
class Language:
    """What a file's structures are written in: how to know one, and the name of a column of them."""

    spells: Callable[[str], bool]
    names: Callable[[str], bool]

    def is_certain(self, text: str) -> bool:
        return not _DOUBTFUL.fullmatch(text) and self.spells(text)

    def weight(self, column: Sequence[str]) -> float:
        """How many structures the column has. A doubtful one counts half."""
        return (sum(map(self.spells, column)) + sum(map(self.is_certain, column))) / 2

    def clearly_fills(self, column: Sequence[str]) -> bool:
        return any(map(self.is_certain, column)) and 5 * sum(map(self.spells, column)) >= sum(map(bool, column))

    def may_fill(self, column: Sequence[str]) -> bool:
        return self.clearly_fills(column) or 2 * sum(map(self.spells, column)) > sum(map(bool, column))

    def columns_in(self, cells: Cells) -> list[int]:
        """Those that hold structures, by the best test that any of them passes."""
        is_sign = self.spells if len(cells) == 1 else self.is_certain
        tests = self.clearly_fills, self.may_fill, lambda column: any(map(is_sign, column))
        return next(filter(None, ([at for at, column in enumerate(cells) if test(column)] for test in tests)), [])


def names_queries(name: str) -> bool:
    return (words(name) in QUERY_NAMES and not names_structure(name)) or names_smarts(name)


MOLECULES = Language(lambda text: spelling_of(text) is not None, names_structure)
QUERIES = Language(_is_query, lambda name: names_queries(name) or names_structure(name))
