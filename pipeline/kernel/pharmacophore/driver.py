"""Compiled: the entry point for pharmacophores. It places the points in turn, as `chem.pharmacophore.search` does."""

from .. import deferrals as why
from ..layout import Bytes, Molecule, Program
from ..perceive.perception import certify, prepare
from ..read.molfile import COORDINATE_WIDTH, Z_COORDINATE, coordinate
from ..toolchain.jit import bytes_at, compiled, words_at
from .features import count_features
from .geometry import holds, rounded_value
from .layout import MAX_COORDINATE, MAX_HIT_WORDS, MAX_PLACEMENTS, Pharmacophore, Search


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
def _emit(search: Search, word: int) -> None:
    if search.hit_words < search.word_limit:
        search.hits[search.hit_words] = word
        search.hit_words += 1
    else:
        search.reason = why.BUDGET


@compiled
def _emit_match(search: Search, query: Pharmacophore) -> None:
    for point in range(query.first_point, query.last_point):
        feature = search.features[search.points[point].feature]
        _emit(search, feature.size)
        for place in range(feature.start, feature.start + feature.size):
            _emit(search, search.members[place])
    for index in range(query.first_constraint, query.last_constraint):
        _emit(search, rounded_value(search, search.constraints[index]))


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
def _emit_matches(search: Search, query: Pharmacophore) -> int:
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
                _emit_match(search, query)
    return count


@compiled
def _search_for(mol: Molecule, program: Program, search: Search, index: int) -> None:
    query, start = search.pharmacophores[index], search.hit_words
    for point in range(query.first_point, query.last_point):
        if search.reason or not count_features(mol, program, search, search.groups[search.points[point].group]):
            return
    for word in (search.row, index, 0):
        _emit(search, word)
    count = _emit_matches(search, query)
    if count:
        search.hits[start + 2] = count
    else:
        search.hit_words = start


@compiled
def _search_record(mol: Molecule, program: Program, search: Search, text: Bytes) -> int:
    start = search.hit_words
    search.reason = certify(mol, text) or _read_positions(mol, search, text) or prepare(mol, program)
    search.word_limit, search.placements_left = start + MAX_HIT_WORDS, MAX_PLACEMENTS
    search.feature_count = search.member_count = 0
    for index in range(search.group_count):
        search.groups[index].is_found = False
    for index in range(search.pharmacophore_count):
        _search_for(mol, program, search, index)
    if search.reason:
        search.hit_words = start
    return int(search.reason)


@compiled
def scan(mol: Molecule, program: Program, search: Search) -> None:
    """Go on from `search.row`, for as long as another record's hits are sure to have room."""
    count = search.record_count
    data, deferrals = bytes_at(search.data, search.data_size), bytes_at(search.deferrals, count)
    starts, ends = words_at(search.starts, count), words_at(search.ends, count)
    mol.from_molfile = mol.keeps_hydrogens = True
    search.hit_words = 0
    while search.row < count and search.hit_words <= MAX_HIT_WORDS:
        text = data[starts[search.row] : ends[search.row]]
        deferrals[search.row] = _search_record(mol, program, search, text)
        search.row += 1
