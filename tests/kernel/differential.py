"""The kernel against RDKit. Each comparison lists the differences and counts what the kernel decided.

Every expected value is asked of RDKit here. The package's own way to ask it could share a mistake with the kernel.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from rdkit import Chem, rdBase

from molbag import kernel
from molbag.chem.query import Gate, Query, QueryLanguage
from molbag.kernel.operations import ElementCounts, Matching
from molbag.kernel.selfcheck import Perception, kernel_facts
from molbag.records.batch import Notation, Spans

_MATCHING = Chem.SubstructMatchParameters()
_MATCHING.useChirality, _MATCHING.maxRecursiveMatches = True, 10**9


@dataclass
class Outcome:
    valid: int = 0
    """Records that RDKit accepts, or pairs of such a record and a query."""
    decided: int = 0
    hits: int = 0
    differences: list[str] = field(default_factory=list)

    def add(self, other: "Outcome") -> None:
        self.valid += other.valid
        self.decided += other.decided
        self.hits += other.hits
        self.differences += other.differences

    @property
    def share_decided(self) -> float:
        return self.decided / max(self.valid, 1)


def assert_same(outcome: Outcome, share_decided: float) -> None:
    """A kernel that defers everything has no differences, so it must also have decided enough."""
    assert not outcome.differences, "\n".join(sorted(outcome.differences, key=len)[:20])
    assert outcome.decided, "the kernel decided nothing"
    assert outcome.share_decided >= share_decided, f"the kernel decided only {outcome.decided} of {outcome.valid}"


def read(text: str | bytes, notation: Notation) -> Chem.Mol | None:
    """None for whatever is not a molecule."""
    try:
        with rdBase.BlockLogs():
            mol = (Chem.MolFromSmiles if notation == "smiles" else Chem.MolFromMolBlock)(text)
    except (RuntimeError, ValueError, IndexError):
        return None
    return mol if mol is not None and mol.GetNumAtoms() else None


def read_valid(texts: Sequence[str], notation: Notation) -> list[Chem.Mol]:
    return [mol for text in texts if (mol := read(text, notation))]


def count_elements(mol: Chem.Mol) -> list[int]:
    counts = [0] * 119
    for atom in map(mol.GetAtomWithIdx, range(mol.GetNumAtoms())):
        counts[atom.GetAtomicNum()] += 1
        counts[1] += atom.GetTotalNumHs()
    return counts


def _facts(mol: Chem.Mol) -> tuple[list, dict, list]:
    """Atoms, bonds and rings, in the form of `kernel_facts`."""
    info, atoms, bonds = mol.GetRingInfo(), [], {}
    for number in range(mol.GetNumAtoms()):
        atom = mol.GetAtomWithIdx(number)
        given = atom.GetAtomicNum(), atom.GetFormalCharge(), atom.GetIsotope()
        derived = atom.GetTotalNumHs(), atom.GetNumRadicalElectrons(), atom.GetDegree(), atom.GetTotalValence()
        atoms.append((*given, *derived, atom.GetIsAromatic(), info.NumAtomRings(number), info.MinAtomRingSize(number)))
    for bond in map(mol.GetBondWithIdx, range(mol.GetNumBonds())):
        bonds[tuple(sorted((bond.GetBeginAtomIdx(), bond.GetEndAtomIdx())))] = bond.GetBondType().name, bond.IsInRing()
    ends = list(bonds)
    return atoms, bonds, sorted(sorted(ends[number] for number in ring) for ring in info.BondRings())


class RDKitSearch:
    """As docs/jobs.md defines a search: with stereo, and with a query's hydrogens merged where they can be."""

    def __init__(self, texts: Sequence[str], language: QueryLanguage = "smarts") -> None:
        with rdBase.BlockLogs():
            patterns = [
                Chem.MolFromSmarts(text, mergeHs=True) if language == "smarts" else Chem.MolFromSmiles(text)
                for text in texts
            ]
        self._patterns = [(pattern, Chem.HasQueryHs(pattern)[1]) for pattern in patterns]

    def answers(self, mol: Chem.Mol, wanted: Sequence[bool] | None = None) -> list[bool]:
        """False for each query that is not wanted. RDKit can take minutes over what the kernel has deferred."""
        forms = mol, Chem.AddHs(mol)
        return [
            is_wanted and forms[needs_hydrogens].HasSubstructMatch(pattern, _MATCHING)
            for (pattern, needs_hydrogens), is_wanted in zip(
                self._patterns, wanted or [True] * len(self._patterns), strict=True
            )
        ]


def ask(operation, texts: Spans | Sequence[str | bytes], notation: Notation = "smiles") -> kernel.Findings:
    spans = texts if isinstance(texts, Spans) else Spans.from_texts(texts)
    return kernel.load().scanner(notation, [operation]).scan(spans).findings(operation)


def compare_molecules(texts: Sequence[str | bytes], notation: Notation) -> Outcome:
    """Acceptance and element counts, which need no perception, then every atom, bond and ring."""
    counting, outcome = ElementCounts(), Outcome()
    counter, perceiver = (kernel.load().scanner(notation, [operation]) for operation in (counting, Perception()))
    for text in texts:
        mol, counted = read(text, notation), counter.scan(Spans.from_texts([text])).findings(counting)
        outcome.valid += mol is not None
        if counted.deferrals[0]:
            continue
        if mol is None:
            outcome.differences.append(f"accepted what RDKit refuses: {text!r}")
        elif counted.result.tolist() != count_elements(mol):
            outcome.differences.append(f"other elements: {text!r}")
        elif facts := kernel_facts(perceiver, text):
            outcome.decided += 1
            if facts != _facts(mol):
                outcome.differences.append(f"other atoms, bonds or rings: {text!r}")
    return outcome


def compare_hits(
    queries: Sequence[Query], texts: Sequence[str], notation: Notation, language: QueryLanguage = "smarts"
) -> Outcome:
    """Match all the queries at once and each alone, which differ in their screens and in how much they perceive."""
    spans, outcome = Spans.from_texts(texts), Outcome()
    together = ask(Matching(Gate(tuple(queries), exhaustive=True)), spans, notation).result.answers
    alone = np.hstack([ask(Matching(Gate((query,))), spans, notation).result.answers for query in queries])
    rdkit = RDKitSearch([query.text for query in queries], language)
    for text, answers in zip(texts, np.stack([alone, together], axis=1), strict=True):
        mol, is_sure = read(text, notation), answers != kernel.UNSURE
        if mol is None:
            outcome.differences += [f"answered for what RDKit refuses: {text!r}"] * bool(is_sure.any())
            continue
        expected = np.array(rdkit.answers(mol, is_sure.any(axis=0).tolist()))
        outcome.add(Outcome(len(queries), int(is_sure.all(axis=0).sum()), int(expected.sum())))
        for index in np.flatnonzero((is_sure & (answers != expected)).any(axis=0)):
            outcome.differences.append(f"{queries[index].text}: RDKit says {expected[index]}: {text!r}")
    return outcome
