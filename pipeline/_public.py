"""The names that `import molbag` offers."""

from .api import Pipeline, Result, from_smiles, from_table, load, read
from .errors import MolbagError, UsageError
from .inputs import Input
from .job import Branch, Cluster, Job, Output, Slurm, Tls
from .report import Report
from .stages.alerts import Alerts
from .stages.conformers import Conformers
from .stages.counts import Count, CountAtoms
from .stages.dedupe import Dedupe
from .stages.descriptors import Descriptors
from .stages.filter import FilterByExpression
from .stages.fingerprint import Fingerprint
from .stages.functions import Aggregate, FlatMap, Keep, Map, MapBatches
from .stages.group_by import GroupBy
from .stages.limit import Limit
from .stages.pharmacophore import Pharmacophore
from .stages.rules import Rules
from .stages.runtime.python_records import Record
from .stages.sample import Sample
from .stages.search import CountMatches, Search
from .stages.select import Select
from .stages.similar import Similar
from .stages.standardize import Standardize
from .stages.top import Sort, Top
from .stages.uuids import Uuid
from .stages.vectorize import Vectorize
from .stages.words import Tokenize, WordCount, WordSearch

__all__ = [
    "Aggregate",
    "Alerts",
    "Branch",
    "Cluster",
    "Conformers",
    "Count",
    "CountAtoms",
    "CountMatches",
    "Dedupe",
    "Descriptors",
    "FilterByExpression",
    "Fingerprint",
    "FlatMap",
    "GroupBy",
    "Input",
    "Job",
    "Keep",
    "Limit",
    "Map",
    "MapBatches",
    "MolbagError",
    "Output",
    "Pharmacophore",
    "Pipeline",
    "Record",
    "Report",
    "Result",
    "Rules",
    "Sample",
    "Search",
    "Select",
    "Similar",
    "Slurm",
    "Sort",
    "Standardize",
    "Tls",
    "Tokenize",
    "Top",
    "UsageError",
    "Uuid",
    "Vectorize",
    "WordCount",
    "WordSearch",
    "from_smiles",
    "from_table",
    "load",
    "read",
]
