"""What `molbag check` shows."""

from __future__ import annotations

import json
from collections.abc import Iterator

from rich.filesize import decimal

from ..engine.preparation import Preparation, prepare
from ..errors import MolbagError
from ..job import Job
from ..stages.base import Stage

_FILES_SHOWN = 8


def describe(job: Job) -> str:
    preparation = prepare(job)
    return "\n".join(f"{label:<9}{text}" for label, text in _rows(preparation))


def _rows(preparation: Preparation) -> Iterator[tuple[str, str]]:
    plan, job = preparation.plan, preparation.plan.job
    yield "files", f"{len(plan.sources):,}, {_size(plan.stored_bytes)}"
    for source in plan.sources[:_FILES_SHOWN]:
        yield "", f"{source.file.name} ({_size(source.file.size)}): {source.layout and source.layout.describe()}"
    if plan.sources[_FILES_SHOWN:]:
        yield "", f"and {len(plan.sources) - _FILES_SHOWN:,} more"
    yield "columns", ", ".join(dict.fromkeys(name for layout in plan.layouts() for name in layout.columns))
    yield "splits", f"about {plan.estimated_splits():,} of {decimal(plan.split_size)}"
    yield "kernel", "on" if plan.uses_kernel() else "off"
    yield from _stage_rows(job.stages)
    for branch in job.branches or [None]:
        if branch is not None:
            yield "branch", branch
            yield from _stage_rows(job.branches[branch].stages)
        destination = preparation.destinations.get(branch)
        yield "output", destination.name if destination else "standard output"
    yield from (("warning", warning) for warning in plan.warnings)
    try:
        preparation.require_free()
    except MolbagError as refusal:
        yield "warning", str(refusal)


def _stage_rows(stages: tuple[Stage, ...]) -> Iterator[tuple[str, str]]:
    for stage in stages:
        settings = stage.model_dump(mode="json", by_alias=True, exclude_defaults=True)
        yield "stage", f"{stage.name} {json.dumps(settings, ensure_ascii=False) if settings else ''}".rstrip()


def _size(size: int | None) -> str:
    return "size unknown" if size is None else decimal(size)
