"""A record's text as its file has it is usually its cells in a row. Then the index need not store it as well."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from ..formats.parquet import row_texts
from ..records.arrays import literal
from ..records.tables import only_chunk
from ..records.unify import as_text

_SEPARATORS = "\t ,;|"


@dataclass(frozen=True)
class Template:
    """The columns with a separator between them, or else as a JSON object with these keys."""

    columns: list[str]
    separator: str | None = None
    keys: list[str] | None = None

    @classmethod
    def of(cls, first: pa.Table, text: str) -> Template | None:
        """From a table with the cells of one record."""
        cells = {name: as_text(only_chunk(first[name]))[0].as_py() for name in first.column_names}
        return next((each for each in _guesses(cells, text) if each.texts(first)[0].as_py() == text), None)

    def texts(self, table: pa.Table) -> pa.Array:
        columns = [as_text(only_chunk(table[name])) for name in self.columns]
        if self.keys is not None:
            return row_texts(self.keys, columns)
        return pc.binary_join_element_wise(*columns, literal(self.separator or ""))


def _guesses(cells: Mapping[str, str | None], text: str) -> Iterator[Template]:
    for separator in _SEPARATORS:
        unused = dict(cells)
        with suppress(StopIteration):
            yield Template([_take_name(unused, value) for value in text.split(separator)], separator)
    with suppress(ValueError, RecursionError):
        if isinstance(fields := json.loads(text), dict) and len(fields) == len(cells):
            yield Template(list(cells), keys=list(fields))


def _take_name(cells: dict[str, str | None], value: str) -> str:
    del cells[name := next(name for name, cell in cells.items() if cell == value)]
    return name
