"""Whether a job's first stage gets only some records of an index. Where that would show in any result, it gets all."""

from __future__ import annotations

from ...index.queries import IndexQuery
from ...job.model import Job
from ...pictures.report_data import is_page
from ...stages.base import Stage
from .splits import Source


def query_for(job: Job, stage: Stage | None, source: Source) -> IndexQuery | str:
    """What the job's first stage asks of an index, or why its fingerprints go unused."""
    assert source.indexed is not None, "the source is an index"
    manifest = source.indexed.manifest
    if not manifest.is_current:
        return "it was built with another series of RDKit"
    if stage is None or (query := stage.index_query()) is None:
        return (
            f"`{stage.name}` cannot use them with these settings" if stage else "the job has no first stage to use them"
        )
    if (job.filtered is not None or is_page(job.report)) and not query.wants_fingerprints:
        return "the filtered records are to be saved" if job.filtered else "the report is to show the filtered records"
    if source.options.columns:
        return "every record must be checked against the declared `columns`"
    return (
        query.for_index(manifest.records, manifest.columns_vary) or f"they would not make this `{stage.name}` quicker"
    )


def used_query(job: Job, stage: Stage | None, source: Source) -> IndexQuery | None:
    return None if isinstance(query := query_for(job, stage, source), str) else query
