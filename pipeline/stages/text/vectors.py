"""Hashed word counts, and the labels that go with vectors."""

from __future__ import annotations

import mmh3
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...formats.svmlight import LABEL, vector_column
from ...records.arrays import from_numpy, to_mask
from ...records.batch import Batch
from ..columns.computed import with_computed
from ..columns.numbers import numbers_in
from ..columns.values import column_of, texts_of
from ..context.context import StageContext


def hashed_counts(texts: pa.Array, features: int, lowercase: bool) -> pa.Array:
    """A word's index is the size of its signed MurmurHash3 modulo `features`, as in scikit-learn."""
    split = pc.utf8_split_whitespace(texts)
    words = split.flatten().dictionary_encode()
    vocabulary = [word.lower() if lowercase else word for word in words.dictionary.to_pylist()]
    # Splitting leaves empty words at the ends of a text.
    index_of = np.array([abs(mmh3.hash(word)) % features if word else -1 for word in vocabulary], np.int64)
    rows, indices = pc.list_parent_indices(split).to_numpy(), index_of[words.indices.to_numpy()]
    entries, counts = np.unique((rows * features + indices)[indices >= 0], return_counts=True)
    return vector_column(np.searchsorted(entries // features, np.arange(len(texts) + 1)), entries % features, counts)


def documents(name: str, batch: Batch, context: StageContext) -> tuple[Batch, pa.Array]:
    """The batch less the records that lack the column, and its text. An empty text is still a document."""
    batch = with_computed([name], batch, context)
    missing = np.flatnonzero(to_mask(column_of(name, batch, context).is_null()))
    batch = context.reject(batch, dict.fromkeys(missing.tolist(), f"`{name}` has no value"))
    return batch, texts_of(column_of(name, batch, context))


def with_labels(name: str, batch: Batch, context: StageContext) -> Batch:
    batch, (numbers,) = numbers_in([name], with_computed([name], batch, context), context)
    infinite = np.flatnonzero(np.isinf(numbers.values))
    labelled = batch.with_column(LABEL, from_numpy(numbers.values))
    return context.reject(labelled, dict.fromkeys(infinite.tolist(), f"`{name}` is infinite"))
