"""Compiled: the distinct sets of atoms that a group matches, in ascending order, and their centres."""

from .. import deferrals as why
from ..layout import ANY_ATOM, GO_ON, MAX_MATCH_STEPS, UNSURE, YES, Molecule, Program
from ..match.marks import has_query_marks
from ..match.matching import match
from ..match.screens import has_features
from ..toolchain.jit import compiled
from .layout import MAX_FEATURE_ATOMS, MAX_FEATURES, Feature, Group, Search


@compiled
def _compare(search: Search, feature: Feature, size: int) -> int:
    """How a feature sorts against the atoms that wait at the end of `members`: below zero if it comes first."""
    for place in range(min(size, feature.size)):
        difference = search.members[feature.start + place] - search.members[search.member_count + place]
        if difference:
            return int(difference)
    return int(feature.size - size)


@compiled
def _add_feature(mol: Molecule, search: Search, group: Group, size: int) -> None:
    """Take the atoms that the matcher has just placed."""
    start = search.member_count
    if start + size > MAX_FEATURE_ATOMS or search.feature_count == MAX_FEATURES:
        search.reason = why.TOO_LARGE
        return
    for depth in range(size):
        place, atom = start + depth, mol.frames[depth].atom
        while place > start and search.members[place - 1] > atom:
            search.members[place] = search.members[place - 1]
            place -= 1
        search.members[place] = atom
    place = search.feature_count
    while place > group.first_feature and _compare(search, search.features[place - 1], size) > 0:
        place -= 1
    mol.steps_left -= (search.feature_count - place) >> 4
    if place > group.first_feature and _compare(search, search.features[place - 1], size) == 0:
        return
    for later in range(search.feature_count, place, -1):
        search.features[later].start = search.features[later - 1].start
        search.features[later].size = search.features[later - 1].size
    search.features[place].start, search.features[place].size = start, size
    search.feature_count += 1
    search.member_count += size


@compiled
def _add_matches(mol: Molecule, program: Program, search: Search, group: Group, pattern: int) -> None:
    answer = match(mol, program, pattern, ANY_ATOM, 0)
    if answer == YES and has_query_marks(program, pattern):
        answer = UNSURE
    while answer == YES and not search.reason:
        _add_feature(mol, search, group, program.patterns[pattern].size)
        answer = match(mol, program, pattern, GO_ON, 0)
    if answer == UNSURE:
        search.reason = why.BUDGET if mol.steps_left < 0 else why.QUERY


@compiled
def _find_centre(search: Search, feature: Feature) -> None:
    x = y = z = 0.0
    for place in range(feature.start, feature.start + feature.size):
        position = search.positions[search.members[place]]
        x, y, z = x + position.x, y + position.y, z + position.z
    feature.centre.x, feature.centre.y, feature.centre.z = x / feature.size, y / feature.size, z / feature.size


@compiled
def count_features(mol: Molecule, program: Program, search: Search, group: Group) -> int:
    """They are found when they are first asked for."""
    if not group.is_found:
        group.is_found, group.first_feature = True, search.feature_count
        for index in range(group.first_query, group.last_query):
            mol.steps_left = MAX_MATCH_STEPS
            if program.queries[index].pattern < 0:
                search.reason = why.QUERY
            elif has_features(mol, program, index):
                _add_matches(mol, program, search, group, program.queries[index].pattern)
        group.last_feature = search.feature_count
        for index in range(group.first_feature, group.last_feature):
            _find_centre(search, search.features[index])
    return int(group.last_feature - group.first_feature)
