"""The one file that makes a folder an index. It lists the shards, so replacing it changes the index at one stroke."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

from ..chem.molecules import RDKIT_VERSION
from ..errors import MolbagError
from ..records.batch import Notation
from ..storage.indexes import SHARD
from .checked import checksum_of, damaged

VERSION = 1
RDKIT_SERIES = ".".join(RDKIT_VERSION.split(".")[:2])


class IndexedFile(NamedTuple):
    name: str
    size: int | None

    def may_be(self, other: IndexedFile) -> bool:
        """By their names, each of which is from the folder that its run was started in."""
        ends = zip(*(reversed(file.name.split("/")) for file in (self, other)), strict=False)
        return all(one == another or ".." in (one, another) for one, another in ends)


class ShardEntry(NamedTuple):
    name: str
    size: int
    checksum: str
    records: int
    """Without the rejects."""
    rejects: int
    record_bytes: int
    """Roughly, as text."""


@dataclass(frozen=True)
class Manifest:
    """Its first fields say what the readers of the original files said."""

    format: str
    notation: Notation
    columns: tuple[str, ...]
    columns_vary: bool
    aliases: dict[str, str]
    inputs: tuple[IndexedFile, ...]
    shards: tuple[ShardEntry, ...] = ()
    rdkit: str = RDKIT_SERIES

    @property
    def records(self) -> int:
        return sum(shard.records for shard in self.shards)

    @property
    def rejects(self) -> int:
        return sum(shard.rejects for shard in self.shards)

    @property
    def is_current(self) -> bool:
        """Whether the installed RDKit would give the same fingerprints and rejects."""
        return self.rdkit == RDKIT_SERIES

    def staleness(self, name: str) -> str | None:
        """Why its fingerprints cannot be used, and what to do about that."""
        if self.is_current:
            return None
        return (
            f"{name} was built with RDKit {self.rdkit}, and this is {RDKIT_SERIES}, so all its records are scanned; "
            f"to rebuild it, run: molbag index {name} -o NEW.molbag/"
        )

    def first_held(self, files: Iterable[IndexedFile]) -> IndexedFile | None:
        """The first of them that seems to be among its inputs."""
        by_size = defaultdict(list)
        for own in self.inputs:
            by_size[own.size].append(own)
        return next(
            (each for each in files if each.size is not None and any(map(each.may_be, by_size[each.size]))), None
        )

    def followed_by(self, later: Manifest) -> Manifest:
        return replace(
            self,
            columns=tuple(dict.fromkeys((*self.columns, *later.columns))),
            columns_vary=self.columns_vary or later.columns_vary,
            aliases=self.aliases | later.aliases,
            inputs=self.inputs + later.inputs,
            shards=self.shards + later.shards,
        )

    def to_bytes(self) -> bytes:
        lists = {name: [each._asdict() for each in getattr(self, name)] for name in ("inputs", "shards")}
        content = {"version": VERSION, **asdict(self), **lists}
        return json.dumps({**content, "checksum": _checksum(content)}, indent=1).encode() + b"\n"

    @classmethod
    def parse(cls, data: bytes, name: str) -> Manifest:
        try:
            content = dict(json.loads(data))
            if content["version"] != VERSION:
                raise MolbagError(f"{name} has format version {content['version']}; it needs a later molbag")
            if content.pop("checksum") != _checksum(content):
                raise ValueError
            del content["version"]
            lists = {"columns": tuple(content["columns"])}
            lists["inputs"] = tuple(IndexedFile(**each) for each in content["inputs"])
            lists["shards"] = shards = tuple(ShardEntry(**each) for each in content["shards"])
            if not all(SHARD.fullmatch(shard.name) for shard in shards):
                raise ValueError
            return cls(**{**content, **lists})
        except (ValueError, KeyError, TypeError):
            raise damaged(name, "it is cut short, or has been changed") from None


def _checksum(content: dict[str, Any]) -> str:
    return checksum_of(json.dumps(content, sort_keys=True, separators=(",", ":")).encode())
