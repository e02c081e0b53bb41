"""A text for stereo that RDKit's SMILES cannot be trusted with: the SMILES without stereo, and a layer after it.

A component's layer has a character for each of its atoms, in the order of the SMILES. Symmetry may let the atoms stand
in other places of that same SMILES, and then the least layer is taken. So the text does not depend on how it was found.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from rdkit import Chem

from .smiles_text import output_order
from .stereo import CENTRE, DOUBLE_BOND, Group, Mark, bonds_of, ends_of

_MOST_SYMMETRIES = 1000
_UNMARKED, _FIRST_RELATIVE = "0", ord("5")
_ABSOLUTE = {(CENTRE, "-"): "1", (CENTRE, "+"): "2", (DOUBLE_BOND, "-"): "3", (DOUBLE_BOND, "+"): "4"}

Bonds = Sequence[Mapping[int, object]]
"""For each atom, the kind of its bond to each neighbour."""


def suits_layers(mol: Chem.Mol, marks: Sequence[Mark]) -> bool:
    """Whether an atom's place says which mark it belongs to."""
    marked = [atom for mark in marks for atom in mark.atoms]
    ends = (mol.GetAtomWithIdx(atom) for mark in marks if mark.kind == DOUBLE_BOND for atom in mark.atoms)
    return (
        all(mark.kind in (CENTRE, DOUBLE_BOND) for mark in marks)
        and len(set(marked)) == len(marked)
        and all(sum(bond.GetBondType() == Chem.BondType.DOUBLE for bond in end.GetBonds()) == 1 for end in ends)
    )


def with_layers(
    graph: Chem.Mol, classes: Sequence[int], absolute: Sequence[Mark], groups: Sequence[Group]
) -> str | None:
    """None if it has too many symmetries. `graph` has no stereo, and only one component if there are groups."""
    texts, bonds = Chem.MolToSmiles(graph).split("."), _bonds(graph)
    marks = [*absolute, *(mark for group in groups for mark in group.marks)]
    pieces = []
    for text, atoms in zip(texts, _components(output_order(graph), bonds), strict=True):
        if marked := {classes[atom] for mark in marks for atom in mark.atoms if atom in atoms}:
            symmetries = list(islice(_symmetries(atoms, bonds, classes, marked), _MOST_SYMMETRIES + 1))
            if len(symmetries) > _MOST_SYMMETRIES:
                return None
            text += " " + min(_layer(places, absolute, groups) for places in symmetries)
        pieces.append(text)
    return ".".join(sorted(pieces))


def _bonds(graph: Chem.Mol) -> Bonds:
    bonds: list[dict[int, object]] = [{} for _ in range(graph.GetNumAtoms())]
    for bond in bonds_of(graph):
        (first, second), kind = ends_of(bond), bond.GetBondType()
        bonds[first][second], bonds[second][first] = (kind, False), (kind, kind == Chem.BondType.DATIVE)
    return bonds


def _components(order: Sequence[int], bonds: Bonds) -> list[dict[int, int | None]]:
    """The atoms of each as they are written, with the atom that each follows."""
    places = {atom: place for place, atom in enumerate(order)}
    components: list[dict[int, int | None]] = []
    for atom in order:
        parent = max(
            (other for other in bonds[atom] if places[other] < places[atom]), key=places.__getitem__, default=None
        )
        if parent is None:
            components.append({})
        components[-1][atom] = parent
    return components


def _core(parents: Mapping[int, int | None], bonds: Bonds, classes: Sequence[int], marked: set[int]) -> set[int]:
    """The atoms that are like a marked one, their neighbours, and the atoms that lead to those."""
    core = {each for atom in parents if classes[atom] in marked for each in (atom, *bonds[atom])}
    for atom, parent in reversed(list(parents.items())):
        if atom in core and parent is not None:
            core.add(parent)
    return core


def _symmetries(
    parents: Mapping[int, int | None], bonds: Bonds, classes: Sequence[int], marked: set[int]
) -> Iterator[dict[int, int]]:
    """Each atom's place in the SMILES, under one symmetry for each way to place the core."""
    core, places = _core(parents, bonds, classes, marked), {atom: place for place, atom in enumerate(parents)}
    sequence = sorted(parents, key=lambda atom: atom not in core)
    images: dict[int, int] = {}

    def candidates(atom: int) -> list[int]:
        placed = [(images[other], kind) for other, kind in bonds[atom].items() if other in images]
        alike = (each for each in (bonds[placed[0][0]] if placed else parents) if classes[each] == classes[atom])
        return [
            each
            for each in alike
            if each not in images.values() and all(bonds[each].get(other) == kind for other, kind in placed)
        ]

    untried = [candidates(sequence[0])]
    while untried:
        atom = sequence[len(untried) - 1]
        images.pop(atom, None)
        if not untried[-1]:
            untried.pop()
            continue
        images[atom] = untried[-1].pop()
        if len(untried) < len(sequence):
            untried.append(candidates(sequence[len(untried)]))
            continue
        yield {image: places[atom] for atom, image in images.items()}
        for choices in untried[len(core) :]:
            choices.clear()


def _layer(places: Mapping[int, int], absolute: Sequence[Mark], groups: Sequence[Group]) -> str:
    """Groups are numbered as they come, and a centre in one says whether it differs from the first of its group."""
    layer = [_UNMARKED] * len(places)
    for mark in (mark for mark in absolute if mark.middle in places):
        for atom in mark.atoms:
            layer[places[atom]] = _ABSOLUTE[mark.kind, mark.value(places)]
    for number, group in enumerate(sorted(groups, key=lambda group: min(places[mark.middle] for mark in group.marks))):
        for mark in group.facing(places).marks:
            code = 4 * number + 2 * (group.symbol == "&") + (mark.value(places) == "-")
            layer[places[mark.middle]] = chr(_FIRST_RELATIVE + code)
    return "".join(layer)
