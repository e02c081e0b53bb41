"""How a file names its columns and spells its numbers."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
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
    """For the columns that are not listed, such as one that a function has made."""
    has_inchi: bool = False
    """The structures are InChI, and become SMILES as they are read."""

    def decimal_mark(self, column: str) -> DecimalMark:
        return self.decimal_marks.get(column, self.usual_mark)

    def renamed(self, old_names: Mapping[str, str]) -> "Dialect":
        """Once the columns with these new names have the values of those with the old."""
        marks = {new: self.decimal_mark(old) for new, old in old_names.items() if new != old}
        return replace(self, decimal_marks={**self.decimal_marks, **marks})

    def joined(self, own: Iterable[str], marks: Mapping[str, DecimalMark]) -> "Dialect":
        """With another file's columns. A column that is made later may have come of either file."""
        usual = mark_for_all([self.usual_mark, *marks.values()])
        kept = {name: self.usual_mark for name in own if usual != self.usual_mark}
        return replace(self, decimal_marks={**kept, **self.decimal_marks, **marks}, usual_mark=usual)

    def all_marks(self) -> set[DecimalMark]:
        return {self.usual_mark, *self.decimal_marks.values()}


def mark_for_all(marks: Iterable[DecimalMark]) -> DecimalMark:
    """Where they differ, only a number that each would read alike is read."""
    distinct = set(marks)
    return distinct.pop() if len(distinct) == 1 else "either" if distinct <= {"point", "either"} else "unknown"
