"""The text of a SMILES: its CXSMILES block, its order of atoms, and the marks that RDKit leaves out."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import NamedTuple

from rdkit import Chem

from .stereo import CENTRE, Mark

_TOKEN = re.compile(
    r"(?P<bond>[-=#$:~/\\<>]*)(?:(?P<atom>\[[^]]*\]|Cl|Br|[A-Za-z*])|(?P<ring>%\(\d+\)|%\d\d|\d))|[().]"
)
_SLASHES = ("\\", "/")


def with_fields(smiles: str, fields: Sequence[str]) -> str:
    """They join its CXSMILES block, or start one."""
    if not fields:
        return smiles
    return f"{smiles[:-1] + ',' if smiles.endswith('|') else smiles + ' |'}{','.join(fields)}|"


def output_order(mol: Chem.Mol, of: str = "Atom") -> list[int]:
    """The indices of the atoms or bonds, as the SMILES that RDKit last made of the molecule has them."""
    return [int(index) for index in mol.GetProp(f"_smiles{of}OutputOrder").strip("[]").split(",") if index]


class _Link(NamedTuple):
    """One end of a bond."""

    neighbour: int
    token: re.Match[str]
    """It starts with the bond's symbol, if the text has one."""
    is_forwards: bool
    """Whether the symbol is read from this end to the neighbour."""


class SmilesText:
    """The marks of allenes, cumulenes and centres with a lone pair, whose meaning lies in the text's order."""

    def __init__(self, smiles: str) -> None:
        self.smiles = smiles
        self._atoms: list[re.Match[str]] = []
        self._links: list[list[_Link]] = []
        path: list[int | None] = [None]
        rings: dict[int, tuple[int, re.Match[str]]] = {}
        for token in _TOKEN.finditer(smiles.split()[0]):
            last = path[-1]
            if token["atom"]:
                path[-1] = atom = len(self._atoms)
                self._atoms.append(token)
                self._links.append([])
                if last is not None:
                    self._link(last, atom, token)
            elif token["ring"] and last is not None:
                if opened := rings.pop(number := int(token["ring"].strip("%()")), None):
                    self._link(last, opened[0], token)
                    self._link(opened[0], last, opened[1])
                else:
                    rings[number] = last, token
            else:
                path = {"(": [*path, last], ")": path[:-1], ".": [*path[:-1], None]}[token[0]]

    def _link(self, atom: int, neighbour: int, token: re.Match[str]) -> None:
        self._links[atom].append(_Link(neighbour, token, True))
        self._links[neighbour].append(_Link(atom, token, False))

    def sense_of(self, mark: Mark) -> bool | None:
        """What the text says of a centre or a chain of double bonds, for the order of neighbours in the mark."""
        if mark.is_chiral:
            tag = re.search("@(@|AL2)?", self._atoms[mark.middle]["atom"])
            return tag and bool(tag[1]) != self._is_odd(mark)
        first, second = (self._is_up(end, side) for end, side in zip(mark.ends, mark.sides, strict=True))
        return None if first is None or second is None else first == second

    def _is_odd(self, mark: Mark) -> bool:
        """Whether the text's order of the neighbours is an odd permutation. Hydrogen or a lone pair is at its atom."""
        swaps, corners = 0, 4 if mark.kind == CENTRE else 2
        for end, side in zip(mark.ends, mark.sides, strict=False):
            own = [link for link in self._links[end] if link.is_forwards or link.token["atom"]]
            places = {link.neighbour: link.token.start() for link in own}
            order = [*(places[atom] for atom in side), self._atoms[end].start() + 0.5][:corners]
            swaps += sum(first > second for first, second in combinations(order, 2))
        return swaps % 2 == 1

    def _is_up(self, end: int, side: Sequence[int]) -> bool | None:
        """Whether a slash puts the first of the neighbours above the chain."""
        for neighbour, token, is_forwards in self._links[end]:
            if token["bond"] in _SLASHES:
                return (token["bond"] == "/") ^ (not is_forwards) ^ (neighbour != side[0])
        return None

    def marked(self, mark: Mark) -> str:
        """The text with one more mark. Slashes that it has on both ends stay, so the result needs a check."""
        if mark.is_chiral:
            token, tag = self._atoms[mark.middle], "@@" if mark.sense != self._is_odd(mark) else "@"
            atom = re.sub("([CN])@*", rf"\1{tag}", token["atom"].strip("[]"))
            return f"{self.smiles[: token.start('atom')]}[{atom}]{self.smiles[token.end() :]}"
        for end, side in zip(mark.ends, mark.sides, strict=True):
            if self._is_up(end, side) is None:
                token = next(link.token for link in self._links[end] if link.neighbour == side[0])
                tries = (self.smiles[: token.start()] + slash + self.smiles[token.end("bond") :] for slash in "/\\")
                return next(t for t in map(SmilesText, tries) if t.sense_of(mark) in (None, mark.sense)).marked(mark)
        return self.smiles


def with_marks(smiles: str, marks: Iterable[Mark]) -> str:
    """The marks number the atoms as the text does."""
    for mark in marks:
        smiles = SmilesText(smiles).marked(mark)
    return smiles
