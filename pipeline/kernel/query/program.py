"""Gates and their queries, written into the tables that the compiled code runs."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from rdkit import Chem

from ...chem import salts
from ...chem.query import Gate, Query
from ...chem.stereo import CENTRE, Mark
from .. import layout
from ..errors import KernelUnavailable, unavailable_on_error
from ..layout import ACCEPT, AROMATIC, DOUBLE, IN_RING, REFUSE, SINGLE
from ..pattern_lists import smarts_of
from ..structs import allocate
from .planning import (
    PlannedStep,
    atom_share,
    bond_share,
    conditions,
    is_late,
    may_be_hydrogen,
    plan,
    required_graphs,
    split_fragments,
    subgraph,
)
from .queries import Condition, Expression, Graph, QueryReader, constant
from .quick_screen import QuickScreen

MAX_QUICKLY_SCREENED = 12  # in a larger gate, some query nearly always passes the quick screen
MIN_FOR_FEATURE_SCREEN = 6  # fewer queries are matched sooner than the features are found

_NEEDS = {
    layout.IS_AROMATIC: layout.NEEDS_AROMATICITY,
    layout.ALIPHATIC_HETERO_NEIGHBOURS: layout.NEEDS_AROMATICITY,
    layout.TOTAL_VALENCE: layout.NEEDS_AROMATICITY,  # which changes it in a few odd rings, and defers those
    layout.HYBRIDISATION: layout.NEEDS_AROMATICITY,
    layout.RING_BONDS: layout.NEEDS_RING_BONDS,
    layout.ON_CYCLE: layout.NEEDS_RING_BONDS,
    layout.RING_COUNT: layout.NEEDS_RING_SET,
    layout.SMALLEST_RING: layout.NEEDS_RING_SET,
    layout.RING_SIZE: layout.NEEDS_RING_SET,
}

Row = tuple[Any, ...]
Features = dict[tuple[bool, int], float]
"""How common each test (False, index) or pair (True, index) is."""


class _Entry(NamedTuple):
    pattern: int
    first_part: int
    last_part: int
    features: Features
    is_one_feature: bool = False
    """It is one atom, or one bond, with nothing that takes more than the atoms' classes."""


class _TooLarge(Exception):
    """A query does not fit the tables."""


def _bond_needs(kinds: int) -> int:
    needs = layout.NEEDS_RING_BONDS if kinds >> IN_RING != kinds & (1 << IN_RING) - 1 else 0
    # Before aromaticity is perceived, a bond of any of these orders may turn out to have another.
    for half in (kinds, kinds >> IN_RING):
        if len({half >> order & 1 for order in (SINGLE, DOUBLE, AROMATIC, layout.LOWERCASE)}) > 1:
            needs |= layout.NEEDS_AROMATICITY
    return needs


def _is_one_feature(graph: Graph, features: Features) -> bool:
    is_atom_or_bond = (len(graph.atoms), len(graph.bonds)) in ((1, 0), (2, 1))
    are_all_listed = len(features) == len(graph.atoms)  # the table of pairs can be full
    return is_atom_or_bond and are_all_listed and graph.exact and not graph.marks and not any(map(is_late, graph.atoms))


def _mark_row(mark: Mark, places: dict[int, int]) -> Row:
    is_centre = mark.kind == CENTRE
    beside = mark.sides[0] if is_centre else [side[0] for side in mark.sides]
    steps = [*(places[atom] for atom in (*mark.atoms, *beside)), *[layout.NONE] * 4][:5]
    if is_centre:
        return steps, layout.CLOCKWISE if mark.sense else layout.ANTICLOCKWISE, 0
    return steps, 0, layout.CIS if mark.sense else layout.TRANS


class _Tables:
    def __init__(self, uses_features: bool) -> None:
        self.uses_features = uses_features
        self.checks: list[Row] = []
        self.steps: list[Row] = []
        self.closures: list[Row] = []
        self.marks: list[Row] = []
        self.patterns: list[Row] = []
        self.parts: list[int] = []
        self.first_checks: list[int] = []
        self.pairs: dict[tuple[int, int, int], int] = {}
        self.traits: set[int] = set()
        self.cycle_lengths: set[int] = set()
        self.bond_sets: dict[int, int] = {}
        self.adds_hydrogens = False
        self._tests: dict[Expression, int] = {}
        self._patterns: dict[Graph, tuple[int, Features]] = {}
        self._heights: dict[Graph, int] = {}
        self._any_atom = self._test(constant(True))

    def add_query(self, graph: Graph | None) -> _Entry:
        first_part = len(self.parts)
        with suppress(_TooLarge):
            if graph is not None and self._height(graph) <= layout.MAX_NESTING:
                pattern, features = self._pattern(graph, is_recursive=False)
                fragments = split_fragments(graph)
                for atoms in fragments if len(fragments) > 1 else []:
                    self.parts.append(self._pattern(subgraph(graph, atoms), is_recursive=False)[0])
                return _Entry(pattern, first_part, len(self.parts), features, _is_one_feature(graph, features))
        return _Entry(-1, 0, 0, {(False, self._any_atom): 1.0})

    def _height(self, graph: Graph) -> int:
        if graph not in self._heights:
            inner = (part.graph for atom in graph.atoms if is_late(atom) for part in conditions(atom) if part.graph)
            self._heights[graph] = 1 + max(map(self._height, inner), default=0)
        return self._heights[graph]

    @staticmethod
    def _append(table: list[Row], row: Row) -> int:
        if len(table) == layout.MAX_TABLE_ROWS:
            raise _TooLarge
        table.append(row)
        return len(table) - 1

    def _chain(self, expression: Expression, if_true: int, if_false: int) -> int:
        """Write an expression as checks that each name the next, and return the first."""
        if isinstance(expression, Condition):
            self.traits.add(expression.trait)
            if expression.trait == layout.ON_CYCLE:
                self.cycle_lengths.add(expression.low)
            low = self._pattern(expression.graph, is_recursive=True)[0] if expression.graph else expression.low
            check = (expression.trait, expression.negated, low, expression.high, if_true, if_false)
            return self._append(self.checks, check)
        at = if_true if expression.needs_all else if_false
        for part in reversed(expression.parts):
            at = self._chain(part, at, if_false) if expression.needs_all else self._chain(part, if_true, at)
        return at

    def _test(self, expression: Expression) -> int:
        if expression not in self._tests:
            first_check = self._chain(expression, ACCEPT, REFUSE)
            if len(self.first_checks) == layout.MAX_TESTS:
                raise _TooLarge
            self._tests[expression] = len(self.first_checks)
            self.first_checks.append(first_check)
        return self._tests[expression]

    def _features(self, graph: Graph, steps: list[PlannedStep], tests: list[int]) -> Features:
        features: Features = {}
        shares = [atom_share(step.expression) for step in steps]
        for place, step in enumerate(steps):
            if step.parent < 0:
                features[False, tests[place]] = shares[place]
                continue
            for other, kinds in [(step.parent, step.kinds), *step.closures.items()]:
                self.bond_sets.setdefault(kinds, len(self.bond_sets))
                pair = (min(tests[place], tests[other]), max(tests[place], tests[other]), kinds)
                if pair in self.pairs or len(self.pairs) < layout.MAX_PAIRS:
                    index = self.pairs.setdefault(pair, len(self.pairs))
                    features[True, index] = shares[place] * shares[other] * bond_share(kinds)
        for atom in filter(is_late, graph.atoms):
            for inner in required_graphs(atom):
                features |= self._pattern(inner, is_recursive=True)[1]
        return features

    def _pattern(self, graph: Graph, is_recursive: bool) -> tuple[int, Features]:
        if graph in self._patterns:
            return self._patterns[graph]
        if not 0 < len(graph.atoms) <= layout.MAX_QUERY_ATOMS:
            raise _TooLarge
        steps = plan(graph, from_first_atom=is_recursive, with_cycles=self.uses_features)
        tests = [self._test(step.expression) for step in steps]
        features = self._features(graph, steps, tests)
        first_step = len(self.steps)
        are_plain = [self._add_step(step, test, graph) for step, test in zip(steps, tests, strict=True)]
        bonded = (step for step in steps if step.parent >= 0)
        used = {self.bond_sets[kinds] for step in bonded for kinds in (step.kinds, *step.closures.values())}
        is_plain = all(are_plain) and max(used, default=0) < layout.MAX_BOND_SETS
        bond_sets = np.uint64(sum(1 << number for number in used) if is_plain else 0).astype(np.int64)
        first_mark, places = len(self.marks), {step.atom: place for place, step in enumerate(steps)}
        for mark in graph.marks:
            self._append(self.marks, _mark_row(mark, places))
        row = first_step, first_mark, len(self.marks), len(steps), graph.exact, is_plain, bond_sets
        self._patterns[graph] = self._append(self.patterns, row), features
        return self._patterns[graph]

    def _add_step(self, step: PlannedStep, test: int, graph: Graph) -> bool:
        """Return whether the class of a real atom settles it."""
        first_closure = len(self.closures)
        for place, kinds in step.closures.items():
            self._append(self.closures, (place, kinds, self.bond_sets[kinds]))
        late_check = self.first_checks[test] if is_late(step.expression) else ACCEPT
        sees_hydrogens = graph.adds_hydrogens and may_be_hydrogen(step.expression)
        self.adds_hydrogens |= sees_hydrogens
        row = (test, late_check, step.parent, step.twin, sees_hydrogens, step.kinds, self.bond_sets.get(step.kinds, 0))
        self._append(self.steps, (*row, first_closure, len(self.closures)))
        return not is_late(step.expression) and not sees_hydrogens

    def needs(self) -> int:
        needs = layout.NEEDS_HYDROGEN_ATOMS * self.adds_hydrogens | layout.NEEDS_STEREO * bool(self.marks)
        for need in (*(_NEEDS.get(trait, 0) for trait in self.traits), *map(_bond_needs, self.bond_sets)):
            needs |= need
        return needs


def _fill(program: np.void, table: str, rows: Sequence[Any]) -> None:
    program[table][: len(rows)] = np.array(rows, program[table].dtype)


def _words(bits: int) -> int:
    return -(-bits // 64)


def _write_features(program: np.void, tables: _Tables, entries: list[_Entry]) -> None:
    required = [entry.features for entry in entries]
    if not tables.adds_hydrogens:  # which only some of the queries may see
        program["queries"]["features_decide"][: len(entries)] = [entry.is_one_feature for entry in entries]
    program["uses_features"] = True
    program["pair_count"], program["pair_words"] = len(tables.pairs), _words(len(tables.pairs))
    _fill(program, "pairs", [pair[:2] for pair in tables.pairs])
    kinds = np.zeros(layout.MAX_PAIRS, np.int64)
    kinds[: len(tables.pairs)] = [pair[2] for pair in tables.pairs]
    fits = kinds >> np.arange(layout.BOND_KINDS)[:, None] & 1
    program["pairs_by_kind"] = np.packbits(fits.astype(bool), axis=1, bitorder="little").view("<i8")
    first_pair, most = 64 * int(program["test_words"]), layout.MAX_TABLE_ROWS // len(required)
    numbers: list[int] = []
    for query, features in zip(program["queries"], required, strict=False):
        query["first_feature"] = len(numbers)
        numbers += [
            is_pair * first_pair + index for is_pair, index in sorted(features, key=features.__getitem__)[:most]
        ]
        query["last_feature"] = len(numbers)
    _fill(program, "required_features", numbers)
    _fill(program, "key_features", [numbers[first] for first in program["queries"]["first_feature"][: len(required)]])


def _write_quick_screen(program: np.void, graphs: dict[int, Graph]) -> None:
    screen = QuickScreen.for_graphs(graphs.values())
    program["element_sets"] = screen.units_by_element()
    for index, graph in graphs.items():
        query = program["queries"][index]
        query["census"] = screen.census(graph)
        for name, value in screen.stars(graph).items():
            query[name] = value


@unavailable_on_error("it cannot take the queries")
def compile_gates(gates: Sequence[Gate]) -> NDArray[np.void]:
    """Return an array of one `Program`."""
    query_count = sum(len(gate.queries) for gate in gates)
    if query_count > layout.MAX_QUERIES:
        raise KernelUnavailable(f"it takes at most {layout.MAX_QUERIES:,} queries at once")
    reader, tables = QueryReader(), _Tables(uses_features=query_count >= MIN_FOR_FEATURE_SCREEN)
    gate_rows: list[Row] = []
    compiled: list[_Entry] = []
    quickly_screened: dict[int, Graph] = {}
    for gate in gates:
        end = len(compiled) + len(gate.queries)
        gate_rows.append((len(compiled), end, gate.needs_all, gate.inverted, gate.exhaustive))
        for graph in map(reader.read, gate.queries):
            compiled.append(tables.add_query(graph))
            if graph and compiled[-1].pattern >= 0 and end <= MAX_QUICKLY_SCREENED:
                quickly_screened[len(compiled) - 1] = graph

    memory = allocate(layout.Program)
    program = memory[0]
    program["address"], program["query_count"] = memory.ctypes.data, len(compiled)
    program["test_count"], program["test_words"] = len(tables.first_checks), _words(len(tables.first_checks))
    program["needs"] = tables.needs()
    for trait in tables.traits:
        for name in layout.TRAIT_FIELDS.get(trait, []):
            program["class_mask"][name] = -1
    program["class_mask"]["cycle_lengths"] = sum(1 << length for length in tables.cycle_lengths)
    for name in ("pattern", "first_part", "last_part"):
        program["queries"][name][: len(compiled)] = [getattr(entry, name) for entry in compiled]
    _fill(program, "bond_sets", list(tables.bond_sets)[: layout.MAX_BOND_SETS])
    _fill(program, "gates", gate_rows)
    _fill(program, "tests", tables.first_checks)
    for table in ("checks", "steps", "closures", "marks", "patterns", "parts"):
        _fill(program, table, getattr(tables, table))
    _write_quick_screen(program, quickly_screened)
    if tables.uses_features:
        _write_features(program, tables, compiled)
    return memory


def compile_list(which: int) -> NDArray[np.void]:
    """Return an array of one `Program`, whose queries are the patterns of one of the installed lists."""
    adds_hydrogens = which == layout.CRIPPEN_TYPES
    texts = map(salts.whole_component_smarts, salts.LISTS) if which == layout.SALTS else smarts_of(which)
    queries = (Query(text, Chem.MolFromSmarts(text), adds_hydrogens) for text in texts)
    return compile_gates([Gate(tuple(queries))])
