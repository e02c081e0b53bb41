"""Work out how a SMILES file or a table is laid out: its separator, title, header and columns."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..errors import UsageError
from .arrays import text_array
from .base import Layout, ReadOptions
from .cells import Grid
from .columns import (
    choose_columns,
    find_column,
    is_certain_smiles,
    is_smiles,
    names_id,
    names_smiles,
    names_structure,
    other_columns,
    smiles_by_content,
)
from .csv import TableLayout
from .encoding import as_utf8
from .formulas import unguarded
from .sample import Sample
from .scan import ending_in_newline
from .smi import SmilesLayout

_ROWS_SEEN = 40
_LINES_SEEN = 1000
_WORD = re.compile(r"\S+(?:\s+\|[^|]*\|(?!\S))?")  # a CXSMILES counts as one
_EXTENSION = re.compile(r"\S\s\|[^\s|][^|]*\|")
_NAME = re.compile(r"[^\W\d][^\d=\[\]]*")
_NUMBERED = re.compile(r".*\d", re.DOTALL)
_WHITE_SPACE = ""


@dataclass
class Reading:
    """The first rows of a file, as one separator cuts them."""

    separator: str
    rows: list[list[str]]
    ends: list[int]
    """For each row, the number of lines up to its end."""
    options: ReadOptions
    header_at: int | None = field(default=None, init=False)

    @property
    def header(self) -> list[str] | None:
        return None if self.header_at is None else self.rows[self.header_at]

    @cached_property
    def body(self) -> list[list[str]]:
        rows = self.rows[0 if self.header_at is None else self.header_at + 1 :]
        return [row for row in rows if not _is_comment(row) and row != self.header]

    @cached_property
    def width(self) -> int:
        """The header's or the commonest row's, less the columns at the end that have no name and no value."""
        full = len(self.header) if self.header else _commonest([len(row) for row in self.body])
        used = [_used_width(row) for row in [self.header or [], *self.body] if len(row) <= full]
        return max(used, default=0) or 1

    @cached_property
    def cells(self) -> list[list[str]]:
        return _columns(self.body, self.width)

    @cached_property
    def evidence(self) -> int:
        """How many rows speak for this reading."""
        return max(sum(map(is_smiles, column)) for column in self.cells) + (self.header is not None)

    def is_convincing(self) -> bool:
        """Any prose has a line that starts with `I` or `No`."""
        certain = max(sum(map(is_certain_smiles, column)) for column in self.cells)
        possible = max(sum(map(is_smiles, column)) for column in self.cells[:2])
        return self.header is not None or 2 * possible >= len(self.body) or 5 * certain >= len(self.body)

    def is_regular(self) -> bool:
        return all(_used_width(row) <= self.width <= len(row) for row in self.body)

    def skipped_lines(self) -> int:
        return 0 if self.header_at is None else self.ends[self.header_at]

    def find_header(self, *, any_names: bool) -> None:
        """A header stands above the first molecule, and what stands above a header is a title."""
        top = next((at for at, row in enumerate(self.rows) if self._is_molecule(row)), len(self.rows))
        known = [at for at in range(top) if self._has_known_names(self.rows[at])]
        if known:
            self.header_at = max(known, key=lambda at: (self._fit(at), self.rows[at] != self.rows[known[0]], at))
        elif any_names:
            self.header_at = next((at for at in reversed(range(top)) if self._differs_from_data(at, top)), None)

    def _is_molecule(self, row: list[str]) -> bool:
        if self.separator == _WHITE_SPACE and _is_comment(row):
            return False
        return any(map(is_smiles, row)) and not self._has_known_names(row)

    def _has_known_names(self, row: list[str]) -> bool:
        if self.separator == _WHITE_SPACE:
            if row[0] == "#" or not any(map(names_structure, (row[0], row[-1], *row[1:2]))):
                return False
        elif row[0].startswith("# ") and len(row[0].split()) > 2:
            return False
        if is_smiles(row[0]) and row[0].lower() != "no":
            return False
        if "smiles" in map(str.lower, row):
            return True
        structures = {at for at, cell in enumerate(row) if names_structure(cell) or "smiles" in cell.lower()}
        paired = any(names_id(cell) and structures - {at} for at, cell in enumerate(row))
        named = any(map(names_smiles, row)) or self._is_asked_for(row) or (len(row) == 1 and names_structure(row[0]))
        return (named or paired) and not any(is_certain_smiles(cell) and not cell.isalpha() for cell in row)

    def _is_asked_for(self, row: list[str]) -> bool:
        wanted = {name.casefold() for name in (self.options.smiles_column, self.options.id_column) if name}
        return any(cell.casefold() in wanted and not cell.isdecimal() for cell in row)

    def _fit(self, at: int) -> tuple[bool, bool]:
        row = self.rows[at]
        return len(row) == _commonest([len(row) for row in self.rows[at + 1 :]]), any(map(names_smiles, row))

    def _differs_from_data(self, at: int, top: int) -> bool:
        """For names that are not known: a word stands above the SMILES, and another above numbers or numbered ids."""
        row, below = self.rows[at], self.rows[top:]
        if not below or len(row) != _commonest([len(row) for row in below]) or _is_comment(row):
            return False
        cells = _columns(below, len(row))
        smiles = smiles_by_content(cells)
        if not smiles or not all(_NAME.match(row[place]) for place in smiles):
            return False
        if self._is_asked_for(row):
            return True
        others = [
            (name, column) for place, (name, column) in enumerate(zip(row, cells, strict=True)) if place not in smiles
        ]
        wordy = all(_NAME.fullmatch(row[place].rstrip("0123456789")) for place in smiles)
        return wordy and (len(smiles) > 1 or any(_heads(name, column) for name, column in others))


def _heads(name: str, column: list[str]) -> bool:
    if name and not _NUMBERED.match(name) and all(map(_NUMBERED.match, column)):
        return True
    return names_id(name)


def _is_comment(row: list[str]) -> bool:
    return row[0] == "#" or row[0].startswith("# ") or (row[0].startswith("#") and not any(map(is_smiles, row)))


def _used_width(row: list[str]) -> int:
    return max((at + 1 for at, cell in enumerate(row) if cell), default=0)


def _commonest(widths: list[int]) -> int:
    counts = Counter(widths)
    return max(counts, key=lambda width: (counts[width], width), default=0)


def _columns(rows: list[list[str]], width: int) -> list[list[str]]:
    return [[row[at] for row in rows if at < len(row)] for at in range(width)]


def inspect_tabular(sample: Sample, hint: str | None, options: ReadOptions) -> Layout | None:
    """Take the first reading under which about as many rows show a SMILES as under any. None if there is no sign."""
    readings = list(_readings(sample, hint, options))
    most = max(reading.evidence for reading in readings)
    best = next(reading for reading in readings if 3 * reading.evidence >= 2 * most)
    if not best.rows:
        return SmilesLayout(**sample.after(len(sample.data.splitlines())))
    if not (best.header or smiles_by_content(best.cells)) or (hint is None and not best.is_convincing()):
        if hint == "smi" or not best.body:
            best = next(reading for reading in readings if reading.separator == _WHITE_SPACE)
        elif options.smiles_column is None and (hint is None or best.width == 1):
            return None
        elif options.smiles_column is None or not options.smiles_column.isdecimal():
            best = Reading(best.separator, best.rows, best.ends, options)
            best.header_at = next(at for at, row in enumerate(best.rows) if not _is_comment(row))
    if best.separator == _WHITE_SPACE:
        return _white_space_layout(sample, best, options)
    if best.separator == "\t" and hint not in ("csv", "tsv"):
        return _tabbed_layout(sample, best, hint, options)
    return _table_layout(sample, best, options, "tsv" if best.separator == "\t" else "csv")


def _readings(sample: Sample, hint: str | None, options: ReadOptions) -> Iterator[Reading]:
    """In order of preference."""
    text = _first_lines(sample)
    own = {"csv": ",", "tsv": "\t"}.get(hint or "")
    narrow = []
    for separator in dict.fromkeys([own or "\t", "\t", ",", ";", "|"]):
        if (separator in text or separator == (own or ",")) and not (separator == "|" and _EXTENSION.search(text)):
            reading = _cut(text, separator, hint, options)
            if reading.width > 1:
                yield reading
            elif separator == (own or ","):
                narrow.append(reading)
    yield from narrow if own else []
    yield _cut(text, _WHITE_SPACE, hint, options)
    yield from [] if own else narrow


def _first_lines(sample: Sample) -> str:
    lines = b"".join(sample.data.splitlines(keepends=True)[:_LINES_SEEN])
    return ending_in_newline(as_utf8(np.frombuffer(lines, np.uint8))).tobytes().decode()


def _cut(text: str, separator: str, hint: str | None, options: ReadOptions) -> Reading:
    for count in 2 * _ROWS_SEEN, _LINES_SEEN:  # look further only where comments or blank lines fill the start
        if separator == _WHITE_SPACE:
            rows = [_WORD.findall(line.decode()) for line in text.encode().splitlines()[:count]]
            ends = list(range(1, len(rows) + 1))
        else:
            grid = Grid.of(np.frombuffer(text.encode(), np.uint8), ord(separator), quoted=True)
            rows = [[cell.strip(" \t") for cell in row] for row in grid.texts(count)]
            ends = [*grid.lines(np.arange(1, len(grid))).tolist(), grid.line_count()]
        used = [at for at, row in enumerate(rows) if any(row)]
        data = [at for at in used if not _is_comment(rows[at])]
        if len(data) >= _ROWS_SEEN:
            used = [at for at in used if at <= data[_ROWS_SEEN - 1]]
        if len(data) >= _ROWS_SEEN or len(rows) < count:
            break
    reading = Reading(separator, [rows[at] for at in used], [ends[at] for at in used], options)
    reading.find_header(any_names=separator not in (_WHITE_SPACE, " ") and (hint != "smi" or separator != "\t"))
    return reading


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
        **sample.after(reading.skipped_lines()),
    )


def _tabbed_layout(sample: Sample, reading: Reading, hint: str | None, options: ReadOptions) -> Layout:
    """Tabs in a file that is not called a table: a SMILES file, unless a header or more columns make it one."""
    quoted = re.search(rb'(?m)(?:^|\t)"[^\t]*"\r?(?:\t|$)', sample.data)
    if hint != "smi" and (reading.header or (quoted and reading.width > 2)):
        return _table_layout(sample, reading, options, "tsv")
    if reading.width > 2 and (reading.header or (reading.is_regular() and not _has_loose_extensions(reading))):
        return _table_layout(sample, reading, options, "smi")
    if _smiles_position(sample, reading, options):
        return _table_layout(sample, reading, options, "smi")
    if re.search(rb'(?m)^"[^\s"]+"\t', sample.data):
        return _table_layout(sample, reading, options, "tsv")
    tabbed = 2 * sum(bool(row[0]) for row in reading.body) >= len(reading.body)
    header = reading.header and reading.header[0]
    return SmilesLayout(tabbed=tabbed, header=header or None, **sample.after(reading.skipped_lines()))


def _has_loose_extensions(reading: Reading) -> bool:
    return all(row[1].startswith("|") or not row[1] for row in reading.body)


def _smiles_position(sample: Sample, reading: Reading, options: ReadOptions) -> int:
    """Which cell of a SMILES file's line is the SMILES. Where two could be, the convention is the first."""
    header = reading.header or []
    names = header or [f"column_{at + 1}" for at in range(max(2, reading.width))]
    id_at = (
        None if options.id_column is None else find_column(sample.file.name, names, options.id_column, "--id-column")
    )
    if options.smiles_column is not None:
        return find_column(sample.file.name, names, options.smiles_column, "--smiles-column")
    found = [at for at, name in enumerate(header) if names_smiles(name)] or smiles_by_content(reading.cells)
    if id_at == 0:
        return next((at for at in found if at), 1)
    if 0 in found or not found or not any(reading.cells[0]):
        return 0
    return found[0]


def _white_space_layout(sample: Sample, reading: Reading, options: ReadOptions) -> Layout:
    header = reading.header
    ends = Reading(
        _WHITE_SPACE, [[row[0], row[-1]] if len(row) > 1 else row for row in reading.rows], reading.ends, options
    )
    ends.header_at = reading.header_at
    if reading.width > 2 and _is_space_table(reading, options):
        spaced = _cut(_first_lines(sample), " ", "smi", options)
        if spaced.width == reading.width and spaced.is_regular():
            return _table_layout(sample, spaced, options, "smi")
    if reading.width > 2 and options.id_column not in (None, "1", "2", *(header or [])[:2]):
        raise UsageError(
            f"{sample.file.name}: --id-column {options.id_column} cannot be used, because its lines do not all have "
            "the same columns; the id is all that a line has besides its SMILES"
        )
    id_first = _smiles_position(sample, ends, options) > 0
    name = header and header[-1 if id_first else 0]
    return SmilesLayout(id_first=id_first, header=name or None, **sample.after(reading.skipped_lines()))


def _is_space_table(reading: Reading, options: ReadOptions) -> bool:
    """More than two words on a line are one long id, unless a header, an option or the SMILES' place says otherwise."""
    if reading.header or options.id_column or options.smiles_column not in (None, "1"):
        return True
    found = smiles_by_content(reading.cells)
    return bool(found) and not {0, reading.width - 1} & set(found)
