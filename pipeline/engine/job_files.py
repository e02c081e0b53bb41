"""The files that a job reads besides its input. None of them may be written to."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from ..job import Job
from ..stages.functions import UserStage
from ..storage.location import Location


def files_read_by(job: Job) -> set[str]:
    """As identities. Any setting that names an existing file counts, since `args` do not say which are paths."""
    settings: list[Any] = [job.file, getattr(sys.modules.get("__main__"), "__file__", None), job.cluster.model_dump()]
    for stage in job.all_stages():
        settings.append([getattr(stage, name) for name in type(stage).model_fields])
        if isinstance(stage, UserStage):
            settings.append(stage.shipment.source_files())
    texts = (text for text in _texts_in(settings) if "\0" not in text)
    return {Location.of(text).identity for text in texts if "://" in text or os.path.isfile(Location.of(text).url)}  # noqa: PTH113


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str | os.PathLike):
        yield os.fspath(value)
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts_in(item)
