"""An output: what is checked before the run, and how its parts become the result, whole or not at all."""

from __future__ import annotations

import hashlib
import json
import shutil
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from typing import Any, BinaryIO

import pyarrow as pa

from ... import formats
from ...errors import UsageError
from ...job.model import Job
from ...records.column_order import joined_schema
from ...records.tables import from_bytes, tables_in
from ...storage.drafts import Draft
from ...storage.indexes import SHARD
from ...storage.listing import PARTS_LIST, REJECTS, SUCCESS, UNFINISHED, listed_parts
from ...storage.location import DRAFT, Location
from ...storage.partitions import PART
from ..plan.sinks import Sink
from ..results import Payload
from ..resume.workspace import MANIFEST_VERSION, Workspace
from .sinks import RecordSink, TableSink

RunAll = Callable[[str, Callable[[Any], Any], list[Any]], list[Any]]
"""Has the workers call a function on each item."""

OWN_NAMES = ("part-", SUCCESS, PARTS_LIST)
_READY = ".ready"
_PARTS_READ_AHEAD = 4
_COPIED_AT_ONCE = 1024**2
_MOST_VARYING_COLUMNS = 10_000


def digest_of(facts: Any) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:32]


@dataclass
class Drafting:
    """Holds a run's drafts. Those that are not published when it ends are discarded."""

    stack: ExitStack
    transactions: dict[Any, Any] = field(default_factory=dict)
    """One for each database, since SQLite has one writer at a time."""

    def held(self, draft: Draft) -> Draft:
        self.stack.callback(draft.discard)
        return draft


class Destination(ABC):
    takes_parts = True
    """Workers write into its work folder."""
    columns_vary = False
    """The records that it gets may differ in their columns."""
    partition_by: tuple[str, ...] = ()
    """The columns that the names of its folders hold."""
    appends = False
    """It adds to what an earlier run has written."""
    is_folder = False
    """Its work folder lies inside it."""
    needs_memory = False
    """`prepare` takes so much that the child processes should be gone by then."""
    writer: formats.Writer | None = None
    """Says what it can hold, if it is made of files."""
    draft_holds_name = False
    """Nothing else can take the name while there is a draft."""

    def __init__(self, location: Location, work_folder: Location, name: str) -> None:
        self.location = location
        self.name = name
        self.workspace = Workspace(work_folder, name)
        self.parts: list[Location] = []
        self._schema = pa.schema([])
        self._last_schema = b""

    @property
    def schema(self) -> pa.Schema:
        return self._schema.remove_metadata()

    def widen(self, schema: pa.Schema) -> None:
        self._schema = joined_schema([self._schema, schema])
        self.require_room_for(self._schema.names)

    def require_room_for(self, columns: Sequence[str]) -> None:  # noqa: B027
        """Refuse columns that the output cannot hold, as soon as they are known."""

    def take(self, payload: Payload, part: Callable[[], Location]) -> None:
        """What its sink has made of the next split. `part` says where the data is."""
        if payload.schema and payload.schema != self._last_schema:
            self.widen(from_bytes(payload.schema).schema)
            self._last_schema = payload.schema
        if payload.data or payload.stored:
            self.add_part(part())

    def add_part(self, part: Location) -> None:
        self.parts.append(part)

    @abstractmethod
    def sink(self) -> Sink: ...

    def rejects_location(self) -> Location:
        return self.location.with_suffix_added(REJECTS)

    @property
    def identity(self) -> str:
        return self.location.identity

    def files(self) -> list[Location]:
        """Those that it changes, apart from `location`."""
        return []

    @abstractmethod
    def kind(self) -> str:
        """Finished work can be published at any other output of the same kind."""

    @abstractmethod
    def is_taken(self) -> bool: ...

    def stamp(self) -> str:
        """Changes when what is at the output does."""
        return digest_of([self.identity, self.location.version()])

    def holds_what_may_go(self) -> bool:
        """What an earlier try of this run has published, or was told to overwrite."""
        return self.workspace.is_unfinished() and self.workspace.may_replace(self.stamp)

    def give_up_old_result(self) -> None:
        self.workspace.allow_replacing(self.stamp())

    def require_free(self, job: Job) -> None:
        if self.is_taken() and not job.overwrite and not self.holds_what_may_go():
            is_unknown = job.resume and not self.workspace.is_unfinished()
            state = "exists, and is not known to be this job's whole result" if is_unknown else "exists"
            raise UsageError(f"{self.name} {state}; use --overwrite to replace it")

    def is_blocked(self, may_replace: bool) -> bool:
        """Whether something has come in the way since the run began."""
        try:
            return self.is_taken() and not may_replace
        except UsageError:  # such as a folder in the place of a file, which is never replaced
            return True

    def step_aside(self, prefix: str) -> None:
        """Take a new name."""
        self.location = self.location.with_prefix_added(prefix)
        self.name = self.location.name

    def require_writable(self) -> None:  # noqa: B027
        """Whatever taking the work folder does not already prove."""

    def prepare(self, run_all: RunAll) -> None:  # noqa: B027
        """Work that the cluster can do before `draft`."""

    @abstractmethod
    def draft(self, drafting: Drafting, may_replace: bool) -> Draft:
        """Do all the writing, and change nothing that anybody sees."""

    def remark(self) -> str | None:
        """What the user should know of the finished output."""
        return None


class _Stored(Destination):
    def __init__(self, location: Location, form: formats.OutputFormat, work_folder: Location) -> None:
        super().__init__(location, work_folder, location.name)
        self.form, self.writer = form, form.writer

    def sink(self) -> Sink:
        if isinstance(self.form.writer, formats.RecordWriter):
            return RecordSink(self.form.writer, self._part_compression())
        return TableSink()

    def _part_compression(self) -> str | None:
        return None

    def widen(self, schema: pa.Schema) -> None:
        super().widen(schema)
        writer = self.form.writer
        if not isinstance(writer, formats.TableWriter):
            return
        writer.check_types(self._schema)
        if self.columns_vary and writer.fills_gaps and len(self._schema) > _MOST_VARYING_COLUMNS:
            raise UsageError(
                f"cannot write {self.name}: the records have over {_MOST_VARYING_COLUMNS:,} different keys or tags, "
                "and each would be a column; `select` some, or write a .jsonl file"
            )

    def kind(self) -> str:
        return f"{self.form.suffix}{'/' * self.is_folder}"


class FileDestination(_Stored):
    def __init__(self, location: Location, form: formats.OutputFormat) -> None:
        super().__init__(location, form, location.with_suffix_added(UNFINISHED))

    def is_taken(self) -> bool:
        info = self.location.info()
        if info and info["type"] == "directory":
            raise UsageError(f"{self.location.name} is a folder; end the output's name with / to write parts into it")
        return info is not None

    def draft(self, drafting: Drafting, may_replace: bool) -> Draft:
        return self.location.draft(Assembly(self.form, self.schema, self.parts).write, self.workspace.folder)


class FolderDestination(_Stored):
    is_folder = True

    def __init__(self, location: Location, form: formats.OutputFormat) -> None:
        super().__init__(location, form, location / UNFINISHED)
        self._ready: dict[str, Location] = {}
        """By their paths in the folder."""

    def _part_compression(self) -> str | None:
        return self.form.compression

    def rejects_location(self) -> Location:
        return self.location / f"_{REJECTS}" if self.location.is_bucket else super().rejects_location()

    def is_taken(self) -> bool:
        if (info := self.location.info()) and info["type"] == "file" and info["size"]:
            raise UsageError(f"{self.location.name} is a file, so it cannot be a folder of parts")
        names = self._names()
        if any(map(SHARD.fullmatch, names)):
            raise UsageError(f"{self.location.name} holds an index, so it cannot be a folder of parts")
        if foreign := sorted(name for name in names - set(self._listed_parts()) if PART.fullmatch(name)):
            raise UsageError(f"{self.location.name} has parts that molbag did not write, such as {foreign[0]}")
        return bool(names)

    def is_blocked(self, may_replace: bool) -> bool:
        """Other files that have appeared in the folder, such as a log, are not in the way of its parts."""
        has_own_names = any(map(_is_own_name, self._names()))
        return super().is_blocked(may_replace or not has_own_names)

    def _names(self) -> set[str]:
        names = {name for name in _versions_within(self.location) if not name.endswith(DRAFT)}
        return names - {UNFINISHED, self.location.url.rstrip("/").rpartition("/")[2]}

    def stamp(self) -> str:
        ours = {name: each for name, each in _versions_within(self.location).items() if _is_own_name(name)}
        return digest_of([self.identity, ours])

    def _listed_parts(self) -> list[str]:
        if (names := listed_parts(self.location)) is None:
            raise UsageError(
                f"{(self.location / PARTS_LIST).name} is not molbag's list of parts; choose another folder"
            )
        return names

    def prepare(self, run_all: RunAll) -> None:
        if isinstance(self.form.writer, formats.TableWriter):
            run_all("write", partial(_render, self.form, self.schema), self.parts)
            ready = [part.with_suffix_added(_READY) for part in self.parts]
        else:
            ready = self.parts
        self._ready = dict(zip(part_names(len(ready), self.form.suffix), ready, strict=True))

    def draft(self, drafting: Drafting, may_replace: bool) -> Draft:
        """Parts from another store are copied here first, so that publishing only renames."""
        here = self.workspace.folder
        self.location.make_folder()  # it has none yet if it has stepped aside

        def copied(part: Location) -> Location:
            (copy := here.new_draft()).write(part.read())
            return copy

        parts = list(self._ready.values())
        if parts and not parts[0].shares_store_with(here):  # they are all in one folder
            with ThreadPoolExecutor(_PARTS_READ_AHEAD) as pool:
                parts = list(pool.map(copied, parts))
        if not parts:
            parts = [here.new_draft()]
            parts[0].write_with(Assembly(self.form, self.schema, []).write)
        named = dict(zip(self._ready or part_names(1, self.form.suffix), parts, strict=True))
        return _FolderDraft(self.location, named, self._listed_parts() if may_replace else [])


def part_names(count: int, suffix: str) -> list[str]:
    digits = max(5, len(str(count)))
    return [f"part-{number:0{digits}}{suffix}" for number in range(count)]


def _is_own_name(path: str) -> bool:
    return path.startswith(OWN_NAMES) or bool(PART.fullmatch(path))


def _versions_within(folder: Location) -> dict[str, str]:
    """By their paths, with what the folders of partitions hold."""
    versions = folder.versions_within()
    for name in [name for name in versions if "=" in name and (folder / name).is_folder()]:
        versions |= {f"{name}/{path}": each for path, each in _versions_within(folder / name).items()}
    return versions


def _folders_of(paths: Iterable[str]) -> list[str]:
    """Each before those that it holds."""
    return sorted({path[:at] for path in paths for at, letter in enumerate(path) if letter == "/"})


@dataclass(frozen=True)
class _FolderDraft(Draft):
    folder: Location
    parts: dict[str, Location]
    old_names: list[str]

    def publish(self, may_replace: bool) -> None:
        """While the old parts make way for the new, the folder has no `_SUCCESS` and lists both."""
        if may_replace:
            (self.folder / SUCCESS).remove()
        self._list_parts({*self.old_names, *self.parts}, may_replace)
        with ThreadPoolExecutor(16) as pool:
            each: Callable[..., Iterable[None]] = map if self.folder.is_local else pool.map
            for inner in _folders_of(self.parts) if not self.folder.is_in_object_store else ():
                (self.folder / inner).make_folder()
            list(each(lambda name: self.parts[name].move_to(self.folder / name, may_replace), self.parts))
            list(each(Location.remove, (self.folder / name for name in set(self.old_names) - set(self.parts))))
        for inner in reversed(_folders_of(self.old_names)):
            (self.folder / inner).remove_if_empty()
        self._list_parts(self.parts, may_replace=True)
        (self.folder / SUCCESS).write(b"")

    def _list_parts(self, names: Iterable[str], may_replace: bool) -> None:
        text = json.dumps({"version": MANIFEST_VERSION, "parts": sorted(names)}, indent=1) + "\n"
        (self.folder / PARTS_LIST).write_with(lambda file: file.write(text.encode()), may_replace)


@dataclass(frozen=True)
class Assembly:
    """Joins parts into one file, whose bytes do not show where the parts ended."""

    form: formats.OutputFormat
    schema: pa.Schema
    parts: list[Location]

    def write(self, file: BinaryIO) -> None:
        writer = self.form.writer
        with formats.compressing(file, self.form.compression) as sink:
            if isinstance(writer, formats.TableWriter):
                writer.write(self.schema, tables_of(self.parts), sink)
            elif all(part.is_local for part in self.parts):  # fresh memory for whole parts costs more than the copying
                for part in self.parts:
                    with part.attempt("read", partial(part.fs.open, part.path)) as source:
                        shutil.copyfileobj(source, sink, _COPIED_AT_ONCE)
            else:
                for data in _read_ahead(self.parts):
                    sink.write(data)


def _render(form: formats.OutputFormat, schema: pa.Schema, part: Location) -> None:
    """Turns one Arrow part into the output's format."""
    part.with_suffix_added(_READY).write_with(Assembly(form, schema, [part]).write)


def tables_of(parts: list[Location]) -> Iterator[pa.Table]:
    return (table for data in _read_ahead(parts) for table in tables_in(data))


def _read_ahead(parts: list[Location]) -> Iterator[bytes]:
    with ThreadPoolExecutor(_PARTS_READ_AHEAD) as pool:
        reading: deque[Future[bytes]] = deque()
        for part in parts:
            reading.append(pool.submit(part.read))
            if len(reading) > _PARTS_READ_AHEAD:
                yield reading.popleft().result()
        while reading:
            yield reading.popleft().result()
