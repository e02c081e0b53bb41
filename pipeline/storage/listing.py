"""Turns a path, glob, folder or URL into files, in a fixed order."""

from __future__ import annotations

import glob
import os
import re
import stat
import sys
from collections.abc import Callable, Mapping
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
        return _matching_files(location, is_data, is_glob=glob.has_magic(path))
    if info["type"] == "directory" or (location.is_local and Path(location.path).is_dir()):
        return _require_some(_files_below(location, is_data), f"the folder {location.name} holds no data files")
    return [_stored_file(location, info)]


def _matching_files(pattern: Location, is_data: Callable[[str], bool], is_glob: bool) -> list[InputFile]:
    pattern.require_bucket()
    if not is_glob:
        raise UsageError(f"cannot open {pattern.name}: no such file or folder")
    matches = pattern.attempt("list", lambda: pattern.fs.glob(pattern.path, detail=True))
    files: list[InputFile] = []
    for path in sorted(matches, key=_natural_order):
        location = _sibling(pattern, path)
        if _is_bookkeeping(path.rpartition("/")[2]) or f"{UNFINISHED}/" in path:
            continue
        if matches[path]["type"] != "directory":
            files.append(_stored_file(location, matches[path]))
        elif "**" not in pattern.url:  # which has matched the folder's files itself
            files += _files_below(location, is_data)
    return _require_some(files, f"no file matches {pattern.name}")


def _files_below(folder: Location, is_data: Callable[[str], bool]) -> list[InputFile]:
    entries = folder.attempt("list", lambda: folder.fs.ls(folder.path, detail=True))
    by_name = {
        entry["name"].rstrip("/").rpartition("/")[2]: entry
        for entry in entries
        if not entry["name"].endswith("/") or entry["type"] == "directory"
    }
    if UNFINISHED in by_name and SUCCESS not in by_name:
        raise UsageError(f"{folder.name} is the output of a run that has not finished")
    files: list[InputFile] = []
    for name in sorted(by_name, key=_natural_order):
        entry = by_name[name]
        if _is_bookkeeping(name) or entry["name"].rstrip("/") == folder.path.rstrip("/"):
            continue
        if entry["type"] == "directory" or (folder.is_local and Path(entry["name"]).is_dir()):
            files += _files_below(folder / name, is_data)
        elif is_data(name):
            files.append(_stored_file(folder / name, entry))
    return files


def _is_bookkeeping(name: str) -> bool:
    return name.startswith((".", "_")) or name.endswith((UNFINISHED, REJECTS))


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
