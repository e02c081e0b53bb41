"""MapReduce for molecule files. docs/python.md describes this interface."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._public import *  # noqa: F403
    from .stages.registry import *  # noqa: F403
else:
    # Loaded on first use, since the command and every worker import this package too.
    def __getattr__(name: str) -> Any:
        if (name.startswith("_") and name != "__all__") or find_spec(f"{__name__}.{name}"):
            raise AttributeError(name)
        return getattr(import_module("._public", __name__), name)

    def __dir__() -> list[str]:
        return __getattr__("__all__")
