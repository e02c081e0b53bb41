"""What is known of the records at some point of a job, before it runs."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count

from ..errors import UsageError

SOURCE_FILE, SOURCE_LINE = SOURCE_COLUMNS = "source_file", "source_line"


def numbered(name: str) -> Iterator[str]:
    """The name, and those that a column gets where it is taken."""
    return (f"{name}_{number}" if number > 1 else name for number in count(1))


def free_names(columns: Sequence[str], taken: Iterable[str]) -> dict[str, str]:
    """A column whose name is taken gets the first number that neither is taken nor belongs to another of them."""
    names, taken = {}, set(taken)
    for name in columns:
        names[name] = next(
            each for each in numbered(name) if each not in taken and (each == name or each not in columns)
        )
        taken.add(names[name])
    return names


def lacks_molecules(stage: str, source: str) -> str:
    return f"{source} has no molecules, so `{stage}` needs a `key`: the columns to compare"


@dataclass(frozen=True)
class Schema:
    source: str
    """Where they come from, for messages."""
    has_molecules: bool
    columns: tuple[str, ...]
    is_open: bool = False
    """There may be other columns too, as with SD tags or a user's function."""
    implied: tuple[str, ...] = ()
    """The descriptors that are columns only because a stage named them."""
    is_rewritten: bool = False
    """A user's function has chosen the columns, so `columns` has only those that were added since."""
    repeats_text: bool = False
    """Many rows may share one long text."""
    aliases: tuple[str, ...] = ()
    """The input's own names for `smiles` and `id`."""
    is_summed_up: bool = False
    """The rows are totals, or have come of totals, so they have no place in the input."""

    @property
    def lacks_column_names(self) -> bool:
        """They are known only once the records have been seen."""
        return self.is_open and (self.is_rewritten or not self.columns)

    def with_columns(self, *names: str | None) -> Schema:
        return replace(self, columns=tuple(dict.fromkeys((*self.columns, *filter(None, names)))))

    def adding(self, stage: str, name: str | None) -> Schema:
        if self.has_molecules and name == "smiles":
            raise UsageError(f"`{stage}` cannot put its values in place of a molecule's `smiles`")
        return self.with_columns(name)

    def stating(self, *names: str) -> Schema:
        """These columns are now there because the job asks for them."""
        return replace(self, implied=tuple(name for name in self.implied if name not in names)).with_columns(*names)

    def may_have(self, name: str) -> bool:
        """As far as is known."""
        from ..chem.descriptors import is_computable

        return name in (*self.columns, *self.aliases, *SOURCE_COLUMNS) or (self.has_molecules and is_computable(name))

    def naming(self, stage: str, names: Iterable[str]) -> Schema:
        """Refuse the names that cannot be columns. Those that the stage will compute are columns afterwards."""
        if not (new := [name for name in names if name not in self.columns]):
            return self
        from ..chem.descriptors import all_descriptors, is_computable

        computed = [name for name in new if self.has_molecules and is_computable(name)]
        sources = [name for name in new if name in SOURCE_COLUMNS and not self.is_summed_up]
        unknown = [name for name in new if name not in (*computed, *sources, *self.aliases)]
        if unknown and not self.is_open:
            known = (*(all_descriptors() if self.has_molecules else ()), *self.columns, *self.aliases)
            folded = {name.casefold(): name for name in known}
            nearest = difflib.get_close_matches(unknown[0].casefold(), folded, n=1)
            advice = f"did you mean `{folded[nearest[0]]}`?" if nearest else f"it has {', '.join(self.columns[:50])}"
            raise UsageError(f"`{stage}` names the column `{unknown[0]}`, which {self.source} lacks; {advice}")
        return replace(self, implied=(*self.implied, *computed)).with_columns(*computed, *sources)
