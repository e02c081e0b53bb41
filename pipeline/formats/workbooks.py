"""Excel workbooks. Each sheet is read as the tab-separated text that it would be saved as."""

from __future__ import annotations

import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, time
from functools import partial
from itertools import chain, islice
from typing import IO, Any, NamedTuple

import numpy as np

from ..errors import MolbagError
from .archives import unzipped_size
from .base import Reader
from .bytes.readable import ReadableFile
from .cells import Grid
from .csv import TableReader
from .members import member

LARGEST_WORKBOOK = 500_000_000
_MOST_ROWS = 1 << 20
_ROWS_AT_ONCE = 200


class Sheet(NamedTuple):
    title: str
    is_hidden: bool
    file: ReadableFile


def is_workbook(archive: zipfile.ZipFile) -> bool:
    return "xl/workbook.xml" in archive.namelist()


@contextmanager
def _damage_named(file: ReadableFile) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # of styles and extensions, which are not needed
            yield
    except MolbagError:
        raise
    except Exception as error:  # noqa: BLE001 - the library lets any failure of its parsers through
        raise MolbagError(f"{file.name}: the workbook is damaged ({error}); save it again") from None


def sheets_of(file: ReadableFile, archive: zipfile.ZipFile, source: IO[bytes]) -> list[Sheet]:
    import openpyxl

    if (size := unzipped_size(archive)) > LARGEST_WORKBOOK:
        raise MolbagError(
            f"{file.name} expands to {size // 1_000_000:,} MB, and a workbook may have at most "
            f"{LARGEST_WORKBOOK // 1_000_000} MB; save the sheet as CSV"
        )
    wording = partial(_damage_named, file)
    with wording():
        book = openpyxl.load_workbook(source, read_only=True, data_only=True, keep_links=False)
    return [
        Sheet(
            sheet.title,
            sheet.sheet_state != "visible",
            member(f"{file.name}/{sheet.title}", _text(sheet), None, wording),
        )
        for sheet in book.worksheets
    ]


def _text(sheet: Any) -> Iterator[bytes]:
    sheet.reset_dimensions()  # many programs state them wrongly, which would cut off rows
    rows = map(_cells, islice(sheet.iter_rows(values_only=True), _MOST_ROWS))
    first = list(islice(rows, _ROWS_AT_ONCE))
    width = max(map(len, first), default=0)
    lines = (_line([*row, *[""] * (width - len(row))]) for row in chain(first, rows))
    while text := "".join(islice(lines, _ROWS_AT_ONCE)):
        yield text.encode(errors="replace")


def _cells(values: Iterable[object]) -> list[str]:
    cells = list(map(_spelled, values))
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _spelled(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float():
            return f"{value:.15g}"  # all that Excel shows; it stores 0.3 as 0.30000000000000004
        case datetime() if value.time() == time():
            return value.date().isoformat()
    text = str(value).replace("_x000D_", "")
    return text if "\n" in text else text.strip()


def _line(cells: list[str]) -> str:
    line = "\t".join(cells)
    if line.count("\t") >= len(cells) or any(mark in line for mark in '"\r\n'):
        line = "\t".join(cell and '"' + cell.replace('"', '""') + '"' for cell in cells)
    return line + "\n"


def by_rows(reader: Reader, sheet: ReadableFile) -> Reader:
    """A record's place in a sheet is its row, however many lines the cells above it have."""
    if not isinstance(reader, TableReader):
        return reader
    above = np.frombuffer(sheet.open().read(reader.offset), np.uint8)
    return replace(reader, counts_rows=True, first_line=len(Grid.of(above, ord(reader.separator), quoted=True)) + 1)
