"""Work out whether delimited text is a SMILES file or a table, and which of its columns are which."""

import re
from dataclasses import replace

from ..errors import UsageError
from .arrays import text_array
from .base import Layout, ReadOptions
from .columns import (
    choose_columns,
    find_column,
    holds_molecules,
    is_smiles,
    names_smiles,
    other_columns,
    smiles_by_content,
)
from .csv import TableLayout
from .formulas import unguarded
from .headers import is_comment
from .readings import WHITE_SPACE, Reading, read_with, readings_of
from .sample import Sample
from .smi import SmilesLayout

_QUOTED_CELL = re.compile(rb'(?m)(?:^|\t)"[^\t]*"\r?(?:\t|$)')
_QUOTED_SMILES = re.compile(rb'(?m)^"[^\s"]+"\t')


def inspect_tabular(sample: Sample, hint: str | None, options: ReadOptions) -> Layout | None:
    """Take the first reading under which about as many rows show a SMILES as under any. None if there is no sign."""
    readings = readings_of(sample, hint, options)
    most = max(reading.evidence for reading in readings)
    best = next(reading for reading in readings if 3 * reading.evidence >= 2 * most)
    if not best.rows:
        return SmilesLayout(**sample.after(len(sample.data.splitlines())))
    if hint != "smi" and not _shows_molecules(best, options):
        return None
    if not (best.header or smiles_by_content(best.cells)) or (hint is None and not best.is_convincing()):
        if hint == "smi" or not best.body:
            best = next(reading for reading in readings if reading.separator == WHITE_SPACE)
        elif options.smiles_column is None and (hint is None or best.width == 1):
            return None
        elif options.smiles_column is None or not options.smiles_column.isdecimal():
            best = replace(best, header_at=next(at for at, row in enumerate(best.rows) if not is_comment(row)))
    if best.separator == WHITE_SPACE:
        return _white_space_layout(sample, best, options)
    if best.separator == "\t" and hint not in ("csv", "tsv"):
        return _tabbed_layout(sample, best, hint, options)
    return _table_layout(sample, best, options, "tsv" if best.separator == "\t" else "csv")


def _shows_molecules(reading: Reading, options: ReadOptions) -> bool:
    """With no header, the first row stands in for the names: a header may not have been recognised as one."""
    names = [*(reading.header or next(iter(reading.body), [])), *[""] * reading.width][: reading.width]
    return holds_molecules(names, reading.cells, options)


def _table_layout(sample: Sample, reading: Reading, options: ReadOptions, format: str) -> TableLayout:
    header = reading.header and reading.header[: reading.width]
    names = header or [f"column_{at + 1}" for at in range(reading.width)]
    if header and format != "smi":
        names = unguarded(text_array(header)).to_pylist()
    smiles_at, id_at = choose_columns(sample.file.name, names, reading.cells, options, headed=bool(header))
    others = other_columns(names, smiles_at, id_at)
    return TableLayout(
        format=format,
        columns=("smiles", "id", *(name for _, name in others)),
        separator=reading.separator,
        quoted=format != "smi",
        header=tuple(header) if header else None,
        width=reading.width,
        smiles_at=smiles_at,
        id_at=id_at,
        others=others,
        **sample.after(reading.skipped_lines),
    )


def _tabbed_layout(sample: Sample, reading: Reading, hint: str | None, options: ReadOptions) -> Layout:
    """Tabs in a file that is not called a table: a SMILES file, unless a header or more columns make it one."""
    if hint != "smi" and (reading.header or (reading.width > 2 and _QUOTED_CELL.search(sample.data))):
        return _table_layout(sample, reading, options, "tsv")
    if reading.width > 2 and (reading.header or (reading.is_regular() and not _has_loose_extensions(reading))):
        return _table_layout(sample, reading, options, "smi")
    if _smiles_position(sample, reading, options):
        return _table_layout(sample, reading, options, "smi")
    if _QUOTED_SMILES.search(sample.data):
        return _table_layout(sample, reading, options, "tsv")
    tabbed = 2 * sum(bool(row[0]) for row in reading.body) >= len(reading.body)
    header = reading.header and reading.header[0]
    return SmilesLayout(tabbed=tabbed, header=header or None, **sample.after(reading.skipped_lines))


def _has_loose_extensions(reading: Reading) -> bool:
    """Whether the second column is only the `|...|` of CXSMILES."""
    return all(row[1].startswith("|") or not row[1] for row in reading.body)


def _smiles_position(sample: Sample, reading: Reading, options: ReadOptions) -> int:
    """Which cell of a SMILES file's line is the SMILES. Where two could be, the convention is the first."""
    header = reading.header or []
    names = header or [f"column_{at + 1}" for at in range(max(2, reading.width))]
    id_at = options.id_column and find_column(sample.file.name, names, options.id_column, "--id-column")
    if options.smiles_column is not None:
        return find_column(sample.file.name, names, options.smiles_column, "--smiles-column")
    found = [at for at, name in enumerate(header) if names_smiles(name)] or smiles_by_content(reading.cells)
    if id_at == 0:
        return next((at for at in found if at), 1)
    if 0 in found or not found or not any(reading.cells[0]):
        return 0
    may_be_names = not header and all(map(str.isalpha, reading.cells[found[0]]))
    return 0 if may_be_names and all(map(is_smiles, reading.cells[0])) else found[0]


def _white_space_layout(sample: Sample, reading: Reading, options: ReadOptions) -> Layout:
    header = reading.header
    if reading.width > 2 and _is_space_table(reading, options):
        spaced = read_with(" ", sample, "smi", options)
        if spaced.width == reading.width and spaced.is_regular():
            return _table_layout(sample, spaced, options, "smi")
    if reading.width > 2 and options.id_column not in (None, "1", "2", *(header or [])[:2]):
        raise UsageError(
            f"{sample.file.name}: --id-column {options.id_column} cannot be used, because its lines do not all have "
            "the same columns; the id is all that a line has besides its SMILES"
        )
    first_and_last = replace(reading, rows=[[row[0], *row[1:][-1:]] for row in reading.rows])
    id_first = _smiles_position(sample, first_and_last, options) > 0
    name = header and header[-1 if id_first else 0]
    return SmilesLayout(id_first=id_first, header=name or None, **sample.after(reading.skipped_lines))


def _is_space_table(reading: Reading, options: ReadOptions) -> bool:
    """More than two words on a line are one long id, unless a header, an option or the SMILES' place says otherwise."""
    if reading.header or options.id_column or options.smiles_column not in (None, "1"):
        return True
    found = smiles_by_content(reading.cells)
    return bool(found) and not {0, reading.width - 1} & set(found)
