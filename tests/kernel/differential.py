"""The kernel against RDKit. Each comparison lists the differences and counts what the kernel decided."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from rdkit import Chem

from molbag import kernel
from molbag.chem.query import Gate, Query
from molbag.kernel.selfcheck import kernel_facts, rdkit_facts, read_with_rdkit
from molbag.records.batch import Notation, Spans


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


def read(text: str | bytes, notation: Notation) -> Chem.Mol | None:
    """None for whatever is not a molecule."""
    try:
        mol = read_with_rdkit(text, notation)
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


def compare_molecules(texts: Sequence[str | bytes], notation: Notation) -> Outcome:
    """Acceptance and element counts, which need no perception, then every atom, bond and ring."""
    loaded = kernel.load(notation)
    counter, perceiver, outcome = loaded.scanner([], count_elements=True), loaded.perceiver(), Outcome()
    for text in texts:
        mol, counted = read(text, notation), counter.scan(Spans.from_texts([text]))
        outcome.valid += mol is not None
        if counted.deferrals[0]:
            continue
        if mol is None:
            outcome.differences.append(f"accepted what RDKit refuses: {text!r}")
        elif counted.elements.tolist() != count_elements(mol):
            outcome.differences.append(f"other elements: {text!r}")
        elif facts := kernel_facts(perceiver, text):
            outcome.decided += 1
            if facts != rdkit_facts(mol):
                outcome.differences.append(f"other atoms, bonds or rings: {text!r}")
    return outcome


def compare_hits(queries: Sequence[Query], texts: Sequence[str], notation: Notation) -> Outcome:
    """Match all the queries at once and each alone, which differ in their screens and in how much they perceive."""
    loaded, spans, outcome = kernel.load(notation), Spans.from_texts(texts), Outcome()
    together = loaded.scanner([Gate(tuple(queries), exhaustive=True)], False).scan(spans).answers
    alone = np.hstack([loaded.scanner([Gate((query,))], False).scan(spans).answers for query in queries])
    for text, answers in zip(texts, np.stack([alone, together], axis=1), strict=True):
        mol, is_sure = read(text, notation), answers != kernel.UNSURE
        if mol is None:
            outcome.differences += [f"answered for what RDKit refuses: {text!r}"] * bool(is_sure.any())
            continue
        wanted = is_sure.any(axis=0).tolist()
        expected = np.array([sure and query.matches(mol) for query, sure in zip(queries, wanted, strict=True)])
        outcome.add(Outcome(len(queries), int(is_sure.all(axis=0).sum()), int(expected.sum())))
        for index in np.flatnonzero((is_sure & (answers != expected)).any(axis=0)):
            outcome.differences.append(f"{queries[index].text}: RDKit says {expected[index]}: {text!r}")
    return outcome
