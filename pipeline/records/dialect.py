"""How a file names its columns and spells its numbers."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

DecimalMark = Literal["point", "comma", "either", "unknown"]
"""`either` takes `1.200` for 1.2, as most files mean it. `unknown` takes neither that nor `1,200`."""


@dataclass(frozen=True)
class Dialect:
    """What stages need to know of the way in which a file words things."""

    aliases: Mapping[str, str] = field(default_factory=dict)
    """The file's own names for `smiles` and `id`."""
    decimal_marks: Mapping[str, DecimalMark] = field(default_factory=dict)
    usual_mark: DecimalMark = "either"
    """For the columns that are not listed, such as one that a stage has renamed."""
    has_inchi: bool = False
    """The structures are InChI, and become SMILES as they are read."""

    def decimal_mark(self, column: str) -> DecimalMark:
        return self.decimal_marks.get(column, self.usual_mark)

    def all_marks(self) -> set[DecimalMark]:
        return {self.usual_mark, *self.decimal_marks.values()}


def mark_for_all(marks: Iterable[DecimalMark]) -> DecimalMark:
    """Where they differ, only a number that each would read alike is read."""
    distinct = set(marks)
    return distinct.pop() if len(distinct) == 1 else "either" if distinct <= {"point", "either"} else "unknown"
