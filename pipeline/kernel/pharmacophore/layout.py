"""The memory that Python and the compiled pharmacophore search share, beside a `MOLECULE` and a `PROGRAM`."""

from typing import Annotated, Any

import numpy as np

from ..layout import BLOCK_FIELDS, I8, I16, I32, I64, MAX_ATOMS, record_type

MAX_ROWS = 1 << 14  # of each table of the queries; more are left to RDKit

# A record past any of these limits is deferred.
MAX_FEATURES = 1 << 12
MAX_FEATURE_ATOMS = 1 << 15
MAX_PLACEMENTS = 5_000_000
MAX_HIT_WORDS = 1 << 17
MAX_COORDINATE = 1e4  # beyond it, rounding errors could exceed the margins

POSITION = record_type(x=np.float64, y=np.float64, z=np.float64)
FEATURE = record_type(start=I32, size=I32, centre=POSITION)  # its atoms, ascending, in `Search.members`
GROUP = record_type(first_query=I32, last_query=I32, first_feature=I32, last_feature=I32, is_found=I8)
POINT = record_type(group=I32, feature=I32)
# A distance's `last` is -1.
CONSTRAINT = record_type(first=I32, middle=I32, last=I32, settled_by=I32, lower=I64, upper=I64)
PHARMACOPHORE = record_type(first_point=I32, last_point=I32, first_constraint=I32, last_constraint=I32)

SEARCH = record_type(
    # One call's input and output.
    **BLOCK_FIELDS,
    row=I64,  # the next to be searched
    hit_words=I64,
    # For each hit: its row, pharmacophore and number of matches. Then, for the first match or for each, the size and
    # atoms of each point's feature, and the value of each constraint.
    hits=(I32, 2 * MAX_HIT_WORDS),
    # The queries.
    every_match=I8,
    group_count=I64,
    pharmacophore_count=I64,
    groups=(GROUP, MAX_ROWS),
    points=(POINT, MAX_ROWS),
    constraints=(CONSTRAINT, MAX_ROWS),
    pharmacophores=(PHARMACOPHORE, MAX_ROWS),
    # The record in hand.
    reason=I64,  # to defer it
    word_limit=I64,
    placements_left=I64,
    feature_count=I64,
    member_count=I64,
    positions=(POSITION, MAX_ATOMS),
    features=(FEATURE, MAX_FEATURES),
    members=(I16, MAX_FEATURE_ATOMS),
)

Position = Annotated[Any, POSITION]
Feature = Annotated[Any, FEATURE]
Group = Annotated[Any, GROUP]
Constraint = Annotated[Any, CONSTRAINT]
Pharmacophore = Annotated[Any, PHARMACOPHORE]
Search = Annotated[Any, SEARCH]
