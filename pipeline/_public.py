"""The names that `import molbag` offers."""

from .api import Pipeline, Result, from_bag, from_smiles, from_table, load, read
from .engine.collections.in_tasks import RejectWarning
from .engine.collections.lazy import Lazy
from .errors import MolbagError, UsageError
from .index_api import OpenIndex, open_index
from .job.model import Branch, Cluster, Job, Output, Slurm, Tls
from .job.report import Report
from .stages import registry
from .stages.inputs import Input
from .stages.registry import *  # noqa: F403
from .stages.user.records import Record

__all__ = [
    "Branch",
    "Cluster",
    "Input",
    "Job",
    "Lazy",
    "MolbagError",
    "OpenIndex",
    "Output",
    "Pipeline",
    "Record",
    "RejectWarning",
    "Report",
    "Result",
    "Slurm",
    "Tls",
    "UsageError",
    "from_bag",
    "from_smiles",
    "from_table",
    "load",
    "open_index",
    "read",
]
__all__ += registry.__all__
