"""Choose the columns that hold the structure and the id, and name the others."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ...errors import MolbagError, UsageError
from ...records.dialect import Dialect
from ..base import ReadOptions
from ..structure_cells import Spelling
from .names import (
    WEAKEST_ID,
    hints_at_structure,
    id_rank,
    names_bystander,
    names_smarts,
    names_structure,
    subject,
    words,
)
from .values import MOLECULES, QUERY_NAMES, Cells, spelling_in

_OWN_RESULTS = ("scaffold", "word")
_QUERY_LABELS = ("name", "description", "label", "title", "id", "rule id")
_LAST_RESORT = 2
_BY_DETAIL: tuple[Spelling, ...] = ("smiles", "molblock", "inchi")


class NoSuchColumnError(UsageError):
    pass


class NoStructuresError(MolbagError):
    pass


@dataclass(frozen=True)
class Choice:
    """Which of a table's columns are the structure and the id."""

    names: tuple[str, ...]
    structure_at: int
    id_at: int | None
    spelling: Spelling = "smiles"

    def others(self) -> tuple[tuple[int, str], ...]:
        """The position and name of each remaining column. An InChI remains, as the SMILES is only made from it."""
        taken = (self.id_at,) if self.spelling == "inchi" else (self.structure_at, self.id_at)
        places = [at for at in range(len(self.names)) if at not in taken]
        return tuple(zip(places, distinct_names(self.names[at] or f"column_{at + 1}" for at in places), strict=True))

    def columns(self) -> tuple[str, ...]:
        return ("smiles", "id", *(name for _, name in self.others()))

    def aliases(self) -> dict[str, str]:
        """The file's own names for `smiles` and `id`."""
        taken = {self.structure_at: "smiles", self.id_at: "id"}
        names = {self.names[at] or f"column_{at + 1}": name for at, name in taken.items() if at is not None}
        return {own: name for own, name in names.items() if own not in self.columns()}

    def dialect(self, numbers: Dialect | None = None) -> Dialect:
        """`numbers` has the decimal marks, in a format that spells numbers as text."""
        return replace(numbers or Dialect(), aliases=self.aliases(), has_inchi=self.spelling == "inchi")

    def describe(self) -> str:
        noun = {"smiles": "SMILES", "inchi": "InChI", "molblock": "molblocks"}[self.spelling]
        ids = "no ids" if self.id_at is None else f"id in {self._name(self.id_at)}"
        return f"{noun} in {self._name(self.structure_at)}, {ids}"

    def remark(self) -> str | None:
        """What was chosen, unless there was nothing to choose."""
        called = [self.names[at].casefold() for at in (self.structure_at, self.id_at) if at is not None]
        return None if called == ["smiles", "id"] or len(self.names) == 1 else self.describe()

    def _name(self, at: int) -> str:
        return repr(self.names[at]) if self.names[at] else f"column {at + 1}"


def holds_molecules(names: Sequence[str], cells: Cells, options: ReadOptions) -> bool:
    """For a job that can do without them, it takes a name or clear cases: `CN` and `NO` may be countries."""
    if options.insists_on_molecules() or any(map(names_structure, names)):
        return True
    unclaimed = (pair for pair in zip(names, cells, strict=True) if pair[0] not in (*options.named, *_OWN_RESULTS))
    return any(_is_of_structures(name, list(filter(None, column))) for name, column in unclaimed)


def _is_of_structures(name: str, values: list[str]) -> bool:
    if MOLECULES.spells(name) and 2 * sum(map(MOLECULES.spells, values)) > len(values):  # it is no name, but a value
        return True
    counts = MOLECULES.spells if hints_at_structure(name) else MOLECULES.is_certain
    return 0 < len(values) <= 5 * sum(map(counts, values))


def choose_columns(
    file: str, names: Sequence[str], cells: Cells, options: ReadOptions, index_at: int | None = None
) -> Choice:
    """Without a header, all names are empty. `index_at` is the column that labels the rows, as pandas and R have it."""
    id_at = None if options.id_column is None else find_column(file, names, options.id_column, "--id-column")
    if options.smiles_column is not None:
        structure_at = find_column(file, names, options.smiles_column, "--smiles-column")
    else:
        structure_at = _only(file, names, _structure_columns(names, cells, id_at))
    if id_at is None and any(names):
        id_at = choose_id(names, cells, structure_at, index_at)
    elif id_at is None:
        filled = (at for at, column in enumerate(cells) if any(column) or len(cells) == 2)
        id_at = next((at for at in filled if at != structure_at), None)
    return Choice(tuple(names), structure_at, id_at, spelling_in(names[structure_at], cells[structure_at]))


def choose_query_columns(file: str, names: Sequence[str], by_content: Sequence[int]) -> Choice:
    """With no header, the convention is that the query comes first."""

    def called(wanted: str) -> list[int]:
        return [at for at, name in enumerate(names) if words(name) == wanted]

    if not any(names):
        query_at = next(iter(by_content), 0)
        return Choice(tuple(names), query_at, next((at for at in range(len(names)) if at != query_at), None))
    smarts = [at for at, name in enumerate(names) if names_smarts(name)]
    found = next(filter(None, [called("smarts"), smarts, *map(called, QUERY_NAMES), by_content]), [0])
    if len(found) > 1:
        raise UsageError(f"{file}: the queries could be in {_choices(names, found)}; call the right one `smarts`")
    labels = [
        *(at for wanted in _QUERY_LABELS for at in called(wanted)),
        *(at for at, name in enumerate(names) if words(name).endswith(" name")),
    ]
    return Choice(tuple(names), found[0], next(iter(labels), None))


def _structure_columns(names: Sequence[str], cells: Cells, id_at: int | None) -> list[int]:
    """The columns that fit best. There are several where the names do not settle it."""
    if plain := _called(names, "smiles"):
        return plain
    usable = [at for at, name in enumerate(names) if not _is_of_flags(name, cells[at])]
    found = [at for at in usable if names_structure(names[at]) or MOLECULES.may_fill(cells[at])]
    found = [at for at in found if at != id_at] or found
    found = found or [at for at in MOLECULES.columns_in(cells) if at in usable]
    found = found or [at for at in usable if "smiles" in names[at].casefold()]
    found = [at for at in found if not any(_is_spelled_better(other, at, names, cells) for other in found)]
    ranks = [_structure_rank(names[at], cells[at]) for at in found]
    best = [at for at, rank in zip(found, ranks, strict=True) if rank == min(ranks)]
    unseen = [at for at, name in enumerate(names) if hints_at_structure(name) and cells[at] and not any(cells[at])]
    return sorted({*best, *unseen}) if min(ranks, default=0) == _LAST_RESORT else best


def _is_of_flags(name: str, column: Sequence[str]) -> bool:
    """Single letters under a name that says nothing, though `B` is borane too."""
    return (
        bool(name) and not hints_at_structure(name) and all(len(text) == 1 for text in filter(MOLECULES.spells, column))
    )


def _is_spelled_better(better: int, at: int, names: Sequence[str], cells: Cells) -> bool:
    """Whether one column has the same molecules as the other, as `Ligand SMILES` has those of `Ligand InChI`."""
    ours, theirs = (spelling_in(names[place], cells[place]) for place in (better, at))
    if _BY_DETAIL.index(ours) >= _BY_DETAIL.index(theirs) or any(cells[better]) < any(cells[at]):
        return False
    if names[better] and subject(names[at]) == subject(names[better]):
        return True
    from ...chem.sniff import heavy_atoms_in

    pairs = [pair for pair in zip(cells[better], cells[at], strict=False) if all(map(MOLECULES.spells, pair))]
    return 2 * sum(heavy_atoms_in(one) == heavy_atoms_in(other) for one, other in pairs) > len(pairs) or not pairs


def _structure_rank(name: str, column: Sequence[str]) -> int:
    if names_structure(name) and not subject(name):
        return 0
    is_doubtful = not (hints_at_structure(name) or MOLECULES.clearly_fills(column))
    return _LAST_RESORT if is_doubtful or names_bystander(name) else 1


def choose_id(names: Sequence[str], cells: Cells, structure_at: int | None, index_at: int | None = None) -> int | None:
    """The column that most surely names the molecule, and of equals the leftmost."""
    if plain := [at for at in _called(names, "id") if at != structure_at]:
        return plain[0]
    ranks: dict[int, float] = {} if index_at in (None, structure_at) else {index_at or 0: WEAKEST_ID - 0.5}
    for at, name in enumerate(names):
        if at != structure_at and (rank := id_rank(name)) is not None:
            molecules = len(cells[at] if structure_at is None else set(cells[structure_at]))
            ranks[at] = _rank_by_values(rank, cells[at], molecules)
    return min(ranks, key=lambda at: (ranks[at], at), default=None)


def _rank_by_values(rank: int, ids: Sequence[str], molecules: int) -> float:
    """An id that different molecules share is that of something else, unless its name says otherwise."""
    if ids and not any(ids):
        return 2 * WEAKEST_ID + rank
    is_shared = rank > 0 and 4 * len(set(ids)) < 3 * molecules
    return max(rank, WEAKEST_ID - 1 / (2 + rank)) if is_shared else rank


def find_column(file: str, names: Sequence[str], wanted: str, flag: str) -> int:
    """By its name, in any letter case, or by its number from 1."""
    names = [name or f"column_{at + 1}" for at, name in enumerate(names)]
    if found := _called(names, wanted):
        return found[0]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    raise NoSuchColumnError(f"{file}: {flag} {wanted} is not one of its columns, which are {listed(names)}")


def _called(names: Sequence[str], wanted: str) -> list[int]:
    exact = [at for at, name in enumerate(names) if name == wanted]
    return exact or [at for at, name in enumerate(names) if name.strip().casefold() == wanted.strip().casefold()]


def _only(file: str, names: Sequence[str], candidates: list[int]) -> int:
    if not candidates:
        raise NoStructuresError(
            f"{file}: no column seems to hold the SMILES, InChI or molblocks; if one does, name it with "
            f"--smiles-column. The columns are {listed(names)}"
        )
    if len(candidates) > 1:
        choices = _choices(names, candidates)
        raise UsageError(f"{file}: the structures could be in {choices}; choose one with --smiles-column")
    return candidates[0]


def _choices(names: Sequence[str], places: Sequence[int]) -> str:
    return " or ".join(f"column {at + 1}" + f" ({names[at]!r})" * bool(names[at]) for at in places[:10])


def listed(names: Sequence[str], most: int = 50) -> str:
    return ", ".join(repr(name[:80]) for name in names[:most]) + ", ..." * (len(names) > most) or "none"


def distinct_names(names: Iterable[str], reserved: Sequence[str] = ("smiles", "id")) -> list[str]:
    """Number the names that repeat, or that clash with `smiles` and `id`: `id_2`, `id_3`."""
    names = list(names)
    taken = {*reserved, *names}
    if len(taken) == len(names) + len(reserved):
        return names
    last_number = dict.fromkeys(reserved, 1)
    for at, name in enumerate(names):
        if name in last_number:
            while names[at] in taken:
                last_number[name] += 1
                names[at] = f"{name}_{last_number[name]}"
            taken.add(names[at])
        last_number.setdefault(name, 1)
    return names
