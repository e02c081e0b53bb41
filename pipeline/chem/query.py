"""A substructure query, and what it means for a molecule to match it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from rdkit import Chem, rdBase

from ..errors import UsageError
from .logs import first_error

QueryLanguage = Literal["smarts", "smiles"]

_MATCHING = Chem.SubstructMatchParameters()
_MATCHING.useChirality = True
_MATCHING.maxRecursiveMatches = 2**31 - 1


@dataclass(frozen=True)
class Query:
    text: str
    pattern: Chem.Mol
    adds_hydrogens: bool
    """The pattern has hydrogens that cannot be merged, as in `[#1,#8]`, so molecules get theirs added."""

    @classmethod
    def parse(cls, text: str, language: QueryLanguage = "smarts") -> Query:
        def read() -> Chem.Mol | None:
            return Chem.MolFromSmarts(text, mergeHs=True) if language == "smarts" else Chem.MolFromSmiles(text)

        with rdBase.BlockLogs():
            pattern = read()
        if pattern is None:
            raise UsageError(f"{text} is not valid {language.upper()}: {first_error(read)}")
        if not pattern.GetNumAtoms():
            raise UsageError("the query is empty")
        _, unmergeable = Chem.HasQueryHs(pattern)
        return cls(text, pattern, unmergeable)

    def matches(self, mol: Chem.Mol) -> bool:
        return bool((Chem.AddHs(mol) if self.adds_hydrogens else mol).HasSubstructMatch(self.pattern, _MATCHING))


def spelling_of(mol: Chem.Mol) -> tuple[str, QueryLanguage]:
    """A molecule as the text of a query that matches what it does."""
    if mol.HasQuery():
        return str(Chem.MolToSmarts(mol)), "smarts"
    return str(Chem.MolToSmiles(mol)), "smiles"


@dataclass(frozen=True)
class Gate:
    """Queries that together let a molecule through or stop it."""

    queries: tuple[Query, ...]
    needs_all: bool = False
    inverted: bool = False
    exhaustive: bool = False
    """Every query's answer is wanted, not only whether the molecule passes."""
