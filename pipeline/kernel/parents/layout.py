"""The memory in which a parent is made."""

from typing import Annotated

from ..canon.layout import MAX_WRITTEN_ATOMS, TEXT_SLOTS, Canon
from ..layout import ELEMENT_COUNT, Molecule
from ..structs import I8, I64, U8, Array, Struct


class Parent(Struct):
    keeps_isotopes: I64
    largest_salt: I64  # in atoms
    is_changed: I64  # the molecule is no longer the record's
    is_unusual: I64  # so the record is deferred
    is_excluded_metal: Annotated[Array[I8], ELEMENT_COUNT]
    lists: Annotated[Array[I8], MAX_WRITTEN_ATOMS]  # by component: a bit for each list that has it
    formulas: Annotated[Array[I64], MAX_WRITTEN_ATOMS]  # by component: a hash of its heavy atoms
    text: Annotated[Array[U8], TEXT_SLOTS]
    canon: Canon
    reread: Molecule
