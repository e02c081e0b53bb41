"""What `molbag run --preview` shows."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from typing import Any

import click
import pyarrow as pa
from rich.cells import cell_len, set_cell_size

from ..engine.client.preview import Preview, preview
from ..job.model import Job
from ..records.unify import as_text
from .progress import Progress, counts, harmless, say

_DROPPED_COLUMNS = ("file", "line", "id", "stage", "reason")


def show_preview(job: Job, records: int) -> None:
    with redirect_stdout(sys.stderr):  # what a user's function prints is no result
        seen = preview(job, records, Progress(shows_bar=False))
    click.echo("\n\n".join(sections(seen)))
    say(f"\npreview: {counts(seen.report.tally)}; nothing was written")


def sections(seen: Preview, title: str = "Result") -> Iterator[str]:
    for branch, table in seen.results.items():
        yield _section(
            title if branch is None else f"{title} of {harmless(branch)}",
            table.column_names,
            _rows(table),
            may_turn=True,
        )
    for fate, dropped in (("Filtered", seen.filtered), ("Rejected", seen.rejected)):
        if dropped:
            names = _DROPPED_COLUMNS if len({record["file"] for record in dropped}) > 1 else _DROPPED_COLUMNS[1:]
            yield _section(fate, names, [[record[name] for name in names] for record in dropped], may_turn=False)


def _rows(table: pa.Table) -> list[Sequence[Any]]:
    return list(zip(*(as_text(column.combine_chunks()).to_pylist() for column in table.columns), strict=True))


def _section(title: str, names: Sequence[str], rows: Sequence[Sequence[Any]], may_turn: bool) -> str:
    """A table that the terminal is too narrow for becomes a list of records."""
    header, *cells = ([_cell(value) for value in row] for row in (names, *rows))
    lines = _aligned([header, *cells])
    if may_turn and cells and sys.stdout.isatty() and max(map(cell_len, lines)) > shutil.get_terminal_size().columns:
        lines = ["\n\n".join("\n".join(_aligned(list(zip(header, row, strict=True)))) for row in cells)]
    else:
        lines[0] = click.style(lines[0], underline=True)
    return "\n".join([click.style(f"{title} ({len(rows):,})", bold=True), *lines])


def _cell(value: Any) -> str:
    return "" if value is None else harmless(str(value).replace("\n", " ").replace("\t", " "))


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(set_cell_size, row, widths)).rstrip() for row in rows]
