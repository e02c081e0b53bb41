"""Compiled: putting atoms, and the neighbours of one atom, in order."""

from ..structs import Words
from ..toolchain.jit import compiled
from .layout import ANTICLOCKWISE, CLOCKWISE, Canon, CanonAtom


@compiled
def insert_key(canon: Canon, count: int, key: int) -> None:
    """Add it to so many of `keys`, which descend."""
    for place in range(count):
        canon.keys[place], key = max(canon.keys[place], key), min(canon.keys[place], key)
    canon.keys[count] = key


@compiled
def has_repeats(words: Words) -> bool:
    found = False
    for later in range(len(words)):
        for earlier in range(later):
            found |= words[earlier] == words[later]
    return found


@compiled
def mirrored(hand: int) -> int:
    return ANTICLOCKWISE + CLOCKWISE - hand


@compiled
def hand_by_keys(canon: Canon, count: int, hand: int) -> int:
    """The same centre, with its neighbours in the order of their keys. The reverse step is the same."""
    swaps = 0
    for later in range(count):
        for earlier in range(later):
            swaps += canon.keys[earlier] > canon.keys[later]
    return mirrored(hand) if swaps & 1 else hand


@compiled
def is_tied(one: CanonAtom, other: CanonAtom) -> bool:
    return (one.high == other.high) & (one.low == other.low)


@compiled
def _is_after(one: CanonAtom, other: CanonAtom) -> bool:
    return (one.high > other.high) | ((one.high == other.high) & (one.low > other.low))


@compiled
def sort_atoms(canon: Canon, start: int, end: int) -> None:
    """A stretch of `order`, by the atoms' keys. Those that tie keep their order."""
    for unsorted in range(start + 1, end):
        index, place = canon.order[unsorted], unsorted
        while place > start and _is_after(canon.atoms[canon.order[place - 1]], canon.atoms[index]):
            canon.order[place] = canon.order[place - 1]
            place -= 1
        canon.order[place] = index
