"""Unpacks the user's code where it is to run, and ends what it has set up."""

from __future__ import annotations

import inspect
import linecache
import pickle
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.abc import MetaPathFinder, SourceLoader
from importlib.machinery import ModuleSpec
from importlib.util import decode_source, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from ..errors import MolbagError, UsageError
from ..secrecy.finding import note_environment
from ..secrecy.masking import filtered, masked, scrubbed

if TYPE_CHECKING:
    from .shipping import Shipment, SourceFile

_MOLBAG = str(Path(__file__).parents[1])


@dataclass(eq=False)
class Loaded:
    functions: dict[str, Callable[..., Any]]
    """By role."""
    instance: object | None
    """Of the user's class, if the function is one."""
    batch_seconds: float = 0
    batch_rows: int = 0
    """Of the calls on tables that have succeeded, which tell how long the next may take."""

    def flusher(self) -> Callable[[], None] | None:
        """What makes the effects of the calls so far last, if they do not by themselves."""
        return self._flush if hasattr(self.instance, "flush") else None

    def stores_only_on_close(self) -> bool:
        """What such a class holds is lost with its process."""
        return hasattr(self.instance, "close") and not hasattr(self.instance, "flush")

    def _flush(self) -> None:
        self.call_method("flush")

    def call_method(self, method: str) -> None:
        if hasattr(self.instance, method):
            with failing_the_run(f"{type(self.instance).__name__}.{method}"):
                getattr(self.instance, method)()


def explained(error: BaseException) -> str:
    """One line with the exception and its place in the user's code, then the traceback."""
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith((_MOLBAG, "<frozen")) and not frame.filename.endswith("contextlib.py")
    ]
    own = [frame for frame in frames if "-packages" not in frame.filename and "/lib/python" not in frame.filename]
    place = "".join(f" ({Path(frame.filename).name}, line {frame.lineno})" for frame in (own or frames)[-1:])
    said = f"{type(error).__name__}: {' '.join(scrubbed(str(error)).split())[:300]}".removesuffix(": ")
    calls = masked("".join(traceback.format_list(frames)))
    return f"{said}{place}\nTraceback (most recent call last):\n{calls}{said}"


@contextmanager
def failing_the_run(doing: str) -> Iterator[None]:
    """For the user's code where no single record is to blame."""
    try:
        yield
    except MolbagError:
        raise
    except (Exception, SystemExit) as error:  # noqa: BLE001 - the user's code may raise anything
        raise MolbagError(f"{doing} failed: {explained(error)}") from None


class _ShippedLoader(SourceLoader):
    def __init__(self, file: SourceFile) -> None:
        self._file = file

    def get_filename(self, fullname: str) -> str:
        return self._file.path

    def get_data(self, path: str) -> bytes:
        return self._file.code if path == self._file.path else Path(path).read_bytes()


class UserCode(MetaPathFinder):
    """All the user's code in one process for one run. Modules come from the shipment, never from the disk."""

    def __init__(self) -> None:
        self._files: dict[str, SourceFile] = {}
        self._modules: dict[str, ModuleType] = {}
        self._loaded: dict[str, Loaded] = {}
        self._redirections = ExitStack()

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if (file := self._files.get(name)) is None:
            return None
        # So that tracebacks show the lines that ran, also where the file is missing or has changed.
        linecache.cache[file.path] = (len(file.code), None, decode_source(file.code).splitlines(True), file.path)
        below = [str(Path(file.path).parent)] if file.is_package else None
        return spec_from_file_location(name, file.path, loader=_ShippedLoader(file), submodule_search_locations=below)

    def load(self, shipment: Shipment) -> Loaded:
        if shipment.key not in self._loaded:
            shipment.require_same_code()
            for name, file in shipment.modules.items():
                if self._files.setdefault(name, file).path != file.path:
                    raise UsageError(f"{file.path} and {self._files[name].path} are both the module {name}; rename one")
            if self not in sys.meta_path:
                sys.meta_path.insert(0, self)
                self._scrub_what_is_printed()
            with failing_the_run("loading your code"):
                self._loaded[shipment.key] = self._set_up(*(shipment.contents or pickle.loads(shipment.pickled)))
        return self._loaded[shipment.key]

    def _scrub_what_is_printed(self) -> None:
        note_environment()
        self._redirections.enter_context(redirect_stdout(filtered(sys.stdout, scrubbed)))
        self._redirections.enter_context(redirect_stderr(filtered(sys.stderr, scrubbed)))

    def _set_up(self, roles: dict[str, Any], arguments: dict[str, Any]) -> Loaded:
        functions = {
            role: each if callable(each) else getattr(self._module(each[0]), each[1]) for role, each in roles.items()
        }
        main = functions["function"]
        instance = main(**arguments) if inspect.isclass(main) else None
        functions["function"] = partial(main, **arguments) if instance is None else instance
        if not callable(functions["function"]):
            raise UsageError(f"the class {main.__name__} needs a `__call__` method")
        return Loaded(functions, instance)

    def _module(self, name: str) -> ModuleType:
        if name not in self._modules:
            spec = self.find_spec(name, None)
            if spec and spec.loader and name in sys.modules and not self._is_ours(sys.modules[name]):
                # The name is taken, as by Python's own `select`, or by a notebook's older import of this file.
                self._modules[name] = module_from_spec(spec)
                spec.loader.exec_module(self._modules[name])
            else:
                self._modules[name] = import_module(name)
        return self._modules[name]

    def _is_ours(self, module: ModuleType) -> bool:
        return isinstance(getattr(module, "__loader__", None), _ShippedLoader)

    def flush(self) -> None:
        """After each split, before it counts as done."""
        self._call_each("flush")

    def unflushed_classes(self) -> list[str]:
        return [type(each.instance).__name__ for each in self._loaded.values() if each.stores_only_on_close()]

    def close(self) -> None:
        try:
            self._call_each("close")
        finally:
            self.forget()

    def _call_each(self, method: str) -> None:
        for loaded in self._loaded.values():
            loaded.call_method(method)

    def forget(self) -> None:
        """The next run in this process must get the files as they are then."""
        self._loaded.clear()
        self._redirections.close()
        with suppress(ValueError):
            sys.meta_path.remove(self)
        for name in self._files:
            if name in sys.modules and self._is_ours(sys.modules[name]):
                del sys.modules[name]
