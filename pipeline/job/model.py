"""What a job is."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import count
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ByteSize,
    ConfigDict,
    Field,
    NonNegativeInt,
    PlainSerializer,
    PositiveFloat,
    PositiveInt,
    PrivateAttr,
    ValidationInfo,
    model_validator,
)

from ..secrecy.finding import note_options
from ..secrecy.masking import MASK, public_text
from ..settings import (
    FromCommandLine,
    JobPath,
    KernelUse,
    Names,
    PublicPath,
    Settings,
    StorageOptions,
    as_list,
    from_job_folder,
    require_distinct,
    with_evident_types,
)
from ..stages import registry  # noqa: F401 - it makes the stages known by name
from ..stages.base import Indexing, Naming, Stage, expanded
from ..stages.inputs import Input
from ..stages.naming import Stages
from ..stages.other_input import WithOtherInput
from ..storage.indexes import SUFFIX, has_index_suffix

_LARGEST_SPLIT = 1024**3


def _database_url(url: Any, info: ValidationInfo) -> Any:
    note_options(url)
    scheme, is_file, path = str(url).partition(":///")
    if not is_file or not scheme.startswith("sqlite") or isinstance(url, FromCommandLine):
        return url
    return f"{scheme}:///{from_job_folder(path, info)}"


def _public_database(url: str) -> str:
    return public_text(url).partition(";")[0] if "://" in url else MASK  # which may be a connection string


DatabaseUrl = Annotated[str, BeforeValidator(_database_url), PlainSerializer(_public_database)]


class Output(Settings):
    main = "path"

    path: PublicPath | None = None
    """A file with a known extension, or a folder of parts if it ends in `/`. With .html or .svg, a picture, and
    with .molbag, an index."""
    append: bool = False
    """Add the records to the index that is there."""
    records_per_file: PositiveInt | None = None
    """Give each part of a folder this many records, and the last the rest."""
    partition_by: Names = ()
    """Put a folder's parts in a folder for each value of these columns, such as `set=train/`. There may be 1,000."""
    database: DatabaseUrl | None = Field(default=None, repr=False)
    """In place of `path`: a URL such as `sqlite:///logs.db` or `postgresql://user@host/name`."""
    table: Annotated[str, Field(min_length=1)] | None = None
    """The table to create in the database."""
    work_folder: PublicPath | None = None
    """Where a database's rows wait until the run ends. Workers must be able to write there."""
    storage_options: StorageOptions = None
    """fsspec's options for this output, in place of the job's."""

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if self.append and not has_index_suffix(self.path):
            raise ValueError(f"`append` is for an index; name one with -o NAME{SUFFIX}/")
        if self.path is None and (self.records_per_file or self.partition_by):
            raise ValueError("`records_per_file` and `partition_by` are for a folder of parts; name one with -o NAME/")
        if (self.path is None) == (self.database is None) or (self.database is None) != (self.table is None):
            raise ValueError("give either `path`, or `database` and `table`")
        if self.work_folder and self.path:
            raise ValueError("`work_folder` goes with `database`")
        if (self.records_per_file or self.partition_by) and not (self.path or "").endswith("/"):
            raise ValueError("`records_per_file` and `partition_by` are for a folder of parts; end its path with /")
        if has_index_suffix(self.path) and (self.records_per_file or self.partition_by):
            raise ValueError("`records_per_file` and `partition_by` are for a folder of parts, and not for an index")
        if "smiles" in self.partition_by or "" in self.partition_by:
            raise ValueError("`partition_by` takes the names of columns other than `smiles`")
        require_distinct(list(self.partition_by))
        return self


class Tls(Settings):
    ca_file: JobPath
    """The certificate of the authority."""
    cert: JobPath
    """The client's certificate."""
    key: JobPath | None = None
    """The client's private key, unless `cert` holds it."""


class Slurm(Settings):
    """Any other key is an option of dask-jobqueue's `SLURMCluster`."""

    model_config = ConfigDict(extra="allow")

    jobs: PositiveInt = 1
    """How many Slurm jobs to keep running."""
    cores: PositiveInt
    """Cores a job."""
    memory: str
    """Memory a job, such as `16GB`."""

    def model_post_init(self, _: Any) -> None:
        note_options(self.model_extra)

    def jobqueue_options(self) -> dict[str, Any]:
        return {"cores": self.cores, "memory": self.memory, **with_evident_types(self.model_extra or {})}


class Cluster(Settings):
    workers: NonNegativeInt | None = None
    """Local worker processes. The default is the cores this process may use; 0 runs in this process."""
    dashboard: bool = False
    """Run on this machine with Dask's dashboard, and print its address. It listens on 127.0.0.1 alone."""
    scheduler: str | None = None
    """The address of an existing Dask scheduler."""
    scheduler_file: JobPath | None = None
    """The file in which an existing Dask scheduler has written its address."""
    tls: Tls | None = None
    """The client's certificates, if the scheduler uses TLS."""
    slurm: Slurm | None = None
    """Start a Dask cluster on Slurm for this job."""
    wait: PositiveFloat | None = None
    """Seconds to wait while there is no worker. The default is 60, and no limit in Slurm's queue."""

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        kinds = [
            kind for kind in ("workers", "scheduler", "scheduler_file", "slurm") if getattr(self, kind) is not None
        ]
        if len(kinds) > 1:
            raise ValueError(f"give only one of {' and '.join(kinds)}")
        if self.dashboard and set(kinds) - {"workers"}:
            raise ValueError(f"`dashboard` is for a run on this machine, so it does not go with `{kinds[0]}`")
        if self.dashboard and self.workers == 0:
            raise ValueError("`dashboard` needs workers")
        if self.tls and not (self.scheduler or self.scheduler_file):
            raise ValueError("`tls` goes with `scheduler` or `scheduler_file`")
        return self


def _count_or_share(limit: str) -> str:
    number = limit.removesuffix("%").strip()
    is_share = limit.endswith("%") and number.replace(".", "", 1).isdecimal() and float(number) <= 100
    if not is_share and not limit.isdecimal():
        raise ValueError("must be a count, such as 1000, or a share, such as 0.5%")
    return limit


class Branch(Settings):
    stages: Stages = ()
    """What this branch does after the job's own stages."""
    output: Output | None = None
    """Where its result goes. One branch may have none, and prints its result."""


class Job(Settings):
    input: Annotated[tuple[Input, ...], BeforeValidator(as_list), Field(min_length=1)]
    """What to read."""
    stages: Stages = ()
    """What to do with the records, in order."""
    output: Output | None = None
    """Where the result goes; standard output if none is given."""
    to: str | None = None
    """Print the result in this format, with its header: csv, tsv, jsonl, smi, sdf or another that molbag writes."""
    branches: dict[str, Branch] = Field(default_factory=dict)
    """In place of `output`: named lists of further stages, each with its own output, all fed by one pass."""
    cluster: Cluster = Field(default_factory=Cluster)
    """Where the job runs."""
    report: PublicPath | None = None
    """Write the run's report here: a page with pictures if the name ends in .html, or else JSON."""
    rejects: PublicPath | None = None
    """Write the rejected records here, as JSON lines. The default is beside the output."""
    filtered: PublicPath | None = None
    """Write each record that a stage dropped here, with the cause, as JSON lines."""
    split_size: Annotated[ByteSize, Field(ge=1, le=_LARGEST_SPLIT)] | None = None
    """Bytes of input a task, such as 32MB. Results never depend on it."""
    kernel: KernelUse = "auto"
    """`auto` skips the kernel where the input is too small to repay loading it, and lets RDKit start while it is being
    compiled. `always` waits for it. Results never depend on it."""
    record_timeout: Annotated[PositiveFloat, Field(le=1e7)] = 60
    """A record that takes more seconds than this, also when tried by itself, is rejected."""
    max_memory: Annotated[ByteSize, Field(ge=1)] | None = None
    """What the processes of one worker or machine may hold together, such as 8GB. The default is 80% of what it has."""
    max_rejects: Annotated[str, BeforeValidator(str), AfterValidator(_count_or_share)] | None = None
    """Stop once more records than this are rejected: a count, or a share such as 1%."""
    overwrite: bool = False
    """Replace an output that exists."""
    resume: bool = False
    """Finish an interrupted run, redoing only what is missing. Does nothing if the job has finished."""
    resume_from: PublicPath | None = None
    """Resume from this work folder, which the same job has left under another output's name."""
    storage_options: StorageOptions = None
    """fsspec's options for the job's URLs."""

    _file: str | None = PrivateAttr(default=None)

    @property
    def file(self) -> str | None:
        """The job file that it was read from."""
        return self._file

    def read_from(self, file: str | None) -> Self:
        job = self.model_copy()
        job._file = file
        return job

    def resumes(self) -> bool:
        return self.resume or self.resume_from is not None

    @model_validator(mode="after")
    def _has_one_place_for_each_result(self) -> Self:
        if self.branches and self.output:
            raise ValueError("a job with `branches` has no `output` of its own; give each branch one")
        if self.to and len([each for each in self.outputs() if each.path != "-"]) == max(1, len(self.branches)):
            raise ValueError("`to` is for a result that is printed; an output has the format that its name ends in")
        if sum(branch.output is None for branch in self.branches.values()) > 1:
            raise ValueError("only one branch can print its result; give the others an `output`")
        return self

    def all_stages(self) -> Iterator[Stage]:
        """As they are run, and then one that stands for each output that names columns or is an index."""
        yield from expanded(self.stages)
        for branch in self.branches.values():
            yield from expanded(branch.stages)
        yield from (Naming(columns=output.partition_by) for output in self.outputs() if output.partition_by)
        yield from (Indexing() for output in self.outputs() if has_index_suffix(output.path))

    def with_others_replaced(self, change: Callable[[int, WithOtherInput], Stage]) -> Self:
        """`change` gets each stage that has another input, after its place in `other_jobs`."""
        numbers = count()

        def changed(stages: tuple[Stage, ...]) -> tuple[Stage, ...]:
            return tuple(change(next(numbers), each) if isinstance(each, WithOtherInput) else each for each in stages)

        stages = changed(self.stages)
        branches = {name: end.model_copy(update={"stages": changed(end.stages)}) for name, end in self.branches.items()}
        return self.model_copy(update={"stages": stages, "branches": branches})

    def other_jobs(self) -> list[tuple[str, Self]]:
        """For each stage that has another input: its name, and the job that reads that input, with no output."""
        jobs = []
        for stage in (each for each in self.all_stages() if isinstance(each, WithOtherInput)):
            own = {"input": stage.other.input, "stages": (*stage.other.stages, stage.other_side())}
            jobs.append((stage.name, self.model_copy(update={**own, "output": None, "branches": {}})))
        return jobs

    def with_other_jobs(self) -> Iterator[Self]:
        yield self
        for _, other in self.other_jobs():
            yield from other.with_other_jobs()

    def every_stage(self) -> Iterator[Stage]:
        """With those of the other inputs."""
        return (stage for job in self.with_other_jobs() for stage in job.all_stages())

    def has_user_code(self) -> bool:
        return any(stage.runs_user_code for stage in self.every_stage())

    def outputs(self) -> list[Output]:
        return [end.output for end in self.branches.values() or [Branch(output=self.output)] if end.output]
