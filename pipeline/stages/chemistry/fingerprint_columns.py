"""A batch's fingerprints as a column: from the kernel where it is sure, from RDKit where it is not."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from ...chem.fingerprints import MORGAN, Words, as_words
from ...formats.fps import fingerprint_column
from ...formats.svmlight import vector_column
from ...kernel.fingerprints.operations import FingerprintBits, FingerprintCounts, FingerprintWords
from ...records.arrays import completed, text_array
from ...records.batch import Batch, survived
from ..context.context import StageContext


def bits_of(batch: Batch, context: StageContext) -> tuple[Batch, pa.Array]:
    fingerprinter = context.operation(FingerprintBits).fingerprinter
    undecided, known = context.findings(batch, FingerprintBits)
    survivors, others = context.each_molecule(batch, fingerprinter.hex, only=undecided)
    texts = completed(known, survived(batch, survivors), undecided, text_array(others))
    return survivors, fingerprint_column(texts, fingerprinter.description())


def words_of(batch: Batch, context: StageContext) -> tuple[Batch, Words]:
    fingerprinter = context.operation(FingerprintWords).fingerprinter
    if batch.records.morgan is not None and fingerprinter == MORGAN:
        return batch, batch.records.morgan[batch.rows]
    undecided, known = context.findings(batch, FingerprintWords)
    survivors, others = context.each_molecule(batch, fingerprinter, only=undecided)
    by_rdkit = undecided[survived(batch, survivors)]
    words = np.empty((len(survivors), fingerprinter.word_count), np.uint64)
    words[by_rdkit] = as_words(others, fingerprinter.byte_count)
    if known:
        by_kernel = known[1]["word"].reshape(-1, fingerprinter.word_count)
        words[~by_rdkit] = by_kernel[np.isin(batch.rows[~undecided], survivors.rows)]
    return survivors, words


def counts_of(batch: Batch, context: StageContext) -> tuple[Batch, pa.Array]:
    undecided, known = context.findings(batch, FingerprintCounts)
    fingerprinter = context.operation(FingerprintCounts).fingerprinter
    survivors, others = context.each_molecule(batch, fingerprinter.counts, only=undecided)
    entries = np.array([entry for own in others for entry in own], np.int64).reshape(-1, 2)
    vectors = vector_column(np.cumsum([0, *map(len, others)]), *entries.T)
    own = known and vector_column(known[0], known[1]["index"], known[1]["count"])
    return survivors, completed(own, survived(batch, survivors), undecided, vectors)
