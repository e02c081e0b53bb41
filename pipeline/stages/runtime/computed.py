"""Columns that are computed for a molecule when a stage names them."""

from __future__ import annotations

from collections.abc import Iterable

from ...batch import Batch
from .workbench import Workbench


def is_computable(name: str) -> bool:
    return False


def seconds_for(names: Iterable[str]) -> float:
    """Roughly what RDKit takes a molecule for those of the names that are computable."""
    return 0.0


def with_computed(names: Iterable[str], batch: Batch, bench: Workbench) -> Batch:
    """Add those of the names that are computable and not yet columns. Returns the batch less any rejects."""
    return bench.in_notation(batch, "smiles") if "smiles" in names else batch
