"""What every molecule that matches a query must have. Whatever is in doubt is left out, so no hit is ever lost."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from ..chem.query import Query
from ..kernel import layout
from ..kernel.layout import AROMATIC, DATIVE, HYDROGEN, IN_RING, SINGLE
from ..kernel.query.planning import plan, possible_values
from ..kernel.query.queries import RING_BOND, UNBOUNDED, Condition, Expression, Graph, Junction, QueryReader, join
from ..kernel.screen.layout import AROMATIC_LINK, ATOM_BITS, FIELDS, PATH_BIT, SHIFTS
from ..records.batch import Mask
from .features import atom_code, traits_of_bonds
from .paths import path_bits

_FIELD_OF = {field.trait: (field, shift) for field, shift in zip(FIELDS, SHIFTS, strict=False)}
_ADDED_HYDROGEN = np.array([atom_code({layout.ELEMENT: HYDROGEN, layout.CHARGE: 0, layout.ISOTOPE: 0})])
_EVERY_ORDER = (1 << DATIVE + 1) - 2


@dataclass(frozen=True)
class Fragment:
    """An atom, a bond or an angle: a centre with up to two arms, each a set of bond kinds and an atom."""

    centre: Expression
    arms: tuple[tuple[int, Expression], ...] = ()


@dataclass(frozen=True)
class Requirement:
    """A molecule must have all the keys and all the fragments, and meet one requirement of each choice."""

    keys: frozenset[int] = frozenset()
    fragments: frozenset[Fragment] = frozenset()
    choices: tuple[tuple[Requirement, ...], ...] = ()

    def __and__(self, other: Requirement) -> Requirement:
        return Requirement(self.keys | other.keys, self.fragments | other.fragments, self.choices + other.choices)


NOTHING = Requirement()
"""Every molecule meets it."""


def all_of(parts: Iterable[Requirement]) -> Requirement:
    return reduce(Requirement.__and__, parts, NOTHING)


def any_of(parts: Iterable[Requirement]) -> Requirement:
    choice = tuple(parts)
    return NOTHING if NOTHING in choice else Requirement(choices=(choice,))


def requirement_of(query: Query) -> Requirement:
    graph = QueryReader().read(query)
    return _of_graph(graph) if graph else NOTHING


def may_match(expression: Expression, codes: NDArray[np.int64], bits: int = ATOM_BITS) -> Mask:
    """For atoms whose codes have only so many bits. A trait that they lack may have any value."""
    if isinstance(expression, Junction):
        parts = (may_match(part, codes, bits) for part in expression.parts)
        start = np.full(len(codes), expression.needs_all)
        return reduce(np.logical_and if expression.needs_all else np.logical_or, parts, start)
    field, shift = _FIELD_OF.get(expression.trait, (None, bits))
    if field is None or shift >= bits:
        return np.ones(len(codes), np.bool_)
    highest = (1 << field.width) - 1
    values = codes >> shift & highest
    is_inside = (expression.low + field.offset <= values) & (values <= expression.high + field.offset)
    return np.asarray((is_inside != expression.negated) | (values == highest))


def _of_graph(graph: Graph) -> Requirement:
    if len(graph.atoms) > layout.MAX_QUERY_ATOMS:
        return NOTHING
    atoms, kinds = _real_atoms(graph)
    own = Requirement(fragments=frozenset(_fragments(atoms, kinds)))
    return all_of([own, _of_paths(atoms, kinds), *map(_of_recursion, graph.atoms)])


def _of_recursion(expression: Expression) -> Requirement:
    if isinstance(expression, Condition):
        return _of_graph(expression.graph) if expression.graph and not expression.negated else NOTHING
    parts = [_of_recursion(part) for part in expression.parts]
    if expression.needs_all or all(part == NOTHING for part in parts):
        return all_of(parts)
    return any_of(part if part != NOTHING else _of_atom(own) for part, own in zip(parts, expression.parts, strict=True))


def _of_atom(expression: Expression) -> Requirement:
    return NOTHING if _may_be_added(expression) else Requirement(fragments=frozenset([Fragment(expression)]))


def _may_be_added(expression: Expression) -> bool:
    return bool(may_match(expression, _ADDED_HYDROGEN)[0])


def _real_atoms(graph: Graph) -> tuple[dict[int, Expression], dict[int, dict[int, int]]]:
    """Those that are no added hydrogens, with all that the graph implies of them, and the kinds of their bonds."""
    steps = plan(graph, from_first_atom=False, with_cycles=False)
    atoms = {
        place: step.expression
        for place, step in enumerate(steps)
        if not (graph.adds_hydrogens and _may_be_added(step.expression))
    }
    kinds: dict[int, dict[int, int]] = {place: {} for place in atoms}
    for place in atoms:
        for other, own in {steps[place].parent: steps[place].kinds, **steps[place].closures}.items():
            if other in atoms:
                kinds[place][other] = kinds[other][place] = own
    return {place: _with_bonds(atom, kinds[place], atoms) for place, atom in atoms.items()}, kinds


def _with_bonds(atom: Expression, kinds: dict[int, int], atoms: dict[int, Expression]) -> Expression:
    arms = [(_only_value(_orders(own)), _element_of(atoms[other])) for other, own in kinds.items()]
    return join(
        True, atom, *(Condition(trait, least, UNBOUNDED) for trait, least in traits_of_bonds(arms).items() if least)
    )


def _orders(kinds: int) -> int:
    return (kinds | kinds >> IN_RING) & _EVERY_ORDER


def _element_of(atom: Expression) -> int:
    return _only_value(possible_values(atom, layout.ELEMENT))


def _fragments(atoms: dict[int, Expression], kinds: dict[int, dict[int, int]]) -> Iterator[Fragment]:
    for place, atom in atoms.items():
        arms = {other: (own, atoms[other]) for other, own in kinds[place].items()}
        yield Fragment(atom)
        yield from (Fragment(atom, (arm,)) for other, arm in arms.items() if other < place)
        yield from (Fragment(atom, pair) for pair in combinations(arms.values(), 2))


def _of_paths(atoms: dict[int, Expression], kinds: dict[int, dict[int, int]]) -> Requirement:
    """A ring of aromatic atoms, as in `c1ccccc1`, has aromatic bonds in all molecules but a few, which have a flag."""
    elements = list(map(_element_of, atoms.values()))
    numbers = {place: number for number, place in enumerate(atoms) if elements[number] >= 0}
    certain: list[dict[int, int]] = [{} for _ in atoms]
    likely: list[dict[int, int]] = [{} for _ in atoms]
    for place, number in numbers.items():
        for other in kinds[place].keys() & numbers.keys():
            order, is_certain = _order_of(kinds[place][other], atoms[place], atoms[other])
            for orders in ([certain, likely] if is_certain else [likely]) if order > 0 else []:
                orders[number][numbers[other]] = order
    found = _path_keys(elements, certain)
    if likely == certain:
        return found
    return found & any_of([_path_keys(elements, likely), Requirement(frozenset([AROMATIC_LINK]))])


def _order_of(kinds: int, *ends: Expression) -> tuple[int, bool]:
    """-1 if it is open. Otherwise also whether it is certain, and not only likely."""
    orders = _orders(kinds)
    aromatic = [_only_value(possible_values(end, layout.IS_AROMATIC) & 0b11) for end in ends]
    if 0 in aromatic:
        orders &= ~(1 << AROMATIC)
    if aromatic == [1, 1] and orders == 1 << SINGLE | 1 << AROMATIC and not kinds & ~RING_BOND:
        return AROMATIC, False
    return _only_value(orders), True


def _only_value(values: int) -> int:
    """Of a set with a bit for each. -1 unless there is just one."""
    return values.bit_length() - 1 if values.bit_count() == 1 else -1


def _path_keys(elements: list[int], orders: list[dict[int, int]]) -> Requirement:
    return Requirement(frozenset(PATH_BIT + bit for bit in path_bits(elements, orders) or ()))
