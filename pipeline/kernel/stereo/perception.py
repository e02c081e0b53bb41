"""Compiled: RDKit's legacy stereo perception, which labels the marks that ranks settle and drops most others.

A label can break a tie at another mark, so ranking and labelling take turns. What is left without a label is dropped,
except for two or more centres of one ring system, which can be cis or trans to each other.
"""

from .. import deferrals as why
from ..layout import (
    ANTICLOCKWISE,
    DATIVE,
    IN_RING,
    MAX_RANKED_CONNECTIONS,
    NEEDS_CIP_LABELS,
    NEEDS_UNSTATED_CENTRES,
    NITROGEN,
    NONE,
    RECTUS,
    SINISTER,
    STEREO_PERCEIVED,
    Molecule,
)
from ..toolchain.jit import compiled
from .cip import rank_by_elements, rank_by_labels, rank_by_neighbours
from .drawn_centres import read_drawn_centres
from .drawn_double_bonds import read_drawn_double_bonds
from .from_smiles import read_written_stereo
from .hands import count_repeats, hand_by_keys, label_for, mirrored
from .places import can_be_centre, holds_its_hand
from .stated import clear_stereo
from .ties import are_plainly_apart, count_ties, has_twins, most_rounds, ties_around


@compiled
def has_marks(mol: Molecule) -> bool:
    return mol.stereo.centre_count + mol.stereo.double_count > 0


@compiled
def _can_be_ranked(mol: Molecule) -> bool:
    can_be = not mol.has_map_numbers
    for index in range(mol.atom_count):
        can_be &= mol.atoms[index].degree + mol.atoms[index].hydrogens <= MAX_RANKED_CONNECTIONS
    for index in range(mol.bond_count):
        can_be &= mol.bonds[index].kind != DATIVE
    return can_be


@compiled
def _refine(mol: Molecule) -> bool:
    """Take rounds for as long as they could matter. Return False if RDKit would have stopped too early for a mark."""
    stereo, ties = mol.stereo, count_ties(mol)
    stereo.rounds_left = most_rounds(mol) if stereo.rounds_left >= 0 else -1
    while (ties or has_twins(mol)) and rank_by_neighbours(mol):
        stereo.rounds_left -= 1
        before, ties = ties, count_ties(mol)
        if stereo.rounds_left < 0 and ties != before:
            return False
    return True


@compiled
def _label_centre(mol: Molecule, index: int) -> bool:
    """Return whether its label is new."""
    atom = mol.stereo.atoms[index]
    if not atom.hand or atom.label or not can_be_centre(mol, index) or ties_around(mol, index, index):
        return False
    hand = hand_by_keys(mol, mol.atoms[index].degree, atom.hand)
    atom.label = SINISTER if (mirrored(hand) if mol.atoms[index].hydrogens else hand) == ANTICLOCKWISE else RECTUS
    return True


@compiled
def _senior_neighbour(mol: Molecule, end: int, other_end: int) -> int:
    """NONE if two tie."""
    senior, highest = NONE, -1
    for slot in range(mol.atoms[end].degree):
        neighbour = mol.links[end, slot].atom
        rank = mol.stereo.atoms[neighbour].rank
        if neighbour != other_end and rank >= highest:
            senior, highest = neighbour if rank > highest else NONE, rank
    return senior


@compiled
def _label_double_bond(mol: Molecule, index: int) -> bool:
    """Return whether its label is new."""
    bond = mol.bonds[index]
    first, second = mol.stereo.atoms[bond.first], mol.stereo.atoms[bond.second]
    one, other = _senior_neighbour(mol, bond.first, bond.second), _senior_neighbour(mol, bond.second, bond.first)
    if first.bond_label or min(one, other) == NONE:
        return False
    first.bond_label = second.bond_label = mol.stereo.bond_labels[index] = label_for(mol, index, one, other)
    first.senior, second.senior = one, other
    return True


@compiled
def _rank_and_label(mol: Molecule) -> bool:
    stereo = mol.stereo
    stereo.rounds_left = 0
    rank_by_elements(mol)
    is_first_turn = True
    while _refine(mol):
        has_new_labels = False
        for index in stereo.centres[: stereo.centre_count]:
            has_new_labels |= _label_centre(mol, index)
        for index in stereo.doubles[: stereo.double_count]:
            has_new_labels |= _label_double_bond(mol, index)
        stereo.may_be_symmetric |= has_twins(mol) if is_first_turn else has_new_labels
        ties, is_first_turn = count_ties(mol), False
        if not (has_new_labels and ties):
            return True
        rank_by_labels(mol)
        if stereo.rounds_left < 0 and count_ties(mol) != ties:
            return False
    return False


@compiled
def _can_be_cis_or_trans(mol: Molecule, index: int) -> bool:
    """A ring atom with two ring neighbours that tie, and other neighbours that do not."""
    atom, inside, outside = mol.atoms[index], 0, mol.atoms[index].degree
    if atom.element == NITROGEN and atom.degree + atom.hydrogens == 3 and not holds_its_hand(mol, index):
        return False
    for slot in range(atom.degree):
        link = mol.links[index, slot]
        is_inside = mol.bonds[link.bond].kind & IN_RING != 0
        inside, outside = inside + is_inside, outside - (not is_inside)
        mol.stereo.keys[inside - 1 if is_inside else outside] = mol.stereo.atoms[link.atom].rank
    ties = count_repeats(mol.stereo.keys[:inside])
    if inside == atom.degree:
        return ties == 1
    return ties > 0 and not count_repeats(mol.stereo.keys[inside : atom.degree])


@compiled
def _gather_ring_set(mol: Molecule, root: int) -> None:
    """Give one number to the centres without a label that ring bonds lead to, if there are any."""
    for index in range(mol.atom_count):
        mol.distances[index] = index == root
    mol.queue[0], head, tail = root, 0, 1
    while head < tail:
        index = mol.queue[head]
        head += 1
        atom = mol.stereo.atoms[index]
        if index != root and atom.hand and not atom.label and _can_be_cis_or_trans(mol, index):
            atom.ring_set = mol.stereo.atoms[root].ring_set = root + 1
        for slot in range(mol.atoms[index].degree):
            link = mol.links[index, slot]
            if mol.bonds[link.bond].kind & IN_RING and not mol.distances[link.atom]:
                mol.queue[tail], mol.distances[link.atom] = link.atom, True
                tail += 1


@compiled
def _drop_centres(mol: Molecule) -> bool:
    """Return False if one stays that RDKit's writer takes for no centre."""
    stereo, kept, is_sure = mol.stereo, 0, True
    for index in stereo.centres[: stereo.centre_count]:
        atom = stereo.atoms[index]
        if atom.hand and not atom.label and not atom.ring_set and _can_be_cis_or_trans(mol, index):
            _gather_ring_set(mol, index)
        if atom.label or atom.ring_set:
            is_sure &= can_be_centre(mol, index)
            stereo.has_ring_sets |= atom.ring_set != 0
            stereo.centres[kept] = index
            kept += 1
        elif atom.hand:
            atom.hand, atom.group, atom.is_dropped = 0, 0, True
            stereo.dropped_count += 1
        else:
            stereo.unstated_count += not ties_around(mol, index, index)
    stereo.centre_count = kept
    return is_sure


@compiled
def _drop_double_bonds(mol: Molecule) -> None:
    stereo, kept = mol.stereo, 0
    for index in stereo.doubles[: stereo.double_count]:
        first, second = stereo.atoms[mol.bonds[index].first], stereo.atoms[mol.bonds[index].second]
        if first.bond_label:
            stereo.doubles[kept] = index
            kept += 1
        else:
            first.double_bond = second.double_bond = NONE
            stereo.bond_labels[index], first.is_dropped, second.is_dropped = 0, True, True
            stereo.dropped_count += 1
    stereo.double_count = kept


@compiled
def _needs_no_labels(mol: Molecule) -> bool:
    """Z and E decide ranks only between two double bonds."""
    stereo = mol.stereo
    if mol.needs & (NEEDS_CIP_LABELS | NEEDS_UNSTATED_CENTRES) or stereo.double_count > 1:
        return False
    for index in stereo.centres[: stereo.centre_count]:
        if not can_be_centre(mol, index):
            return False
    return are_plainly_apart(mol)


@compiled
def _settle_marks(mol: Molecule) -> bool:
    """Label or drop those that are listed. Return False if in doubt."""
    stereo = mol.stereo
    stereo.may_be_symmetric = stereo.has_ring_sets = False
    if not has_marks(mol):
        return True
    if not _can_be_ranked(mol):
        return False
    if _needs_no_labels(mol):
        return True
    if not (_rank_and_label(mol) and _drop_centres(mol)):
        return False
    _drop_double_bonds(mol)
    stereo.may_be_symmetric = stereo.has_ring_sets or (stereo.may_be_symmetric and has_marks(mol))
    return True


@compiled
def _list_unstated_centres(mol: Molecule) -> None:
    stereo = mol.stereo
    for index in range(mol.atom_count):
        stereo.centres[stereo.centre_count] = index
        stereo.centre_count += not stereo.atoms[index].hand and can_be_centre(mol, index)


@compiled
def _read_and_settle(mol: Molecule) -> bool:
    stereo = mol.stereo
    stereo.centre_count = stereo.double_count = stereo.unstated_count = stereo.dropped_count = 0
    if stereo.stated_bond_count or mol.needs & NEEDS_UNSTATED_CENTRES:
        clear_stereo(mol)
    if stereo.stated_bond_count:
        is_read = (
            read_drawn_centres(mol) and read_drawn_double_bonds(mol) if mol.from_molfile else read_written_stereo(mol)
        )
        if not is_read:
            return False
    if mol.needs & NEEDS_UNSTATED_CENTRES:
        if not _can_be_ranked(mol):
            return False
        _list_unstated_centres(mol)
    return _settle_marks(mol)


@compiled
def perceive_again(mol: Molecule) -> bool:
    """After hands have been given or taken away. Return False if in doubt."""
    stereo, double_count = mol.stereo, mol.stereo.double_count
    mol.progress &= ~STEREO_PERCEIVED  # it is no longer the record's own
    stereo.centre_count = 0
    for index in range(mol.atom_count):
        stereo.atoms[index].label = stereo.atoms[index].bond_label = stereo.atoms[index].ring_set = 0
        stereo.centres[stereo.centre_count] = index
        stereo.centre_count += stereo.atoms[index].hand != 0
    return _settle_marks(mol) and stereo.double_count == double_count


@compiled
def perceive_stereo(mol: Molecule) -> int:
    """After `perceive`. Return any doubt."""
    if not mol.progress & STEREO_PERCEIVED:
        mol.progress |= STEREO_PERCEIVED
        mol.stereo.doubt = why.DECIDED if _read_and_settle(mol) else why.STEREO
    return mol.stereo.doubt
