"""Compiled: the centres that a molfile states by its wedges, or by its 3D coordinates.

RDKit has many rules for cramped and ambiguous drawings. Each limit here is well clear of those.
"""

from ..layout import (
    ANTICLOCKWISE,
    CLOCKWISE,
    HASHED,
    NITROGEN,
    NONE,
    PHOSPHORUS,
    SELENIUM,
    SULFUR,
    WAVY,
    WEDGED,
    Molecule,
    StatedNeighbour,
)
from ..perceive.hybridisation import SP3, hybridisation
from ..read.molfile import SHORTEST_BOND_SQUARED
from ..toolchain.jit import compiled
from .directions import Z, cosine, dot, list_directions, position, sine, volume
from .stated import LEFT, atom_from, is_never_a_centre, is_usual_centre, state_centre

IN_DOUBT = -1  # in place of a hand
LEAST_SINE, LEAST_TURN, OVERLAPPING_COSINE, OPPOSITE_COSINE = 0.03, 0.06, 0.975, -0.98
SHORTEST_WEDGE_SQUARED = 0.2  # beside the first
LEAST_HEIGHT, FLAT_VOLUME, LEAST_VOLUME, STRAIGHT_COSINE = 0.002, 0.099, 0.101, -0.85


@compiled
def _rise(way: StatedNeighbour) -> int:
    """A wedge counts only at its narrow end."""
    return way.is_outward * ((way.mark == WEDGED) - (way.mark == HASHED))


@compiled
def _turn(start: StatedNeighbour, way: StatedNeighbour) -> float:
    """It grows from 0 to 4 with the angle to the left."""
    return 1 - cosine(start, way) if sine(start, way) >= 0 else 3 + cosine(start, way)


@compiled
def _are_clearly_drawn(wedge: StatedNeighbour, way: StatedNeighbour, other: StatedNeighbour) -> bool:
    """Two bonds of a centre with four. RDKit balks at some further wedges that are in line with another bond."""
    is_in_clear_order = (
        wedge.source in (way.source, other.source) or abs(_turn(wedge, way) - _turn(wedge, other)) > LEAST_TURN
    )
    is_apart = is_in_clear_order and cosine(way, other) < OVERLAPPING_COSINE
    if way.source == wedge.source or not _rise(way):
        return is_apart
    may_be_in_line = not _rise(other) and _rise(way) != _rise(wedge)
    is_long = dot(way, way) > SHORTEST_WEDGE_SQUARED * dot(wedge, wedge)
    return is_apart and is_long and (may_be_in_line or cosine(way, other) > OPPOSITE_COSINE)


@compiled
def _hand_of_four(mol: Molecule, wedge: StatedNeighbour) -> int:
    """The neighbours get their places by the way round from the wedge, which then decides alone."""
    for listed in range(4):
        way = mol.stereo.around[LEFT, listed]
        way.place = 0
        for other_listed in range(4):
            other = mol.stereo.around[LEFT, other_listed]
            if other_listed != listed:
                if not _are_clearly_drawn(wedge, way, other):
                    return IN_DOUBT
                is_earlier = other.source == wedge.source or _turn(wedge, other) < _turn(wedge, way)
                way.place += way.source != wedge.source and is_earlier
    return ANTICLOCKWISE if _rise(wedge) > 0 else CLOCKWISE


@compiled
def _hand_of_three(mol: Molecule, first: int) -> int:
    """The two bonds other than the wedge decide, by the side on which they meet."""
    around = mol.stereo.around
    wedge, one, other = around[LEFT, first], around[LEFT, (first + 1) % 3], around[LEFT, (first + 2) % 3]
    is_apart = max(cosine(wedge, one), cosine(wedge, other), cosine(one, other)) < OVERLAPPING_COSINE
    if _rise(one) or _rise(other) or not (is_apart and abs(sine(one, other)) > LEAST_SINE):
        return IN_DOUBT
    return ANTICLOCKWISE if _rise(wedge) * sine(one, other) > 0 else CLOCKWISE


@compiled
def _hand_by_wedges(mol: Molecule, index: int, count: int) -> int:
    atom, first = mol.atoms[index], NONE
    for listed in range(count):
        way = mol.stereo.around[LEFT, listed]
        first = listed if first == NONE and _rise(way) else first
        if not dot(way, way) > SHORTEST_BOND_SQUARED:
            return IN_DOUBT
    if atom.valence != atom.degree and atom.element not in (PHOSPHORUS, SULFUR):
        return IN_DOUBT
    return _hand_of_three(mol, first) if count == 3 else _hand_of_four(mol, mol.stereo.around[LEFT, first])


@compiled
def _hand_in_space(mol: Molecule, count: int) -> int:
    """By the first three neighbours, or if those lie flat, by the fourth in place of the third."""
    around = mol.stereo.around
    shown = volume(around[LEFT, 0], around[LEFT, 1], around[LEFT, 2])
    if abs(shown) < FLAT_VOLUME and count == 4:
        shown = -volume(around[LEFT, 0], around[LEFT, 1], around[LEFT, 3])
    return ANTICLOCKWISE if shown > LEAST_VOLUME else CLOCKWISE if shown < -LEAST_VOLUME else IN_DOUBT


@compiled
def _read_centre(mol: Molecule, index: int) -> bool:
    if mol.stereo.atoms[index].hand or is_never_a_centre(mol, index):
        return True
    if not is_usual_centre(mol, index):
        return False
    count = list_directions(mol, index, LEFT)
    for listed in range(count):
        if mol.stereo.around[LEFT, listed].mark == WAVY and mol.stereo.around[LEFT, listed].is_outward:
            return True
    hand = _hand_in_space(mol, count) if mol.spatial else _hand_by_wedges(mol, index, count)
    if hand != IN_DOUBT:
        state_centre(mol, index, count, hand)
    return hand != IN_DOUBT


@compiled
def _may_be_on_an_axis(mol: Molecule, index: int) -> bool:
    """A wedge from a flat atom can state an atropisomer, or an allene."""
    atom = mol.atoms[index]
    if atom.degree < 2 or atom.degree + atom.hydrogens > 3:
        return False
    return not is_usual_centre(mol, index) or (atom.element == NITROGEN and hybridisation(mol, index) != SP3)


@compiled
def _may_be_square_or_worse(mol: Molecule, index: int) -> bool:
    """In 3D, RDKit gives a heavy atom with two bonds in a line a geometry other than a tetrahedron."""
    count = list_directions(mol, index, LEFT)
    is_bent = count + mol.atoms[index].hydrogens <= 4
    for later in range(count):
        for earlier in range(later):
            is_bent &= cosine(mol.stereo.around[LEFT, earlier], mol.stereo.around[LEFT, later]) > STRAIGHT_COSINE
    return not is_bent


@compiled
def _read_centres_in_space(mol: Molecule) -> bool:
    """With no height, RDKit may take a record for flat whatever its header says."""
    has_height = False
    for index in range(mol.atom_count):
        atom = mol.atoms[index]
        has_height = has_height or abs(position(mol, mol.stereo.atoms[index].source, Z)) > LEAST_HEIGHT
        if atom.degree > 2 and atom.element >= PHOSPHORUS and _may_be_square_or_worse(mol, index):
            return False
        is_read = atom.degree + atom.hydrogens == 4 or atom.element in (SULFUR, SELENIUM)
        if is_read and not _read_centre(mol, index):
            return False
    return has_height


@compiled
def read_drawn_centres(mol: Molecule) -> bool:
    """Return False where RDKit may read them in another way."""
    for place in range(mol.stereo.stated_bond_count):
        bond = mol.stereo.stated_bonds[place]
        index = atom_from(mol, bond.first) if bond.mark in (WEDGED, HASHED) else NONE
        if index != NONE and (_may_be_on_an_axis(mol, index) or not (mol.spatial or _read_centre(mol, index))):
            return False
    return not mol.spatial or _read_centres_in_space(mol)
