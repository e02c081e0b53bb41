"""Refuses the tables of Delta Lake, Iceberg and Hudi.

Their folders keep Parquet files that are replaced, deleted or never committed. Only the table's log says which count.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import NoReturn

from ..errors import UsageError
from .location import Location, StorageError

_MARKERS = {"_delta_log": "a Delta Lake", ".hoodie": "a Hudi"}
_ICEBERG_METADATA = (".metadata.json", ".metadata.json.gz")


def refuse_tables(files: Sequence[Location], named: Container[str]) -> None:
    """One file that is named by its URL is meant as it is. Several are more likely a glob that the shell expanded."""
    below: defaultdict[Location, list[Location]] = defaultdict(list)
    for file in files:
        if file.url.lower().endswith(".parquet") and not file.is_web and "::" not in file.url:
            below[file.parent].append(file)
    for folder, held in [(folder, list(held)) for folder, held in below.items()]:
        for above in _folders_above(folder):
            below[above] += held
    folders = [folder for folder, held in below.items() if len(held) > 1 or held[0].url not in named]
    with ThreadPoolExecutor(16) as pool:
        for folder, kind in zip(folders, pool.map(_kind_of_table, folders), strict=True):
            if kind:
                _refuse(folder, kind)


def refuse_if_marked(folder: Location, names: Container[str]) -> None:
    for marker, kind in _MARKERS.items():
        if marker in names:
            _refuse(folder, kind)


def _folders_above(folder: Location) -> Iterator[Location]:
    if folder.is_local and folder.identity != folder.url:  # by way of a link, or `..`
        yield (folder := replace(folder, url=folder.identity))
    while "/" in folder.url.rpartition("://")[2].strip("/"):
        yield (folder := folder.parent)


def _kind_of_table(folder: Location) -> str | None:
    for marker, kind in _MARKERS.items():
        with suppress(StorageError):  # a folder above the input need not be open to the user
            if (folder / marker).exists():
                return kind
    with suppress(StorageError):
        if any(name.endswith(_ICEBERG_METADATA) for name in (folder / "metadata").sizes()):
            return "an Iceberg"
    return None


def _refuse(folder: Location, kind: str) -> NoReturn:
    raise UsageError(
        f"{folder.name} is {kind} table, whose files also hold deleted and replaced rows. "
        "Export it to plain Parquet files with Spark, DuckDB or the table's own library, and read those"
    )
