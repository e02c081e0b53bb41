"""A canonical numbering for the molecules whose canonical SMILES depends on their atom order, or leaves something out.

RDKit ranks the bare graph. Where atoms that bear on stereo or an annotation are tied, each is put first in turn, and
the numbering with the least description wins. A description is complete, so two substances never share one.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from rdkit import Chem

from ..errors import RecordError
from .annotations import Annotation
from .stereo import AXIS, Group, Labels, Mark, atoms_of, bonds_of, symmetry_classes

_MOST_NUMBERINGS = 2000


class Numbering(NamedTuple):
    description: str
    labels: dict[int, int]
    """From 1, for the atoms that matter."""


def bare_graph(mol: Chem.Mol) -> Chem.RWMol:
    bare = Chem.RWMol(mol)
    bare.SetStereoGroups([])
    for atom in atoms_of(bare):
        atom.SetChiralTag(Chem.ChiralType.CHI_UNSPECIFIED)
        atom.SetAtomMapNum(0)
    for bond in bonds_of(bare):
        bond.SetStereo(Chem.BondStereo.STEREONONE)
        bond.SetBondDir(Chem.BondDir.NONE)
    return bare


@dataclass
class NumberingSearch:
    graph: Chem.RWMol
    """From `bare_graph`. Its atom map numbers are scratch."""
    absolute: Sequence[Mark]
    groups: Sequence[Group]
    annotations: Sequence[Annotation]

    def best(self) -> Numbering:
        roles: dict[int, list[str]] = {atom: [] for mark in self._marks for side in mark.sides for atom in side}
        for kind, atoms in self._roles():
            for atom in atoms:
                roles.setdefault(atom, []).append(kind)
        numberings = self._numberings(self._refined(_in_order({atom: sorted(kinds) for atom, kinds in roles.items()})))
        best = min(islice(numberings, _MOST_NUMBERINGS), key=lambda numbering: numbering.description)
        if next(numberings, None):  # the best so far would depend on the atom order
            raise RecordError(f"its stereo is too symmetric to identify: it has over {_MOST_NUMBERINGS:,} numberings")
        return best

    def atom_order(self, numbering: Numbering) -> list[int]:
        """Of all atoms, fragment by fragment."""
        ranks = list(Chem.CanonicalRankAtoms(self._labelled(numbering.labels), includeChirality=False))
        fragments = [sorted(atoms, key=ranks.__getitem__) for atoms in Chem.GetMolFrags(self.graph)]
        return [atom for atoms in sorted(fragments, key=lambda atoms: ranks[atoms[0]]) for atom in atoms]

    @cached_property
    def _marks(self) -> list[Mark]:
        return [*self.absolute, *(mark for group in self.groups for mark in group.marks)]

    def _roles(self) -> Iterator[tuple[str, tuple[int, ...]]]:
        yield from ((mark.kind, mark.atoms) for mark in self.absolute)
        yield from ((f"{each.symbol}{len(each.marks)}", mark.atoms) for each in self.groups for mark in each.marks)
        yield from ((f"{each.kind} {each.text}", each.atoms) for each in self.annotations)

    def _numberings(self, labels: dict[int, int]) -> Iterator[Numbering]:
        """The labels are refined."""
        if not (ties := {label for label, count in Counter(labels.values()).items() if count > 1}):
            yield Numbering(self._description(labels), labels)
            return
        if self._is_told_by(labels):
            ranks = list(Chem.CanonicalRankAtoms(self._labelled(labels), includeChirality=False))
            yield from self._numberings(_in_order({atom: (label, ranks[atom]) for atom, label in labels.items()}))
            return
        seen = set()
        for branch in map(self._numberings, self._best_choices(labels, ties)):
            first = next(branch)
            if first.description not in seen:  # or else a symmetry maps the whole branch onto an earlier one
                seen.add(first.description)
                yield first
                yield from branch

    def _best_choices(self, labels: dict[int, int], ties: set[int]) -> list[dict[int, int]]:
        """The labels with one tied atom put first. Only the choices that settle the least description are followed.

        Otherwise each cis or trans ring would double the search, as its two ways round give opposite signs.
        """
        unsettled = [mark for mark in self.absolute if not mark.is_settled_by(labels)]
        sides = (Counter(labels[atom] for atom in side) for mark in unsettled for side in mark.sides)
        tied = min({label for side in sides for label, count in side.items() if count > 1} or ties)
        choices = [
            self._refined(_in_order({atom: (label, atom != chosen) for atom, label in labels.items()}))
            for chosen in labels
            if labels[chosen] == tied
        ]
        settled = [described([mark for mark in self.absolute if mark.is_settled_by(each)], each) for each in choices]
        least = min(settled)
        return [choice for choice, description in zip(choices, settled, strict=True) if description == least]

    def _is_told_by(self, labels: dict[int, int]) -> bool:
        """Whether refined labels hold all the stereo, so that RDKit can break the ties as in a molecule without any."""
        marked = [atom for mark in self.absolute for atom in mark.atoms]
        return (
            not (self.groups or self.annotations)
            and len(set(marked)) == len(marked)
            and all(mark.kind != AXIS and mark.is_settled_by(labels) for mark in self.absolute)
        )

    def _refined(self, labels: dict[int, int]) -> dict[int, int]:
        """Split the ties that the graph and the absolute stereo can split."""
        while (count := len(set(labels.values()))) < len(labels):
            ranks = symmetry_classes(self._labelled(labels))
            settled = (mark for mark in self.absolute if mark.is_settled_by(labels))
            values = sorted((mark.value(labels), atom) for mark in settled for atom in mark.atoms)
            senses = {atom: value for value, atom in values}
            labels = _in_order({atom: (label, ranks[atom], senses.get(atom, "")) for atom, label in labels.items()})
            if len(set(labels.values())) == count:
                break
        return labels

    def _labelled(self, labels: Mapping[int, int]) -> Chem.RWMol:
        for atom, label in labels.items():
            self.graph.GetAtomWithIdx(atom).SetAtomMapNum(label)
        return self.graph

    def _description(self, labels: dict[int, int]) -> str:
        groups = sorted((group.symbol, described(group.facing(labels).marks, labels)) for group in self.groups)
        notes = sorted((each.kind, each.text, sorted(labels[atom] for atom in each.atoms)) for each in self.annotations)
        return f"{Chem.MolToSmiles(self._labelled(labels))} {described(self.absolute, labels)} {groups} {notes}"


def described(marks: Sequence[Mark], labels: Labels) -> list[tuple[list[int], str]]:
    return sorted((mark.place(labels), mark.value(labels)) for mark in marks)


def _in_order(keys: Mapping[int, Any]) -> dict[int, int]:
    """For each atom, one more than the number of atoms with a lower key."""
    ordered = sorted(keys.values())
    return {atom: ordered.index(key) + 1 for atom, key in keys.items()}
