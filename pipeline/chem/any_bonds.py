"""A SMILES in which no "any" bond closes a ring. RDKit writes `~1`, but reads it as a single bond."""

from __future__ import annotations

import re

from rdkit import Chem

from .stereo import bonds_of, ends_of

_FIRST_LABEL = 9000
_STUB = re.compile(r"(\()?([-=#/\\<>]*)\[9(\d{3})\*\](?(1)\))")


def smiles_with_any_bonds(mol: Chem.Mol) -> str:
    """Other bonds are cut until no ring is left, and the two stubs of each become its ring closure."""
    ranks = list(Chem.CanonicalRankAtoms(mol))
    mol = Chem.RenumberAtoms(mol, sorted(range(len(ranks)), key=ranks.__getitem__))
    Chem.Kekulize(mol, clearAromaticFlags=True)
    if not (closures := _closures(mol)):
        return str(Chem.MolToSmiles(mol))
    labels = [(_FIRST_LABEL + number,) * 2 for number in range(1, len(closures) + 1)]
    tree = Chem.FragmentOnBonds(mol, closures, dummyLabels=labels)
    roots = [atoms[0] for atoms in Chem.GetMolFrags(mol)]
    stubs = range(len(ranks), tree.GetNumAtoms())  # before the other branches, where a closure must stand
    tree = Chem.RenumberAtoms(tree, list(dict.fromkeys([*roots, *stubs, *range(len(ranks))])))
    return _STUB.sub(lambda stub: stub[2] + _closure(int(stub[3])), Chem.MolToSmiles(tree, canonical=False))


def _closures(mol: Chem.Mol) -> list[int]:
    """The bonds outside a spanning tree that takes "any" bonds first, and single bonds last."""

    def priority(bond: Chem.Bond) -> tuple[bool, bool, list[int]]:
        kind = bond.GetBondType()
        return kind != Chem.BondType.UNSPECIFIED, kind == Chem.BondType.SINGLE, sorted(ends_of(bond))

    trees, closures = list(range(mol.GetNumAtoms())), []
    for bond in sorted(bonds_of(mol), key=priority):
        one, other = (trees[atom] for atom in ends_of(bond))
        if one == other:
            closures.append(bond.GetIdx())
        trees = [one if tree == other else tree for tree in trees]
    return closures


def _closure(number: int) -> str:
    return str(number) if number < 10 else f"%{number}" if number < 100 else f"%({number})"
