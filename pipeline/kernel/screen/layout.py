"""The features of a molecule that an index stores. docs/index.md specifies them, and indexes on disk depend on them."""

from itertools import accumulate
from typing import Annotated, NamedTuple

from .. import layout
from ..layout import MAX_ATOMS, MAX_BONDS, MEMO_BITS
from ..structs import I16, I32, I64, U8, Address, Array, Struct

# A key is one of these tags, plus a bit's number or the packed atoms and bonds.
PATH_BIT, MORGAN_BIT, ATOM, BOND, ANGLE, FLAG = (tag << 60 for tag in range(6))
UNSCREENED = FLAG
"""The molecule has something that the features cannot say, so it may match any query."""
AROMATIC_LINK = FLAG + 1
"""It has a single ring bond between two aromatic atoms."""
UNDESCRIBED = FLAG + 2
"""RDKit has crashed or hung on its fingerprints, so it has none, and every query must read it."""


class Field(NamedTuple):
    """A trait in an atom's code. Its highest value stands for any that does not fit."""

    trait: int
    width: int
    offset: int = 0


# Two traits that no query states, but that its bonds imply. A double bond has one extra order, and a triple bond two.
EXTRA_ORDERS, OXO_GROUPS = layout.UNKNOWN + 1, layout.UNKNOWN + 2

_OF_ANGLES = (Field(layout.ELEMENT, 7), Field(layout.IS_AROMATIC, 2), Field(EXTRA_ORDERS, 2), Field(OXO_GROUPS, 2))
_OF_BONDS = (
    *_OF_ANGLES,
    Field(layout.TOTAL_HYDROGENS, 3),
    Field(layout.CHARGE, 3, offset=3),
    Field(layout.DEGREE, 3),
    Field(layout.CONNECTIONS, 3),
)
FIELDS = (
    *_OF_BONDS,
    Field(layout.TOTAL_VALENCE, 4),
    Field(layout.RING_BONDS, 3),
    Field(layout.SMALLEST_RING, 6),
    Field(layout.ISOTOPE, 8),
    Field(layout.RADICALS, 2),
)
"""From the lowest bits up. An angle and a bond have only the first few for each of their atoms."""
SHIFTS = tuple(accumulate((field.width for field in FIELDS), initial=0))
ANGLE_ATOM_BITS, BOND_ATOM_BITS, ATOM_BITS = SHIFTS[len(_OF_ANGLES)], SHIFTS[len(_OF_BONDS)], SHIFTS[-1]
ORDER_WIDTH, KIND_WIDTH = 3, 4
ARM_BITS = ANGLE_ATOM_BITS + ORDER_WIDTH

PATH_BITS = 512
PATH_WORDS = PATH_BITS // 64
LONGEST_ARM = 3  # in bonds
MOST_ARMS = 8192  # of one length; a molecule with more has every bit
SKELETON_ROUNDS = 3
HASH_BITS, MULTIPLIER, CYCLE_SEED = 0xFFFFFFFF, 0x9E3779B1, 0x7F4A7C15

MOST_KEYS = 4096  # with repeats; the kernel defers a molecule with more
KEY_SLOT_BITS = 13
FIRST_KEY = 1 + PATH_WORDS  # in what the kernel writes, after the skeleton and the paths


class KeySlot(Struct):
    key: I64
    ticket: I64


class CodeMemo(Struct):
    state: I64
    notes: I64
    smallest_ring: I64
    code: I64


class Arm(Struct):
    code: I64
    last_atom: I16
    first_bond: I16


class Side(Struct):
    """The arms that start by crossing a bond in one direction."""

    start: I32
    end: I32


class Arms(Struct):
    """Those of one length, in the order of their first atoms."""

    ends: Annotated[Array[I32], MAX_ATOMS + 1]  # 0, and then where each atom's end
    sides: Annotated[Array[Side], MAX_BONDS, 2]
    arms: Annotated[Array[Arm], 2 * MOST_ARMS + 1]


class Features(Struct):
    ticket: I64  # of the molecule in hand; slots with another are empty
    key_count: I64
    path_marks: Annotated[Array[U8], PATH_BITS]  # a byte for each bit, since storing one is quicker than setting one
    keys: Annotated[Array[I64], MOST_KEYS + 2]
    slots: Annotated[Array[KeySlot], 1 << KEY_SLOT_BITS]
    memos: Annotated[Array[CodeMemo], 1 << MEMO_BITS]
    codes: Annotated[Array[I64], MAX_ATOMS]
    extra_orders: Annotated[Array[I64], MAX_ATOMS]
    oxo_groups: Annotated[Array[I64], MAX_ATOMS]
    sums: Annotated[Array[I64], MAX_ATOMS]
    arms: Annotated[Array[Arms], LONGEST_ARM + 1]  # by their length


class RowsByKey(Struct):
    """Some rows, each with a list of codes that stand for keys."""

    first_row: I64
    row_count: I64
    edges: Address  # where each row's codes start, and where the last ends
    codes: Address
    code_count: I64
    places: Address  # for each code, where its next row goes
    room: I64
    rows: Address
