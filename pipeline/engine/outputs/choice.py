"""Which kind of destination an output's settings ask for."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import PurePosixPath

from ... import formats
from ...errors import UsageError
from ...job.model import Output
from ...pictures.report_data import PICTURE_SUFFIXES, is_page, is_picture
from ...stages.base import Stage
from ...stages.schema import Schema
from ...storage.indexes import has_index_suffix
from ...storage.location import Location
from ..plan.input_plan import Plan
from .destination import Destination, FileDestination, FolderDestination


def destination_for(
    output: Output, plan: Plan, stages: tuple[Stage, ...], result: Schema, usual_suffix: str
) -> Destination:
    """`stages` make the result. `usual_suffix` is the format of a folder whose name does not give one."""
    job = plan.job
    if output.path is None:
        from .database import DatabaseDestination

        return DatabaseDestination(output, job)
    location = Location.of(output.path, output.storage_options or job.storage_options)
    if location.protocol in ("http", "https"):
        raise UsageError(f"cannot write {location.name}: molbag only reads over HTTP")
    if location.is_local and not location.is_stream:
        location = replace(location, url=os.path.realpath(location.url))  # write through a link, not over it
    if has_index_suffix(output.path):
        from .index import IndexDestination

        return IndexDestination(location, output.append, plan, stages, result)
    if is_picture(output.path):
        from .picture import PictureDestination

        return PictureDestination(location, is_page(output.path), stages)
    form = formats.output_format(PurePosixPath(output.path).name)
    if output.path.endswith("/"):
        form = form or formats.output_format(f"part{usual_suffix}")
        assert form is not None, "the usual suffix is one that molbag writes"
        if output.records_per_file or output.partition_by:
            from .arranged import ArrangedDestination

            return ArrangedDestination(location, form, output)
        return FolderDestination(location, form)
    if form is None:
        known = ", ".join((*formats.WRITE_SUFFIXES, *PICTURE_SUFFIXES))
        raise UsageError(f"{location.name}: end the name in one of {known} for a file, or in / for a folder of parts")
    return FileDestination(location, form)
