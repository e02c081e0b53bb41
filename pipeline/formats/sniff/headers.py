"""Find the header among a table's first rows. A bad record must not pass for one, so that takes positive signs."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from enum import IntEnum

from ..base import ReadOptions
from ..numbers import is_number
from .names import hints_at_structure, id_rank, names_molecule
from .tables import WHITE_SPACE, Row, Table, columns_of, commonest_width, used_width

_WORDY = re.compile(r"[^\W\d][^\d=\[\]]*\d*")
_DIGIT = re.compile(r"\d")
_MISSING = ("n/a", "na", "nan", "nd", "n.d.", "none", "null", "unknown", "error", "invalid")


class _Sign(IntEnum):
    NONE = 0
    NAME = 1
    """A cell names a structure column."""
    HEADING = 2
    """A heading stands right above the structures."""


def with_header(table: Table, options: ReadOptions, *, is_smiles_file: bool) -> Table:
    """The header is the last row that best reads as one above the first record. What stands above it is a title."""
    wanted = {name.casefold() for name in (options.smiles_column, options.id_column) if name and not name.isdecimal()}
    needs_known_names = table.separator in (WHITE_SPACE, " ") or (is_smiles_file and table.separator == "\t")

    def is_known(name: str) -> bool:
        return table.language.names(name) or name.casefold() in wanted

    best, best_sign = table, _Sign.NONE
    for at, row in enumerate(table.rows):
        if best.header and _is_record(row, best):
            break
        is_hopeless = not table.structure_columns and not any(is_known(name) for name in row)
        readings = [] if is_hopeless or row == best.header else _readings(table, at)
        signs = [_sign(reading, is_known, needs_known_names) for reading in readings]
        if any(signs) and max(signs) >= best_sign:
            best, best_sign = readings[signs.index(max(signs))], max(signs)
        elif any(map(table.language.spells, row)) and not table.is_comment(row):
            break
    return best


def _is_record(row: Row, table: Table) -> bool:
    return any(table.language.spells(row[at]) for at in table.structure_columns if at < len(row))


def _readings(table: Table, at: int) -> list[Table]:
    """The ways in which this row could be the header."""
    row = table.rows[at]
    if table.separator == WHITE_SPACE and row[0] == "#":
        return []
    headed = table.headed_by(at)
    lacks_one_cell = table.structure_columns and len(row) + 1 in (
        commonest_width(headed.body, each) for each in (len, used_width)
    )
    return [headed, table.headed_by(at, row_names=True)] if lacks_one_cell else [headed]


def _sign(table: Table, is_known: Callable[[str], bool], needs_known_names: bool) -> _Sign:
    header, language = table.header or [], table.language
    headings = [header[at] for at in table.structure_columns]
    if any(is_known(name) or names_molecule(name) for name in headings):
        return _Sign.HEADING
    is_hinted, is_as_written = any(map(hints_at_structure, headings)), header == table.rows[table.start - 1]
    fits = is_as_written and len(header) == commonest_width(table.body)
    if headings and (is_hinted or fits) and _differs_from_records(table, headings, needs_known_names):
        return _Sign.HEADING
    ends = (*header[:2], header[-1]) if table.separator == WHITE_SPACE else header
    has_structure = language.spells(header[0]) or any(map(language.is_certain, header))
    return _Sign.NAME if is_as_written and any(map(is_known, ends)) and not has_structure else _Sign.NONE


def _differs_from_records(table: Table, headings: Row, needs_known_names: bool) -> bool:
    """Words stand above the structures, and the other columns give a second sign."""
    if not all(_is_word(name) and _WORDY.fullmatch(name) and not table.language.spells(name) for name in headings):
        return False
    others = [at for at in range(table.width) if at not in table.structure_columns]
    is_hinted = any(map(hints_at_structure, headings))
    names_id = any(id_rank(table.names[at]) is not None for at in others)
    if needs_known_names or table.is_comment(table.names):
        return is_hinted and names_id
    heads_numbers = any(_is_word_above_numbers(table.names[at], table.cells[at]) for at in others)
    has_no_digit = not any(_DIGIT.search(table.names[at]) for at in others)
    return len(headings) > 1 or names_id or heads_numbers or (is_hinted and has_no_digit)


def _is_word(cell: str) -> bool:
    return bool(cell) and cell.lower() not in _MISSING


def _is_word_above_numbers(cell: str, column: list[str]) -> bool:
    values = list(filter(None, column))
    return _is_word(cell) and not _DIGIT.search(cell) and bool(values) and all(map(_DIGIT.search, values))


def without_subheadings(table: Table, structure_at: int, id_at: int | None) -> Table:
    """Rows of units or types below the header have no structure and no id, and words where the records have numbers."""

    def is_nameless(row: Row) -> bool:
        return not any(row[at] for at in (structure_at, id_at) if at is not None and at < len(row))

    rows, start = table.rows, table.start
    first = next((at for at in range(start, len(rows)) if not is_nameless(rows[at])), len(rows))
    cells = columns_of(rows[first:], table.width)
    cells = cells[:1] if id_at is None else cells  # with no id to go by, the row must be labelled as a heading is
    while table.header and start < first and any(map(_is_word_above_numbers, rows[start], cells)):
        start += 1
    return replace(table, start=start)


def with_plain_header(table: Table, options: ReadOptions) -> Table:
    """Titles and comments are narrower than the table."""
    rows = table.rows
    if not rows:
        return table
    usual, width = Counter(map(used_width, rows)).most_common(1)[0][0], commonest_width(rows)
    at = next(
        at
        for at, row in enumerate(rows)
        if used_width(row) >= usual or (len(row) == width and 2 * used_width(row) > usual + 1)
    )
    if _is_plain_header(rows[at], rows[at + 1 :], options):
        return table.headed_by(at)
    if at and len(rows[at - 1]) + 1 == width > 2 and table.ends[at] == table.ends[at - 1] + 1:
        return table.headed_by(at - 1, row_names=True)
    return table


def _is_plain_header(row: Row, below: list[Row], options: ReadOptions) -> bool:
    declared = [column.name for column in options.columns]
    if set(row) & {*declared, *options.named}:
        return True
    if len(declared) == len(row):
        return False
    numeric = [at for at, cells in enumerate(columns_of(below, len(row))) if cells and all(map(is_number, cells))]
    return not numeric or not all(is_number(row[at]) for at in numeric)
