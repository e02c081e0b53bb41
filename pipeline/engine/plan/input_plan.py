"""Finds a job's files and decides how to split them. Whatever can be refused before the work is refused here."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import accumulate, groupby, takewhile
from pathlib import PurePosixPath

from ... import formats, kernel
from ...chem.molecules import PARSE_SECONDS
from ...errors import UsageError
from ...formats.names import format_named_by
from ...job.model import Job
from ...records.batch import Notation
from ...settings import KernelUse
from ...stages.base import Stage
from ...stages.schema import SOURCE_FILE
from ...storage.files import InputFile, Pipe, input_changed
from ...storage.listing import find_files, folders_to
from ...storage.location import Location, StorageError
from ...storage.partitions import values_in
from ...storage.table_formats import refuse_tables
from .index_use import used_query
from .shards import reads_of
from .splits import ListedBlock, ListedRead, RangeRead, Read, SentRead, SharedRead, Source, StreamRead

KB, MB = 1024, 1024 * 1024

_COMPRESSED_SUFFIXES = (".gz", ".bgz", ".bz2", ".xz", ".zst", ".parquet", ".zip", ".tgz", ".xlsx")
_USUAL_COMPRESSION = 5
_UNKNOWN_SIZE = 256 * MB
_RECORD_BYTES = {"smiles": 80, "molblock": 3000}
_REPAYS_LOADING, _REPAYS_COMPILING = 1.0, 10.0  # seconds of RDKit's time
USUAL_SPLITS = 64
_SMALL_FILES_INSPECTED = 32
_LARGEST_USUAL_SPLIT = 16 * MB
_LARGEST_GROWN_SPLIT = 24 * MB  # with what the stages add
_FILES_IN_A_BUNDLE = 256
_LOCAL_SHARE_FOR_THE_CLIENT, _REMOTE_SHARE_FOR_THE_CLIENT = 0.2, 0.75
_SHARD_TASKS_A_CORE = 12  # so that no core waits long for the last
_MOST_TASKS_A_FILE = 16
_MOST_LISTED_RECORDS = 50_000


@dataclass(frozen=True)
class Plan:
    job: Job
    sources: list[Source]
    split_size: int
    warnings: list[str]
    others: tuple[Plan, ...] = field(default=(), kw_only=True)
    """Of the job's `other_jobs`."""

    def with_others(self) -> Iterator[Plan]:
        yield self
        for other in self.others:
            yield from other.with_others()

    def input_name(self) -> str:
        more = len(self.sources) - 1
        return self.sources[0].file.name + f" and {more:,} more" * bool(more)

    def readers(self) -> list[formats.Reader]:
        """Of the files that are inspected at any split size."""
        return [reader for index in self._typical if (reader := self.sources[index].reader)]

    @cached_property
    def _typical(self) -> list[int]:
        return sorted(_typical(self.sources))

    def remarks(self) -> list[str]:
        """Which columns were taken, for the first file of each kind."""
        readers = ((self.sources[index].file.name, self.sources[index].reader) for index in reversed(self._typical))
        files = {reader.remark: name for name, reader in readers if reader and reader.remark}
        return [f"{name}: {remark}" for remark, name in reversed(files.items())]

    def notation(self) -> Notation | None:
        return next((reader.notation for reader in self.readers() if reader.notation), None)

    @cached_property
    def stored_bytes(self) -> int | None:
        sizes = [source.stored_bytes for source in self.sources]
        return None if None in sizes else sum(filter(None, sizes))

    def estimated_splits(self) -> int:
        return max(1, math.ceil(_text_bytes(self.sources) / self.split_size))

    def kernel_use(self) -> KernelUse:
        notation = self.notation()
        if self.job.kernel != "auto" or notation is None:
            return self.job.kernel if notation else "never"
        seconds = _text_bytes(self.sources) / _RECORD_BYTES[notation] * self._rdkit_seconds_spared
        repays = seconds > _REPAYS_COMPILING or (seconds > _REPAYS_LOADING and kernel.is_compiled())
        return "auto" if repays else "never"

    @cached_property
    def _rdkit_seconds_spared(self) -> float:
        """For each record that the kernel decides."""
        operations = {operation for stage in self.job.all_stages() for operation in stage.operations()}
        return sum((operation.rdkit_seconds() for operation in operations), PARSE_SECONDS)

    def sources_to_list(self, cores: int, complete: Container[str]) -> list[Source]:
        """The plain files that are more than one core's work, and cannot be cut at any byte.

        On a cluster a worker reads through each first, so that the client need not send it.
        """
        big = (source for source in self.sources if not _is_small(source, self.split_size))
        return [
            source
            for source in big
            if source.reader
            and source.reader.stored_from() is not None
            and source.file.seekable
            and source.file.version
            if self._share(source.file.size) * max(cores, USUAL_SPLITS) > 1
            if self._stream([source]).prefix() not in complete and not self._ranges(source)
        ]

    def reads(
        self,
        first_stage: Stage | None,
        cores: int,
        is_local: bool,
        complete: Container[str],
        listed: Mapping[int, list[ListedBlock]],
    ) -> Iterator[Read]:
        """Lazily, and in input order.

        `complete` has the key prefixes of streams that an earlier run has finished, which need not be inflated again.
        """
        for is_small, sources in groupby(self.sources, lambda source: _is_small(source, self.split_size)):
            if is_small:
                yield from map(self._stream, self._bundles(sources))
                continue
            for source in sources:
                if source.indexed:
                    yield from self._shared_shards(source, first_stage, cores, complete)
                elif blocks := listed.get(source.index):
                    yield from (ListedRead(source, block, n, block is blocks[-1]) for n, block in enumerate(blocks))
                else:
                    yield from self._ranges(source) or self._streams(source, cores, is_local, complete)

    def _shared_shards(
        self, source: Source, first_stage: Stage | None, cores: int, complete: Container[str]
    ) -> Iterator[Read]:
        """Each task screens its shard anew, so a remote one is shared only as far as the cores need."""
        query = used_query(self.job, first_stage, source)
        wanted = cores * (_SHARD_TASKS_A_CORE if source.file.location.is_local else 1)
        for whole in reads_of(source, self.split_size, query, self.kernel_use() != "never"):
            tasks = 1 if whole.prefix() in complete else self._tasks_for(whole, wanted, whole.stored.entry.size)
            yield from (replace(whole, first=first, step=tasks) for first in range(tasks))

    def _tasks_for(self, whole: SharedRead, cores: int, size: int | None) -> int:
        return max(1, min(math.ceil(cores * self._share(size)), _MOST_TASKS_A_FILE, whole.estimated_splits))

    @cached_property
    def numbers_lines(self) -> bool:
        """A table in memory is read from its start anyway, and its result may need the numbers of its rows."""
        is_held = all(source.file.location.protocol == "memory" for source in self.sources)
        return is_held or any(stage.needs_line_numbers() for stage in self.job.all_stages())

    def _stream(self, sources: list[Source]) -> StreamRead:
        return StreamRead(
            sources, self.split_size, self.numbers_lines, estimated_splits=_text_bytes(sources) // self.split_size
        )

    def _ranges(self, source: Source) -> list[RangeRead]:
        if self.numbers_lines or source.file.version is None or source.reader is None:
            return []
        ranges = source.reader.plan_ranges(source.file, self.split_size) or []
        return [RangeRead(source, span, n, (source.file.size or 0) / len(ranges)) for n, span in enumerate(ranges)]

    def _share(self, size: int | None) -> float:
        return (size or 0) / self.stored_bytes if self.stored_bytes else 1

    def _streams(self, source: Source, cores: int, is_local: bool, complete: Container[str]) -> Iterable[Read]:
        """A file that must be read from its start: by workers if it is one of several, or else by the client."""
        whole, share = self._stream([source]), self._share(source.file.size)
        if whole.prefix() in complete:
            return [whole]
        tasks = self._tasks_for(whole, cores, source.file.size)
        fetches_twice = tasks > 1 and not (source.reader and source.reader.compression)
        is_most = share > (_LOCAL_SHARE_FOR_THE_CLIENT if is_local else _REMOTE_SHARE_FOR_THE_CLIENT)
        if source.file.version is None or is_most or fetches_twice:
            return map(SentRead, whole.splits())
        return [replace(whole, first=first, step=tasks) for first in range(tasks)]

    def _bundles(self, sources: Iterator[Source]) -> Iterator[list[Source]]:
        bundle: list[Source] = []
        size = 0
        for source in sources:
            if bundle and (size + _text_size(source) > self.split_size or len(bundle) == _FILES_IN_A_BUNDLE):
                yield bundle
                bundle, size = [], 0
            bundle.append(source)
            size += _text_size(source)
        yield bundle

    def require_unchanged(self, only_local: bool = False) -> None:
        try:
            files = [source.file for source in _find_sources(self.job, [], only_local)]
        except UsageError as error:
            raise input_changed(f"the input ({error})") from None
        by_url = {file.location.url: file for file in files}
        by_name = {file.name: file for file in files}  # an index page may sign its links anew each time
        for file in (source.file for source in self.sources if source.file.version is not None):
            if only_local and not file.location.is_local:
                continue
            current = by_url.get(file.location.url) or by_name.get(file.name)
            if current is None or not file.is_same_as(current):
                raise input_changed(file.name)


def make_plan(job: Job) -> Plan:
    warnings = [warning for stage in job.all_stages() for warning in stage.check()]
    left_out: list[str] = []
    try:
        sources = _find_sources(job, left_out)
    except StorageError as error:
        raise UsageError(str(error)) from None
    named = {source.file.location.url for source in sources if source.options.is_named}
    refuse_tables([source.file.location for source in sources], named)
    if left_out:
        warnings.append(
            f"{', '.join(left_out[:3])} left out of the folder's input ({len(left_out)} in all); name any that is data"
        )
    sources = _without_saved_drops(_sharing_id_column(sources))
    if any(SOURCE_FILE in stage.named_columns() for stage in job.all_stages()):
        sources = _with_short_names(sources)
    split_size = int(job.split_size or default_split_size(job, sources))
    typical = _typical(sources)
    _inspect_all([source for source in sources if source.index in typical or not _is_small(source, split_size)])
    warnings += _lacking_id_column(sources)
    warnings += filter(None, (each.indexed.manifest.staleness(each.file.name) for each in sources if each.indexed))
    return Plan(job, sources, split_size, warnings)


def _sharing_id_column(sources: list[Source]) -> list[Source]:
    """Where one name is given for several files, it is enough that some have it."""
    sharers = Counter(source.options.id_column for source in sources)
    return [
        replace(each, options=replace(each.options, may_lack_id_column=True))
        if each.options.id_column and sharers[each.options.id_column] > 1
        else each
        for each in sources
    ]


def _lacking_id_column(sources: list[Source]) -> Iterator[str]:
    """Warnings. Refuses a name that no file is known to have."""
    found = {source.options.id_column for source in sources if source.reader}
    lacking = [source for source in sources if source.id_refusal]
    for name, refusal in (source.id_refusal for source in lacking if source.id_refusal):
        if name not in found:
            raise UsageError(refusal)
    if lacking:
        names = ", ".join(source.file.name for source in lacking[:3]) + " and more" * (len(lacking) > 3)
        yield f"the id column is not in {names}, whose ids are found as if none had been given"


def _without_saved_drops(sources: list[Source]) -> list[Source]:
    """The job must be the same whether or not an earlier run has left its dropped records among the input."""
    _inspect_all([sources[index] for index in sorted(_typical(sources))])
    data = [source for source in sources if source.reader is not formats.SAVED_DROPS]
    if not data:
        raise UsageError(f"{sources[0].file.name} holds the records that a run dropped; to read those, name the file")
    more = accumulate((len(each.indexed.manifest.inputs) - 1 if each.indexed else 0 for each in data), initial=0)
    return [replace(source, index=index, indexed_before=next(more)) for index, source in enumerate(data)]


def _with_short_names(sources: list[Source]) -> list[Source]:
    """From the deepest folder that holds them all, so that a job gives the same bytes wherever it is started."""
    names = [location.full_name for source in sources for location in _originals(source)]
    levels = zip(*(name.split("/")[:-1] for name in names), strict=False)
    folder = "".join(f"{level[0]}/" for level in takewhile(lambda level: len(set(level)) == 1, levels))
    return [replace(source, common_folder=folder) for source in sources]


def _originals(source: Source) -> list[Location]:
    if source.indexed is None:
        return [source.file.location]
    return [Location.of(file.name) for file in source.indexed.manifest.inputs]


def _inspect_all(sources: list[Source]) -> None:
    """The first by itself, so that a fault that all share shows at once."""
    waiting = [source for source in sources if source.reader is None]
    with ThreadPoolExecutor(16) as pool:
        for some in waiting[:1], waiting[1:]:
            list(pool.map(_inspect, some))


def _find_sources(job: Job, left_out: list[str], only_local: bool = False) -> list[Source]:
    sources: list[Source] = []
    unread: list[str] = []
    for entry in job.input:
        options = entry.read_options(list(job.all_stages()))
        storage_options = entry.storage_options or job.storage_options or {}
        for path in (path for path in entry.path if not only_local or Location.of(path).is_local):
            files = find_files(path, storage_options, partial(_is_data, options=options, left_out=left_out), unread)
            files = _without_stray_indexes(files, left_out)
            is_named = path == "-" or [file.location for file in files] == [Location.of(path)]
            folders = folders_to(files, Location.of(path, storage_options))
            for file, constants in zip(files, map(values_in, folders), strict=True):
                sources.append(Source(len(sources), file, replace(options, is_named=is_named, constants=constants)))
    left_out += [path for path in unread if path.endswith("/") or format_named_by(path)]
    pipes = [source.file.name for source in sources if isinstance(source.file, Pipe)]
    if len(pipes) > len(set(pipes)):
        raise UsageError(f"{max(pipes, key=pipes.count)} is named twice, but can be read only once")
    return sources


def _without_stray_indexes(files: list[InputFile], left_out: list[str]) -> list[InputFile]:
    """An index that lies among data files most likely holds their records once more."""
    others = [file for file in files if not file.is_index]
    left_out += [file.name for file in files if others and file.is_index]
    return others or files


def _typical(sources: list[Source]) -> set[int]:
    """The first files, the first of each kind, and all that are big."""
    kinds = {"".join(PurePosixPath(source.file.name).suffixes[-2:]): source.index for source in reversed(sources)}
    big = (source.index for source in sources if not _is_small(source, _LARGEST_USUAL_SPLIT))
    firsts = sorted(kinds.values())[:_SMALL_FILES_INSPECTED]
    return {*range(min(len(sources), _SMALL_FILES_INSPECTED)), *firsts, *big}


def _is_data(name: str, options: formats.ReadOptions, left_out: list[str]) -> bool:
    is_data = formats.is_data_file(name, options)
    left_out += [name] if not is_data and formats.may_be_data(name) else []
    return is_data


def _inspect(source: Source) -> None:
    source.reader = source.inspected()
    if source.index:  # thousands of heads would add up
        source.file.forget_head()


def _text_bytes(sources: list[Source]) -> int:
    return sum(map(_text_size, sources))


def _text_size(source: Source) -> int:
    """A guess from the name and size alone."""
    file = source.file
    if source.indexed:
        return source.indexed.record_bytes
    if file.size is None:
        return _UNKNOWN_SIZE
    return file.size * (_USUAL_COMPRESSION if file.name.lower().endswith(_COMPRESSED_SUFFIXES) else 1)


def _is_small(source: Source, split_size: int) -> bool:
    file = source.file
    return file.size is not None and file.version is not None and not file.is_index and _text_size(source) <= split_size


def _record_bytes(sources: list[Source]) -> int:
    notations = {source.reader.notation for source in sources if source.reader}
    return _RECORD_BYTES["molblock" if notations == {"molblock"} else "smiles"]


def default_split_size(job: Job, sources: list[Source]) -> int:
    """From the job alone, never from the cluster, so that a folder has the same parts wherever it was written."""
    bytes_a_second = _RECORD_BYTES["smiles"] / max(sum(stage.rdkit_seconds() for stage in job.all_stages()), 1e-9)
    stops_early = any(stage.stops_early for stage in job.stages)
    may_be_slow = any(stage.runs_user_code for stage in job.all_stages())
    smallest = KB if may_be_slow else min(256 * KB, bytes_a_second)
    largest = min(2 * MB if stops_early else _LARGEST_USUAL_SPLIT, bytes_a_second * (2 if stops_early else 30))
    record_bytes = _record_bytes(sources)
    added = sum(stage.added_bytes(record_bytes) for stage in job.all_stages())
    largest = min(largest, _LARGEST_GROWN_SPLIT / (1 + added / record_bytes))
    if job.filtered:  # each dropped record comes back with its place and cause, which can be many times its size
        line_bytes = min((source.reader.line_bytes for source in sources if source.reader), default=0)
        largest = min(largest, _MOST_LISTED_RECORDS * max(line_bytes, 2))
    return max(KB, int(min(max(_text_bytes(sources) / USUAL_SPLITS, smallest), largest)))
