"""What the workers store of each split while an index is built, and how those parts are shared out among shards.

A part has four sections: the size of each row, the keys that occur, the tables of records, and the tables of their
fingerprints. Rejects are among the records, and have no fingerprints.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ..kernel.screen.layout import FIRST_KEY, PATH_WORDS
from ..records.arrays import from_numpy, to_numpy
from ..records.batch import Rows
from ..records.repeated_text import row_sizes
from ..records.tables import only_chunk, tables_in, to_bytes
from ..storage.location import Location
from .records import REASON, Kind

MOST_ROWS, MOST_BYTES = 1 << 20, 192 * 1024**2
"""Of one shard, so that a worker can hold it."""
SKELETON, PATHS, BITS, KEYS = "skeleton", "paths", "bits", "keys"

_SIZES, _KEYS, _RECORDS, _FINGERPRINTS = range(4)

File = tuple[int, str]
"""Its number among the job's files, and its name."""


class Share(NamedTuple):
    """Of one batch."""

    records: pa.Table
    fingerprints: pa.Table

    @classmethod
    def of(
        cls, kind: Kind, files: list[File], columns: dict[str, pa.Array], features: pa.Array, bits: pa.Array
    ) -> Share:
        """`features` has the lists of `ScreenFeatures`, and `bits` the lists of Morgan bits."""
        return cls(pa.table(columns, metadata={"about": json.dumps([kind, files])}), _fingerprints(features, bits))


def about(records: pa.Table) -> tuple[Kind, list[File]]:
    kind, files = json.loads(records.schema.metadata[b"about"])
    return kind, list(map(tuple, files))


def entries_of(lists: pa.Array) -> tuple[Rows, pa.Array]:
    """Where each list starts among the values, and where the last ends."""
    edges = to_numpy(lists.offsets)
    return edges - edges[0], lists.flatten()


def _fingerprints(features: pa.Array, bits: pa.Array) -> pa.Table:
    (edges, words), count = entries_of(features), len(features)
    places, is_key = edges[:-1, None] + np.arange(FIRST_KEY), np.ones(len(words), np.bool_)
    starts, is_key[places] = to_numpy(words)[places], False
    keys = from_numpy(to_numpy(words)[is_key]).dictionary_encode()
    keys = keys.cast(pa.dictionary(pa.int16(), pa.int64()), safe=False) if len(keys.dictionary) < 2**15 else keys
    paths = pa.py_buffer(np.ascontiguousarray(starts[:, 1:]))
    return pa.table(
        {
            SKELETON: from_numpy(starts[:, 0].astype(np.int32)),
            PATHS: pa.Array.from_buffers(pa.binary(8 * PATH_WORDS), count, [None, paths]),
            BITS: bits.cast(pa.large_list(pa.int16()), safe=False),
            KEYS: pa.LargeListArray.from_arrays(from_numpy(edges - FIRST_KEY * np.arange(count + 1)), keys),
        }
    )


def packed(shares: Sequence[Share]) -> tuple[list[bytes], dict[str, Any]]:
    """The sections of a part, and what the client must know of it."""
    sizes = np.concatenate([row_sizes(share.records, 0) for share in shares])
    keys = np.concatenate([to_numpy(only_chunk(share.fingerprints[KEYS]).values.dictionary) for share in shares])
    tables = (to_bytes(*tables) for tables in zip(*shares, strict=True))
    return [sizes.tobytes(), np.unique(keys).tobytes(), *tables], {"rows": len(sizes), "bytes": int(sizes.sum())}


@dataclass(frozen=True)
class Piece:
    """Some rows of a part."""

    file: Location
    sections: list[int]
    rows: range
    size: int

    @classmethod
    def of(cls, file: Location, sections: list[int], note: dict[str, Any]) -> Piece:
        return cls(file, sections, range(note["rows"]), note["bytes"])

    def _section(self, number: int) -> bytes:
        return self.file.read_range(start := sum(self.sections[:number]), start + self.sections[number])

    def keys(self) -> Rows:
        return np.frombuffer(self._section(_KEYS), np.int64)

    def cut(self, most_rows: int, most_bytes: int) -> tuple[Piece, Piece]:
        """After the row that reaches either limit."""
        totals = np.frombuffer(self._section(_SIZES), np.int64)[self.rows.start : self.rows.stop].cumsum()
        count = min(most_rows, int(np.searchsorted(totals, most_bytes)) + 1, len(totals))
        size = int(totals[count - 1])
        return replace(self, rows=self.rows[:count], size=size), replace(
            self, rows=self.rows[count:], size=self.size - size
        )

    def records(self) -> tuple[list[pa.Table], range]:
        """And which of the part's fingerprints are theirs."""
        tables = list(tables_in(self._section(_RECORDS)))
        own = list(_sliced(tables, self.rows))
        first = sum(table[REASON].null_count for table in _sliced(tables, range(self.rows.start)))
        return own, range(first, first + sum(table[REASON].null_count for table in own))

    def fingerprints(self, rows: range) -> Iterator[pa.Table]:
        return filter(len, _sliced(tables_in(self._section(_FINGERPRINTS)), rows))


def _sliced(tables: Iterable[pa.Table], rows: range) -> Iterator[pa.Table]:
    """A table with no rows is kept where it stands, for its columns."""
    offset = 0
    for table in tables:
        start, end = max(rows.start - offset, 0), min(rows.stop - offset, len(table))
        if start < end or (start == end and not len(table)):
            yield table.slice(start, end - start)
        offset += len(table)


def in_shards(parts: Iterable[Piece]) -> Iterator[list[Piece]]:
    """Where a shard ends depends on the rows alone, and not on the parts. There is at least one."""
    shard: list[Piece] = []
    rows = size = 0
    for rest in parts:
        while rest.rows and (rows + len(rest.rows) > MOST_ROWS or size + rest.size > MOST_BYTES):
            if rows >= MOST_ROWS or size >= MOST_BYTES:
                yield shard
                shard, rows, size = [], 0, 0
                continue
            taken, rest = rest.cut(MOST_ROWS - rows, MOST_BYTES - size)
            shard.append(taken)
            rows, size = rows + len(taken.rows), size + taken.size
        if rest.rows or not rest.rows.start:
            shard.append(rest)
            rows, size = rows + len(rest.rows), size + rest.size
    yield shard
