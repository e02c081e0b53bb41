"""The memory that Python and the compiled pharmacophore search share."""

from typing import Annotated

from ..layout import MAX_ATOMS
from ..structs import F64, I8, I16, I32, I64, Address, Array, Struct

MAX_ROWS = 1 << 14  # of each table of the queries; more are left to RDKit

# A record past any of these limits is deferred.
MAX_FEATURES = 1 << 12
MAX_FEATURE_ATOMS = 1 << 15
MAX_PLACEMENTS = 5_000_000
MAX_HIT_WORDS = 1 << 17
MAX_COORDINATE = 1e4  # beyond it, rounding errors could exceed the margins


class Position(Struct):
    x: F64
    y: F64
    z: F64


class Feature(Struct):
    """Its atoms, ascending, in `Search.members`."""

    start: I32
    size: I32
    centre: Position


class Group(Struct):
    first_query: I32
    last_query: I32
    first_feature: I32
    last_feature: I32
    is_found: I8


class Point(Struct):
    group: I32
    feature: I32


class Constraint(Struct):
    first: I32
    middle: I32
    last: I32  # -1 for a distance
    settled_by: I32
    lower: I64
    upper: I64


class Pharmacophore(Struct):
    first_point: I32
    last_point: I32
    first_constraint: I32
    last_constraint: I32


class Search(Struct):
    # The queries.
    program: Address
    every_match: I8
    group_count: I64
    pharmacophore_count: I64
    groups: Annotated[Array[Group], MAX_ROWS]
    points: Annotated[Array[Point], MAX_ROWS]
    constraints: Annotated[Array[Constraint], MAX_ROWS]
    pharmacophores: Annotated[Array[Pharmacophore], MAX_ROWS]
    # The record in hand.
    reason: I64  # to defer it
    hit_words: I64
    placements_left: I64
    feature_count: I64
    member_count: I64
    positions: Annotated[Array[Position], MAX_ATOMS]
    features: Annotated[Array[Feature], MAX_FEATURES]
    members: Annotated[Array[I16], MAX_FEATURE_ATOMS]
