"""Compiled: a component's stereo layer, which `chem.stereo_layers` defines.

It has a character for each atom of the SMILES without stereo. Of the layers that the component's symmetries give, the
least is taken. Those are found by giving each atom an image, the core first. The rest needs only one way that fits.
"""

from .. import deferrals as why
from ..layout import ABSOLUTE, BOTH, CIS, GROUP_UNIT, NONE, Molecule
from ..read.graph import partner
from ..stereo.hands import count_repeats, hand_by_keys, label_for
from ..structs import Bytes
from ..toolchain.jit import as_int, compiled
from .layout import MAX_GROUPS, RANK_WIDTH, Canon

MOST_SYMMETRIES = 1000
MOST_STEPS = 200_000
UNMARKED, TRANS_END, CIS_END, FIRST_RELATIVE = b"0345"  # an absolute centre adds its hand to the first
SPACE = ord(" ")


@compiled
def _is_marked(mol: Molecule, index: int) -> bool:
    return mol.stereo.atoms[index].hand != 0 or mol.stereo.atoms[index].double_bond != NONE


@compiled
def _other_end(mol: Molecule, index: int) -> int:
    """Of its double bond with stereo, or the atom itself."""
    double = mol.stereo.atoms[index].double_bond
    return index if double == NONE else partner(mol.bonds[double], index)


@compiled
def note_classes(mol: Molecule, canon: Canon) -> None:
    """Before ties are broken. It also notes whether those leave a mark unsettled, or make two marks twins."""
    count = 0
    for index in canon.order[: canon.size]:
        canon.layer_atoms[index].symmetry_class, other = canon.ranks[index], _other_end(mol, index)
        if _is_marked(mol, index):
            for slot in range(mol.atoms[index].degree):
                neighbour = mol.links[index, slot].atom
                mol.stereo.keys[slot] = NONE if neighbour == other else canon.ranks[neighbour]
            canon.has_symmetric_stereo |= count_repeats(mol.stereo.keys[: mol.atoms[index].degree]) > 0
            low, high = min(canon.ranks[index], canon.ranks[other]), max(canon.ranks[index], canon.ranks[other])
            canon.keys[count] = (low << RANK_WIDTH | high) << 1 | (other != index)
            count += index <= other
            if mol.stereo.atoms[index].hand and other != index:
                canon.doubt = why.STEREO
    canon.has_symmetric_stereo |= count_repeats(canon.keys[:count]) > 0


@compiled
def _add_to_core(canon: Canon, index: int) -> None:
    """With the atoms that lead to it."""
    while index != NONE and not canon.layer_atoms[index].is_in_core:
        canon.layer_atoms[index].is_in_core, index = True, canon.atoms[index].parent


@compiled
def _plan(mol: Molecule, canon: Canon) -> None:
    """The core is the atoms that are like a marked one, and their neighbours."""
    atoms = canon.visits[canon.first_visit : canon.visit_count]
    for place, index in enumerate(atoms):
        atom = canon.layer_atoms[index]
        canon.is_marked_class[place], atom.image, atom.is_in_core = False, NONE, False
    for index in atoms:
        canon.is_marked_class[canon.layer_atoms[index].symmetry_class] |= _is_marked(mol, index)
    for index in atoms:
        for slot in range(mol.atoms[index].degree * canon.is_marked_class[canon.layer_atoms[index].symmetry_class]):
            _add_to_core(canon, mol.links[index, slot].atom)
            _add_to_core(canon, index)
    count = 0
    for is_in_core in (1, 0):
        canon.core_size = count
        for index in atoms:
            if canon.layer_atoms[index].is_in_core == is_in_core:
                canon.sequence[count] = index
                count += 1


@compiled
def _position_of(canon: Canon, image: int) -> int:
    return int(canon.atoms[canon.layer_atoms[image].original].visit)


@compiled
def _hand_at(mol: Molecule, canon: Canon, image: int) -> int:
    for slot in range(mol.atoms[image].degree):
        mol.stereo.keys[slot] = _position_of(canon, mol.links[image, slot].atom)
    return hand_by_keys(mol, mol.atoms[image].degree, mol.stereo.atoms[image].hand)


@compiled
def _earliest_neighbour(mol: Molecule, canon: Canon, end: int) -> int:
    earliest = NONE
    for slot in range(mol.atoms[end].degree):
        neighbour = mol.links[end, slot].atom
        is_earlier = earliest == NONE or _position_of(canon, neighbour) < _position_of(canon, earliest)
        earliest = neighbour if is_earlier and neighbour != _other_end(mol, end) else earliest
    return earliest


@compiled
def _relative_character(mol: Molecule, canon: Canon, image: int) -> int:
    """Groups are numbered as they come, and a centre says whether it differs from the first of its group."""
    group, number = mol.stereo.atoms[image].group, 0
    while canon.leaders[number] != NONE and mol.stereo.atoms[canon.leaders[number]].group != group:
        number += 1
    if number == MAX_GROUPS:
        canon.doubt = why.STEREO
        return UNMARKED
    if canon.leaders[number] == NONE:
        canon.leaders[number], canon.leaders[number + 1] = image, NONE
    differs = _hand_at(mol, canon, image) != _hand_at(mol, canon, canon.leaders[number])
    return FIRST_RELATIVE + 4 * number + 2 * (group % GROUP_UNIT == BOTH) + differs


@compiled
def _character(mol: Molecule, canon: Canon, image: int) -> int:
    atom = mol.stereo.atoms[image]
    if atom.double_bond != NONE:
        bond = mol.bonds[atom.double_bond]
        one, other = _earliest_neighbour(mol, canon, bond.first), _earliest_neighbour(mol, canon, bond.second)
        return CIS_END if label_for(mol, atom.double_bond, one, other) == CIS else TRANS_END
    if atom.group % GROUP_UNIT > ABSOLUTE:
        return _relative_character(mol, canon, image)
    return UNMARKED + (_hand_at(mol, canon, image) if atom.hand else 0)


@compiled
def _note_layer(mol: Molecule, canon: Canon) -> None:
    """Of the symmetry in hand, if it is the least so far."""
    difference, canon.leaders[0] = -(canon.symmetries_left == MOST_SYMMETRIES), NONE
    canon.symmetries_left -= 1
    for place in range(canon.size):
        canon.layer[place] = _character(mol, canon, canon.layer_atoms[canon.visits[canon.first_visit + place]].image)
        difference = difference or as_int(canon.layer[place]) - as_int(canon.least_layer[place])
    for place in range(canon.size if difference < 0 else 0):
        canon.least_layer[place] = canon.layer[place]


@compiled
def _fits(mol: Molecule, canon: Canon, index: int, image: int) -> bool:
    """Whether the image is free, is alike, and has the atom's bonds to those that have their images."""
    atom, other, degree = canon.atoms[index], canon.atoms[image], mol.atoms[index].degree
    own, wanted_class = canon.layer_atoms[image], canon.layer_atoms[index].symmetry_class
    fits = not own.is_taken and own.symmetry_class == wanted_class
    for slot in range(degree if fits else 0):
        wanted = canon.layer_atoms[atom.neighbours[slot]].image
        is_bonded = wanted == NONE
        for other_slot in range(degree):
            is_bonded |= other.neighbours[other_slot] == wanted and other.codes[other_slot] == atom.codes[slot]
        fits &= is_bonded
    return fits


@compiled
def _extend(mol: Molecule, canon: Canon, depth: int) -> bool:
    """Return whether the images so far are part of a symmetry."""
    if depth == canon.size:
        _note_layer(mol, canon)
        return True
    index, found = canon.sequence[depth], False
    atom = canon.layer_atoms[index]
    beside = canon.layer_atoms[canon.atoms[index].parent].image if depth else NONE
    for place in range(mol.atoms[beside].degree if depth else canon.size):
        image = canon.atoms[beside].neighbours[place] if depth else canon.order[place]
        is_wanted = min(canon.steps_left, canon.symmetries_left) >= 0 and not (found and depth >= canon.core_size)
        if is_wanted and _fits(mol, canon, index, image):
            canon.steps_left -= 1
            atom.image, canon.layer_atoms[image].original, canon.layer_atoms[image].is_taken = image, index, True
            found |= _extend(mol, canon, depth + 1)
            atom.image, canon.layer_atoms[image].is_taken = NONE, False
    return found


@compiled
def write_layer(mol: Molecule, canon: Canon, text: Bytes, at: int) -> int:
    """After a space, unless the component has no stereo. Return the position after it."""
    _plan(mol, canon)
    if not canon.core_size:
        return at
    canon.symmetries_left, canon.steps_left = MOST_SYMMETRIES, MOST_STEPS
    _extend(mol, canon, 0)
    if min(canon.steps_left, canon.symmetries_left) < 0:
        canon.doubt = why.STEREO
    text[at] = SPACE
    for place in range(canon.size):
        text[at + 1 + place] = canon.least_layer[place]
    return at + 1 + canon.size
