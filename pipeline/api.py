"""Jobs from Python: made of the same classes as job files, with results as Arrow, pandas or Dask collections."""

from __future__ import annotations

import json
import sys
import uuid
import weakref
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from .chem.given import structures_of
from .cli.progress import Progress, summary
from .engine.client.preview import preview
from .engine.client.run import run_job
from .engine.collections import inputs
from .engine.collections.bags import bag_of_records
from .engine.collections.finished import Partitions, held_result, stored_result
from .engine.collections.lazy import Lazy, why_not_lazy
from .engine.collections.matrices import array_of
from .engine.collections.staged import run_on_collection
from .engine.outputs.sinks import LINE, ArrowSink, NumberingSink, joined_table
from .errors import MolbagError, UsageError
from .job.loading import load_job, validate_job
from .job.model import Cluster, Job, Output
from .job.monitor import Monitor
from .job.report import Report
from .pictures.report_data import KEPT_SHOWN, is_picture
from .pictures.result_sample import ResultSample
from .records.dialect import mark_for_all
from .records.tables import tables_in
from .secrecy.masking import each_text, public_text
from .stages.base import Stage, expanded
from .stages.inputs import Input
from .storage.location import Location

if TYPE_CHECKING:
    import pandas
    from dask.bag import Bag
    from dask.dataframe import DataFrame
    from distributed import Client

    from .chem.molecules import Molecule

Path = str | PathLike[str]
StageLike = Stage | str | dict[str, Any]
"""A stage, or what a job file would say for it."""


class LazySettings(TypedDict, total=False):
    """As in a job file, apart from `work_folder`."""

    split_size: int | str
    kernel: Literal["auto", "always", "never"]
    record_timeout: float
    max_memory: int | str
    max_rejects: int | str
    storage_options: dict[str, Any]
    work_folder: Path
    """Where the workers keep the files that a lazy result, or a bag or Dask DataFrame as input, may need."""


class RunSettings(LazySettings, total=False):
    cluster: Cluster | dict[str, Any]
    report: Path
    rejects: Path
    filtered: Path
    overwrite: bool
    resume: bool
    resume_from: Path


class InMemory:
    """A file that lives as long as this object does."""

    def __init__(self, name: str) -> None:
        self.location = Location.of(f"memory://{uuid.uuid4().hex}/{name}")
        weakref.finalize(self, self.location.remove)


@dataclass(frozen=True)
class Pipeline:
    """A job in the making. Each method returns a new one."""

    _settings: dict[str, Any] = field(repr=False)
    _held: InMemory | None = field(default=None, repr=False)
    _file: str | None = field(default=None, repr=False)
    _collection: Bag | DataFrame | None = field(default=None, repr=False, compare=False)
    """The real input. What is held then only stands in for it while the job is planned."""
    _index: pandas.Index | None = field(default=None, repr=False, compare=False)
    """That of the pandas DataFrame which is held."""

    def then(self, *stages: StageLike) -> Pipeline:
        if self._settings.get("branches"):
            raise UsageError("stages cannot follow the branches; put them in a branch, or before the first")
        return self._with(stages=[*self._settings.get("stages", ()), *stages])

    def branch(self, name: str, *stages: StageLike, output: Path | Output | None = None) -> Pipeline:
        """All branches are fed by one pass over the input."""
        return self._with(branches={**self._settings.get("branches", {}), name: {"stages": stages, "output": output}})

    def _with(self, **settings: Any) -> Pipeline:
        changed = replace(self, _settings={**self._settings, **settings})
        changed._job()  # a mistake shows where it is made
        return changed

    def job(self) -> Job:
        if self._collection is not None:
            raise UsageError("a `Job` names its input files, so it cannot read a bag or a Dask DataFrame")
        return self._job()

    def _job(self) -> Job:
        return validate_job(self._settings, place=lambda _: "").read_from(self._file)

    def __repr__(self) -> str:
        settings = self._job().model_dump(mode="json", by_alias=True, exclude_defaults=True)
        return f"Pipeline({json.dumps(each_text(settings, public_text))})"

    def run(
        self,
        output: Path | Output | None = None,
        *,
        client: Client | None = None,
        workers: int | None = None,
        **settings: Unpack[RunSettings],
    ) -> Result:
        """Run on your own Dask `client`, or else where `workers` or `cluster` say, by default on this machine's cores.

        With no `output`, the result is held in memory.
        """
        given = {"output": output, "cluster": None if workers is None else {"workers": workers}}
        job, folder = self._job_with({**settings, **{key: value for key, value in given.items() if value is not None}})
        rejects = None if job.rejects or job.outputs() else InMemory("rejects.jsonl")
        job = job.model_copy(update={"rejects": rejects.location.url}) if rejects else job
        progress = Progress(shows_bar=sys.stderr.isatty() or "ipykernel" in sys.modules)
        streams: list[bytes] = []
        printed = (stage for end in job.branches.values() if not end.output for stage in end.stages)
        index = None if any(stage.sums_up for stage in expanded((*job.stages, *printed))) else self._index
        try:
            if self._collection is None:
                report = run_job(
                    job, streams.append, progress, ArrowSink() if index is None else NumberingSink(), client
                )
            else:
                report = run_on_collection(job, self._collection, folder, streams.append, progress, client)
        finally:
            progress.hide_bar()
        tables = [table for stream in streams for table in tables_in(stream)]
        if index is None or not tables:
            return Result(report, job, tables, rejects)
        rows = np.concatenate([table[LINE].to_numpy() for table in tables]) - 1
        return Result(report, job, [table.drop_columns(LINE) for table in tables], rejects, index.take(rows))

    def _job_with(self, settings: Mapping[str, Any]) -> tuple[Job, Location | None]:
        """And the work folder."""
        job = self._with(**{key: value for key, value in settings.items() if key != "work_folder"})._job()
        folder = settings.get("work_folder")
        return job, None if folder is None else Location.of(fspath(folder), job.storage_options)

    def lazy(self, **settings: Unpack[LazySettings]) -> Lazy:
        """The records, report and rejects as Dask collections. The job runs when one of them is computed."""
        job, folder = self._job_with(settings)
        return Lazy(job, self._collection, folder)

    def to_bag(self, client: Client | None = None, **settings: Unpack[LazySettings]) -> Bag:
        """A lazy bag of dicts. The job runs at once only if it is given a `client`, or cannot be lazy."""
        if client or why_not_lazy(self._job()):
            return self.run(client=client, **settings).to_bag()
        return self.lazy(**settings).to_bag()

    def to_dask_dataframe(self, meta: Any = None, **settings: Unpack[LazySettings]) -> DataFrame:
        """A lazy DataFrame. `meta` has every column and its type, and is needed where only the records can tell."""
        return self.lazy(**settings).to_dask_dataframe(meta)


@dataclass(frozen=True, repr=False)
class Result:
    report: Report
    _job: Job
    _tables: list[pa.Table]
    _held_rejects: InMemory | None
    _index: pandas.Index | None = None

    def __repr__(self) -> str:
        return "\n".join(summary(self.report))

    def _repr_html_(self) -> str:
        from .pictures.pages import notebook_fragment

        branch = next((name for name, end in self._job.branches.items() if end.output is None), None)
        return notebook_fragment(self.report, self._job, self._sample(), branch)

    def _sample(self) -> ResultSample | None:
        """Of an output, only the first records are read back."""
        if self._tables:
            return ResultSample.of_table(self.to_arrow(), KEPT_SHOWN)
        try:
            job = self._output_again()._with(cluster={"workers": 0}).job()
            first = ResultSample.of_table(preview(job, KEPT_SHOWN, Monitor()).results[None], KEPT_SHOWN)
        except MolbagError:  # not every output can be read
            return None
        rows = self.report.tally.stages[-1].left
        return first if rows == first.rows else replace(first, rows=rows, largest=[])

    @cached_property
    def rejects(self) -> list[dict[str, Any]]:
        """Each with `file`, `line`, `id`, `stage`, `reason` and `record`."""
        saved = self.report.rejects_location
        return [json.loads(line) for line in saved.read().splitlines()] if saved else []

    def to_arrow(self) -> pa.Table:
        """The result that had no output, or else the output as molbag reads it back."""
        if not self._tables:
            return self._output_again().run().to_arrow()
        return joined_table(self._tables)

    def to_pandas(self) -> pandas.DataFrame:
        """If the input was a pandas DataFrame and the result has no output, each row has its record's index."""
        frame: pandas.DataFrame = self.to_arrow().to_pandas()
        if self._index is not None:  # pandas refuses to group or merge by a name that both the index and a column have
            frame.index = self._index.set_names([None if name in frame else name for name in self._index.names])
        return frame

    def to_numpy(self, column: str = "fingerprint") -> NDArray[Any]:
        """Fingerprints as a matrix of 0 and 1, counts and lists as a matrix too, and any other column as a vector."""
        widths = {name: width for stage in self._job.all_stages() for name, width in stage.vector_widths().items()}
        return array_of(self.to_arrow(), column, widths.get(column), mark_for_all(self.report.tally.decimal_marks))

    def to_bag(self) -> Bag:
        """A `dask.bag.Bag` of dicts. From a `.parquet/` folder, each partition reads its own part when it is needed."""
        return bag_of_records(self._partitions().tables)

    def to_dask_dataframe(self) -> DataFrame:
        """With the same partitions as `to_bag` gives."""
        from .engine.collections.frames import frame_of, meta_of

        tables, schema = self._partitions()
        return frame_of(tables, meta_of(schema))

    def _partitions(self) -> Partitions:
        output = self._job.output
        if output and output.path and output.path.lower().endswith(".parquet/") and not output.partition_by:
            return stored_result(Location.of(output.path, output.storage_options or self._job.storage_options))
        return held_result(self.to_arrow())

    def _output_again(self) -> Pipeline:
        output = self._job.output
        if output is None or output.path is None or is_picture(output.path):
            raise UsageError("the results are in the job's outputs; read them from there")
        return read(output.path, storage_options=output.storage_options or self._job.storage_options)


def read(source: Path | Sequence[Path] | Input, **options: Any) -> Pipeline:
    """Start from a file, glob, folder or URL, or a list of them. `options` are those of `Input`."""
    if not isinstance(source, Input):
        paths = [source] if isinstance(source, str | PathLike) else source
        return Pipeline({})._with(input={"path": [fspath(path) for path in paths], **options})
    return Pipeline({})._with(input=source.model_copy(update=options))


def from_table(table: pandas.DataFrame | DataFrame | pa.Table, **options: Any) -> Pipeline:
    """Start from a pandas or Dask DataFrame, or any table that Arrow takes. A reject's `line` is its row, from 1."""
    if inputs.is_dask_dataframe(table):
        return replace(_holding("frame.parquet", inputs.stand_in_for_frame(table), options), _collection=table)
    if (index := inputs.index_of(table)) is None:
        return _holding("table.parquet", inputs.parquet_of(table), options)
    table, molecules = inputs.with_molecules_spelled(table)
    if len(molecules) > 1 and "smiles_column" not in options:
        raise UsageError(f"the columns {' and '.join(molecules)} both hold molecules; give `smiles_column=`")
    options = {"smiles_column": molecules[0], **options} if molecules else options
    return replace(_holding("table.parquet", inputs.parquet_of(table), options), _index=index)


def from_bag(bag: Bag, **options: Any) -> Pipeline:
    """Start from a Dask bag of dicts or of SMILES. A reject's `file` is its partition, and its `line` its row there."""
    if not inputs.is_bag(bag):
        raise UsageError("from_bag takes a Dask bag; for a list use from_smiles, and for a DataFrame from_table")
    return replace(_holding("bag.jsonl", inputs.stand_in_for_bag(options), options), _collection=bag)


def _holding(name: str, data: bytes, options: dict[str, Any]) -> Pipeline:
    held = InMemory(name)
    held.location.write(data)
    return replace(read(held.location.url, **options), _held=held)


def from_smiles(smiles: Iterable[str | Molecule | None], ids: Iterable[object] | None = None) -> Pipeline:
    """Start from a list of SMILES, or of RDKit molecules."""
    if isinstance(smiles, str):
        raise UsageError("from_smiles takes a list of SMILES")
    try:
        columns = {"smiles": pa.array(structures_of(list(smiles)), pa.string(), from_pandas=True)}
        table = pa.table(columns if ids is None else {**columns, "id": list(map(str, ids))})
    except pa.ArrowException as error:
        raise UsageError(f"from_smiles takes texts, and as many ids: {error}") from None
    index = inputs.index_of(smiles)
    return replace(from_table(table, smiles_column="smiles"), _index=index)


def load(job: Path | Job) -> Pipeline:
    """Start from a job file, or from a `Job`."""
    job = job if isinstance(job, Job) else load_job(fspath(job))
    return Pipeline({name: getattr(job, name) for name in job.model_fields_set}, _file=job.file)
