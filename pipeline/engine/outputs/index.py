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
from ...job.model import Job
from ...kernel.operations import Operation
from ...records.batch import Batch
from ...stages.base import Indexing, Stage
from ...stages.context.context import StageContext
from ...stages.indexing import share_of
from ...stages.schema import Schema
from ...storage.drafts import Draft
from ...storage.indexes import MANIFEST, SHARD
from ...storage.listing import UNFINISHED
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
    is_folder = True

    def __init__(
        self, location: Location, appends: bool, plan: Plan, stages: tuple[Stage, ...], result: Schema
    ) -> None:
        super().__init__(location, location / UNFINISHED, location.name)
        self._appends, self._follows_stages = appends, bool(stages)
        self._manifest = _manifest_for(plan, stages, result)
        self.writer = formats.Writer()
        self.writer.holds_coordinates = self._manifest.notation == "molblock"
        self._pieces: list[Piece] = []
        self._built: dict[str, Location] = {}

    def sink(self) -> Sink:
        return IndexSink(self._follows_stages)

    def kind(self) -> str:
        return "more of an index" if self._appends else "an index"

    def take(self, payload: Payload, part: Callable[[], Location]) -> None:
        self._pieces.append(Piece.of(part(), payload.sections, payload.note))

    def is_taken(self) -> bool:
        if (info := self.location.info()) and info["type"] == "file" and info["size"]:
            raise UsageError(f"{self.name} is a file, so it cannot be an index, which is a folder")
        return any(name == MANIFEST or SHARD.fullmatch(name) for name in self.location.sizes())

    def stamp(self) -> str:
        return digest_of([self.identity, (self.location / MANIFEST).version()])

    def holds_what_may_go(self) -> bool:
        return self._appends or super().holds_what_may_go()

    def require_free(self, job: Job) -> None:
        if self._appends:
            self._earlier()
        elif self.is_taken() and not (job.overwrite or job.resumes() or self.holds_what_may_go()):
            raise UsageError(f"{self.name} exists; use --append to add to it, or --overwrite to replace it")
        super().require_free(job)

    def _earlier(self) -> Manifest | None:
        """That of the index which is added to, if it can take these inputs."""
        if not (self._appends and self.is_taken()):
            return None
        earlier = Manifest.parse((self.location / MANIFEST).read(), f"{self.name}/{MANIFEST}")
        if staleness := earlier.staleness(self.name):
            raise UsageError(f"nothing can be added: {staleness}")
        if same := [each for each in self._manifest.inputs if each.size is not None and each in earlier.inputs]:
            raise UsageError(
                f"{self.name} already holds {same[0].name}; if this is another file of that size, rename it"
            )
        return earlier

    def prepare(self, run_all: RunAll) -> None:
        earlier = self._earlier()
        first_shard, first_file = (len(earlier.shards), len(earlier.inputs)) if earlier else (0, 0)
        shards = [
            (self.workspace.folder.new_draft(), *each) for each in enumerate(in_shards(self._pieces), first_shard)
        ]
        entries: list[ShardEntry] = run_all("write", partial(_built, first_file), shards)
        self._built = {entry.name: file for entry, (file, _, _) in zip(entries, shards, strict=True)}
        own = replace(self._manifest, shards=tuple(entries))
        self._manifest = earlier.followed_by(own) if earlier else own

    def draft(self, drafting: Drafting, may_replace: bool) -> Draft:
        self.location.make_folder()  # it has none yet if it has stepped aside
        return _IndexDraft(self.location, self._manifest, self._built)


def _built(first_file: int, shard: tuple[Location, int, list[Piece]]) -> ShardEntry:
    return build_shard(*shard, first_file)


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

    def publish(self, may_replace: bool) -> None:
        """Until the manifest is replaced, the old index is whole, and the new shards are no part of it."""
        for name, file in self.shards.items():
            file.move_to(self.folder / name, may_replace=True)
        (self.folder / MANIFEST).write_with(lambda file: file.write(self.manifest.to_bytes()), may_replace)
        listed = {entry.name for entry in self.manifest.shards}
        for name in self.folder.sizes().keys() - listed:
            if SHARD.fullmatch(name):
                (self.folder / name).remove()
