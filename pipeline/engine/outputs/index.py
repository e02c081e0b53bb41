"""An index as a job's output. Workers store a part for each split, and then make the shards of those."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ... import formats
from ...errors import UsageError
from ...index.building import build_shard
from ...index.manifest import IndexedFile, Manifest, ShardEntry
from ...index.parts import Piece, Share, in_shards, packed
from ...index.queries import kernel_if_ready
from ...index.reader import Index
from ...job.model import Job
from ...kernel.operations import Operation
from ...records.batch import Batch
from ...stages.base import Indexing, Stage
from ...stages.context.context import StageContext
from ...stages.indexing import share_of
from ...stages.schema import Schema
from ...storage.drafts import Draft
from ...storage.indexes import MANIFEST, SHARD
from ...storage.listing import REJECTS, UNFINISHED, find_files
from ...storage.location import Location
from ..plan.input_plan import Plan
from ..plan.sinks import Sink
from ..results import Payload
from .destination import Destination, Drafting, RunAll, digest_of


@dataclass
class IndexSink(Sink):
    needs_each_split = True

    follows_stages: bool

    def operations(self) -> list[Operation[Any]]:
        return Indexing().operations()

    def gather(self, batch: Batch, context: StageContext) -> tuple[Batch, Share]:
        return share_of(batch, context, self.follows_stages)

    def pack(self, shares: list[Share]) -> Payload:
        sections, note = packed(shares)
        return Payload(b"".join(sections), storable=True, sections=list(map(len, sections)), note=note)


class IndexDestination(Destination):
    is_folder = needs_memory = True

    def __init__(
        self, location: Location, appends: bool, plan: Plan, stages: tuple[Stage, ...], result: Schema
    ) -> None:
        super().__init__(location, location / UNFINISHED, location.name)
        self.appends, self._follows_stages = appends, bool(stages)
        self._manifest = _manifest_for(plan, stages, result)
        self._uses_kernel = plan.kernel_use() != "never"
        self.writer = formats.Writer()
        self.writer.holds_coordinates = self._manifest.notation == "molblock"
        self._pieces: list[Piece] = []
        self._built: dict[str, Location] = {}

    def sink(self) -> Sink:
        return IndexSink(self._follows_stages)

    def kind(self) -> str:
        return "more of an index" if self.appends else "an index"

    def take(self, payload: Payload, part: Callable[[], Location]) -> None:
        self._pieces.append(Piece.of(part(), payload.sections, payload.note))

    def is_taken(self) -> bool:
        if (info := self.location.info()) and info["type"] == "file" and info["size"]:
            raise UsageError(f"{self.name} is a file, so it cannot be an index, which is a folder")
        return any(map(_is_own_name, self.location.sizes()))

    def stamp(self) -> str:
        versions = self.location.versions_within()
        return digest_of([self.identity, {name: versions[name] for name in filter(_is_own_name, versions)}])

    def rejects_location(self) -> Location:
        stored = self.appends and (self.location / MANIFEST).read_if_present()
        return _rejects_of(
            self.location, len(Manifest.parse(stored, f"{self.name}/{MANIFEST}").shards) if stored else 0
        )

    def holds_what_may_go(self) -> bool:
        return self.appends or super().holds_what_may_go()

    def require_free(self, job: Job) -> None:
        if self.appends:
            self._earlier()
        elif self.is_taken() and not (job.overwrite or self.holds_what_may_go()):
            raise UsageError(f"{self.name} exists; use --append to add to it, or --overwrite to replace it")

    def _earlier(self) -> Manifest | None:
        """That of the index which is added to, if it can take these inputs."""
        if not (self.appends and self.is_taken()):
            return None
        if not (self.location / MANIFEST).exists() and self.workspace.is_unfinished():  # its first build was cut short
            return None
        earlier = Index.of(find_files(self.location.url, self.location.options, bool, [])[0]).manifest
        if staleness := earlier.staleness(self.name):
            raise UsageError(f"nothing can be added: {staleness}")
        if same := earlier.first_held(self._manifest.inputs):
            raise UsageError(f"{self.name} already holds {same.name}, by its name and size; name only the new files")
        return earlier

    def prepare(self, run_all: RunAll) -> None:
        earlier = self._earlier()
        first_shard, first_file = (len(earlier.shards), len(earlier.inputs)) if earlier else (0, 0)
        shards = [
            (self.workspace.folder.new_draft(), *each) for each in enumerate(in_shards(self._pieces), first_shard)
        ]
        entries: list[ShardEntry] = run_all("write", partial(_built, first_file, self._uses_kernel), shards)
        self._built = {entry.name: file for entry, (file, _, _) in zip(entries, shards, strict=True)}
        own = replace(self._manifest, shards=tuple(entries))
        self._manifest = earlier.followed_by(own) if earlier else own

    def draft(self, drafting: Drafting, may_replace: bool) -> Draft:
        self.location.make_folder()  # it has none yet if it has stepped aside
        return _IndexDraft(self.location, self._manifest, self._built, self.appends)


def _rejects_of(index: Location, first_shard: int) -> Location:
    """Those of an addition have a name of their own, so that the earlier ones stay."""
    suffix = f".added-{first_shard}{REJECTS}" if first_shard else REJECTS
    return index / f"_{suffix}" if index.is_bucket else index.with_suffix_added(suffix)


def _is_own_name(name: str) -> bool:
    return name == MANIFEST or bool(SHARD.fullmatch(name))


def _built(first_file: int, uses_kernel: bool, shard: tuple[Location, int, list[Piece]]) -> ShardEntry:
    return build_shard(*shard, first_file, kernel_if_ready(uses_kernel))


def _manifest_for(plan: Plan, stages: tuple[Stage, ...], result: Schema) -> Manifest:
    is_drawn = any(stage.makes_coordinates for stage in stages)
    notation = "molblock" if is_drawn else (result.has_molecules and plan.notation()) or "smiles"
    aliases = {own: name for reader in plan.readers() for own, name in reader.dialect.aliases.items()}
    inputs = (
        source.indexed.manifest.inputs if source.indexed else [IndexedFile(source.file.name, source.file.size)]
        for source in plan.sources
    )
    return Manifest(
        format="sdf" if is_drawn else plan.readers()[0].format,
        notation=notation,
        columns=tuple(dict.fromkeys(("smiles", "id", *result.columns))),
        columns_vary=result.is_open or (bool(stages) and notation == "molblock"),
        aliases={own: name for own, name in aliases.items() if own in result.aliases},
        inputs=tuple(file for own in inputs for file in own),
    )


@dataclass(frozen=True)
class _IndexDraft(Draft):
    folder: Location
    manifest: Manifest
    shards: dict[str, Location]
    appends: bool

    def publish(self, may_replace: bool) -> None:
        """Until the manifest is replaced, the old index is whole, and the new shards are no part of it."""
        replaced = 0 if self.appends else sum(map(_is_own_name, self.folder.sizes()))
        for name, file in self.shards.items():
            file.move_to(self.folder / name, may_replace=True)
        (self.folder / MANIFEST).write_with(lambda file: file.write(self.manifest.to_bytes()), may_replace)
        listed = {entry.name for entry in self.manifest.shards}
        for name in self.folder.sizes().keys() - listed:
            if SHARD.fullmatch(name):
                (self.folder / name).remove()
        for first_shard in range(1, replaced):
            _rejects_of(self.folder, first_shard).remove()
