"""An index as the input of a job."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NoReturn

from ..errors import MolbagError, UsageError
from ..formats import BlockData, Range, ReadableFile, Reader, ReadOptions
from ..formats.sniff.columns import NoSuchColumnError
from ..records.batch import Records
from ..records.dialect import Dialect
from ..records.tables import from_bytes
from ..storage.files import InputFile
from ..storage.indexes import MANIFEST
from ..storage.listing import files_beside
from .checked import damaged
from .manifest import Manifest
from .records import records_of
from .shard import ShardFile


@dataclass(frozen=True)
class Index:
    file: InputFile
    """The manifest."""
    manifest: Manifest
    shards: list[ShardFile]

    @classmethod
    def of(cls, file: InputFile) -> Index:
        """From its manifest, which has the name of the folder. Every shard must be there, and whole."""
        with file.open() as stream:
            manifest = Manifest.parse(stream.read(), f"{file.name}/{MANIFEST}")
        files = files_beside(file.location, [entry.name for entry in manifest.shards])
        for entry in manifest.shards:
            if entry.name not in files:
                raise MolbagError(f"{file.name} lacks its shard {entry.name}. Copy the index again, or build it again")
            if (own := files[entry.name]).size != entry.size:
                raise damaged(own.name, f"it has {own.size:,} bytes, and should have {entry.size:,}")
        return cls(file, manifest, [ShardFile(files[entry.name], entry) for entry in manifest.shards])

    @property
    def name(self) -> str:
        return self.file.name

    def has_changed(self) -> bool:
        return self.file.has_changed() or any(shard.file.has_changed() for shard in self.shards)

    @property
    def stored_bytes(self) -> int:
        return sum(entry.size for entry in self.manifest.shards)

    @property
    def record_bytes(self) -> int:
        return sum(entry.record_bytes for entry in self.manifest.shards)

    def reader(self, options: ReadOptions) -> IndexReader:
        manifest = self.manifest
        for role, given in {"id": options.id_column, "smiles": options.smiles_column}.items():
            if given is not None and manifest.aliases.get(given, given) != role:
                refusal = NoSuchColumnError if role == "id" else UsageError
                raise refusal(
                    f"{self.name}: --{role}-column does not apply to an index; give it when the index is built"
                )
        return IndexReader(
            format=manifest.format,
            notation=manifest.notation,
            first_line=0,
            columns=manifest.columns,
            columns_vary=manifest.columns_vary,
            dialect=Dialect(manifest.aliases),
            summary=f"index of {manifest.records:,} molecules, built with RDKit {manifest.rdkit}",
        )


@dataclass(frozen=True, kw_only=True)
class IndexReader(Reader):
    """Its blocks come from the shards, and not from one file."""

    summary: str

    def describe(self) -> str:
        return self.summary

    def parse(self, block: BlockData) -> Records:
        return records_of(from_bytes(block))

    def plan_ranges(self, file: ReadableFile, split_size: int) -> None:
        return None

    def read_range(self, file: ReadableFile, part: Range) -> NoReturn:
        raise NotImplementedError

    def stream_blocks(self, file: ReadableFile, split_size: int) -> NoReturn:
        raise NotImplementedError
