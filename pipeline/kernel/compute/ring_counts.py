"""Compiled: the number of rings of each kind."""

from ..layout import CARBON, IN_RING, SINGLE, Molecule, Ring
from ..perceive.aromaticity import is_aromatic
from ..toolchain.jit import compiled

# A ring has one of these if any of its bonds has it.
ALIPHATIC, UNSATURATED, HETERO = 1, 2, 4


@compiled
def _kind(mol: Molecule, ring: Ring) -> int:
    kind = 0
    for place in range(ring.start, ring.start + ring.size):
        bond = mol.bonds[mol.members[place]]
        is_hetero = (mol.atoms[bond.first].element != CARBON) | (mol.atoms[bond.second].element != CARBON)
        kind |= ALIPHATIC * (not is_aromatic(bond)) | UNSATURATED * (bond.kind != SINGLE | IN_RING) | HETERO * is_hetero
    return kind


@compiled
def _count(mol: Molecule, having: int, lacking: int) -> int:
    count = 0
    for index in range(mol.ring_count):
        count += _kind(mol, mol.rings[index]) & (having | lacking) == having
    return count


@compiled
def rings(mol: Molecule) -> int:
    return mol.ring_count


@compiled
def heterocycles(mol: Molecule) -> int:
    return _count(mol, HETERO, 0)


@compiled
def aromatic_rings(mol: Molecule) -> int:
    return _count(mol, 0, ALIPHATIC)


@compiled
def aromatic_carbocycles(mol: Molecule) -> int:
    return _count(mol, 0, ALIPHATIC | HETERO)


@compiled
def aromatic_heterocycles(mol: Molecule) -> int:
    return _count(mol, HETERO, ALIPHATIC)


@compiled
def aliphatic_rings(mol: Molecule) -> int:
    return _count(mol, ALIPHATIC, 0)


@compiled
def aliphatic_carbocycles(mol: Molecule) -> int:
    return _count(mol, ALIPHATIC, HETERO)


@compiled
def aliphatic_heterocycles(mol: Molecule) -> int:
    return _count(mol, ALIPHATIC | HETERO, 0)


@compiled
def saturated_rings(mol: Molecule) -> int:
    return _count(mol, 0, UNSATURATED)


@compiled
def saturated_carbocycles(mol: Molecule) -> int:
    return _count(mol, 0, UNSATURATED | HETERO)


@compiled
def saturated_heterocycles(mol: Molecule) -> int:
    return _count(mol, HETERO, UNSATURATED)
