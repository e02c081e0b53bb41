"""Rows that can be found by their keys, many at a time."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...errors import MolbagError
from ...records.arrays import from_numpy, to_mask
from ...records.batch import Mask, Rows, stretches
from ..columns.keys import as_readable
from ..columns.text_keys import Words, hashes_of

NOT_FOUND = -1
MOST_PAIRS = 20_000_000
"""Of the keys that are looked up together."""


@dataclass(frozen=True)
class KeyIndex:
    """The distinct keys are numbered in the order of their hashes."""

    keys: pa.Array
    """Of all rows."""
    rows: Rows
    """Those of the first key in input order, then those of the second, and so on."""
    edges: Rows
    """Where each key's start in `rows`, and then their number."""
    hashes: Words
    """Of each key."""

    @classmethod
    def of(cls, keys: pa.Array) -> KeyIndex:
        hashes = hashes_of(keys)
        rows = _in_order(hashes)
        hashes, is_first = hashes[rows], np.ones(len(keys), np.bool_)
        alike = np.flatnonzero(hashes[1:] == hashes[:-1]) + 1
        if not _are_equal(keys, rows[alike], keys, rows[alike - 1]).all():  # two keys share a hash
            both = pa.table({"hash": hashes_of(keys), "key": keys})
            rows = np.asarray(pc.sort_indices(both, [("hash", "ascending"), ("key", "ascending")]), np.int64)
            alike = alike[_are_equal(keys, rows[alike], keys, rows[alike - 1])]
        is_first[alike] = False
        return cls(keys, rows, np.append(np.flatnonzero(is_first), len(keys)), hashes[is_first])

    def __len__(self) -> int:
        return len(self.hashes)

    def find(self, keys: pa.Array) -> Rows:
        """The number of each key, or `NOT_FOUND`. A null is not found."""
        found, hashes = np.full(len(keys), NOT_FOUND), hashes_of(keys)
        waiting = np.argsort(hashes)  # so that the search goes through memory in order
        waiting = waiting[to_mask(keys.is_valid())[waiting]] if keys.null_count else waiting
        tried = np.searchsorted(self.hashes, hashes[waiting])
        while len(waiting) and len(self):
            is_likely = (tried < len(self)) & (self.hashes.take(tried, mode="clip") == hashes[waiting])
            waiting, tried = waiting[is_likely], tried[is_likely]
            is_same = _are_equal(keys, waiting, self.keys, self.rows[self.edges[tried]])
            found[waiting[is_same]] = tried[is_same]
            waiting, tried = waiting[~is_same], tried[~is_same] + 1
        return found

    def sizes(self, found: Rows) -> Rows:
        """How many rows each key has."""
        return np.where(found == NOT_FOUND, 0, self.edges[found + 1] - self.edges[found])

    def rows_of(self, found: Rows) -> Rows:
        """Those of each key in turn."""
        sizes = self.sizes(found)
        if sizes.sum() > MOST_PAIRS:
            raise too_many_pairs(int(sizes.max()), self.key(int(found[sizes.argmax()])))
        return self.rows[stretches(self.edges[found], sizes)]

    def key(self, number: int) -> bytes:
        return bytes(self.keys[self.rows[self.edges[number]]].as_py())


def too_many_pairs(rows: int, key: bytes | None = None) -> MolbagError:
    named = "one key" if key is None else f"the key {as_readable(key)[:100]!r}"
    return MolbagError(
        f"`join` would make over {MOST_PAIRS:,} rows of one piece of the input, since the other input has {named} "
        f"{rows:,} times; choose a key that tells its records apart, or give `with` a `dedupe` stage"
    )


def _in_order(hashes: Words) -> Rows:
    """Like a stable `argsort`, which takes several times as long."""
    rows = np.argsort(hashes)
    ordered = hashes[rows]
    is_tied = np.zeros(len(rows), np.bool_)
    is_tied[1:] = ordered[1:] == ordered[:-1]
    is_tied[:-1] |= is_tied[1:]
    rows[is_tied] = rows[is_tied][np.lexsort((rows[is_tied], ordered[is_tied]))]
    return rows


def _are_equal(keys: pa.Array, rows: Rows, others: pa.Array, other_rows: Rows) -> Mask:
    return to_mask(pc.equal(keys.take(from_numpy(rows)), others.take(from_numpy(other_rows))))
