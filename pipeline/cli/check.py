"""What `molbag check` shows."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator

from rich.filesize import decimal

from ..engine.client.completion import is_finished
from ..engine.client.preparation import Preparation, prepare
from ..engine.client.preview import preview
from ..engine.plan.index_use import query_for
from ..engine.plan.input_plan import Plan
from ..engine.plan.shards import reads_of
from ..engine.plan.splits import Source
from ..errors import MolbagError
from ..formats.names import format_named_by
from ..index.shard import Shard
from ..job.model import Job
from ..job.monitor import Monitor
from ..stages.base import Stage, expanded
from ..stages.table.limit import Limit
from ..storage.location import Location
from .preview import sections
from .progress import harmless

_FILES_SHOWN = 8
_RECORDS_SHOWN = 5
_START_SEEN = 1 << 16
_INPUT_KEY = re.compile(rb'(?m)^(?:\xef\xbb\xbf)?[{ ]*"?(?:input|stages)"? *:')


def is_job_file(path: str) -> bool:
    """By its suffix, or else by its key `input`."""
    if path.lower().endswith((".yaml", ".yml")):
        return True
    location = Location.of(path)
    if path == "-" or format_named_by(path):
        return False
    if location.is_stream:  # such as <(...), which can be read only once
        return True
    is_file = (location.info() or {}).get("type") == "file"
    return is_file and bool(_INPUT_KEY.search(location.read_if_present(_START_SEEN) or b""))


def describe(job: Job) -> str:
    return _aligned(_rows(prepare(job)))


def describe_data(job: Job) -> str:
    """For a job that has only an input."""
    seen = preview(job.model_copy(update={"stages": (Limit(records=_RECORDS_SHOWN),)}), _RECORDS_SHOWN, Monitor())
    rows = [*_input_rows(seen.plan), *(("warning", warning) for warning in seen.plan.warnings)]
    return "\n\n".join([_aligned(rows), *sections(seen, "First records")])


def _aligned(rows: Iterable[tuple[str, str]]) -> str:
    return "\n".join(f"{label:<9}{harmless(text)}" for label, text in rows)


def _input_rows(plan: Plan) -> Iterator[tuple[str, str]]:
    yield "files", f"{len(plan.sources):,}, {_size(plan.stored_bytes)}"
    for source in plan.sources[:_FILES_SHOWN]:
        yield "", f"{source.file.name} ({_size(source.stored_bytes)}): {source.reader and source.reader.describe()}"
    if plan.sources[_FILES_SHOWN:]:
        yield "", f"and {len(plan.sources) - _FILES_SHOWN:,} more"
    yield "columns", ", ".join(dict.fromkeys(name for reader in plan.readers() for name in reader.columns))


def _rows(preparation: Preparation) -> Iterator[tuple[str, str]]:
    plan, job = preparation.plan, preparation.plan.job
    yield from _input_rows(plan)
    yield "splits", f"about {plan.estimated_splits():,} of {decimal(plan.split_size)}"
    yield "kernel", "off" if plan.kernel_use() == "never" else "on"
    yield from (("index", _index_use(plan, source)) for source in plan.sources[:_FILES_SHOWN] if source.indexed)
    yield from _stage_rows(job.stages)
    for other in list(plan.with_others())[1:]:
        yield "with", f"{other.input_name()} ({_size(other.stored_bytes)}): {other.readers()[0].describe()}"
    for branch in job.branches or [None]:
        if branch is not None:
            yield "branch", branch
            yield from _stage_rows(job.branches[branch].stages)
        destination = preparation.destinations.get(branch)
        yield "output", destination.name if destination else "standard output"
    yield from (("warning", warning) for warning in plan.warnings)
    try:
        if is_finished(preparation):
            yield "resume", "the job is finished, so nothing is left to do"
        else:
            preparation.require_free()
    except MolbagError as refusal:
        yield "warning", str(refusal)


def _index_use(plan: Plan, source: Source) -> str:
    first = next(iter(expanded(plan.job.stages)), None)
    if isinstance(query := query_for(plan.job, first, source), str):
        return f"{source.file.name} is scanned, and its fingerprints do not help: {query}"
    assert first is not None, "it has asked for the query"
    read = next(reads_of(source, plan.split_size, query))
    if query.wants_fingerprints or not query.is_known():
        return f"the fingerprints of {source.file.name} help `{first.name}`"
    if (rows := read.rows_in(shard := Shard(read.stored))) is None:
        return f"{source.file.name} is scanned: its fingerprints rule out too few records for this `{first.name}`"
    share = f"{len(rows):,} of the first {shard.rows:,} records"
    return f"the fingerprints of {source.file.name} help: `{first.name}` reads {share}"


def _stage_rows(stages: tuple[Stage, ...]) -> Iterator[tuple[str, str]]:
    for stage in stages:
        settings = stage.model_dump(mode="json", by_alias=True, exclude_defaults=True)
        yield "stage", f"{stage.name} {json.dumps(settings, ensure_ascii=False) if settings else ''}".rstrip()


def _size(size: int | None) -> str:
    return "size unknown" if size is None else decimal(size)
