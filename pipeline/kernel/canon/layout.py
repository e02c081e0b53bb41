"""The memory in which a canonical SMILES is made."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from ..layout import MAX_ATOMS, MAX_BONDS, MAX_SMILES_LENGTH, NEEDS_AROMATICITY, NEEDS_RING_SET, Molecule
from ..molecule import set_up
from ..structs import I8, I16, I64, U8, Array, Over, Struct, allocate

MAX_DEGREE = 6  # so that an atom and its neighbours fit in two words
MAX_BRIDGES = 256
RANK_WIDTH = 11
TEXT_SLOTS = MAX_SMILES_LENGTH + 64  # has room for the atom that goes past the limit
NEEDS = NEEDS_RING_SET | NEEDS_AROMATICITY
NONE = -1

# An atom's `hand`, seen from its first link, with a hydrogen that is no atom last. RDKit ranks them in this order.
ANTICLOCKWISE, CLOCKWISE = 1, 2
# A double bond's `stereo`.
Z, E = 1, 2


class CanonAtom(Struct):
    high: I64  # with the next, the key by which it is sorted
    low: I64
    invariant: I64
    notes: Annotated[int, Over("hand")]  # zero in a new atom
    hand: I8
    is_beside_stereo: I8  # it is bonded to an end of a double bond that has stereo
    colour: I8
    closure_count: I8
    slash_count: I8
    is_stale: I8  # a neighbour's rank has changed since its key was made
    fragment: I16
    double_bond: I16  # its bond with stereo, or NONE
    senior: I16  # for an end of that: the neighbour that comes first by the CIP rules
    rank: I16  # where its class starts in `Canon.order`
    visit: I16  # its place in the SMILES
    parent: I16
    parent_bond: I16
    last_child: I16
    nearby: I16  # its number among the atoms around a bridgehead


class CanonBond(Struct):
    notes: Annotated[int, Over("stereo")]  # zero in a new bond
    stereo: I8
    slash: I8  # 1 for `/` and -1 for `\`
    slash_count: I8  # how many double bonds rely on that
    digit: I8  # of its ring mark
    left: I16  # the atom that is written before its symbol
    visit: I16  # its place among the bonds of the SMILES
    code: I64  # by which it ranks


class Bridge(Struct):
    inside: I64  # a bit for each atom between its ends
    end: I16


class Piece(Struct):
    start: I16
    end: I16


class Canon(Struct):
    size: I64  # of `order`
    waiting_count: I64
    visit_count: I64
    fragment_count: I64
    centre_count: I64
    double_count: I64
    open_digits: I64
    is_simple: I64  # as `chem.identity.is_simple_smiles` would say of the text
    keys: Annotated[Array[I64], MAX_DEGREE + 1]  # anyone's, for the neighbours of one atom
    atoms: Annotated[Array[CanonAtom], MAX_ATOMS]
    bonds: Annotated[Array[CanonBond], MAX_BONDS]
    centres: Annotated[Array[I16], MAX_ATOMS]
    doubles: Annotated[Array[I16], MAX_ATOMS]  # those with stereo
    places: Annotated[Array[I64], 2 * MAX_ATOMS]  # of those two, by their atoms' ranks
    core_degrees: Annotated[Array[I8], MAX_ATOMS]  # for a scaffold
    bridges: Annotated[Array[Bridge], MAX_BRIDGES]
    fragment_sizes: Annotated[Array[I16], MAX_ATOMS]
    # Ranking.
    order: Annotated[Array[I16], MAX_ATOMS]  # the atoms in hand, by rank
    class_sizes: Annotated[Array[I16], MAX_ATOMS]  # this and the next two are by rank
    is_waiting: Annotated[Array[I8], MAX_ATOMS]
    touched: Annotated[Array[I64], MAX_ATOMS // 64]
    waiting: Annotated[Array[I16], MAX_ATOMS]  # a stack of the classes that may split
    # Writing.
    visits: Annotated[Array[I16], MAX_ATOMS]  # the atoms of a fragment as they are written
    written_bonds: Annotated[Array[I16], MAX_BONDS]  # and its bonds
    choices: Annotated[Array[I64], MAX_ATOMS, MAX_DEGREE]
    closures: Annotated[Array[I16], MAX_ATOMS, MAX_DEGREE]  # the bonds of each atom's ring marks
    pieces: Annotated[Array[Piece], MAX_ATOMS]  # the fragments in `text`
    text: Annotated[Array[U8], TEXT_SLOTS]
    second_text: Annotated[Array[U8], TEXT_SLOTS]
    second_reading: Molecule  # or a scaffold


def new_canon() -> NDArray[np.void]:
    state = allocate(Canon)
    set_up(state[0]["second_reading"], from_molfile=False)
    state[0]["second_reading"]["needs"] = NEEDS
    return state
