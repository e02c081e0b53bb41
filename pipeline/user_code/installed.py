"""Digests of the user's code that is not shipped but imported, so that an edit to it is noticed. Nothing is run."""

from __future__ import annotations

import hashlib
import sys
from collections.abc import Iterable, Iterator
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.util import find_spec
from pathlib import Path

_VERSIONED_ANYWAY = frozenset({"molbag", "rdkit", "pyarrow", "__main__"})
NOTHING = hashlib.sha256().hexdigest()[:12]
"""The digest of a package that only the workers have."""


def files_of(package: str) -> dict[str, Path]:
    """The Python and compiled files of a top-level package or module, by their paths below the import path."""
    if package in _VERSIONED_ANYWAY or package in sys.stdlib_module_names:
        return {}
    try:
        spec = find_spec(package)
    except (ImportError, ValueError):
        return {}
    if spec is None:
        return {}
    if not spec.submodule_search_locations:
        file = Path(spec.origin or "")
        return {file.name: file} if file.is_file() else {}
    return {
        f"{package}/{path.relative_to(folder)}": path
        for folder in map(Path, spec.submodule_search_locations)
        for path in _code_below(folder)
    }


def _code_below(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Only what can be imported, which leaves out `.git` and a `.venv`."""
    if not folder.is_dir() or (real := folder.resolve()) in above:  # by way of a link
        return
    for path in sorted(folder.iterdir()):
        if path.name.isidentifier() and path.name != "__pycache__":
            yield from _code_below(path, (*above, real))
        elif path.name.endswith((".py", *EXTENSION_SUFFIXES)) and path.is_file():
            yield path


def digest_of(package: str, with_compiled: bool = True) -> str:
    """Compiled files can be gigabytes, so their size and time stand for them."""
    digest = hashlib.sha256()
    for name, path in files_of(package).items():
        if name.endswith(".py"):
            digest.update(f"{name}\0".encode(errors="replace") + path.read_bytes())
        elif with_compiled:
            digest.update(f"{name} {path.stat().st_size} {int(path.stat().st_mtime)}".encode(errors="replace"))
    return digest.hexdigest()[:12]


def missing_package(packages: Iterable[str]) -> str | None:
    return next((name for name in sorted(packages) if not (sys.modules.get(name) or find_spec(name))), None)
