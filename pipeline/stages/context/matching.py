"""Answers a gate's queries for a batch: from the kernel where it is sure, from RDKit where it is not."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ...chem.molecules import Molecule
from ...chem.query import Gate, Query, QueryLanguage
from ...kernel import NO, UNSURE, YES
from ...kernel.operations import Matching
from ...records.arrays import text_array
from ...records.batch import TEXT, Batch, Mask, survived
from .context import StageContext

Answers = NDArray[np.uint8]


@lru_cache(maxsize=64)
def parsed(texts: tuple[tuple[str, QueryLanguage], ...]) -> tuple[Query, ...]:
    return tuple(Query.parse(text, language) for text, language in texts)


def match(batch: Batch, context: StageContext) -> tuple[Batch, Mask, Mask]:
    """The batch less any rejects, which rows pass the step's gate, and which queries each row is known to match."""
    gate = context.operation(Matching).gate
    undecided, found = context.findings(batch, Matching)
    passes, answers = found or (np.zeros(len(batch), bool), np.full((len(batch), len(gate.queries)), UNSURE, np.uint8))

    def decide(position: int, mol: Molecule) -> None:
        passes[position] = _decide(gate, mol, answers[position])

    survivors, _ = context.each_molecule_at(batch, decide, only=undecided)
    left = survived(batch, survivors)
    return survivors, passes[left], answers[left] == YES


def _decide(gate: Gate, mol: Molecule, answers: Answers) -> bool:
    """Fill in as many answers as it takes."""
    decisive = NO if gate.needs_all else YES
    known = answers.tolist()
    settled = decisive in known
    for index, answer in enumerate(known):
        if answer == UNSURE and (gate.exhaustive or not settled):
            answers[index] = answer = YES if gate.queries[index].matches(mol) else NO
            settled = settled or answer == decisive
    return (settled != gate.needs_all) != gate.inverted


def names_of_hits(hits: Mask, names: Sequence[str]) -> pa.Array:
    """For each row, the names of the queries that it matches, with semicolons between them."""
    rows, queries = np.divmod(np.flatnonzero(hits), len(names))
    edges = np.searchsorted(rows, np.arange(len(hits) + 1))
    return pc.binary_join(pa.LargeListArray.from_arrays(edges, text_array(names).take(queries)), pa.scalar(";", TEXT))
