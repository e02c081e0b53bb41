"""Packs the user's code on the client, without running it, so that it reaches workers that cannot see the files."""

from __future__ import annotations

import ast
import hashlib
import io
import site
import symtable
import sys
import sysconfig
import uuid
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from importlib.machinery import PathFinder
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle

from ..errors import ResumableError, UsageError
from ..storage.location import Location
from . import installed as installed_code

_MOST_FILES_FOLLOWED = 200


@dataclass(frozen=True)
class SourceFile:
    path: str
    code: bytes
    is_package: bool


@dataclass(frozen=True)
class Shipment:
    modules: dict[str, SourceFile]
    """The user's files and the local modules that they import, by module name."""
    packages: frozenset[str]
    """What they import besides, which must be installed."""
    pickled: bytes
    """`contents`, for other processes."""
    contents: tuple[dict[str, Any], dict[str, Any]] | None = field(repr=False)
    """The functions by role, each a callable or a `(module, name)` pair, and their keyword arguments."""
    named: dict[str, str]
    """The packages of the functions that are named as `module:name`, each with a digest of its Python files."""
    imported: frozenset[str] = frozenset()
    """`packages`, and those that may be imported, as under `try`. Only the client has these."""
    key: str = field(default_factory=lambda: uuid.uuid4().hex)

    @classmethod
    def of(cls, functions: Mapping[str, str | Callable[..., Any]], arguments: dict[str, Any]) -> Shipment:
        packer = _Packer()
        roles = {role: packer.add(each) if isinstance(each, str) else each for role, each in functions.items()}
        pickled = packer.pickle((roles, arguments))
        named = {name: installed_code.digest_of(name, with_compiled=False) for name in packer.named}
        packages, imported = packer.packages - sys.stdlib_module_names, packer.packages | packer.optional
        return cls(packer.modules, frozenset(packages), pickled, (roles, arguments), named, frozenset(imported))

    def __reduce__(self) -> tuple[Any, ...]:
        return Shipment, (self.modules, self.packages, self.pickled, None, self.named, frozenset(), self.key)

    def digests(self) -> dict[str, str]:
        files = {f"code in {Path(file.path).name} ({name})": file.code for name, file in self.modules.items()}
        parts = {**files, "function and arguments": self.pickled}
        installed = {f"code of {name}": installed_code.digest_of(name) for name in sorted(self._unshipped[0])}
        return {**{name: hashlib.sha256(data).hexdigest()[:12] for name, data in parts.items()}, **installed}

    def source_files(self) -> list[str]:
        return [*(file.path for file in self.modules.values()), *map(str, self._unshipped[1])]

    @cached_property
    def _unshipped(self) -> tuple[set[str], list[Path]]:
        """The packages that the code imports, and the files of the user's own ones, whose imports count too."""
        packages: set[str] = set()
        own: list[Path] = []
        pending = set(self.imported)
        while pending:
            name = pending.pop()
            if name in packages or not (files := list(installed_code.files_of(name).values())):
                continue
            packages.add(name)
            if name in self.named or not _is_in_install_folder(str(files[0])):
                own += files
                pending.update(*map(_packages_imported_by, files[:_MOST_FILES_FOLLOWED]))
        return packages, own

    def require_same_code(self) -> None:
        """In each process that loads it, since they start at different times and on different machines."""
        for name, digest in self.named.items():
            if digest not in (installed_code.digest_of(name, with_compiled=False), installed_code.NOTHING):
                raise ResumableError(
                    f"the code of {name} is not as it was when the run started: it has been edited, or a worker has "
                    "another version. Make it the same again"
                )


def _packages_imported_by(path: Path) -> set[str]:
    with suppress(SyntaxError, ValueError, OSError), warnings.catch_warnings(action="ignore"):
        if path.suffix == ".py":
            return {name.partition(".")[0] for name, _ in _imports(ast.parse(path.read_bytes()), "_", True)}
    return set()


class _Packer:
    def __init__(self) -> None:
        self.modules: dict[str, SourceFile] = {}
        self.packages: set[str] = set()
        self.optional: set[str] = set()
        self.named: set[str] = set()

    def add(self, reference: str) -> tuple[str, str]:
        place, _, name = reference.rpartition(":")
        if not place.endswith(".py"):
            self.packages.add(place.partition(".")[0])
            self.named.add(place.partition(".")[0])
            return place, name
        root, module = _module_of(Path(place).absolute())
        if not Path(place).is_file():
            raise UsageError(f"cannot open {Location.of(place).name}: no such file")
        self._add_module(root, module)
        _require_name(self.modules[module], name)
        return module, name

    def _add_module(self, root: Path, module: str) -> None:
        """With the packages above it, and all local modules that it imports."""
        base = root.joinpath(*module.split("."))
        path = next(
            (path for path in (base / "__init__.py", base.with_name(f"{base.name}.py")) if path.is_file()), None
        )
        if module in self.modules or (path is None and not any(base.glob("**/*.py"))):
            return
        code = Location(str(path)).read() if path else b""
        self.modules[module] = file = SourceFile(
            str(path or base / "__init__.py"), code, path != base.with_suffix(".py")
        )
        if "." in module:
            self._add_module(root, module.rpartition(".")[0])
        package = module if file.is_package else module.rpartition(".")[0]
        for imported, is_certain in _imports(_parsed(file), package, is_certain=True):
            top = imported.partition(".")[0]
            if top in self.modules or _is_beside(root, top):
                self._add_module(root, imported)
            else:
                (self.packages if is_certain else self.optional).add(top)

    def pickle(self, contents: object) -> bytes:
        """Callables from the user's own modules go by value; those from installed packages by name."""
        by_value = cloudpickle.list_registry_pickle_by_value()
        own = [module for name, module in list(sys.modules.items()) if name not in by_value and _is_own(name, module)]
        for module in own:
            cloudpickle.register_pickle_by_value(module)
        try:
            pickler = _NotingPickler(data := io.BytesIO())
            pickler.dump(contents)
        except (TypeError, ValueError, RuntimeError, cloudpickle.pickle.PicklingError) as error:
            raise UsageError(f"the function cannot be sent to workers: {error}; open such things in a class") from None
        finally:
            for module in own:
                cloudpickle.unregister_pickle_by_value(module)
        self.packages |= pickler.packages - {module.__name__ for module in own} - {"__main__"}
        return data.getvalue()


class _NotingPickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.packages: set[str] = set()

    def reducer_override(self, thing: object) -> Any:
        is_named = isinstance(thing, type | FunctionType)
        module = thing.__name__ if isinstance(thing, ModuleType) else thing.__module__ if is_named else None
        if module in sys.modules and _is_installed(sys.modules[module]):
            self.packages.add(module.partition(".")[0])
        return super().reducer_override(thing)


_INSTALL_FOLDERS = (*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib"))


def _is_installed(module: ModuleType) -> bool:
    return str(vars(module).get("__file__")).startswith(_INSTALL_FOLDERS)


def _is_in_install_folder(path: str) -> bool:
    """Also in that of another environment, which this one borrows from."""
    return path.startswith(_INSTALL_FOLDERS) or "-packages" in path


def _is_own(name: str, module: object) -> bool:
    """Python source that sits directly in a folder of the import path, and was not installed there."""
    top = sys.modules.get(name.partition(".")[0])
    if not isinstance(module, ModuleType) or module is not top or module.__name__ != name or name == "molbag":
        return False
    path = str(vars(module).get("__file__"))
    return path.endswith(".py") and name != "__main__" and not _is_in_install_folder(path)


def _module_of(path: Path) -> tuple[Path, str]:
    """The folder that imports start from, and the file's module name there."""
    if "." in path.stem:
        raise UsageError(f"Python cannot import {path.name}; take the extra dot out of its name")
    uses_package = path.is_file() and any(
        isinstance(node, ast.ImportFrom) and node.level
        for node in ast.walk(_parsed(SourceFile(str(path), Location(str(path)).read(), False)))
    )
    root, parts = path.parent, [path.stem]
    while uses_package and (len(parts) == 1 or (root / "__init__.py").is_file()):
        root, parts = root.parent, [root.name, *parts]
    return root, ".".join(parts)


def _is_beside(root: Path, top: str) -> bool:
    """A folder with no `__init__.py` gives way to an installed package of its name, as it does in Python."""
    if top in sys.stdlib_module_names:
        return False
    if (root / f"{top}.py").is_file() or (root / top / "__init__.py").is_file():
        return True
    return any((root / top).glob("**/*.py")) and not PathFinder.find_spec(top, _INSTALL_FOLDERS)


def _parsed(file: SourceFile) -> ast.Module:
    try:
        compile(file.code, file.path, "exec", dont_inherit=True)
        return ast.parse(file.code)
    except (SyntaxError, ValueError) as error:
        line = getattr(error, "lineno", None) or 1
        raise UsageError(f"{Location(file.path).name}, line {line}: {getattr(error, 'msg', error)}") from None


def _imports(node: ast.AST, package: str, is_certain: bool) -> Iterator[tuple[str, bool]]:
    """Each name that may be a module, and whether the import always runs. One under `try` or `if` may not."""
    if isinstance(node, ast.Import):
        yield from ((alias.name, is_certain) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        above = package.split(".")[: len(package.split(".")) + 1 - node.level] if node.level else []
        if base := ".".join(filter(None, [*above, node.module])):
            yield base, is_certain
            yield from ((f"{base}.{alias.name}", False) for alias in node.names if alias.name != "*")
    for child in ast.iter_child_nodes(node):
        yield from _imports(child, package, is_certain and not isinstance(node, ast.Try | ast.If | ast.With))


def _require_name(file: SourceFile, name: str) -> None:
    symbols = symtable.symtable(file.code, file.path, "exec").get_symbols()  # type: ignore[arg-type]
    defined = [symbol.get_name() for symbol in symbols if symbol.is_assigned() or symbol.is_imported()]
    if name not in defined and b"import *" not in file.code:
        own = [symbol.get_name() for symbol in symbols if symbol.is_namespace()]
        raise UsageError(f"{Location(file.path).name} has no `{name}`; it defines {', '.join(own) or 'no functions'}")
