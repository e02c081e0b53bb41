"""Compiled: the double bonds that a molfile's coordinates make cis or trans.

RDKit turns the geometry into slashes, and hands those along each conjugated chain. It can go wrong where such a chain
forks or is a ring, so those are deferred.
"""

from ..layout import (
    AROMATIC,
    CROSSED,
    DOUBLE,
    LEFT_OPEN,
    MAX_RANKED_CONNECTIONS,
    NONE,
    ORDER_BITS,
    WAVY,
    WRITTEN_AROMATIC,
    Molecule,
    StatedNeighbour,
)
from ..read.graph import partner
from ..read.molfile import SHORTEST_BOND_SQUARED
from ..toolchain.jit import compiled
from .directions import cosine, dot, list_directions
from .places import is_cumulated, is_in_small_ring, is_plain_end
from .stated import LEFT, RIGHT, atom_from, first_neighbour, state_double_bond

STRAIGHT_COSINE = 0.995
LEAST_SHOWN = 0.005  # the cosine of a twist, times the sines of the two bonds' angles with the double bond


@compiled
def _drawn_degree(mol: Molecule, index: int) -> int:
    return mol.atoms[index].degree + mol.atoms[index].drawn_hydrogens


@compiled
def _gets_slashes(mol: Molecule, index: int) -> bool:
    """RDKit looks at the Kekulé form, in which the aromatic bonds of a large ring may be double too."""
    bond = mol.bonds[index]
    if bond.kind & ORDER_BITS not in (DOUBLE, AROMATIC) or bond.mark == CROSSED:
        return False
    has_sides = min(_drawn_degree(mol, bond.first), _drawn_degree(mol, bond.second)) > 1
    return has_sides and not is_in_small_ring(mol, index)


@compiled
def _conjugated_neighbours(mol: Molecule, end: int, double: int) -> tuple[int, int]:
    """How many bonds that get slashes are one bond away from an end, and the nearer end of one of them."""
    count, found = 0, NONE
    for slot in range(mol.atoms[end].degree):
        link = mol.links[end, slot]
        for onward in range(mol.atoms[link.atom].degree if link.bond != double else 0):
            if _gets_slashes(mol, mol.links[link.atom, onward].bond):
                count, found = count + 1, link.atom
    return count, found


@compiled
def _bond_with_slashes(mol: Molecule, end: int) -> int:
    found = NONE
    for slot in range(mol.atoms[end].degree):
        found = mol.links[end, slot].bond if _gets_slashes(mol, mol.links[end, slot].bond) else found
    return found


@compiled
def _chain_is_simple(mol: Molecule, end: int, double: int) -> bool:
    """Whether the conjugated chain from an end stops without a fork, an odd atom or a way back."""
    for _ in range(mol.atom_count):
        count, near = _conjugated_neighbours(mol, end, double)
        if count != 1:
            return count == 0
        onward = _bond_with_slashes(mol, near)
        if mol.bonds[onward].kind & ORDER_BITS != DOUBLE or not (
            is_plain_end(mol, end, double) and is_plain_end(mol, near, onward)
        ):
            return False
        if _conjugated_neighbours(mol, near, onward)[0] > 1:
            return False
        end, double = partner(mol.bonds[onward], near), onward
    return False


@compiled
def _take_out_axis(mol: Molecule, side: int, count: int, other_end: int) -> StatedNeighbour:
    """Move the way along the double bond to the place after an end's list, and leave NONE in its own."""
    around, axis = mol.stereo.around, mol.stereo.around[side, count]
    for listed in range(count):
        way = around[side, listed]
        if atom_from(mol, way.source) == other_end:
            axis.x, axis.y, axis.z, way.source = way.x, way.y, way.z, NONE
    return axis


@compiled
def _is_bent(way: StatedNeighbour, axis: StatedNeighbour) -> bool:
    return dot(way, way) > SHORTEST_BOND_SQUARED < dot(axis, axis) and abs(cosine(way, axis)) < STRAIGHT_COSINE


@compiled
def _shown_sides(mol: Molecule, index: int, left_count: int, right_count: int) -> tuple[bool, bool]:
    """Whether all pairs of neighbours agree that the first ones are cis, and whether that they are trans."""
    bond, around = mol.bonds[index], mol.stereo.around
    firsts = first_neighbour(mol, bond.first, index), first_neighbour(mol, bond.second, index)
    axis, is_cis, is_trans = around[LEFT, left_count], True, True
    for left in range(left_count):
        for right in range(right_count):
            one, other = around[LEFT, left], around[RIGHT, right]
            if min(one.source, other.source) != NONE:
                shown = cosine(one, other) - cosine(one, axis) * cosine(other, axis)
                is_swapped = (atom_from(mol, one.source) == firsts[0]) != (atom_from(mol, other.source) == firsts[1])
                shown = -shown if is_swapped else shown
                is_cis, is_trans = is_cis and shown > LEAST_SHOWN, is_trans and shown < -LEAST_SHOWN
    return is_cis, is_trans


@compiled
def _list_side(mol: Molecule, side: int, end: int, other_end: int) -> tuple[int, bool, bool]:
    """Return the length of its list, whether it has a wavy bond, and whether its bonds are all clear of the axis."""
    count, is_wavy, is_bent = list_directions(mol, end, side), False, True
    axis = _take_out_axis(mol, side, count, other_end)
    for listed in range(count):
        way = mol.stereo.around[side, listed]
        is_wavy |= way.mark == WAVY
        is_bent &= way.source == NONE or _is_bent(way, axis)
    return count, is_wavy, is_bent


@compiled
def _read_double_bond(mol: Molecule, index: int) -> bool:
    bond = mol.bonds[index]
    first, second = mol.atoms[bond.first], mol.atoms[bond.second]
    left_count, left_is_wavy, left_is_bent = _list_side(mol, LEFT, bond.first, bond.second)
    right_count, right_is_wavy, right_is_bent = _list_side(mol, RIGHT, bond.second, bond.first)
    is_plain = is_plain_end(mol, bond.first, index) and is_plain_end(mol, bond.second, index)
    if left_is_wavy or right_is_wavy:
        mol.stereo.bond_labels[index] = LEFT_OPEN
        return is_plain
    if is_cumulated(first) or is_cumulated(second):  # a drawn hydrogen would give RDKit a side to look at
        return not is_cumulated(first) * first.drawn_hydrogens + is_cumulated(second) * second.drawn_hydrogens
    if not (
        left_is_bent
        and right_is_bent
        and _chain_is_simple(mol, bond.first, index)
        and _chain_is_simple(mol, bond.second, index)
    ):
        return False
    if not is_plain:
        return max(first.degree, second.degree) > 3
    is_cis, is_trans = _shown_sides(mol, index, left_count, right_count)
    state_double_bond(mol, index, is_cis)
    return is_cis or is_trans


@compiled
def read_drawn_double_bonds(mol: Molecule) -> bool:
    """Return False where RDKit may read them in another way."""
    for index in range(mol.bond_count):
        bond = mol.bonds[index]
        has_sides = min(mol.atoms[bond.first].degree, mol.atoms[bond.second].degree) > 1
        if bond.kind & ORDER_BITS != DOUBLE or not has_sides or is_in_small_ring(mol, index):
            continue
        if mol.atoms[bond.first].flags & mol.atoms[bond.second].flags & WRITTEN_AROMATIC:
            return False  # RDKit gives no stereo to a bond that was drawn as aromatic
        if bond.mark == CROSSED:
            mol.stereo.bond_labels[index] = LEFT_OPEN
            if max(mol.atoms[bond.first].degree, mol.atoms[bond.second].degree) > MAX_RANKED_CONNECTIONS:
                return False
        elif not _read_double_bond(mol, index):
            return False
    return True
