"""An index that stays open in a notebook, and answers at once."""

from __future__ import annotations

import json
import time
import weakref
from dataclasses import replace
from os import fspath
from typing import TYPE_CHECKING, Any, Literal, Self, TypedDict, Unpack

import pyarrow as pa
import pyarrow.compute as pc

from .api import InMemory, Path, Result, load
from .engine.client.preparation import schemas
from .engine.client.run import public_settings
from .engine.collections.in_tasks import place_of, warn_of_rejects
from .engine.open_index import Answer, OpenShards
from .engine.outputs.sinks import joined_table
from .engine.plan.index_use import used_query
from .engine.plan.input_plan import make_plan
from .engine.versions import versions
from .errors import UsageError
from .index.queries import IndexQuery, Neighbours
from .job.loading import validate_job
from .job.model import Job
from .job.report import Report
from .records.tally import StageTally, Tally
from .stages.base import RowStage, expanded
from .stages.chemistry.similar import Similar
from .storage.location import Location

if TYPE_CHECKING:
    from .chem.molecules import Molecule


class IndexSettings(TypedDict, total=False):
    """As in a job file."""

    kernel: Literal["auto", "always", "never"]
    record_timeout: float
    max_memory: int | str
    storage_options: dict[str, Any]


def open_index(path: Path, *, workers: int | None = None, **settings: Unpack[IndexSettings]) -> OpenIndex:
    """Open what `molbag index` has written. `workers` is the number of processes, by default one for each core."""
    return OpenIndex(fspath(path), {"max_rejects": "100%", "cluster": {"workers": workers}, **settings})


class OpenIndex:
    """Its results are those of a job with the same stage. A query that its fingerprints cannot serve is run as one."""

    def __init__(self, path: str, settings: dict[str, Any]) -> None:
        self._pipeline = load(validate_job({"input": Location.of(path).url, **settings}, place=lambda _: ""))
        self._open()

    def _open(self) -> None:
        self._plan = plan = make_plan(self._pipeline.job())
        if len(plan.sources) > 1 or (index := plan.sources[0].indexed) is None:
            raise UsageError(f"{plan.input_name()} is not an index; make one with `molbag index INPUT -o NAME.molbag/`")
        self._index = index
        self._stored_rejects: InMemory | None = None
        is_mapped = plan.sources[0].file.location.is_local and plan.job.cluster.workers != 0
        self._shards = OpenShards(plan) if is_mapped and index.manifest.is_current else None
        self._close = weakref.finalize(self, self._shards.close if self._shards else int)

    def close(self) -> None:
        """End its processes. That also happens once nothing refers to it, and a later query starts them again."""
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        """How many molecules it holds."""
        return self._index.manifest.records

    def __repr__(self) -> str:
        return f"OpenIndex({self._index.name!r}, molecules={len(self):,})"

    def search(self, smarts: str | Molecule | None = None, *, limit: int | None = None, **settings: Any) -> Result:
        """The molecules that contain a substructure, or the first `limit`. It takes the settings of `Search`."""
        stages = [_search(smarts, settings), *([] if limit is None else [{"limit": limit}])]
        started, (job, stage, query) = time.perf_counter(), self._asked(stages)
        if not (self._shards and query):
            return self._pipeline.then(*stages).run()
        answer = self._shards.search(stage, query, limit, only_counts=False)
        table = joined_table([*self._shards.stored.tables, *answer.tables])[:limit]
        return self._result(job, answer, table, limit is None, started)

    def count(self, smarts: str | Molecule | None = None, **settings: Any) -> int:
        """How many molecules `search` would give."""
        _, stage, query = self._asked([stated := _search(smarts, settings)])
        if not (self._shards and query):
            return self._pipeline.then(stated, "count").run().report.tally.kept
        answer = self._shards.search(stage, query, None, only_counts=True)
        if answer.rejects:
            warn_of_rejects(
                len(answer.rejects), "the records that may match", place_of(answer.rejects[0]), answer.rejects[0]
            )
        return answer.tally.kept

    def similar(self, smiles: str | Molecule | None = None, **settings: Any) -> Result:
        """The molecules that are most like a query, best first. It takes the settings of `Similar`."""
        stated = {"similar": {"smiles": smiles, **settings}}
        started, (job, stage, query) = time.perf_counter(), self._asked([stated])
        if not (
            self._shards and isinstance(query, Neighbours) and isinstance(stage, Similar) and stage.queries is None
        ):
            return self._pipeline.then(stated).run()
        answer = self._shards.similar(stage, query, stage.into)
        table = joined_table([*self._shards.stored.tables, *answer.tables])
        return self._result(
            job, answer, table.take(pc.sort_indices(table, [(stage.into, "descending")])[: stage.top]), True, started
        )

    def _asked(self, stages: list[Any]) -> tuple[Job, RowStage, IndexQuery | None]:
        """The job, its first stage, and what that asks of the index."""
        if not self._close.alive or (self._shards and self._shards.has_changed()):
            self.close()
            self._open()
        job = validate_job({"input": self._index.name, "stages": stages}, place=lambda _: "")
        job, stage = self._plan.job.model_copy(update={"stages": job.stages}), job.stages[0]
        assert isinstance(stage, RowStage), "a search is a filter"
        self._warnings = stage.check()
        schemas(self._plan, job.stages)
        return job, stage, used_query(job, expanded([stage])[0], self._plan.sources[0])

    def _result(self, job: Job, answer: Answer, table: pa.Table, is_whole: bool, started: float) -> Result:
        """`is_whole` adds to the report the records and rejects that the answer has not seen."""
        assert self._shards is not None, "they have given the answer"
        stored = self._shards.stored
        tally = _accounted(answer.tally, len(table), len(self) if is_whole else 0, len(stored.rejects) * is_whole)
        if self._stored_rejects is None:
            self._stored_rejects = _saved(stored.rejects)
        own = (
            _saved([*stored.rejects * is_whole, *answer.rejects])
            if answer.rejects or not is_whole
            else self._stored_rejects
        )
        report = Report(
            tally,
            branches={},
            splits=answer.splits,
            resumed=0,
            reject_reasons=answer.reasons + stored.reasons if is_whole else answer.reasons,
            stopped_by_machine=answer.stopped_by_machine,
            outputs=[],
            rejects_location=own.location if tally.rejected else None,
            warnings=[*self._warnings, *answer.warnings],
            elapsed=time.perf_counter() - started,
            job=public_settings(job),
            versions=versions(),
            columns_taken=[],
        )
        return Result(report, job, [table], own)


def _search(smarts: object, settings: dict[str, Any]) -> dict[str, Any]:
    language = {"as": settings.pop("language")} if "language" in settings else {}
    return {"search": {"smarts": smarts, **language, **settings}}


def _saved(rejects: list[dict[str, Any]]) -> InMemory:
    held = InMemory("rejects.jsonl")
    held.location.write("".join(json.dumps(reject) + "\n" for reject in rejects).encode())
    return held


def _accounted(tally: Tally, kept: int, records: int, stored_rejects: int) -> Tally:
    """With the records and the rejects that no child has seen, and with the hits past a limit as filtered."""
    tally = tally.with_passed_over(max(0, records - tally.read), are_kept=False)
    reading, *others = tally.stages
    reading += StageTally(reading.name, stored_rejects, rejected=stored_rejects, records=stored_rejects)
    read, rejected = tally.read + stored_rejects, tally.rejected + stored_rejects
    return replace(
        tally, stages=(reading, *others), read=read, kept=kept, rejected=rejected, filtered=read - kept - rejected
    )
