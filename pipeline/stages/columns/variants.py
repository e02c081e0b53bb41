"""Rows that stand for the isomers or the conformers of a record's molecule."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...records.arrays import from_numpy, joined, or_empty, text_array
from ...records.batch import TEXT, Batch, Notation, Spans
from ...records.derived import repeated, with_structures


def as_variants(
    batch: Batch, structures: Sequence[Sequence[bytes | str]], notation: Notation, column: str, mark: str | None
) -> Batch:
    """A row for each of the structures of each row, numbered in the column. With a mark, their titles say it too."""
    counts = np.array(list(map(len, structures)), np.int64)
    numbers = from_numpy(np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts) + 1)
    batch = repeated(_with_stems(batch) if mark else batch, np.arange(len(batch)).repeat(counts))
    batch = with_structures(batch, Spans.from_texts([each for own in structures for each in own]), notation)
    batch = batch.with_column(column, numbers)
    return replace(batch, suffixes=joined(batch.suffixes, mark, numbers.cast(TEXT))) if mark else batch


def _with_stems(batch: Batch) -> Batch:
    """The titles of a molecule that has no id start with a hash of its structure."""
    if batch.suffixes is not None:
        return batch
    given, ids = batch.structures(), or_empty(batch.ids()).to_pylist()
    stems = ["" if id else hashlib.sha256(given[at]).hexdigest()[:16] for at, id in enumerate(ids)]
    return replace(batch, suffixes=text_array(stems))
