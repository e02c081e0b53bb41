"""What a job can do to its records."""

from .base import Stage
from .counts import Count, CountAtoms
from .limit import Limit
from .search import CountMatches, Search

_ALL: tuple[type[Stage], ...] = (
    Count,
    CountAtoms,
    CountMatches,
    Limit,
    Search,
)
STAGES = {stage.name: stage for stage in _ALL}
