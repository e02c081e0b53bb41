"""Columns that have one value for a whole file, which the folders on its path give."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..records.arrays import from_numpy, text_array
from ..records.batch import Records
from .base import BlockData, Reader
from .wrapping import WrappingReader


@dataclass(frozen=True, kw_only=True)
class ConstantsReader(WrappingReader):
    constants: tuple[tuple[str, str | None], ...]

    @classmethod
    def around(cls, inner: Reader, constants: tuple[tuple[str, str | None], ...]) -> Reader:
        """A file's own column of such a name stands."""
        if not (new := tuple(each for each in constants if each[0] not in (*inner.columns, *inner.dialect.aliases))):
            return inner
        return cls(constants=new, **cls.fields_of(inner, [name for name, _ in new]))

    def describe(self) -> str:
        return ", ".join([self.inner.describe(), *(f"{name} from its folder" for name, _ in self.constants)])

    def parse(self, block: BlockData) -> Records:
        records = self.inner.parse(block)
        zeros = from_numpy(np.zeros(len(records), np.int64))
        records.declared = {name: text_array([value]).take(zeros) for name, value in self.constants}
        records.printed = records.printed and self.columns
        return records
