"""The stages that job files, the command and `import molbag` offer."""

from .chemistry.alerts import Alerts
from .chemistry.conformers import Conformers
from .chemistry.count_atoms import CountAtoms
from .chemistry.count_matches import CountMatches
from .chemistry.descriptors import Descriptors
from .chemistry.diverse import Diverse
from .chemistry.fingerprint import Fingerprint
from .chemistry.rules import Rules
from .chemistry.search import Search
from .chemistry.similar import Similar
from .chemistry.standardize import Standardize
from .chemistry.stereoisomers import Stereoisomers
from .naming import STAGES as STAGES
from .pharmacophore.search import Pharmacophore
from .table.compute import Compute
from .table.counts import Count
from .table.dedupe import Dedupe
from .table.describe import Describe
from .table.filter import FilterByExpression
from .table.group_by import GroupBy
from .table.join import Join, NotIn, OnlyIn
from .table.limit import Limit
from .table.sample import Sample
from .table.select import Select
from .table.split import Split
from .table.top import Sort, Top
from .table.uuids import Uuid
from .text.vectorize import Vectorize
from .text.words import Tokenize, WordCount, WordSearch
from .user.functions import Aggregate, FlatMap, Keep, Map, MapBatches

__all__ = [
    "Aggregate",
    "Alerts",
    "Compute",
    "Conformers",
    "Count",
    "CountAtoms",
    "CountMatches",
    "Dedupe",
    "Describe",
    "Descriptors",
    "Diverse",
    "FilterByExpression",
    "Fingerprint",
    "FlatMap",
    "GroupBy",
    "Join",
    "Keep",
    "Limit",
    "Map",
    "MapBatches",
    "NotIn",
    "OnlyIn",
    "Pharmacophore",
    "Rules",
    "Sample",
    "Search",
    "Select",
    "Similar",
    "Sort",
    "Split",
    "Standardize",
    "Stereoisomers",
    "Tokenize",
    "Top",
    "Uuid",
    "Vectorize",
    "WordCount",
    "WordSearch",
]

STAGES.update(sorted((globals()[name].name, globals()[name]) for name in __all__))
