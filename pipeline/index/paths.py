"""The hashed paths and cycles of a graph, as `kernel/screen/paths.py` explains them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, product

from ..kernel.screen.layout import CYCLE_SEED, HASH_BITS, LONGEST_ARM, MOST_ARMS, MULTIPLIER, PATH_BITS

Arm = tuple[int, int]
"""Its hash, and its last atom."""
Arms = list[dict[int, list[Arm]]]
"""For each atom, by the neighbour that they go to first."""
Labels = list[dict[int, int]]


def scrambled(code: int) -> int:
    code = (code + 1) * MULTIPLIER & HASH_BITS
    return code ^ code >> 15


def path_bits(elements: Sequence[int], orders: Sequence[Mapping[int, int]]) -> set[int] | None:
    """`orders` has, for each atom, the order of its bond to each neighbour. None if there are too many arms."""
    labels = [{other: elements[other] << 3 | order for other, order in own.items()} for own in orders]
    arms: Arms = [{atom: [(0, atom)]} for atom in range(len(elements))]
    paths: set[tuple[int, int]] = set()
    for bonds in range(1, LONGEST_ARM + 1):
        if _count_of_longer(arms, labels) > MOST_ARMS:
            return None
        arms = [_longer(arms, atom, own) for atom, own in enumerate(labels)]
        paths.update(_joined(arms, elements) if bonds > 1 else ())
    codes = {code for code, _ in paths}.union(*(_of_cycle(code, labels[atom]) for code, atom in paths if atom >= 0))
    return {(code * MULTIPLIER & HASH_BITS) * PATH_BITS >> 32 for code in codes}


def _count_of_longer(arms: Arms, labels: Labels) -> int:
    """An arm grows by each bond of its first atom, but the one that it starts with."""
    atoms = zip(arms, labels, strict=True)
    return sum(len(some) * (len(bonds) - (first in bonds)) for own, bonds in atoms for first, some in own.items())


def _longer(arms: Arms, atom: int, labels: Mapping[int, int]) -> dict[int, list[Arm]]:
    rests = {other: [arm for first, some in arms[other].items() if first != atom for arm in some] for other in labels}
    return {other: [(scrambled(code + labels[other]), last) for code, last in own] for other, own in rests.items()}


def _joined(arms: Arms, elements: Sequence[int]) -> Iterator[tuple[int, int]]:
    """Each path's hash, with the atom at which it closes, or -1."""
    for atom, own in enumerate(arms):
        middle = scrambled(elements[atom] << 3)
        across = ((0, some, arms[other][atom]) for other, some in own.items() if other < atom)
        for code, ones, others in (*across, *((middle, *pair) for pair in combinations(own.values(), 2))):
            for (one, last), (other, other_last) in product(ones, others):
                yield code + one + other, last if last == other_last else -1


def _of_cycle(code: int, labels: Mapping[int, int]) -> list[int]:
    code = scrambled(code ^ CYCLE_SEED)
    return [code, *(code + sum(three) for three in combinations(map(scrambled, labels.values()), 3))]
