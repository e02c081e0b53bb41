"""Find the header among a file's first rows. A bad record must not pass for one, so it takes positive signs."""

import re
from collections import Counter

from .base import ReadOptions
from .columns import is_certain_smiles, is_smiles, names_id, names_smiles, names_structure, smiles_by_content

Row = list[str]

_MISSING = ("n/a", "na", "nan", "none", "null", "unknown", "error", "invalid")
_WORDY = re.compile(r"[^\W\d][^\d=\[\]]*\d*")
_DIGIT = re.compile(r"\d")
_ROW_NUMBER_NAMES = ("N", "No")  # which also read as SMILES


def is_comment(row: Row) -> bool:
    return row[0] == "#" or row[0].startswith("# ") or (row[0].startswith("#") and not any(map(is_smiles, row)))


def commonest_width(rows: list[Row]) -> int:
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width], width), default=0)


def columns_of(rows: list[Row], width: int) -> list[list[str]]:
    return [[row[at] for row in rows if at < len(row)] for at in range(width)]


def find_header(rows: list[Row], options: ReadOptions, *, by_words: bool, any_names: bool) -> int | None:
    """A header stands above the first molecule, and what stands above a header is a title.

    `by_words` says that the rows were cut at white space, and `any_names` that unknown column names may count too.
    """
    wanted = {name.casefold() for name in (options.smiles_column, options.id_column) if name and not name.isdecimal()}
    known, top = [], len(rows)
    for at, row in enumerate(rows):
        if not _is_prose(row, by_words) and _has_known_names(row, wanted):
            known.append(at)
        elif any(map(is_smiles, row)) and not (by_words and is_comment(row)):
            top = at
            break
    if known:
        # The last of those that fit best, though a header that repeats counts where it first stands.
        return rows.index(rows[max(known, key=lambda at: (*_fit(rows[at], rows[at + 1 :]), at))])
    if any_names:
        return next((at for at in reversed(range(top)) if _differs_from_data(rows[at], rows[top:])), None)
    return None


def _is_prose(row: Row, by_words: bool) -> bool:
    if by_words:
        return row[0] == "#" or not any(map(names_structure, (*row[:2], row[-1])))
    return row[0].startswith("# ") and len(row[0].split()) > 2


def _has_known_names(row: Row, wanted: set[str]) -> bool:
    if is_smiles(row[0]) and row[0] not in _ROW_NUMBER_NAMES:
        return False
    names = [cell.casefold() for cell in row]
    if "smiles" in names:
        return True
    if any(is_certain_smiles(cell) and not cell.isalpha() for cell in row):
        return False
    if any(map(names_smiles, row)) or wanted.intersection(names) or (len(row) == 1 and names_structure(row[0])):
        return True
    structures = {at for at, name in enumerate(names) if names_structure(name) or "smiles" in name}
    return bool(structures) and any(names_id(cell) and structures != {at} for at, cell in enumerate(row))


def _fit(row: Row, below: list[Row]) -> tuple[bool, bool]:
    return len(row) == commonest_width(below), any(map(names_smiles, row))


def _differs_from_data(row: Row, below: list[Row]) -> bool:
    """A word stands above the SMILES, and another above numbers or numbered ids."""
    if len(row) != commonest_width(below) or is_comment(row):
        return False
    cells = columns_of(below, len(row))
    smiles = set(smiles_by_content(cells))
    if not smiles or not all(_WORDY.fullmatch(row[at]) and row[at].lower() not in _MISSING for at in smiles):
        return False
    return len(smiles) > 1 or any(_heads(row[at], cells[at]) for at in range(len(row)) if at not in smiles)


def _heads(name: str, column: list[str]) -> bool:
    return names_id(name) or bool(name and not _DIGIT.search(name) and all(map(_DIGIT.search, column)))
