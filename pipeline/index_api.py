"""An index that stays open in a notebook, and answers at once."""

from __future__ import annotations

import json
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from os import fspath
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self, TypedDict, Unpack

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
from .stages.table.limit import Limit
from .storage.location import Location

if TYPE_CHECKING:
    from .chem.molecules import Molecule

_ARGUMENTS = {"records": "limit", "as": "language"}


class IndexSettings(TypedDict, total=False):
    """As in a job file."""

    kernel: Literal["auto", "always", "never"]
    record_timeout: float
    max_memory: int | str
    storage_options: dict[str, Any]


def open_index(path: Path, *, workers: int | None = None, **settings: Unpack[IndexSettings]) -> OpenIndex:
    """Open what `molbag index` has written. `workers` is the number of processes, by default one for each core."""
    return OpenIndex(fspath(path), {"max_rejects": "100%", "cluster": {"workers": workers}, **settings})


class _Question(NamedTuple):
    job: Job
    stage: RowStage
    """The first."""
    query: IndexQuery | None
    warnings: list[str]
    started: float


class OpenIndex:
    """Its results are those of a job with the same stage. A query that its fingerprints cannot serve is run as one."""

    def __init__(self, path: str, settings: dict[str, Any]) -> None:
        self._pipeline = load(validate_job({"input": Location.of(path).url, **settings}, place=lambda _: ""))
        self._one_at_a_time = threading.RLock()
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

    @contextmanager
    def _current(self) -> Iterator[OpenShards | None]:
        """Opens the index again if it has been closed, or has changed."""
        with self._one_at_a_time:
            if not self._close.alive or self._index.has_changed():
                self.close()
                self._open()
            yield self._shards

    def close(self) -> None:
        """End its processes. That also happens once nothing refers to it, and a later query starts them again."""
        with self._one_at_a_time:
            self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        """How many molecules it holds."""
        with self._current() if self._index.has_changed() else nullcontext():
            return self._index.manifest.records

    def __repr__(self) -> str:
        return f"OpenIndex({self._index.name!r})"

    def search(self, smarts: str | Molecule | None = None, *, limit: int | None = None, **settings: Any) -> Result:
        """The molecules that contain a substructure, or the first `limit`. It takes the settings of `Search`."""
        stages = [_search(smarts, settings), *([] if limit is None else [{"limit": limit}])]
        with self._current() as shards:
            asked = self._question(stages)
            if not (shards and asked.query):
                return self._pipeline.then(*stages).run()
            if isinstance(last := asked.job.stages[-1], Limit):
                answer = shards.first_hits(asked.stage, asked.query, last.records)
                return _result(asked, answer, joined_table(answer.tables), _saved(answer.rejects))
            answer = shards.search(asked.stage, asked.query, only_counts=False)
            return self._whole_result(
                asked, answer, joined_table([*shards.stored.tables, *answer.tables]), shards.stored
            )

    def count(self, smarts: str | Molecule | None = None, **settings: Any) -> int:
        """How many molecules `search` would give."""
        with self._current() as shards:
            asked = self._question([stated := _search(smarts, settings)])
            if not (shards and asked.query):
                return self._pipeline.then(stated, "count").run().report.tally.kept
            answer = shards.search(asked.stage, asked.query, only_counts=True)
        for first in answer.rejects[:1]:
            warn_of_rejects(len(answer.rejects), "the records that may match", place_of(first), first)
        return answer.tally.kept

    def similar(self, smiles: str | Molecule | None = None, **settings: Any) -> Result:
        """The molecules that are most like a query, best first. It takes the settings of `Similar`."""
        with self._current() as shards:
            _, stage, query, *_ = asked = self._question([stated := {"similar": {"smiles": smiles, **settings}}])
            if not (shards and isinstance(query, Neighbours) and isinstance(stage, Similar)) or stage.queries:
                return self._pipeline.then(stated).run()
            answer = shards.similar(stage, query, stage.into)
            table = joined_table([*(_with_scores(each, stage.into) for each in shards.stored.tables), *answer.tables])
            best_first = pc.sort_indices(table, [(stage.into, "descending")])[: stage.top]
            return self._whole_result(asked, answer, table.take(best_first), shards.stored)

    def _question(self, stages: list[Any]) -> _Question:
        started, stated = time.perf_counter(), {"input": self._index.name, "stages": stages}
        own = validate_job(stated, place=lambda _: "", spell=lambda key: f"`{_ARGUMENTS.get(key, key)}`")
        job, stage = self._plan.job.model_copy(update={"stages": own.stages}), own.stages[0]
        assert isinstance(stage, RowStage), "a search is a filter"
        warnings = stage.check()
        schemas(self._plan, job.stages)
        return _Question(job, stage, used_query(job, expanded([stage])[0], self._plan.sources[0]), warnings, started)

    def _whole_result(self, asked: _Question, answer: Answer, table: pa.Table, stored: Answer) -> Result:
        """With the records and the stored rejects that the answer has not seen."""
        tally = _accounted(answer.tally, len(table), self._index.manifest.records, len(stored.rejects))
        self._stored_rejects = self._stored_rejects or _saved(stored.rejects)
        rejects = _saved([*stored.rejects, *answer.rejects]) if answer.rejects else self._stored_rejects
        return _result(asked, replace(answer, tally=tally, reasons=answer.reasons + stored.reasons), table, rejects)


def _result(asked: _Question, answer: Answer, table: pa.Table, rejects: InMemory) -> Result:
    report = Report(
        answer.tally,
        branches={},
        splits=answer.splits,
        resumed=0,
        reject_reasons=answer.reasons,
        stopped_by_machine=answer.stopped_by_machine,
        outputs=[],
        rejects_location=rejects.location if answer.tally.rejected else None,
        warnings=[*asked.warnings, *answer.warnings],
        elapsed=time.perf_counter() - asked.started,
        job=public_settings(asked.job),
        versions=versions(),
        columns_taken=[],
    )
    return Result(report, asked.job, [table], rejects)


def _with_scores(empty: pa.Table, column: str) -> pa.Table:
    """Where the records have a column of that name, its type must not become that of the scores."""
    if column not in empty.column_names:
        return empty
    return empty.set_column(empty.column_names.index(column), column, pa.nulls(0, pa.float64()))


def _search(smarts: object, settings: dict[str, Any]) -> dict[str, Any]:
    language = {"as": settings.pop("language")} if "language" in settings else {}
    return {"search": {"smarts": smarts, **language, **settings}}


def _saved(rejects: list[dict[str, Any]]) -> InMemory:
    held = InMemory("rejects.jsonl")
    held.location.write("".join(json.dumps(reject) + "\n" for reject in rejects).encode())
    return held


def _accounted(tally: Tally, kept: int, records: int, stored_rejects: int) -> Tally:
    tally = tally.with_passed_over(records - tally.read, are_kept=False)
    reading, *others = tally.stages
    reading += StageTally(reading.name, stored_rejects, rejected=stored_rejects, records=stored_rejects)
    read, rejected = tally.read + stored_rejects, tally.rejected + stored_rejects
    return replace(
        tally, stages=(reading, *others), read=read, kept=kept, rejected=rejected, filtered=read - kept - rejected
    )
