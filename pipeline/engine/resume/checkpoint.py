"""A run's finished splits, in its work folder: a part for each sink, and then a result that vouches for them."""

from __future__ import annotations

import uuid
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cache

import msgpack
from pydantic import TypeAdapter
from zlib_ng import zlib_ng

from ...storage.location import Location
from ..results import SplitResult

_PART, _RESULT, _LAST_RESULT = "part", "done", "last"
_SHUFFLE, _OTHER_INPUT = "shuffle-", "with-"


@dataclass(frozen=True)
class Finished:
    """What an earlier run has left."""

    results: dict[str, dict[str, str]] = field(default_factory=dict)
    """File names by key prefix, then by key."""
    complete: frozenset[str] = frozenset()
    """The key prefixes of the streams that have every split done."""

    def under(self, prefix: str) -> dict[str, str]:
        return self.results.get(prefix, {})

    def result(self, key: str) -> str | None:
        return self.under(_prefix(key)).get(key)


@dataclass(frozen=True)
class Checkpoint:
    folder: Location

    def part(self, key: str, pass_: int) -> Location:
        return self.folder / f"{key}.{pass_}.{_PART}"

    def of_other_input(self, number: int) -> Checkpoint:
        (folder := self.folder / f"{_OTHER_INPUT}{number}").make_folder()
        return Checkpoint(folder)

    def has_results(self) -> bool:
        others = (Checkpoint(self.folder / name) for name in self.folder.sizes() if name.startswith(_OTHER_INPUT))
        return bool(self.finished().results) or any(other.has_results() for other in others)

    def new_shuffle(self) -> Location:
        """A folder for the files of one stage. A run that resumes shuffles again."""
        return self.folder / f"{_SHUFFLE}{uuid.uuid4().hex}"

    def remove_shuffles(self) -> None:
        for name in self.folder.sizes():
            if name.startswith(_SHUFFLE):
                (self.folder / name).remove(recursive=True)

    def save(self, result: SplitResult, ends_stream: bool) -> None:
        """Moves what is storable out of the result."""
        for pass_result in result.pass_result.with_branches():
            payload = pass_result.payload
            if payload.storable and payload.data:
                self.part(result.key, pass_result.pass_).write(payload.data)
                payload.data, payload.stored, payload.checksum = b"", len(payload.data), zlib_ng.crc32(payload.data)
        stored = sum(pass_result.payload.stored for pass_result in result.pass_result.with_branches())
        name = f"{result.key}.{stored}.{_LAST_RESULT if ends_stream else _RESULT}"
        (self.folder / name).write(msgpack.packb(asdict(result)))

    def load(self, name: str) -> SplitResult:
        result = _result_reader().validate_python(msgpack.unpackb((self.folder / name).read()))
        return replace(result, resumed=True)

    def discard_if_damaged(self, name: str) -> None:
        """After a power cut, a file can have its full size and not its content."""
        with suppress(ValueError):
            result = self.load(name)
            stored = (pass_result for pass_result in result.pass_result.with_branches() if pass_result.payload.stored)
            if all(zlib_ng.crc32(self.part(result.key, each.pass_).read()) == each.payload.checksum for each in stored):
                return
        (self.folder / name).remove()

    def finished(self) -> Finished:
        """A result counts only if its parts are all there, which its name lets one listing show."""
        files = [(name, name.split("."), size) for name, size in self.folder.sizes().items() if name.count(".") == 2]
        part_bytes: Counter[str] = Counter()
        for _, (key, _, kind), size in files:
            part_bytes[key] += size if kind == _PART else 0
        results: defaultdict[str, dict[str, str]] = defaultdict(dict)
        lengths: dict[str, int] = {}
        for name, (key, stored, kind), size in files:
            if kind in (_RESULT, _LAST_RESULT) and size and stored == str(part_bytes[key]):
                results[_prefix(key)][key] = name
                if kind == _LAST_RESULT:
                    lengths[_prefix(key)] = int(key.rpartition("-")[2]) + 1
        complete = frozenset(prefix for prefix, length in lengths.items() if len(results[prefix]) == length)
        return Finished(dict(results), complete)


@cache
def _result_reader() -> TypeAdapter[SplitResult]:
    return TypeAdapter(SplitResult)


def _prefix(key: str) -> str:
    return key[: key.rindex("-") + 1]
