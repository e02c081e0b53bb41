"""Turns a path, glob, folder or URL into files, in a fixed order."""

from __future__ import annotations

import glob
import json
import os
import re
import stat
import sys
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from ..errors import UsageError
from .files import InputFile, LocalFile, Pipe, RemoteFile
from .indexes import MANIFEST, SHARD, has_index_suffix
from .location import Location, StorageError, version_in
from .partitions import PART

STANDARD_INPUT = "-"
SUCCESS = "_SUCCESS"
UNFINISHED = ".unfinished"
REJECTS = ".rejects.jsonl"
PARTS_LIST = "_manifest.json"

_BOOKKEEPING = (SUCCESS, PARTS_LIST, "_temporary", "_metadata", "_common_metadata", "__MACOSX", "__pycache__")
_ARCHIVED = ("GLACIER", "DEEP_ARCHIVE")


def find_files(
    path: str, options: Mapping[str, Any], is_data: Callable[[str], bool], left_out: list[str]
) -> list[InputFile]:
    """`is_data` picks among the files of a folder. `left_out` takes what else an index page links to."""
    if path == STANDARD_INPUT:
        return [Pipe("standard input", lambda: sys.stdin.buffer)]
    location = Location.of(path, options)
    if SHARD.fullmatch(path.rpartition("/")[2]):
        raise UsageError(f"{location.name} is a shard of an index; name the folder that holds it")
    if location.is_web and has_index_suffix(path):
        return [_as_index(_web_files(location / MANIFEST, is_data, left_out)[0])]
    if location.is_web:
        return _web_files(location, is_data, left_out)
    if location.is_stream:
        return [Pipe(location.name, lambda: Path(location.path).open("rb"))]
    info = location.info()
    if info is None:
        location.require_bucket()
        if glob.has_magic(path):
            return _matching_files(location, is_data)
        raise UsageError(f"cannot open {location.name}: no such file or folder")
    if _is_folder(location, info):
        return _require_some(_files_below(location, is_data, set()), f"the folder {location.name} holds no data files")
    return [_stored_file(location, info)]


def _as_index(manifest: InputFile) -> InputFile:
    manifest.name, manifest.is_index = manifest.location.parent.name, True
    return manifest


def _is_index(folder: Location, names: Collection[str]) -> bool:
    """Other programs have files of the manifest's name too."""
    return MANIFEST in names and (has_index_suffix(folder.url) or any(map(SHARD.fullmatch, names)))


def files_beside(known: Location, names: Collection[str]) -> dict[str, InputFile]:
    """Those of the names that its folder has."""
    folder = known.parent
    if folder.is_web:
        return {name: _web_files(folder / name, bool, [])[0] for name in names}
    return {name: _stored_file(folder / name, info) for name, info in folder.entries().items() if name in names}


def folders_to(files: list[InputFile], named: Location) -> list[list[str]]:
    """For each file, those on its path that lie inside the named folder, or from the pattern's first wildcard on."""
    if not any("=" in file.location.url.rpartition("/")[0] for file in files):
        return [[] for _ in files]
    is_pattern = not files[0].location.path.startswith(f"{named.path.rstrip('/')}/") and files[0].location != named
    top = _split_at_wildcards(named)[0] if is_pattern and not named.is_web else named.path.rstrip("/")
    paths = (file.location.path for file in files)
    return [path[len(top) + 1 :].split("/")[:-1] if path.startswith(f"{top}/") else [] for path in paths]


def _matching_files(pattern: Location, is_data: Callable[[str], bool]) -> list[InputFile]:
    folder, wild = _split_at_wildcards(pattern)
    if pattern.is_local:
        _require_listable(pattern, folder, wild)
    matches = pattern.attempt("list", lambda: pattern.fs.glob(f"{glob.escape(folder)}/{wild}", detail=True))
    files: list[InputFile] = []
    for path in sorted(matches, key=_natural_order):
        location = _sibling(pattern, path)
        if any(_is_bookkeeping(name) and name not in wild.split("/") for name in path[len(folder) + 1 :].split("/")):
            continue
        if not _is_folder(location, matches[path]):
            files.append(_stored_file(location, matches[path]))
        elif "**" not in wild:  # which has matched the folder's files itself
            files += _files_below(location, is_data, set())
    for parent in {file.location.parent for file in files if "/part-" in file.location.url}:
        _require_whole(parent, parent.sizes())
    return _require_some(files, f"no file matches {pattern.name}")


def _require_listable(pattern: Location, top: str, wild: str) -> None:
    """fsspec passes over a folder that it cannot list, and the job would miss its files."""
    steps = wild.split("/")
    for depth in range(len(steps) + (steps[-1] == "**")):
        for path, info in pattern.fs.glob("/".join([glob.escape(top), *steps[:depth]]) or "/", detail=True).items():
            if info["type"] == "directory" and not any(map(_is_bookkeeping, path[len(top) + 1 :].split("/"))):
                with Location(path).attempt("list", partial(os.scandir, path)):
                    pass


def _split_at_wildcards(pattern: Location) -> tuple[str, str]:
    """A folder that exists is meant as it is, even if its name has brackets."""
    *folders, last = pattern.path.split("/")
    literal = 0
    while literal < len(folders) and (
        not glob.has_magic(folders[literal]) or pattern.fs.isdir("/".join(folders[: literal + 1]))
    ):
        literal += 1
    return "/".join(folders[:literal]), "/".join([*folders[literal:], last])


def _files_below(
    folder: Location, is_data: Callable[[str], bool], visited: set[str], identity: str | None = None
) -> list[InputFile]:
    if (identity := identity or folder.identity) in visited:  # by way of a link
        return []
    visited.add(identity)
    entries = folder.attempt("list", lambda: folder.fs.ls(folder.path, detail=True))
    if any(entry["name"].rstrip("/") == folder.path.rstrip("/") and entry["type"] == "directory" for entry in entries):
        raise UsageError(f"{folder.name} has keys with `//` in them, which are no files of a folder; name them")
    named = [(entry["name"].rpartition("/")[2], entry) for entry in entries]  # on S3, a name can be there twice
    if _is_index(folder, dict(named)):
        return [_as_index(_listed_file(folder / MANIFEST, dict(named)[MANIFEST]))]
    _require_whole(folder, dict(named))
    folders = {name for name, entry in named if entry["type"] == "directory"}
    files: list[InputFile] = []
    for name, entry in sorted(named, key=lambda item: _natural_order(item[0])):
        if not name or name.startswith("_") or _is_bookkeeping(name):
            continue
        if entry["type"] == "directory" or (folder.is_local and _is_folder(folder / name, entry)):
            files += _files_below(folder / name, is_data, visited, entry.get("unique"))
        elif (entry["size"] or name not in folders) and is_data(name):
            files.append(_stored_file(folder / name, entry))
    return files


def _is_folder(location: Location, info: Mapping[str, Any]) -> bool:
    if info["type"] == "directory" or location.is_local:
        return info["type"] == "directory" or Path(location.path).is_dir()
    # Hadoop and others mark a folder with an empty object of its name.
    if not location.is_in_object_store or (info["size"] and not location.url.endswith("/")):
        return False
    entries = location.attempt("list", lambda: location.fs.ls(location.path, detail=False))
    return any(entry.startswith(f"{location.path.rstrip('/')}/") for entry in entries)


def _require_whole(folder: Location, names: Collection[str]) -> None:
    """A folder of molbag's parts says when it is whole."""
    if UNFINISHED in names and SUCCESS not in names:
        raise UsageError(f"{folder.name} is the output of a run that has not finished")
    if MANIFEST not in names and any(map(SHARD.fullmatch, names)):
        raise UsageError(f"{folder.name} has the shards of an index, but lacks its {MANIFEST}")
    entries = cache(lambda inner: (folder / inner).sizes() if inner else names)
    paths = (part.rpartition("/") for part in (listed_parts(folder) if PARTS_LIST in names else None) or ())
    if missing := ["".join(path) for path in paths if path[2] not in entries(path[0])]:
        raise UsageError(f"{folder.name} lacks {missing[0]}; to read the rest all the same, remove its {PARTS_LIST}")


def listed_parts(folder: Location) -> list[str] | None:
    """The parts that molbag has written there. None if the list is some other program's."""
    try:
        names = json.loads((folder / PARTS_LIST).read_if_present() or '{"parts": []}')["parts"]
        return [name for name in names if PART.fullmatch(name)]
    except (ValueError, KeyError, TypeError, AttributeError):
        return None


def _is_bookkeeping(name: str) -> bool:
    is_ours = name.endswith((UNFINISHED, REJECTS)) or bool(SHARD.fullmatch(name))
    return is_ours or name.startswith(".") or name in _BOOKKEEPING or name.endswith("_$folder$")


def _natural_order(name: str) -> tuple[list[str | int], str]:
    """`chunk2` comes before `chunk10`."""
    return [int(run) if place % 2 else run for place, run in enumerate(re.split(r"([0-9]+)", name))], name


def _require_some(files: list[InputFile], complaint: str) -> list[InputFile]:
    if not files:
        raise UsageError(complaint)
    return files


def _sibling(known: Location, path: str) -> Location:
    """The location of another path on the same file system, with the host that fsspec leaves out of paths."""
    first, chained, rest = known.url.partition("::")
    prefix = first.rstrip("/").removesuffix(known.path.rstrip("/"))
    return replace(known, url=path if known.is_local else prefix + path + chained + rest)


def _stored_file(location: Location, info: Mapping[str, Any]) -> InputFile:
    file, folder = _listed_file(location, info), location.parent
    return _as_index(file) if location.url.endswith(f"/{MANIFEST}") and _is_index(folder, folder.sizes()) else file


def _listed_file(location: Location, info: Mapping[str, Any]) -> InputFile:
    if location.protocol == "memory":
        return RemoteFile(location, location.name, info["size"], version=None)
    if not location.is_local:
        version = version_in(info)
        file = RemoteFile(location, location.name, info["size"], version)
        if info.get("StorageClass") in _ARCHIVED:
            file.read_range(0, 1)  # fails unless it has been restored
        return file
    status = location.attempt("open", Path(location.path).stat)
    if not stat.S_ISREG(status.st_mode) or not os.access(location.path, os.R_OK):
        raise StorageError(f"cannot read {location.name}: permission denied, or not a regular file")
    return LocalFile(location, location.name, status.st_size, str(status.st_mtime_ns))


def _web_files(location: Location, is_data: Callable[[str], bool], left_out: list[str]) -> list[InputFile]:
    from .index_pages import matching_links, names_an_index
    from .web import web_file

    def is_wanted(path: str) -> bool:
        return not any(map(_is_bookkeeping, path.split("/"))) and is_data(path.rpartition("/")[2])

    if not names_an_index(location):
        return [web_file(location)]
    links = matching_links(location)
    left_out += [path for path in links.elsewhere if not any(map(_is_bookkeeping, path.split("/")))]
    paths = sorted(filter(is_wanted, links.files), key=_natural_order)
    found = [file for path in paths for file in sorted(links.files[path], key=lambda file: _natural_order(file.url))]
    with ThreadPoolExecutor(4) as pool:
        files = list(pool.map(web_file, found))
    return _require_some(files, f"no file matches {location.name}")
