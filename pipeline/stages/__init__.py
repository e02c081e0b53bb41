"""What a job can do to its records. Every `Stage` in this folder that has an `example` is offered to users."""

import importlib
import pkgutil
from collections.abc import Iterator

from .base import Stage


def _named_stages(kind: type[Stage]) -> Iterator[type[Stage]]:
    for subclass in kind.__subclasses__():
        if "example" in vars(subclass):
            yield subclass
        yield from _named_stages(subclass)


for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")

STAGES = {stage.name: stage for stage in sorted(_named_stages(Stage), key=lambda stage: stage.name)}
