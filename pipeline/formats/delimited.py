"""Choose the reader for delimited text: that of a SMILES file, of a table of molecules, or of a plain table."""

import re
from dataclasses import replace

from ..errors import UsageError
from ..records.arrays import text_array
from ..records.dialect import Dialect
from .base import Reader, ReadOptions
from .bytes.sample import Sample
from .csv import TableReader
from .numbers import dialect_of
from .plain_tables import PlainTableReader
from .smi import SmilesReader
from .sniff.columns import Choice, choose_columns, choose_query_columns, distinct_names, find_column, holds_molecules
from .sniff.headers import with_header, without_subheadings
from .sniff.separators import OWN_SEPARATOR, plain_table, table_of_structures
from .sniff.tables import WHITE_SPACE, Table, cut
from .sniff.values import MOLECULES, QUERIES, spelling_in
from .spreadsheet import unguarded
from .structure_cells import notation_of
from .text import inspect_plain_text
from .unsupported import text_stranger, unreadable

_QUOTED_CELL = re.compile(rb'(?m)(?:^|\t)"[^\t]*"\r?(?:\t|$)')
_STARTS_QUOTED = re.compile(rb'(?m)^"[^\s"]+"[\t ]')


def inspect_delimited(sample: Sample, options: ReadOptions, hint: str | None = None) -> Reader:
    """`hint` is `smi`, `csv` or `tsv`. A file that is no table is plain text, if that will do for the job."""
    if kind := text_stranger(sample.data):
        raise unreadable(sample.file.name, options, kind)
    reader = _inspect_molecules(sample, hint, options)
    if reader is None and not options.insists_on_molecules():
        reader = _inspect_plain_table(sample, hint, options)
        if reader is None and options.expects != "columns":
            reader = inspect_plain_text(sample, options)
    if reader is None:
        raise unreadable(sample.file.name, options, _guess(sample))
    return reader


def _guess(sample: Sample) -> str:
    start = sample.data.strip()[:60].splitlines()[0].decode(errors="replace")
    return (
        f"text with no SMILES or molblock in its first lines (it starts with {start!r}); "
        "if it has some further on, give --format and --smiles-column; for plain text, --format text"
    )


def _inspect_molecules(sample: Sample, hint: str | None, options: ReadOptions) -> Reader | None:
    """None if there is no sign of molecules."""
    table = table_of_structures(sample, hint, options, MOLECULES)
    if not table.evidence and _STARTS_QUOTED.match(sample.data):  # as R writes a table
        table = max(table, with_header(cut(sample, " "), options, is_smiles_file=False), key=lambda t: t.evidence)
    if not table.rows:
        return SmilesReader(**sample.after(len(sample.data.splitlines())))
    # With no header, the first row stands in for the names: a header may not have been recognised as one.
    names = [*(table.header or next(iter(table.body), [])), *[""] * table.width][: table.width]
    if hint != "smi" and not holds_molecules(names, table.cells, options):
        return None
    if table.separator == WHITE_SPACE and not (hint or options.smiles_column or _is_no_prose(table)):
        return None
    if not table.header and not (table.structure_columns and (hint or _is_no_prose(table))):
        if hint == "smi" or not table.body:
            table = cut(sample, WHITE_SPACE)
        elif options.smiles_column is None and (hint is None or table.width == 1):
            return None
        elif options.smiles_column is None or not options.smiles_column.isdecimal():
            table = table.headed_by(table.rows.index(table.body[0]))
    return _reader(sample, table, hint, options)


def inspect_queries(sample: Sample, hint: str | None) -> Reader:
    table = table_of_structures(sample, hint, ReadOptions(), QUERIES)
    if not (table.header or table.evidence or hint in OWN_SEPARATOR):
        table = cut(sample, WHITE_SPACE, QUERIES)
    return _reader(sample, table, hint, ReadOptions())


def _inspect_plain_table(sample: Sample, hint: str | None, options: ReadOptions) -> Reader | None:
    if (table := plain_table(sample, hint, options)) is None:
        return None
    declared = [column.name for column in options.columns]
    given = declared if not table.header and len(declared) == table.width else _unguarded(table.names)
    names = distinct_names((name or f"column_{at + 1}" for at, name in enumerate(given)), reserved=())
    return PlainTableReader(
        format="tsv" if table.separator == "\t" else "csv",
        columns=tuple(names),
        dialect=dialect_of(dict(zip(names, table.cells, strict=True)), table.separator),
        separator=table.separator,
        header=tuple(table.names) if table.header else None,
        has_short_rows=_has_short_rows(table),
        choice=Choice(tuple(names), 0, names.index("id") if "id" in names else None),
        others=tuple(enumerate(names)),
        **sample.after(table.skipped_lines),
    )


def _is_no_prose(table: Table) -> bool:
    """Any prose has a line that starts with `I` or `No`."""
    if any(2 * sum(map(MOLECULES.spells, column)) >= len(table.body) for column in table.cells[:2]):
        return True
    return any(5 * sum(map(MOLECULES.is_certain, column)) >= len(table.body) for column in table.cells)


def _reader(sample: Sample, table: Table, hint: str | None, options: ReadOptions) -> Reader:
    columns = table.structure_columns if hint == "smi" and not table.header else []
    if len(columns) > 1 and columns[0] == 0 and columns[1] > 1 and not (options.smiles_column or options.id_column):
        options = replace(options, smiles_column="1")  # a SMILES, an id and more, as a .smi file has them
    if table.separator == WHITE_SPACE:
        return _white_space_reader(sample, table, options)
    if table.separator == "\t" and hint not in OWN_SEPARATOR:
        return _tabbed_reader(sample, table, hint, options)
    return _table_reader(sample, table, options, "tsv" if table.separator == "\t" else "csv")


def _table_reader(sample: Sample, table: Table, options: ReadOptions, format: str) -> TableReader:
    names = table.names if format == "smi" else _unguarded(table.names)
    if table.language is QUERIES:
        choice = choose_query_columns(sample.file.name, names, table.structure_columns)
    else:
        has_row_names = table.header and not names[0] and not all(map(str.isdecimal, filter(None, table.cells[0])))
        choice = choose_columns(sample.file.name, names, table.cells, options, 0 if has_row_names else None)
    table = without_subheadings(table, choice.structure_at, choice.id_at)
    numbers = dialect_of({name: table.cells[at] for at, name in choice.others()}, table.separator)
    is_smiles_file = format == "smi" and table.width == 2
    return TableReader(
        format=format,
        notation=notation_of(choice.spelling),
        columns=choice.columns(),
        dialect=choice.dialect(numbers),
        remark=None if is_smiles_file else choice.remark(),
        separator=table.separator,
        quoted=format != "smi",
        header=tuple(table.names) if table.header else None,
        has_short_rows=_has_short_rows(table),
        choice=choice,
        others=choice.others(),
        **sample.after(table.skipped_lines),
    )


def _has_short_rows(table: Table) -> bool:
    return any(len(row) < table.width for row in table.body[:-1])


def _unguarded(names: list[str]) -> list[str]:
    return list(unguarded(text_array(names)).to_pylist())


def _tabbed_reader(sample: Sample, table: Table, hint: str | None, options: ReadOptions) -> Reader:
    """Tabs in a file that is not called a table: a SMILES file, unless a header or more columns make it one."""
    has_quotes = _STARTS_QUOTED.search(sample.data) or (table.width > 2 and _QUOTED_CELL.search(sample.data))
    if (hint != "smi" and (table.header or has_quotes)) or _STARTS_QUOTED.match(sample.data):
        return _table_reader(sample, table, options, "tsv")
    has_loose_extensions = all(cell.startswith("|") or not cell for column in table.cells[1:2] for cell in column)
    is_wide = table.width > 2 and (table.header or (table.is_regular() and not has_loose_extensions))
    if is_wide or _structure_position(sample, table, options):
        return _table_reader(sample, table, options, "smi")
    tabbed = 2 * sum(len(row) > 1 and table.language.spells(row[0]) for row in table.body) >= len(table.body)
    return _smiles_reader(sample, table, 0, tabbed=tabbed)


def _smiles_reader(sample: Sample, table: Table, at: int, tabbed: bool = False) -> SmilesReader:
    """`at` is 0, or -1 where the structure is a line's last word."""
    names, has_inchi = table.names, spelling_in("", [row[at] for row in table.body]) == "inchi"
    aliases = Choice(tuple(names), -at, 1 + at).aliases() if table.header and len(names) == 2 else {}
    return SmilesReader(
        id_first=at < 0,
        tabbed=tabbed,
        header=names[at] or None,
        dialect=Dialect(aliases, has_inchi=has_inchi),
        **sample.after(table.skipped_lines),
    )


def _structure_position(sample: Sample, table: Table, options: ReadOptions) -> int:
    """Which cell of a SMILES file's line is the structure. Where two could be, the convention is the first."""
    names = table.header or [""] * max(2, table.width)
    id_at = options.id_column and find_column(sample.file.name, names, options.id_column, "--id-column")
    if options.smiles_column is not None:
        return find_column(sample.file.name, names, options.smiles_column, "--smiles-column")
    found = [at for at, name in enumerate(names) if table.language.names(name)] or table.structure_columns
    if id_at == 0:
        return next((at for at in found if at), 1)
    if 0 in found or not found or not any(table.cells[0]):
        return 0
    may_be_names = not table.header and all(map(str.isalpha, table.cells[found[0]]))
    return 0 if may_be_names and 2 * sum(map(table.language.spells, table.cells[0])) >= len(table.body) else found[0]


def _white_space_reader(sample: Sample, table: Table, options: ReadOptions) -> Reader:
    """More than two words on a line are one long id, unless a header, an option or the SMILES' place says otherwise."""
    is_inside = bool(table.structure_columns) and not {0, table.width - 1} & set(table.structure_columns)
    if table.width > 2 and (table.header or options.id_column or options.smiles_column not in (None, "1") or is_inside):
        spaced = with_header(cut(sample, " ", table.language), options, is_smiles_file=True)
        if spaced.width == table.width and spaced.is_regular():
            return _table_reader(sample, spaced, options, "smi")
    if table.width > 2 and options.id_column not in (None, "1", "2", *(table.header or [])[:2]):
        raise UsageError(
            f"{sample.file.name}: --id-column {options.id_column} cannot be used, because its lines do not all have "
            "the same columns; the id is all that a line has besides its SMILES"
        )

    def ends_of(row: list[str]) -> list[str]:
        return [row[0], *row[1:][-1:]]

    ends = replace(table, rows=list(map(ends_of, table.rows)), header=table.header and ends_of(table.header))
    return _smiles_reader(sample, ends, -1 if _structure_position(sample, ends, options) else 0)
