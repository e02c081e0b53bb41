"""Compiled: the search for pharmacophores. It places the points in turn, as `chem.pharmacophore.search` does."""

from .. import deferrals as why
from ..layout import Molecule, Program
from ..match.patterns import program_at
from ..match.screens import prepare
from ..perceive.perception import certify
from ..read.molfile import COORDINATE_WIDTH, Z_COORDINATE, coordinate
from ..structs import I32, Array, Bytes
from ..toolchain.jit import bytes_at, compiled
from .features import count_features
from .geometry import holds, rounded_value
from .layout import MAX_COORDINATE, MAX_PLACEMENTS, Pharmacophore, Search


@compiled
def _read_positions(mol: Molecule, search: Search, text: Bytes) -> int:
    """Whether a flat record counts as 3D is left to Python."""
    if mol.transcript_size:
        text = mol.transcript[: mol.transcript_size]
    is_plain, is_flat = True, True
    for index in range(mol.atom_count):
        position, at = search.positions[index], mol.atoms[index].origin
        position.x, position.y = coordinate(text, at), coordinate(text, at + COORDINATE_WIDTH)
        position.z = coordinate(text, at + Z_COORDINATE)
        is_plain &= abs(position.x) + abs(position.y) + abs(position.z) < MAX_COORDINATE
        is_flat &= position.z == 0
    return why.DECIDED if is_plain and not is_flat else why.GEOMETRY


@compiled
def _emit(search: Search, hits: Array[I32], word: int) -> None:
    if search.hit_words < len(hits):
        hits[search.hit_words] = word
        search.hit_words += 1
    else:
        search.reason = why.BUDGET


@compiled
def _emit_match(search: Search, hits: Array[I32], query: Pharmacophore) -> None:
    for point in range(query.first_point, query.last_point):
        feature = search.features[search.points[point].feature]
        _emit(search, hits, feature.size)
        for place in range(feature.start, feature.start + feature.size):
            _emit(search, hits, search.members[place])
    for index in range(query.first_constraint, query.last_constraint):
        _emit(search, hits, rounded_value(search, search.constraints[index]))


@compiled
def _fits(search: Search, query: Pharmacophore, point: int) -> bool:
    for index in range(query.first_constraint, query.last_constraint):
        if search.constraints[index].settled_by == point and not holds(search, search.constraints[index]):
            return False
    return True


@compiled
def _rewind(search: Search, point: int) -> None:
    search.points[point].feature = search.groups[search.points[point].group].first_feature - 1


@compiled
def _emit_matches(search: Search, hits: Array[I32], query: Pharmacophore) -> int:
    """Return how many there are."""
    count, point = 0, query.first_point
    _rewind(search, point)
    while point >= query.first_point and not search.reason:
        search.placements_left -= 1
        search.points[point].feature += 1
        if search.placements_left < 0:
            search.reason = why.BUDGET
        elif search.points[point].feature == search.groups[search.points[point].group].last_feature:
            point -= 1
        elif not _fits(search, query, point):
            continue
        elif point + 1 < query.last_point:
            point += 1
            _rewind(search, point)
        else:
            count += 1
            if count == 1 or search.every_match:
                _emit_match(search, hits, query)
    return count


@compiled
def _search_for(mol: Molecule, program: Program, search: Search, hits: Array[I32], index: int) -> None:
    query, start = search.pharmacophores[index], search.hit_words
    for point in range(query.first_point, query.last_point):
        if search.reason or not count_features(mol, program, search, search.groups[search.points[point].group]):
            return
    for word in (index, 0):
        _emit(search, hits, word)
    count = _emit_matches(search, hits, query)
    if count:
        hits[start + 1] = count
    else:
        search.hit_words = start


@compiled
def _read_with_hydrogens(mol: Molecule, search: Search) -> int:
    """Pharmacophores are matched with the hydrogens that are drawn, so the other operations' molecule will not do."""
    if not mol.from_molfile:
        return why.GEOMETRY
    text = bytes_at(mol.text, mol.text_size)
    mol.keeps_hydrogens = True
    reason = certify(mol, text) or _read_positions(mol, search, text)
    mol.keeps_hydrogens = False
    return reason


@compiled
def write_hits(mol: Molecule, search: Search, hits: Array[I32]) -> int:
    """For each hit: its pharmacophore and number of matches.

    Then, for the first match or for each, the size and atoms of each point's feature, and the value of each constraint.
    """
    program = program_at(search.program)
    needs, mol.needs = mol.needs, program.needs
    search.reason = _read_with_hydrogens(mol, search) or prepare(mol, program)
    mol.needs = needs
    search.placements_left = MAX_PLACEMENTS
    search.hit_words = search.feature_count = search.member_count = 0
    for index in range(search.group_count):
        search.groups[index].is_found = False
    for index in range(search.pharmacophore_count):
        _search_for(mol, program, search, hits, index)
    mol.doubt = search.reason
    return search.hit_words
