"""Compiled: which marks the ranks have yet to tell apart, and a quick way to show that they will.

The quick way takes the same rounds as `cip.py`, with a hash in place of each rank. Atoms whose hashes differ get
different ranks, though it cannot say which is the higher.
"""

from ..layout import Molecule
from ..read.graph import find_components, partner
from ..toolchain.jit import compiled, hash_slot
from .cip import invariant, times_counted
from .hands import count_repeats

HASH_WIDTH = 26  # two of them and the number of a component fit in a word
MOST_QUICK_ROUNDS = 12


@compiled
def ties_around(mol: Molecule, index: int, left_out: int) -> int:
    """The pairs of an atom's neighbours that tie. `keys` gets those."""
    count = 0
    for slot in range(mol.atoms[index].degree):
        neighbour = mol.links[index, slot].atom
        mol.stereo.keys[count] = mol.stereo.atoms[neighbour].rank
        count += neighbour != left_out
    return count_repeats(mol.stereo.keys[:count])


@compiled
def count_ties(mol: Molecule) -> int:
    """Among the neighbours of all the centres, and of the ends of the double bonds."""
    stereo, count = mol.stereo, 0
    for index in stereo.centres[: stereo.centre_count]:
        count += ties_around(mol, index, index)
    for index in stereo.doubles[: stereo.double_count]:
        bond = mol.bonds[index]
        for end in (bond.first, bond.second):
            count += ties_around(mol, end, partner(bond, end))
    return count


@compiled
def _place(mol: Molecule, first: int, second: int) -> int:
    one, other = mol.stereo.atoms[first].rank, mol.stereo.atoms[second].rank
    return (mol.components[first] << HASH_WIDTH | max(one, other)) << HASH_WIDTH | min(one, other)


@compiled
def has_twins(mol: Molecule) -> bool:
    """Whether two marks of one component are on atoms that tie."""
    stereo = mol.stereo
    for place, index in enumerate(stereo.centres[: stereo.centre_count]):
        stereo.places[place] = _place(mol, index, index)
    for place, index in enumerate(stereo.doubles[: stereo.double_count]):
        stereo.places[stereo.centre_count + place] = ~_place(mol, mol.bonds[index].first, mol.bonds[index].second)
    return count_repeats(stereo.places[: stereo.centre_count + stereo.double_count]) > 0


@compiled
def most_rounds(mol: Molecule) -> int:
    """RDKit perceives each component again before it writes it, in a number of rounds that suits its size."""
    find_components(mol)
    stereo, size = mol.stereo, mol.atom_count
    for index in stereo.centres[: stereo.centre_count]:
        size = min(size, mol.component_sizes[mol.components[index]]) if stereo.atoms[index].hand else size
    for index in stereo.doubles[: stereo.double_count]:
        size = min(size, mol.component_sizes[mol.components[mol.bonds[index].first]])
    return size // 2 + 1


@compiled
def _scrambled(number: int) -> int:
    return hash_slot(number ^ number >> HASH_WIDTH // 2, HASH_WIDTH)


@compiled
def _hash_neighbours(mol: Molecule) -> None:
    atoms = mol.stereo.atoms
    for index in range(mol.bond_count):
        bond = mol.bonds[index]
        atoms[bond.first].high += times_counted(bond.kind, mol.atoms[bond.second]) * atoms[bond.second].rank
        atoms[bond.second].high += times_counted(bond.kind, mol.atoms[bond.first]) * atoms[bond.first].rank
    for index in range(mol.atom_count):
        atom = atoms[index]
        atom.rank = _scrambled(atom.high + 31 * atom.rank + mol.atoms[index].hydrogens)
        atom.high = 0


@compiled
def are_plainly_apart(mol: Molecule) -> bool:
    """Whether the marks are sure to have no ties and no twins."""
    for index in range(mol.atom_count):
        mol.stereo.atoms[index].high, mol.stereo.atoms[index].rank = 0, _scrambled(invariant(mol, mol.atoms[index]))
    for _ in range(min(most_rounds(mol), MOST_QUICK_ROUNDS)):
        _hash_neighbours(mol)
        if not count_ties(mol) and not has_twins(mol):
            return True
    return False
