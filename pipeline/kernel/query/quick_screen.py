"""The query's side of the quick screen: a census of elements, and stars, which are atoms with their neighbours."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from .. import layout
from ..layout import DOUBLE, ELEMENT, ELEMENT_COUNT, QUADRUPLE, SET_WIDTH, STAR_GUARDS, TRIPLE
from .planning import bond_share, element_share, may_be_hydrogen, neighbours_of, possible_values, required_graphs
from .queries import Expression, Graph, bond_kinds

_MULTIPLE = bond_kinds(DOUBLE, TRIPLE, QUADRUPLE)
_COMMON_STAR = 0.05  # nearly every molecule has a star with a larger share, so that looking is a waste


def _required(graph: Graph) -> Iterator[Graph]:
    yield graph
    for atom in graph.atoms:
        for inner in required_graphs(atom):
            yield from _required(inner)


@dataclass(frozen=True)
class _Star:
    share: float
    counters: int

    def is_in(self, other: _Star) -> bool:
        return ((other.counters | STAR_GUARDS) - self.counters) & STAR_GUARDS == STAR_GUARDS


@dataclass(frozen=True)
class QuickScreen:
    element_sets: tuple[int, ...]

    @classmethod
    def for_graphs(cls, graphs: Iterable[Graph]) -> QuickScreen:
        """Count the rarest sets. None may hold hydrogen, as a query can match hydrogens that are not yet atoms."""
        atoms = (atom for graph in graphs for part in _required(graph) for atom in part.atoms)
        sets = {possible_values(atom, ELEMENT) for atom in atoms if not may_be_hydrogen(atom)}
        return cls(tuple(sorted(sets, key=lambda elements: (element_share(elements), elements))[: layout.SCREEN_SETS]))

    def _units(self, elements: int) -> int:
        return sum(1 << place * SET_WIDTH for place, chosen in enumerate(self.element_sets) if not elements & ~chosen)

    def _atom_units(self, atom: Expression) -> int:
        return self._units(possible_values(atom, ELEMENT))

    def units_by_element(self) -> list[int]:
        return [self._units(1 << element) for element in range(ELEMENT_COUNT)]

    def census(self, graph: Graph) -> int:
        """The atoms of a recursive SMARTS may be those of the query around it, so each counter takes the largest."""
        totals = [sum(map(self._atom_units, part.atoms)) for part in _required(graph)]
        counters = [((1 << SET_WIDTH) - 1) << place * SET_WIDTH for place in range(layout.SCREEN_SETS)]
        return sum(max(total & counter for total in totals) for counter in counters)

    def _star(self, graph: Graph, index: int, neighbours: dict[int, int]) -> _Star:
        atom = graph.atoms[index]
        counts = possible_values(atom, layout.TOTAL_HYDROGENS)
        hydrogens = min(max((counts & -counts).bit_length() - 1, 0), layout.MAX_CONNECTIONS)
        counters = self._atom_units(atom) * layout.STAR_SELF + hydrogens * layout.STAR_HYDROGEN
        share = element_share(possible_values(atom, ELEMENT)) * (0.3 if hydrogens else 1)
        for neighbour, kinds in neighbours.items():
            is_multiple = not kinds & ~_MULTIPLE
            weight = layout.STAR_NEIGHBOUR + is_multiple * layout.STAR_MULTIPLE
            counters += self._atom_units(graph.atoms[neighbour]) * weight
            share *= min(2 * element_share(possible_values(graph.atoms[neighbour], ELEMENT)), 1)
            share *= 4 * bond_share(kinds) if is_multiple else 1
        return _Star(share, counters)

    def stars(self, graph: Graph) -> dict[str, int]:
        """The fields of a `layout.CompiledQuery` for the rarest star, and for the rarest two that are bonded."""
        singles, pairs = [(_COMMON_STAR, 0, 0)], [(_COMMON_STAR**2, 0, 0)]
        for part in _required(graph):
            stars = {
                index: self._star(part, index, neighbours)
                for index, neighbours in enumerate(neighbours_of(part))
                if not may_be_hydrogen(part.atoms[index]) and len(neighbours) <= layout.MAX_CONNECTIONS
            }
            singles += [(star.share, star.counters, sum(map(star.is_in, stars.values()))) for star in stars.values()]
            bonded = [
                (stars[first], stars[second]) for first, second, _ in part.bonds if {first, second} <= stars.keys()
            ]
            pairs += [(first.share * second.share, first.counters, second.counters) for first, second in bonded]
        (_, star, count), (_, first_star, second_star) = min(singles), min(pairs)
        return {"star": star, "star_count": count, "first_star": first_star, "second_star": second_star}
