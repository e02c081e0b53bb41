"""The rows of a shard that may meet a requirement. It reads the rarest columns first, for as long as that pays."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..kernel.layout import IN_RING
from ..kernel.query.queries import Expression
from ..kernel.screen.layout import (
    ANGLE,
    ANGLE_ATOM_BITS,
    ATOM,
    ATOM_BITS,
    BOND,
    BOND_ATOM_BITS,
    FLAG,
    KIND_WIDTH,
    ORDER_WIDTH,
)
from ..records.batch import Mask, Rows
from .columns import Bitmap, Columns, count_in
from .requirements import Fragment, Requirement, may_match

_FEW_ROWS = 32  # matching them takes less time than reading more columns
_KEYS_AT_ONCE, _WORTH_GOING_ON = 12, 0.8
_MOST_FRAGMENTS = 8
_MOST_REMEMBERED = 2048
# In microseconds: what a row that lacks a fragment is likely to save, and what the steps of finding those rows take.
_SAVED, _LOOKING_UP, _BITMAP, _LISTS, _LISTED_ROW = 0.4, 10, 10, 100, 0.006


class _Found(NamedTuple):
    """The columns of a fragment."""

    share: float
    """Of the rows, that have any of them. A row counts once for each."""
    cost: float
    columns: Rows


@dataclass
class _Keys:
    """Those of one tag, taken apart. Their atoms are numbers into `codes`."""

    first_column: int
    codes: Rows
    bits: int
    atoms: list[Rows]
    bonds: list[Rows]
    _matches: dict[Expression, Mask] = field(default_factory=dict)

    @classmethod
    def of(cls, first_column: int, bits: int, atoms: list[Rows], bonds: list[Rows]) -> _Keys:
        codes, numbers = np.unique(np.concatenate(atoms), return_inverse=True)
        return cls(first_column, codes, bits, np.split(numbers, len(atoms)), bonds)

    def have(self, place: int, expression: Expression) -> Mask:
        if expression not in self._matches:
            self._matches[expression] = may_match(expression, self.codes, self.bits)
        return self._matches[expression][self.atoms[place]]

    def join_by(self, place: int, kinds: int) -> Mask:
        return (kinds >> self.bonds[place] & 1).astype(np.bool_)


class _KeyTables:
    def __init__(self, keys: Rows) -> None:
        atoms, bonds, angles, end = np.searchsorted(keys, [ATOM, BOND, ANGLE, FLAG]).tolist()
        self._atoms = _Keys.of(atoms, ATOM_BITS, _fields(keys[atoms:bonds], ATOM_BITS), [])
        kinds, *ends = _fields(keys[bonds:angles], KIND_WIDTH, BOND_ATOM_BITS, BOND_ATOM_BITS)
        self._bonds = _Keys.of(bonds, BOND_ATOM_BITS, ends, [kinds])
        fields = _fields(keys[angles:end], ANGLE_ATOM_BITS, *(ORDER_WIDTH, ANGLE_ATOM_BITS) * 2)
        self._angles = _Keys.of(angles, ANGLE_ATOM_BITS, fields[::2], fields[1::2])

    def columns_of(self, fragment: Fragment) -> Rows:
        centre, arms = fragment.centre, fragment.arms
        keys = (self._atoms, self._bonds, self._angles)[len(arms)]
        if not arms:
            fits = keys.have(0, centre)
        elif len(arms) == 1:
            ((kinds, end),) = arms
            fits = keys.have(0, centre) & keys.have(1, end) | keys.have(1, centre) & keys.have(0, end)
            fits &= keys.join_by(0, kinds)
        else:
            one, other = (
                [keys.join_by(side, kinds | kinds >> IN_RING) & keys.have(1 + side, end) for side in (0, 1)]
                for kinds, end in arms
            )
            fits = keys.have(0, centre) & (one[0] & other[1] | one[1] & other[0])
        return keys.first_column + np.flatnonzero(fits)


def _fields(keys: Rows, *widths: int) -> list[Rows]:
    """From the lowest bits up."""
    return [keys >> sum(widths[:at]) & (1 << width) - 1 for at, width in enumerate(widths)]


class SubstructureScreen:
    """Of one shard. What it remembers saves time, and changes no result."""

    def __init__(self, columns: Columns) -> None:
        self._columns = columns
        self._found: dict[Fragment, _Found] = {}

    @cached_property
    def _tables(self) -> _KeyTables:
        return _KeyTables(self._columns.keys)

    def passing(self, requirement: Requirement, among: Bitmap) -> Bitmap:
        """Some of `among`, with all that meet the requirement."""
        among = self._with_keys(requirement.keys, among)
        if count_in(among) * _SAVED > _LOOKING_UP * len(requirement.fragments):
            among = self._with_fragments(requirement.fragments, among)
        for choice in requirement.choices:
            if count_in(among) > _FEW_ROWS * len(choice):
                among = np.bitwise_or.reduce([np.zeros_like(among), *(self.passing(each, among) for each in choice)])
        return among

    def _with_keys(self, keys: Collection[int], among: Bitmap) -> Bitmap:
        columns = self._columns.find(sorted(keys))
        if len(columns) < len(keys):
            return np.zeros_like(among)
        rarest, count = columns[np.argsort(self._columns.counts[columns], kind="stable")], self._columns.rows
        for start in range(0, len(rarest), _KEYS_AT_ONCE):
            some, among, before = rarest[start : start + _KEYS_AT_ONCE], among.copy(), count
            listed = (self._columns.union(column) for column in some[~self._columns.is_bitmap[some], None])
            for bitmap in (*self._columns.bitmaps(some), *listed):
                among &= bitmap
            if not _FEW_ROWS < (count := count_in(among)) < _WORTH_GOING_ON * before:
                break
        return among

    def _with_fragments(self, fragments: Collection[Fragment], among: Bitmap) -> Bitmap:
        if len(self._found) > _MOST_REMEMBERED:
            self._found.clear()
            del self._tables
        found = {each.columns.tobytes(): each for each in map(self._look_up, fragments)}
        count = count_in(among)
        for key in sorted(found, key=lambda key: (found[key].share, key))[:_MOST_FRAGMENTS]:
            share, cost, columns = found[key]
            if count * (1 - share) * _SAVED > cost:
                count = count_in(among := among & self._columns.union(columns))
        return among

    def _look_up(self, fragment: Fragment) -> _Found:
        if fragment not in self._found:
            columns = self._tables.columns_of(fragment)
            counts, is_bitmap = self._columns.counts[columns], self._columns.is_bitmap[columns]
            listed = int(counts[~is_bitmap].sum())
            cost = _BITMAP * int(is_bitmap.sum()) + (listed and _LISTS + _LISTED_ROW * listed)
            self._found[fragment] = _Found(int(counts.sum()) / self._columns.rows, cost, columns)
        return self._found[fragment]
