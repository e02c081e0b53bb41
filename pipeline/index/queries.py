"""What a stage can ask of an index, so that it gets only the records that can matter to it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from .. import kernel
from ..chem.identity import graph_of_key, unsanitised
from ..chem.query import Query
from ..kernel import Kernel
from ..kernel.screen.layout import UNSCREENED
from ..kernel.screen.operation import ScreenFeatures
from ..records.arrays import to_numpy
from ..records.batch import Rows, Spans
from .columns import Bitmap, bitmap_bytes, bitmap_of, count_in, rows_in
from .features import skeleton_of
from .parts import entries_of
from .requirements import Requirement, all_of, requirement_of
from .shard import Shard
from .similarity import Likeness, bits_in

_WORTH_PICKING = 0.7  # of the rows; to take them all is quicker than to pick more
_FREE_QUERIES, _RECORDS_A_QUERY = 20, 2000  # reading a query takes as long as a scan of so many records
_FEW_KEYS, _RECORDS_A_KEY = 1000, 10
_FILTER_BITS, _GRAPHS_AT_ONCE = 22, 10_000


class IndexQuery:
    wants_fingerprints = False

    def for_index(self, records: int, columns_vary: bool) -> IndexQuery | None:
        """As it is put to such an index. None where it would not pay."""
        return self

    def is_known(self) -> bool:
        """False while it waits for a stage's other input."""
        return True

    def prepared(self, uses_kernel: bool) -> IndexQuery:
        """After the work that all shards share. It has not been asked for any rows yet."""
        return self

    def rows(self, shard: Shard, uses_kernel: bool) -> Rows | None:
        """They ascend, and are the same with or without the kernel. None for all."""
        return None


def kernel_if_ready(uses_kernel: bool) -> Kernel | None:
    try:
        return kernel.loaded() or kernel.load_if_ready() if uses_kernel else None
    except kernel.KernelUnavailable:  # the pass says so
        return None


def _union(shard: Shard, parts: Iterable[Bitmap]) -> Rows | None:
    """Stops once there are too many to be worth picking."""
    found = np.zeros(bitmap_bytes(shard.rows) // 8, np.uint64)
    for part in parts:
        if count_in(found := found | part) > _WORTH_PICKING * shard.rows:
            return None
    return rows_in(found)


def _unscreened(shard: Shard) -> Bitmap:
    return shard.columns.union(shard.columns.find([UNSCREENED]))


class Fingerprints(IndexQuery):
    """Every record, with its Morgan fingerprint."""

    wants_fingerprints = True


@dataclass
class Substructures(IndexQuery):
    """The records that may match any of the queries, or all."""

    queries: Sequence[Query]
    needs_all: bool = False

    def for_index(self, records: int, columns_vary: bool) -> IndexQuery | None:
        return self if len(self.queries) <= _FREE_QUERIES + records // _RECORDS_A_QUERY else None

    def prepared(self, uses_kernel: bool) -> IndexQuery:
        """The smallest come first, since they are the likeliest to leave nothing to pass over."""
        parts = map(requirement_of, sorted(self.queries, key=lambda query: query.pattern.GetNumAtoms()))
        return _Requirements([all_of(parts)] if self.needs_all else list(parts))


@dataclass
class _Requirements(IndexQuery):
    alternatives: list[Requirement]

    def rows(self, shard: Shard, uses_kernel: bool) -> Rows | None:
        every, others = shard.columns.every_row(), _unscreened(shard)
        return _union(shard, (shard.screen.passing(each, every) | others for each in self.alternatives))


@dataclass
class Neighbours(IndexQuery):
    """The records that are hits for any of the Morgan fingerprints."""

    fingerprints: Sequence[bytes]
    likeness: Likeness
    losers_add_columns: bool = False
    """Where records have columns of their own, all that reach the threshold have a say in the result's."""

    def for_index(self, records: int, columns_vary: bool) -> IndexQuery | None:
        likeness = replace(self.likeness, top=None) if columns_vary and self.losers_add_columns else self.likeness
        return replace(self, likeness=likeness) if likeness.threshold or likeness.top else None

    def rows(self, shard: Shard, uses_kernel: bool) -> Rows | None:
        loaded, found, count = kernel_if_ready(uses_kernel), np.zeros(shard.rows, np.bool_), 0
        for fingerprint in self.fingerprints:
            rows, _ = self.likeness.search(shard.columns, bits_in(fingerprint), loaded)()
            count, found[rows] = count + len(rows) - int(np.count_nonzero(found[rows])), True
            if count > _WORTH_PICKING * shard.rows:
                return None
        return np.flatnonzero(found)


@dataclass
class Substances(IndexQuery):
    """The records that may be one of the substances with these keys, by their skeletons."""

    keys: pa.Array | None = None
    """None until the other input has been read."""

    def for_index(self, records: int, columns_vary: bool) -> IndexQuery | None:
        return self if self.keys is None or len(self.keys) <= _FEW_KEYS + records // _RECORDS_A_KEY else None

    def is_known(self) -> bool:
        return self.keys is not None

    def prepared(self, uses_kernel: bool) -> IndexQuery:
        if self.keys is None:
            return self
        graphs = [graph_of_key(key.decode()) for key in self.keys.to_pylist()]
        skeletons = _skeletons(graphs, kernel_if_ready(uses_kernel and len(graphs) > _FEW_KEYS))
        return IndexQuery() if skeletons is None else _Skeletons(skeletons)


@dataclass
class _Skeletons(IndexQuery):
    skeletons: Rows

    def rows(self, shard: Shard, uses_kernel: bool) -> Rows | None:
        own, may_be_listed = shard.columns.whole("skeletons"), np.zeros(1 << _FILTER_BITS, np.bool_)
        may_be_listed[self.skeletons >> 32 - _FILTER_BITS] = True
        rows = np.flatnonzero(may_be_listed[own >> 32 - _FILTER_BITS])
        return _union(shard, [bitmap_of(rows[np.isin(own[rows], self.skeletons)], shard.rows) | _unscreened(shard)])


def _skeletons(graphs: list[str], loaded: Kernel | None) -> Rows | None:
    """None if any cannot be read."""
    found, is_undecided = np.zeros(len(graphs), np.int64), np.ones(len(graphs), np.bool_)
    scanner = loaded and loaded.scanner("smiles", [ScreenFeatures()])
    for start in range(0, len(graphs), _GRAPHS_AT_ONCE):
        if not scanner:
            break
        own = slice(start, start + _GRAPHS_AT_ONCE)
        findings = scanner.scan(Spans.from_texts(graphs[own])).findings(ScreenFeatures())
        (edges, words), is_undecided[own] = entries_of(findings.result), findings.undecided
        found[own][~findings.undecided] = to_numpy(words)[edges[:-1][~findings.undecided]]
    for place in np.flatnonzero(is_undecided).tolist():
        if (mol := unsanitised(graphs[place])) is None:
            return None
        found[place] = skeleton_of(mol)
    return np.unique(found)
