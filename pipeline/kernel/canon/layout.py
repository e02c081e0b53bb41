"""The memory in which a canonical SMILES is made."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from ..layout import MAX_RANKED_CONNECTIONS, MAX_SMILES_LENGTH, NEEDS_STEREO, Molecule
from ..molecule import set_up
from ..structs import I8, I16, I32, I64, U8, Array, Over, Struct, allocate

RANK_WIDTH = 10  # of a rank, and of an atom's index
NO_ATOM = (1 << RANK_WIDTH) - 1  # fills an atom's unused slots, and has itself as its rank
MAX_WRITTEN_ATOMS = 960  # so that NO_ATOM is in a word of its own among a set of ranks
MAX_WRITTEN_BONDS = MAX_WRITTEN_ATOMS * MAX_RANKED_CONNECTIONS // 2
USUAL_SLOTS = 4  # loops over these have no branches
MAX_BRIDGES, MAX_CAGES = 256, 64  # from one atom
MAX_GROUPS = 16
KEYS_AT_ONCE = 4  # that the CPU compares
TEXT_SLOTS = MAX_SMILES_LENGTH + MAX_WRITTEN_ATOMS + 64  # has room for what goes past the limit

# What a text has of a molecule's stereo.
BARE, MARKED, GROUPED, LAYERED = range(4)


class CanonAtom(Struct):
    """It takes 64 bytes, so that finding one takes no multiplication."""

    key: I64  # by which it is first sorted
    notes: Annotated[int, Over("hand")]  # zero in a new atom
    hand: I8  # as in `StereoAtom`, until it is settled how the atom is written
    is_visited: I8
    closure_count: I8
    slash_count: I8
    is_mirrored: I8  # in the text
    is_stale: I8  # a neighbour's rank has changed since it was last sorted
    slots: I16  # that are filled
    usual_neighbours: Annotated[int, Over("neighbours")]
    neighbours: Annotated[Array[I16], MAX_RANKED_CONNECTIONS]  # by link
    visit: I16  # its place in the SMILES
    parent: I16
    usual_codes: Annotated[int, Over("codes")]
    codes: Annotated[Array[I16], MAX_RANKED_CONNECTIONS]  # by link: how the bond ranks, above a rank's bits
    parent_bond: I16
    last_child: I16
    choices: Annotated[Array[I16], MAX_RANKED_CONNECTIONS]  # its neighbours and links, with the first to be taken last
    cage: I16


class LayerAtom(Struct):
    symmetry_class: I16
    image: I16
    original: I16  # whose image it is
    is_in_core: I8
    is_taken: I8  # as another atom's image


class CanonBond(Struct):
    slash: I8  # 1 for `/` and -1 for `\`
    slash_count: I8  # how many double bonds rely on that
    digit: I8  # of its ring mark
    left: I16  # the atom that is written before its symbol
    visit: I16  # its place among the bonds of the SMILES


class LongKey(Struct):
    first: I64
    second: I64
    third: I64


class Step(Struct):
    """Of the walk, to an atom from one of its neighbours."""

    parent: I16
    choice: I16


class Bridge(Struct):
    inside: I64  # a bit for each atom between its ends
    end_bit: I64
    second: I16  # the atom after the one that it starts from
    last_but_one: I16
    end: I16


class Piece(Struct):
    start: I16
    end: I16


class Canon(Struct):
    style: I64
    doubt: I64
    size: I64  # of `order`
    waiting_count: I64
    tie_count: I64
    first_visit: I64  # of the component in hand
    visit_count: I64
    piece_count: I64
    written_size: I64  # of `text`
    open_digits: I64
    has_long_keys: I64
    has_metal: I64
    has_slashes: I64
    has_mirrored_rings: I64  # the text has the mirror image of a ring set
    has_symmetric_stereo: I64  # as `chem.identity` has it
    has_common_atoms: I64  # and bonds, as `chem.identity.is_simple_smiles` has them, or carbons with a hand
    atoms: Annotated[Array[CanonAtom], NO_ATOM + 1]
    bonds: Annotated[Array[CanonBond], MAX_WRITTEN_BONDS]
    is_left_out: Annotated[Array[I8], MAX_WRITTEN_ATOMS]  # by component
    # Ranking.
    ranks: Annotated[Array[I16], NO_ATOM + 1]  # where each atom's class starts in `order`
    order: Annotated[Array[I16], MAX_WRITTEN_ATOMS + 1]  # the atoms in hand, by rank
    class_sizes: Annotated[Array[I16], MAX_WRITTEN_ATOMS]  # this and the next are by rank
    is_waiting: Annotated[Array[I8], MAX_WRITTEN_ATOMS]
    waiting: Annotated[Array[I16], MAX_WRITTEN_ATOMS]  # a stack of the classes that may split
    ties: Annotated[Array[I16], MAX_WRITTEN_ATOMS]  # the places in `order` of the atoms that no key tells apart
    keys: Annotated[Array[I64], MAX_WRITTEN_ATOMS + KEYS_AT_ONCE]  # of the class in hand, each with its atom's index
    sorted_keys: Annotated[Array[I64], MAX_WRITTEN_ATOMS]
    long_keys: Annotated[Array[LongKey], MAX_WRITTEN_ATOMS]
    bond_lists: Annotated[Array[I8], MAX_WRITTEN_ATOMS, USUAL_SLOTS]  # a centre's links, as RDKit last sorted them
    # Writing.
    steps: Annotated[Array[Step], 2 * MAX_WRITTEN_BONDS + 1]
    visits: Annotated[Array[I16], MAX_WRITTEN_ATOMS]  # the atoms as they are written
    written_bonds: Annotated[Array[I16], MAX_WRITTEN_BONDS]  # and the bonds of one component
    closures: Annotated[Array[I16], MAX_WRITTEN_ATOMS, MAX_RANKED_CONNECTIONS]  # the bonds of each atom's ring marks
    pieces: Annotated[Array[Piece], MAX_WRITTEN_ATOMS]  # the components in `text`
    text: Annotated[Array[U8], TEXT_SLOTS]  # those in the order in which they were written, each with a dot after it
    spare_text: Annotated[Array[U8], TEXT_SLOTS]
    other_text: Annotated[Array[U8], TEXT_SLOTS]
    mirrored_centres: Annotated[Array[U8], MAX_WRITTEN_ATOMS]
    # A stereo layer.
    core_size: I64
    symmetries_left: I64
    steps_left: I64
    layer_atoms: Annotated[Array[LayerAtom], MAX_WRITTEN_ATOMS]
    sequence: Annotated[Array[I16], MAX_WRITTEN_ATOMS]  # in which the atoms get their images
    is_marked_class: Annotated[Array[I8], MAX_WRITTEN_ATOMS]
    layer: Annotated[Array[U8], MAX_WRITTEN_ATOMS]
    least_layer: Annotated[Array[U8], MAX_WRITTEN_ATOMS]
    leaders: Annotated[Array[I16], MAX_GROUPS + 1]  # the first centre of each group
    # Cages and scaffolds.
    bridges: Annotated[Array[Bridge], MAX_BRIDGES]
    cages: Annotated[Array[I16], MAX_CAGES, 3]  # three rigid bridges each
    implied: Annotated[Array[I32], MAX_WRITTEN_ATOMS]  # a hand and a group
    core_degrees: Annotated[Array[I8], MAX_WRITTEN_ATOMS]
    renumbered: Annotated[Array[I16], MAX_WRITTEN_ATOMS]
    second_reading: Molecule  # or a scaffold


def set_up_canon(canon: np.void) -> None:
    canon["ranks"][NO_ATOM], canon["atoms"]["is_visited"][NO_ATOM] = NO_ATOM, True
    set_up(canon["second_reading"], from_molfile=False)
    canon["second_reading"]["needs"] = NEEDS_STEREO


def new_canon() -> NDArray[np.void]:
    state = allocate(Canon)
    set_up_canon(state[0])
    return state
