"""Savings for processes that are molbag's alone."""

import sys
from collections.abc import Sequence
from importlib.abc import MetaPathFinder
from types import ModuleType

import pyarrow as pa


class _NoPandas(MetaPathFinder):
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> None:
        if name == "pandas":
            raise ImportError(name)


def keep_arrow_from_pandas() -> None:
    """Arrow imports pandas, where it is installed, when it first sees a Python value: a quarter of a second.

    It looks only once. Not for a process that runs users' code, which may hand Arrow a DataFrame.
    """
    sys.meta_path.insert(0, finder := _NoPandas())
    try:
        pa.array([])
    finally:
        sys.meta_path.remove(finder)
