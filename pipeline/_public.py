"""The names that `import molbag` offers."""

from .api import Pipeline, Result, from_smiles, from_table, load, read
from .errors import MolbagError, UsageError
from .inputs import Input
from .job import Branch, Cluster, Job, Output, Slurm, Tls
from .report import Report
from .stages.alerts import Alerts
from .stages.conformers import Conformers
from .stages.counts import Count, CountAtoms
from .stages.descriptors import Descriptors
from .stages.functions import Aggregate, FlatMap, Keep, Map, MapBatches
from .stages.limit import Limit
from .stages.pharmacophore import Pharmacophore
from .stages.rules import Rules
from .stages.runtime.python_records import Record
from .stages.search import CountMatches, Search
from .stages.standardize import Standardize

__all__ = [
    "Aggregate",
    "Alerts",
    "Branch",
    "Cluster",
    "Conformers",
    "Count",
    "CountAtoms",
    "CountMatches",
    "Descriptors",
    "FlatMap",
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
    "Search",
    "Slurm",
    "Standardize",
    "Tls",
    "UsageError",
    "from_smiles",
    "from_table",
    "load",
    "read",
]
