"""The two ways to pick. Each puts the records in a queue, and takes picks from its front.

A record's place in the queue is its priority and then its row. More picks can only move it back. So the picks that are
made among the first few records of the queue are right, for as long as they stay ahead of all that were left out.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...chem.fingerprints import Scores, Words, scores_of
from ...kernel.fingerprints.nearest import Comparer, Nearest
from ...records.batch import Rows

Place = tuple[float, int]
LAST_PLACE: Place = (math.inf, 0)
CANDIDATES = 16_384
_FEW = 48


class Records(NamedTuple):
    """In the order of their rows, unless they are picks."""

    rows: Rows
    scores: Scores
    """Against the nearest of the picks so far; for a pick, of those before it."""
    words: Words

    def take(self, which: Rows) -> Records:
        return Records(self.rows[which], self.scores[which], self.words[which])

    @classmethod
    def joined(cls, parts: Sequence[Records]) -> Records:
        return cls(*(np.concatenate(columns) for columns in zip(*parts, strict=True)))


@dataclass(frozen=True)
class MaxMin:
    count: int
    enough = math.inf
    """A record with this score can never be picked."""

    def priorities(self, scores: Scores) -> Scores:
        return scores

    def candidates(self) -> int:
        """How many records the picks of one round are made among."""
        return CANDIDATES

    def offers(self, shard: int, shards: int) -> int:
        """How many of them one shard may give."""
        return min(CANDIDATES, max(CANDIDATES // 8, 4 * CANDIDATES // shards))

    def is_done(self, picks: int) -> bool:
        return picks >= self.count

    def picks_among(self, candidates: Records, bound: Place, picks_before: int, comparer: Comparer) -> Records:
        picks, nearest = list[Records](), Nearest(candidates.scores.copy(), np.zeros(len(candidates.rows), np.int64))
        while not self.is_done(picks_before + len(picks)):
            best = nearest.scores.argmin()
            if (nearest.scores[best], candidates.rows[best]) >= bound or nearest.scores[best] == math.inf:
                break
            picks.append(candidates._replace(scores=nearest.scores).take(np.array([best])))
            nearest.scores[best] = math.inf
            comparer.update(nearest, candidates.words, picks[-1].words, enough=np.nextafter(bound[0], math.inf))
        return Records.joined(picks)


@dataclass(frozen=True)
class Leaders:
    enough: float

    def priorities(self, scores: Scores) -> Scores:
        return np.zeros(len(scores))

    def candidates(self) -> int:
        """Fewer, since one worker compares most of them with each other."""
        return CANDIDATES // 4

    def offers(self, shard: int, shards: int) -> int:
        return self.candidates() if shard < 2 else 1

    def is_done(self, picks: int) -> bool:
        return False

    def picks_among(self, candidates: Records, bound: Place, picks_before: int, comparer: Comparer) -> Records:
        is_ahead = candidates.rows < bound[1] if bound < LAST_PLACE else np.ones(len(candidates.rows), np.bool_)
        return self._leaders(candidates.take(np.flatnonzero(is_ahead)), comparer)

    def _leaders(self, records: Records, comparer: Comparer) -> Records:
        """Those of the first half rule out most of the second at once."""
        count = len(records.rows)
        if count <= _FEW:
            return self._leaders_of_few(records, comparer)
        first = self._leaders(records.take(np.arange(count // 2)), comparer)
        rest = records.take(np.arange(count // 2, count))
        comparer.update(
            Nearest(rest.scores, np.zeros(len(rest.rows), np.int64)), rest.words, first.words, 0, self.enough
        )
        second = self._leaders(rest.take(np.flatnonzero(rest.scores < self.enough)), comparer)
        return Records.joined([first, second])

    def _leaders_of_few(self, records: Records, comparer: Comparer) -> Records:
        pairs, scores, kept = scores_of(comparer.metric, records.words, records.words), records.scores.copy(), []
        for place in range(len(scores)):
            if scores[place] < self.enough:
                kept.append(place)
                np.maximum(scores[place + 1 :], pairs[place, place + 1 :], out=scores[place + 1 :])
        return records._replace(scores=scores).take(np.array(kept, np.int64))


Rule = MaxMin | Leaders
