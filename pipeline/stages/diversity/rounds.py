"""Picks among more fingerprints than any one process can hold, in rounds.

The fingerprints lie in shards. In a round, each shard is compared with the last round's picks, and stores the front of
its queue in slices. The client hears only where each slice starts. One worker then reads the foremost slices, and picks
among those.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, pairwise, takewhile
from typing import NamedTuple

import numpy as np

from ... import kernel
from ...chem.fingerprints import Metric, Scores, Words
from ...kernel.fingerprints.nearest import Comparer, Nearest
from ...records.batch import Rows
from ...storage.location import Location
from ..whole_input.interface import Workers
from ..whole_input.stored import Stretch, new_file, read_joined
from .rules import LAST_PLACE, Place, Records, Rule

SHARD_BYTES = 32 * 1024**2
_SMALLEST_SHARD_BYTES, _FEWEST_SHARDS = 1024**2, 16
_FIRST_SLICE = 16


@dataclass(frozen=True)
class Shard:
    words: list[Stretch]
    first_row: int
    scores: Stretch | None = None
    """Each record's against its nearest pick so far. It is infinite for a pick."""


class _Slice(NamedTuple):
    start: Place
    size: int
    stretch: Stretch | None
    """None for the rest of a shard's queue, which is not stored."""


@dataclass(frozen=True)
class Picker:
    rule: Rule
    metric: Metric
    word_count: int
    folder: Location
    uses_kernel: bool

    def picks(self, words: Sequence[Stretch], workers: Workers) -> list[Stretch]:
        """Those of each round, in the order in which they were made."""
        shards, rounds, count = list(self._shards(words)), list[Stretch](), 0
        while shards and not self.rule.is_done(count):
            offers = [(shard, self.rule.offers(at, len(shards))) for at, shard in enumerate(shards)]
            queues = list(workers.map(partial(self._queue, rounds[-1] if rounds else None), offers))
            _remove(shard.scores for shard in shards)
            shards = [shard for shard, slices in queues if slices]
            if slices := sorted((each for _, slices in queues for each in slices), key=lambda each: each.start):
                rounds += workers.map(partial(self._picked, count), [_foremost(slices, self.rule.candidates())])
                count += rounds[-1].size // self._record_type().itemsize
        return rounds

    def _shards(self, words: Sequence[Stretch]) -> Iterator[Shard]:
        row_bytes, total = 8 * self.word_count, sum(each.size for each in words)
        size = max(1, min(SHARD_BYTES, max(_SMALLEST_SHARD_BYTES, total // _FEWEST_SHARDS)) // row_bytes) * row_bytes
        starts = list(accumulate((each.size for each in words), initial=0))
        for start in range(0, total, size):
            first, last = np.searchsorted(starts, [start, start + size - 1], "right") - 1
            pieces = (
                Stretch(each.file, each.start + max(start - at, 0), min(start + size, at + each.size) - max(start, at))
                for each, at in zip(words[first : last + 1], starts[first:], strict=False)
            )
            yield Shard([each for each in pieces if each.size], start // row_bytes)

    def _record_type(self) -> np.dtype[np.void]:
        return np.dtype([("rows", np.int64), ("scores", np.float64), ("words", np.uint64, (self.word_count,))])

    def _as_bytes(self, records: Records) -> bytes:
        stored = np.empty(len(records.rows), self._record_type())
        stored["rows"], stored["scores"], stored["words"] = records
        return stored.tobytes()

    def records_in(self, stretches: Sequence[Stretch]) -> Records:
        stored = np.frombuffer(read_joined(stretches), self._record_type())
        return Records(stored["rows"], stored["scores"], stored["words"])

    def words_in(self, stretches: Sequence[Stretch]) -> Words:
        return np.frombuffer(read_joined(stretches), np.uint64).reshape(-1, self.word_count)

    def comparer(self) -> Comparer:
        with suppress(kernel.KernelUnavailable):  # the pass that made the fingerprints has said so
            return Comparer(self.metric, kernel.load_if_ready() if self.uses_kernel else None)
        return Comparer(self.metric, None)

    def _queue(self, new_picks: Stretch | None, offer: tuple[Shard, int]) -> tuple[Shard, list[_Slice]]:
        shard, offered = offer
        words = self.words_in(shard.words)
        nearest = Nearest.of_none(len(words))
        if shard.scores:
            nearest.scores[:] = np.frombuffer(read_joined([shard.scores]), np.float64)
        if new_picks:
            picks = self.records_in([new_picks])
            own = picks.rows - shard.first_row
            nearest.scores[own[(own >= 0) & (own < len(words))]] = math.inf
            self.comparer().update(nearest, words, picks.words, enough=self.rule.enough)
        waiting = np.flatnonzero(nearest.scores < self.rule.enough)
        queue = waiting[_front(self.rule.priorities(nearest.scores[waiting]), offered + 1)]
        edges = [0, *takewhile(len(queue).__gt__, _slice_ends(offered)), len(queue)] if len(queue) else []
        records = Records(np.arange(len(words)) + shard.first_row, nearest.scores, words)
        slices = [records.take(queue[start:end]) for start, end in pairwise(edges)]
        scores, *stored = new_file(self.folder, [nearest.scores.tobytes(), *map(self._as_bytes, slices)])
        starts = [(float(self.rule.priorities(each.scores)[0]), int(each.rows[0])) for each in slices]
        return replace(shard, scores=scores), [
            _Slice(start, len(each.rows), stretch if edge < offered else None)
            for start, each, stretch, edge in zip(starts, slices, stored, edges, strict=False)
        ]

    def _picked(self, picks_before: int, foremost: tuple[list[Stretch], Place]) -> Stretch:
        stretches, bound = foremost
        candidates = self.records_in(stretches)
        picks = self.rule.picks_among(
            candidates.take(np.argsort(candidates.rows)), bound, picks_before, self.comparer()
        )
        return new_file(self.folder, [self._as_bytes(picks)])[0]


def _slice_ends(last: int) -> Iterator[int]:
    """The slices grow, so that there are few, and yet a shard can give a few records."""
    end = _FIRST_SLICE
    while end < last:
        yield end
        end += min(end, last // 8 + 1)
    yield last


def _front(priorities: Scores, count: int) -> Rows:
    """The places of the lowest, in order. Of those that tie, the first come first."""
    highest = np.partition(priorities, count)[count] if len(priorities) > count else math.inf
    places = np.flatnonzero(priorities <= highest)
    return places[np.argsort(priorities[places], kind="stable")[:count]]


def _foremost(slices: list[_Slice], candidates: int) -> tuple[list[Stretch], Place]:
    """Of slices in order, those to pick among, and the first place that none of them has."""
    chosen, size = list[Stretch](), 0
    for each in slices:
        if each.stretch is None or size >= candidates:
            return chosen, each.start
        chosen.append(each.stretch)
        size += each.size
    return chosen, LAST_PLACE


def _remove(stretches: Iterator[Stretch | None]) -> None:
    for stretch in filter(None, stretches):
        stretch.file.remove()
