"""A run's finished pieces, in its work folder: a part for each sink, and then a receipt that vouches for them."""

from __future__ import annotations

from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cache

import msgpack
from pydantic import TypeAdapter
from zlib_ng import zlib_ng

from ...storage.location import Location
from ..worker.results import Receipt

_PART, _RECEIPT, _LAST_RECEIPT = "part", "done", "last"


@dataclass(frozen=True)
class Finished:
    """What an earlier run has left."""

    receipts: dict[str, dict[str, str]] = field(default_factory=dict)
    """File names by key prefix, then by key."""
    complete: frozenset[str] = frozenset()
    """The key prefixes of the streams that have every piece done."""

    def under(self, prefix: str) -> dict[str, str]:
        return self.receipts.get(prefix, {})

    def receipt(self, key: str) -> str | None:
        return self.under(_prefix(key)).get(key)


@dataclass(frozen=True)
class Checkpoint:
    folder: Location

    def part(self, key: str, route: int) -> Location:
        return self.folder / f"{key}.{route}.{_PART}"

    def save(self, receipt: Receipt, ends_stream: bool) -> None:
        """Moves what is storable out of the receipt."""
        for outcome in receipt.outcome.with_branches():
            payload = outcome.payload
            if payload.storable and payload.data:
                self.part(receipt.key, outcome.route).write(payload.data)
                payload.data, payload.stored, payload.checksum = b"", len(payload.data), zlib_ng.crc32(payload.data)
        stored = sum(outcome.payload.stored for outcome in receipt.outcome.with_branches())
        name = f"{receipt.key}.{stored}.{_LAST_RECEIPT if ends_stream else _RECEIPT}"
        (self.folder / name).write(msgpack.packb(asdict(receipt)))

    def load(self, name: str) -> Receipt:
        receipt = _receipt_reader().validate_python(msgpack.unpackb((self.folder / name).read()))
        return replace(receipt, resumed=True)

    def discard_if_damaged(self, name: str) -> None:
        """After a power cut, a file can have its full size and not its content."""
        with suppress(ValueError):
            receipt = self.load(name)
            stored = (outcome for outcome in receipt.outcome.with_branches() if outcome.payload.stored)
            if all(
                zlib_ng.crc32(self.part(receipt.key, each.route).read()) == each.payload.checksum for each in stored
            ):
                return
        (self.folder / name).remove()

    def finished(self) -> Finished:
        """A receipt counts only if its parts are all there, which its name lets one listing show."""
        files = [(name, name.split("."), size) for name, size in self.folder.sizes().items() if name.count(".") == 2]
        part_bytes: Counter[str] = Counter()
        for _, (key, _, kind), size in files:
            part_bytes[key] += size if kind == _PART else 0
        receipts: defaultdict[str, dict[str, str]] = defaultdict(dict)
        lengths: dict[str, int] = {}
        for name, (key, stored, kind), size in files:
            if kind in (_RECEIPT, _LAST_RECEIPT) and size and stored == str(part_bytes[key]):
                receipts[_prefix(key)][key] = name
                if kind == _LAST_RECEIPT:
                    lengths[_prefix(key)] = int(key.rpartition("-")[2]) + 1
        complete = frozenset(prefix for prefix, length in lengths.items() if len(receipts[prefix]) == length)
        return Finished(dict(receipts), complete)


@cache
def _receipt_reader() -> TypeAdapter[Receipt]:
    return TypeAdapter(Receipt)


def _prefix(key: str) -> str:
    return key[: key.rindex("-") + 1]
