"""Compiled: the slashes by which RDKit spells the double bonds of a component.

Every bond beside such a double bond first gets one. Conjugated double bonds share slashes, so one choice settles them
all. Then the slashes that say nothing new are taken away.
"""

from ..layout import CIS, DOUBLE, MAX_BONDS, MAX_RANKED_CONNECTIONS, NONE, ORDER_BITS, Molecule
from ..read.graph import partner
from ..stereo.places import is_in_small_ring
from ..toolchain.jit import compiled
from .layout import Canon
from .traversal import list_written_bonds

REACHED = 2 * MAX_RANKED_CONNECTIONS  # outweighs any number of conjugated neighbours


@compiled
def _sign(mol: Molecule, canon: Canon, end: int, bond: int) -> int:
    """Turns a bond's slash into the side of the end on which its senior neighbour is, and back."""
    is_left, is_senior = canon.bonds[bond].left == end, partner(mol.bonds[bond], end) == mol.stereo.atoms[end].senior
    return 1 if is_left == is_senior else -1


@compiled
def _known_lean(mol: Molecule, canon: Canon, end: int) -> tuple[int, int]:
    """The side of the senior neighbour by the slashes so far, and their number."""
    lean = count = 0
    for slot in range(mol.atoms[end].degree):
        bond = mol.links[end, slot].bond
        lean += canon.bonds[bond].slash * _sign(mol, canon, end, bond)
        count += canon.bonds[bond].slash != 0
    return lean, count


@compiled
def _first_bond(mol: Molecule, canon: Canon, end: int) -> int:
    first = NONE
    for slot in range(mol.atoms[end].degree):
        bond = mol.links[end, slot].bond
        if bond != mol.stereo.atoms[end].double_bond and (
            first == NONE or canon.bonds[bond].visit < canon.bonds[first].visit
        ):
            first = bond
    return first


@compiled
def _set_lean(mol: Molecule, canon: Canon, end: int, lean: int) -> None:
    for slot in range(mol.atoms[end].degree):
        bond = mol.links[end, slot].bond
        if bond != mol.stereo.atoms[end].double_bond:
            canon.bonds[bond].slash = lean * _sign(mol, canon, end, bond)
            canon.bonds[bond].slash_count += 1
            canon.atoms[end].slash_count += 1


@compiled
def _spell(mol: Molecule, canon: Canon, index: int) -> bool:
    """Return False if a ring has led back to this double bond with slashes that do not suit it."""
    bond, across = mol.bonds[index], 1 if mol.stereo.bond_labels[index] == CIS else -1
    early = bond.first if canon.atoms[bond.first].visit < canon.atoms[bond.second].visit else bond.second
    late = partner(bond, early)
    (early_lean, early_count), (late_lean, late_count) = _known_lean(mol, canon, early), _known_lean(mol, canon, late)
    lean = early_lean or late_lean * across or _sign(mol, canon, early, _first_bond(mol, canon, early))
    lean = max(-1, min(lean, 1))
    _set_lean(mol, canon, early, lean)
    _set_lean(mol, canon, late, lean * across)
    return early_lean == lean * early_count and late_lean == lean * across * late_count


@compiled
def _priority(mol: Molecule, canon: Canon, index: int) -> int:
    """One that shares a slash with those before comes next, or else the first with the most conjugated neighbours."""
    bond, weight = mol.bonds[index], 1
    for end in (bond.first, bond.second):
        for slot in range(mol.atoms[end].degree):
            link = mol.links[end, slot]
            weight += link.bond != index and mol.stereo.atoms[link.atom].double_bond != NONE
            weight += REACHED * (canon.bonds[link.bond].slash != 0)
    return weight * MAX_BONDS - canon.bonds[index].visit


@compiled
def _next_double_bond(mol: Molecule, canon: Canon) -> int:
    chosen, highest = NONE, 0
    for index in mol.stereo.doubles[: mol.stereo.double_count]:
        end = mol.bonds[index].first
        if mol.components[end] == mol.components[canon.order[0]] and not canon.atoms[end].slash_count:
            priority = _priority(mol, canon, index)
            if priority > highest:
                chosen, highest = index, priority
    return chosen


@compiled
def _is_spare(mol: Molecule, canon: Canon, index: int) -> bool:
    """It is the only slash of no double bond's end."""
    bond = mol.bonds[index]
    return canon.atoms[bond.first].slash_count != 1 and canon.atoms[bond.second].slash_count != 1


@compiled
def _release(mol: Molecule, canon: Canon, index: int, end: int) -> None:
    bond, other = canon.bonds[index], canon.atoms[partner(mol.bonds[index], end)]
    bond.slash_count -= 1
    if not bond.slash_count:
        bond.slash = 0
        canon.atoms[end].slash_count -= 1
        other.slash_count -= other.slash_count != 0


@compiled
def _thin_out(mol: Molecule, canon: Canon, index: int, end: int) -> None:
    """If an end has two slashes, give up the other one, or else this one."""
    for slot in range(mol.atoms[end].degree if canon.atoms[end].slash_count > 1 else 0):
        other = mol.links[end, slot].bond
        if other != index and other != mol.stereo.atoms[end].double_bond:
            if canon.bonds[other].slash_count >= canon.bonds[index].slash_count and _is_spare(mol, canon, other):
                _release(mol, canon, other, end)
            elif _is_spare(mol, canon, index):
                _release(mol, canon, index, end)


@compiled
def _has_slash(mol: Molecule, canon: Canon, end: int) -> bool:
    found = False
    for slot in range(mol.atoms[end].degree):
        found |= canon.bonds[mol.links[end, slot].bond].slash_count != 0
    return found


@compiled
def _is_flanked(mol: Molecule, canon: Canon, index: int) -> bool:
    """Whether it is a double bond without stereo, with a slash at both ends."""
    bond = mol.bonds[index]
    is_open = bond.kind & ORDER_BITS == DOUBLE and mol.stereo.atoms[bond.first].double_bond != index
    return is_open and _has_slash(mol, canon, bond.first) and _has_slash(mol, canon, bond.second)


@compiled
def _free_flanked_bond(mol: Molecule, canon: Canon, index: int) -> None:
    """Give up the first slash beside it that the double bond with stereo can spare."""
    chosen = owner = NONE
    for end in (mol.bonds[index].first, mol.bonds[index].second):
        for slot in range(mol.atoms[end].degree):
            link = mol.links[end, slot]
            is_first = chosen == NONE or canon.bonds[link.bond].visit < canon.bonds[chosen].visit
            if is_first and canon.bonds[link.bond].slash_count and canon.atoms[link.atom].slash_count == 2:
                chosen, owner = link.bond, link.atom
    if chosen != NONE:
        canon.bonds[chosen].slash = canon.bonds[chosen].slash_count = 0
        canon.atoms[owner].slash_count -= 1


@compiled
def _reads_as_meant(mol: Molecule, canon: Canon, index: int) -> bool:
    """Whether a bond has slashes at both ends if it has stereo, and otherwise only where they say nothing."""
    bond = mol.bonds[index]
    if mol.stereo.atoms[bond.first].double_bond == index:
        return _has_slash(mol, canon, bond.first) and _has_slash(mol, canon, bond.second)
    return not _is_flanked(mol, canon, index) or is_in_small_ring(mol, index)


@compiled
def place_slashes(mol: Molecule, canon: Canon) -> bool:
    """For the component that has just been traversed. Return False if they may not say what is meant."""
    bond_count, double = list_written_bonds(canon), _next_double_bond(mol, canon)
    while double != NONE:
        if not _spell(mol, canon, double):
            return False
        double = _next_double_bond(mol, canon)
    for index in canon.written_bonds[:bond_count]:
        if _is_flanked(mol, canon, index):
            _free_flanked_bond(mol, canon, index)
    for index in canon.written_bonds[:bond_count]:
        bond = canon.bonds[index]
        if bond.slash_count:
            _thin_out(mol, canon, index, bond.left)
            _thin_out(mol, canon, index, partner(mol.bonds[index], bond.left))
    are_right = True
    for index in canon.written_bonds[:bond_count]:
        are_right = are_right and _reads_as_meant(mol, canon, index)
    return are_right
