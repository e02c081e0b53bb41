"""Rows as plain tab-separated lines, with no quoting."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..records.arrays import concatenated, joined, literal, or_empty
from ..records.tables import only_chunk
from ..records.unify import as_text
from .base import BlockData
from .bytes.scan import SPACE


def printed_lines(table: pa.Table) -> BlockData:
    """The rows for standard output: no header, nulls empty, and a space for a tab or a line break in a value."""
    blocks = [tab_separated([as_text(column) for column in batch.columns]) for batch in table.to_batches()]
    return blocks[0] if len(blocks) == 1 else b"".join(blocks)


def ragged_lines(count: int, columns: Mapping[int, pa.ChunkedArray]) -> BlockData:
    """Like `printed_lines`, of columns by their ascending places. A line ends at its last value."""
    pieces: list[pa.Array | str] = [pa.repeat(literal(""), count)]
    for (before, place), column in zip(pairwise([0, *columns]), columns.values(), strict=True):
        pieces += "\t" * (place - before), _on_one_line(or_empty(as_text(only_chunk(column))))
    return concatenated(joined(pc.ascii_rtrim(joined(*pieces), "\t"), "\n"))


def tab_separated(columns: Sequence[pa.Array]) -> BlockData:
    return delimited([_on_one_line(or_empty(column)) for column in columns], "\t")


def delimited(columns: Sequence[pa.Array], separator: str) -> BlockData:
    """Lines of cells that need no more escaping."""
    pieces = [piece for column in columns for piece in (separator, column)]
    return concatenated(joined(*pieces[1:], "\n")) if columns else b""


def _on_one_line(texts: pa.Array) -> pa.Array:
    if np.frombuffer(concatenated(texts), np.uint8).min(initial=SPACE) >= SPACE:
        return texts
    return pc.replace_substring_regex(texts, r"\r\n|[\x00-\x1f]", " ")
