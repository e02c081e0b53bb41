"""Files of named queries: `SMARTS [name]` a line, or a table with a SMARTS column."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass

from ...chem.kekule import aromatic_spelling
from ...chem.query import Query, QueryLanguage
from ...errors import UsageError
from ...formats import decode_text
from ...storage.location import Location, StorageError

_QUERY_COLUMNS = ("smarts", "pattern", "query", "smiles")
_NAME_COLUMNS = ("name", "description", "label", "title", "id", "rule_id")
_SEPARATORS = "\t,;|"
_TITLE_LINES = 10
_LARGEST_FILE = 64 * 1024 * 1024


@dataclass(frozen=True)
class NamedQuery:
    text: str
    name: str
    line: int


def read_small_file(path: str) -> str:
    """A file that belongs to the job rather than to its input."""
    location = Location.of(path)
    try:
        data = location.read_if_present(_LARGEST_FILE + 1)
    except StorageError as error:
        raise UsageError(str(error)) from None
    if data is None:
        raise UsageError(f"cannot open {location.name}: no such file")
    if len(data) > _LARGEST_FILE:
        raise UsageError(f"{location.name} is over {_LARGEST_FILE >> 20} MB, too large for a file of settings")
    return decode_text(data)


def read_queries(path: str) -> tuple[NamedQuery, ...]:
    name = Location.of(path).name
    lines = io.StringIO(read_small_file(path), newline=None).readlines()
    try:
        table = _table_queries(lines, name)
    except csv.Error as error:
        raise UsageError(f"{name}: {error}") from None
    queries = tuple(_listed_queries(lines) if table is None else table)
    if not queries:
        raise UsageError(f"{name} holds no queries")
    return queries


def check_queries(queries: tuple[NamedQuery, ...], language: QueryLanguage, path: str) -> list[str]:
    """Refuse the first bad query, and warn of those in Kekulé form."""
    name = Location.of(path).name
    for query in queries:
        try:
            Query.parse(query.text, language)
        except UsageError as error:
            raise UsageError(f"{name}, line {query.line}: {error}") from None
    return [
        f"{name}, line {query.line}: {query.name} has an aromatic ring in Kekulé form, which as SMARTS does not "
        f"match it; write {aromatic}, or use --as smiles"
        for query in queries
        if language == "smarts" and (aromatic := aromatic_spelling(query.text))
    ]


def _listed_queries(lines: list[str]) -> Iterator[NamedQuery]:
    for number, line in enumerate(lines, 1):
        found = re.fullmatch(r"([^\s#]\S*(?: \|[^|]*\|)?)\s*(.*)", line.strip(), re.DOTALL)
        if found:
            yield NamedQuery(found[1], found[2] or found[1], number)


def _table_queries(lines: list[str], file_name: str) -> list[NamedQuery] | None:
    for header_line, line in enumerate(lines[:_TITLE_LINES]):
        for separator in _SEPARATORS:
            header = [cell.strip().lower() for cell in next(csv.reader([line], delimiter=separator), [])]
            if (column := _first_of(_QUERY_COLUMNS, header)) is not None:
                columns = column, _first_of(_NAME_COLUMNS, header), len(header)
                return list(_rows(lines, header_line + 1, separator, columns, file_name))
        if header_line == 0 and line.lower().split() in (["smarts", "name"], ["smiles", "name"]):
            return list(_listed_queries(["", *lines[1:]]))
    if file_name.lower().endswith(".csv"):
        return list(_rows(lines, 0, ",", (0, 1, None), file_name))
    return None


def _first_of(names: tuple[str, ...], header: list[str]) -> int | None:
    return next((header.index(name) for name in names if name in header), None)


def _rows(
    lines: list[str], start: int, separator: str, columns: tuple[int, int | None, int | None], file_name: str
) -> Iterator[NamedQuery]:
    query_column, name_column, width = columns
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
    for row in reader:
        cells = dict(enumerate(cell.strip() for cell in row))
        line = start + reader.line_num
        if not any(cells.values()) or cells[0].startswith("#"):
            continue
        if width is not None and any(row[width:]):
            raise UsageError(f"{file_name}, line {line}: more cells than the header has; quote a query with commas")
        text = cells.get(query_column, "")
        yield NamedQuery(text, (name_column is not None and cells.get(name_column)) or text, line)
