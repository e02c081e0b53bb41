"""Compiled: whether each centre of a component that has been traversed gets `@` or `@@`."""

from ..layout import ABSOLUTE, CLOCKWISE, GROUP_UNIT, MAX_RANKED_CONNECTIONS, NONE, Molecule
from ..stereo.hands import hand_by_keys, is_written_mirrored, mirrored
from ..toolchain.jit import compiled
from .layout import GROUPED, Canon


@compiled
def _written_hand(mol: Molecule, canon: Canon, index: int) -> int:
    """The atom before it comes first, then its ring marks, and then its branches."""
    atom, degree, keys = canon.atoms[index], mol.atoms[index].degree, mol.stereo.keys
    for slot in range(degree):
        link = mol.links[index, slot]
        keys[slot] = NONE if link.atom == atom.parent else MAX_RANKED_CONNECTIONS + canon.atoms[link.atom].visit
        for place in range(atom.closure_count):
            keys[slot] = place if canon.closures[index, place] == link.bond else keys[slot]
    hand = hand_by_keys(mol, degree, atom.hand)
    return mirrored(hand) if is_written_mirrored(mol.atoms[index], atom.parent == NONE, atom.closure_count) else hand


@compiled
def _set_of(mol: Molecule, canon: Canon, index: int) -> int:
    """The number that it shares with the centres that are only relative to it, or 0."""
    atom = mol.stereo.atoms[index]
    return int(atom.group * (atom.group % GROUP_UNIT > ABSOLUTE) if canon.style == GROUPED else atom.ring_set)


@compiled
def _leads_its_set(mol: Molecule, canon: Canon, index: int) -> bool:
    """Of a stereo group the lowest rank does, and of a ring set the first to be written."""
    leads = True
    for other in mol.stereo.centres[: mol.stereo.centre_count]:
        is_earlier = (
            canon.ranks[other] < canon.ranks[index]
            if canon.style == GROUPED
            else canon.atoms[other].visit < canon.atoms[index].visit
        )
        leads &= not (is_earlier and _set_of(mol, canon, other) == _set_of(mol, canon, index))
    return leads


@compiled
def _mirror_set(mol: Molecule, canon: Canon, number: int) -> None:
    canon.has_mirrored_rings |= canon.style != GROUPED
    for index in mol.stereo.centres[: mol.stereo.centre_count]:
        if _set_of(mol, canon, index) == number:
            canon.atoms[index].hand, canon.atoms[index].is_mirrored = mirrored(canon.atoms[index].hand), True


@compiled
def spell_centres(mol: Molecule, canon: Canon) -> None:
    """RDKit gives `@` to the leader of each set of relative centres."""
    centres, component = mol.stereo.centres[: mol.stereo.centre_count], mol.components[canon.order[0]]
    for index in centres:
        if mol.components[index] == component:
            canon.atoms[index].hand = _written_hand(mol, canon, index)
    for index in centres:
        number = _set_of(mol, canon, index) if mol.components[index] == component else 0
        if number and canon.atoms[index].hand == CLOCKWISE and _leads_its_set(mol, canon, index):
            _mirror_set(mol, canon, number)
