"""The files that a job reads besides its input. None of them may be written to."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pydantic import BaseModel

from ...job.model import Job
from ...storage.location import Location


def files_read_by(job: Job) -> set[str]:
    """As identities. Any setting that names an existing file counts, since `args` do not say which are paths."""
    settings: list[Any] = [job.file, getattr(sys.modules.get("__main__"), "__file__", None), job.cluster.model_dump()]
    for stage in job.every_stage():
        settings.append(stage)
        if shipment := stage.user_code():
            settings.append(shipment.source_files())
    texts = (text for text in _texts_in(settings) if "\0" not in text)
    files = (Location.of(text) for text in texts if "://" in text or os.path.isfile(Location.of(text).url))  # noqa: PTH113
    return identities_of(files)


def identities_of(files: Iterable[Location]) -> set[str]:
    """A chained URL, such as `zip://a.smi::b.zip`, also reads the file at its end."""
    ends = ((file, file if file.is_local else Location.of(file.url.rpartition("::")[2])) for file in files)
    return {location.identity for pair in ends for location in pair}


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str | os.PathLike):
        yield os.fspath(value)
    elif isinstance(value, BaseModel):
        yield from _texts_in([getattr(value, name) for name in type(value).model_fields])
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts_in(item)
