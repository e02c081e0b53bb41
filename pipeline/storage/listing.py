"""Turns a path, glob, folder or URL into files, in a fixed order."""

from __future__ import annotations

import glob
import json
import os
import re
import stat
import sys
from collections.abc import Callable, Container, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ..errors import UsageError
from .files import InputFile, LocalFile, Pipe, RemoteFile
from .location import Location, StorageError

STANDARD_INPUT = "-"
SUCCESS = "_SUCCESS"
UNFINISHED = ".unfinished"
REJECTS = ".rejects.jsonl"
PARTS_LIST = "_manifest.json"

_BOOKKEEPING = (SUCCESS, PARTS_LIST, "_temporary", "_metadata", "_common_metadata", "__MACOSX", "__pycache__")
_VERSION_KEYS = ("ETag", "etag", "md5Hash", "modificationTime", "mtime", "last_modified", "LastModified", "modify")


def find_files(path: str, options: Mapping[str, Any], is_data: Callable[[str], bool]) -> list[InputFile]:
    """`is_data` picks among the files of a folder."""
    if path == STANDARD_INPUT:
        return [Pipe("standard input", lambda: sys.stdin.buffer)]
    location = Location.of(path, options)
    if location.protocol in ("http", "https"):
        return _web_files(location, is_data)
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


def _matching_files(pattern: Location, is_data: Callable[[str], bool]) -> list[InputFile]:
    folder, wild = _split_at_wildcards(pattern)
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


def _split_at_wildcards(pattern: Location) -> tuple[str, str]:
    """A folder that exists is meant as it is, even if its name has brackets."""
    *folders, last = pattern.path.split("/")
    literal = 0
    while literal < len(folders) and (
        not glob.has_magic(folders[literal]) or pattern.fs.isdir("/".join(folders[: literal + 1]))
    ):
        literal += 1
    return "/".join(folders[:literal]), "/".join([*folders[literal:], last])


def _files_below(folder: Location, is_data: Callable[[str], bool], visited: set[str]) -> list[InputFile]:
    if folder.identity in visited:  # by way of a link
        return []
    visited.add(folder.identity)
    entries = folder.attempt("list", lambda: folder.fs.ls(folder.path, detail=True))
    if any(entry["name"].rstrip("/") == folder.path.rstrip("/") and entry["type"] == "directory" for entry in entries):
        raise UsageError(f"{folder.name} has keys with `//` in them, which are no files of a folder; name them")
    by_name = {entry["name"].rpartition("/")[2]: entry for entry in entries}
    _require_whole(folder, by_name)
    files: list[InputFile] = []
    for name in sorted(by_name, key=_natural_order):
        if not name or name.startswith("_") or _is_bookkeeping(name):
            continue
        if _is_folder(folder / name, by_name[name]):
            files += _files_below(folder / name, is_data, visited)
        elif is_data(name):
            files.append(_stored_file(folder / name, by_name[name]))
    return files


def _is_folder(location: Location, info: Mapping[str, Any]) -> bool:
    return bool(info["type"] == "directory" or (location.is_local and Path(location.path).is_dir()))


def _require_whole(folder: Location, names: Container[str]) -> None:
    """A folder of molbag's parts says when it is whole."""
    if UNFINISHED in names and SUCCESS not in names:
        raise UsageError(f"{folder.name} is the output of a run that has not finished")
    if PARTS_LIST in names and (missing := [part for part in listed_parts(folder) or () if part not in names]):
        raise UsageError(f"{folder.name} lacks {missing[0]}; to read the rest all the same, remove its {PARTS_LIST}")


def listed_parts(folder: Location) -> list[str] | None:
    """The parts that molbag has written there. None if the list is some other program's."""
    try:
        names = json.loads((folder / PARTS_LIST).read_if_present() or '{"parts": []}')["parts"]
        return [name for name in names if name.startswith("part-") and "/" not in name]
    except (ValueError, KeyError, TypeError, AttributeError):
        return None


def _is_bookkeeping(name: str) -> bool:
    return name.startswith(".") or name in _BOOKKEEPING or name.endswith((UNFINISHED, REJECTS))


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
    if location.protocol == "memory":
        return RemoteFile(location, location.name, info["size"], version=None)
    if not location.is_local:
        version = next((str(info[key]) for key in _VERSION_KEYS if key in info), "")
        return RemoteFile(location, location.name, info["size"], version)
    status = location.attempt("open", Path(location.path).stat)
    if not stat.S_ISREG(status.st_mode) or not os.access(location.path, os.R_OK):
        raise StorageError(f"cannot read {location.name}: permission denied, or not a regular file")
    return LocalFile(location, location.name, status.st_size, str(status.st_mtime_ns))


def _web_files(location: Location, is_data: Callable[[str], bool]) -> list[InputFile]:
    from .web import web_file

    path = urlsplit(location.url).path
    if not path.endswith("/") and "*" not in path:
        return [web_file(location)]
    index = Location(location.url, {"headers": location.options.get("headers", {})})
    pattern = location.url + "*" if path.endswith("/") else location.url
    links = index.attempt("list", lambda: index.fs.glob(pattern))
    urls = [url for url in links if not url.endswith("/") and "?" not in url and is_data(url.rpartition("/")[2])]
    with ThreadPoolExecutor(4) as pool:
        files = list(pool.map(web_file, (replace(location, url=url) for url in sorted(urls, key=_natural_order))))
    return _require_some(files, f"no file matches {location.name}")
