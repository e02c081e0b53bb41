"""What an index takes of each batch: its records as they are stored, and their fingerprints."""

from __future__ import annotations

from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray

from ..chem.fingerprints import MORGAN
from ..chem.molecules import quietly
from ..errors import RecordError
from ..formats.sdf import SdIds, SdRecords, SdWriter
from ..index.features import features_of
from ..index.parts import File, Share
from ..index.records import COPY, FILE, IS_FAULT, LINE, REASON, Kind, as_stored, as_table, has_own_layout
from ..kernel.fingerprints.operations import FingerprintCounts
from ..kernel.screen.layout import FIRST_KEY, UNDESCRIBED, UNSCREENED
from ..kernel.screen.operation import ScreenFeatures
from ..records.arrays import completed, from_numpy, text_array, to_numpy
from ..records.batch import Batch, Rows
from .columns.rewriting import as_molecules
from .columns.values import record_texts
from .context.context import StageContext


def share_of(batch: Batch, context: StageContext, follows_stages: bool) -> tuple[Batch, Share]:
    """With no stages before it, an index stands for its input, and so it has the rejects too."""
    batch = as_molecules(batch, context)
    features, bits = _fingerprints_of(batch, context)
    source, origins, reasons = context.ledger.source, batch.origins(), dict[int, str]()
    if follows_stages:
        copies, (kind, columns) = batch.copies(), _results(batch, context)
    else:
        reasons = _new_rejects(context)
        origins = np.sort(np.append(origins, np.array(list(reasons), np.int64)))
        copies, (kind, columns) = source.copies(origins), as_stored(source, origins, source.dialect)
    files, numbers = _files_of(origins, context)
    places = {FILE: numbers, LINE: source.lines(origins) + (context.first_line or 0), COPY: copies}
    columns |= {name: from_numpy(values) for name, values in places.items()}
    is_rejected, rejects = np.isin(origins, list(reasons)), sorted(reasons)
    columns[REASON] = text_array([reasons[row] for row in rejects]).take(
        from_numpy(np.cumsum(is_rejected) - 1, is_rejected)
    )
    columns[IS_FAULT] = from_numpy(np.isin(origins, [row for row in rejects if row in source.faults]))
    return batch, Share.of(kind, files, columns, features, bits)


def _fingerprints_of(batch: Batch, context: StageContext) -> tuple[pa.Array, pa.Array]:
    """Each row's features, and its Morgan bits."""
    lacks_features, features = context.findings(batch, ScreenFeatures)
    lacks_bits, counts = context.findings(batch, FingerprintCounts)
    by_rdkit, bits = lacks_features | lacks_bits, counts and _lists(counts[0], counts[1]["index"])
    with context.timing("rdkit"):
        others = [_described(batch, position, context) for position in np.flatnonzero(by_rdkit).tolist()]

    def whole(known: pa.Array | None, lists: list[list[int]], kind: DTypeLike) -> pa.Array:
        values = np.array([value for own in lists for value in own], kind)
        return completed(known, slice(None), by_rdkit, _lists(np.cumsum([0, *map(len, lists)]), values))

    return whole(features, [own for own, _ in others], np.int64), whole(bits, [own for _, own in others], np.int32)


def _lists(edges: Rows, values: NDArray[Any]) -> pa.Array:
    return pa.LargeListArray.from_arrays(from_numpy(edges), from_numpy(values))


def _described(batch: Batch, position: int, context: StageContext) -> tuple[list[int], list[int]]:
    """A record on which this fails is kept all the same, since a query may well get through it."""
    try:
        with context.guarding(int(batch.records.origins(batch.rows[position : position + 1])[0]), 1, 0):
            mol = context.molecule(batch, position)
            return quietly(lambda: (features_of(mol), [bit for bit, _ in MORGAN.counts(mol)]))
    except RecordError:
        return [*[0] * FIRST_KEY, UNSCREENED, UNDESCRIBED], []


def _new_rejects(context: StageContext) -> dict[int, str]:
    """Those since the block's last batch."""
    rejects, stored = context.ledger.rejects, context.totals.get(context.step, 0)
    context.totals[context.step] = len(rejects)
    return {origin: reason for origin, (_, reason) in islice(rejects.items(), stored, None)}


def _results(batch: Batch, context: StageContext) -> tuple[Kind, dict[str, pa.Array]]:
    """As if they were written to a file and read again: molblocks as SD records, and SMILES as a table."""
    records, dialect = batch.records, replace(context.dialect, has_inchi=False)
    if batch.shown is not None and "id" not in batch.shown:
        batch = replace(batch, shown=("id", *batch.shown))
    if has_own_layout(records) and not batch.added and batch.shown is None:
        return as_stored(records, batch.rows, dialect)
    if records.notation != "molblock":
        return as_table(batch, record_texts(batch, context), dialect)
    ids = records.id_source if isinstance(records, SdRecords) and SdWriter.keeps_titles(batch) else SdIds()
    written = SdRecords(np.frombuffer(SdWriter().encode(batch), np.uint8), ids)
    assert len(written) == len(batch), "the writer gives whole records"
    return as_stored(written, np.arange(len(batch)), dialect)


def _files_of(origins: Rows, context: StageContext) -> tuple[list[File], Rows]:
    """And for each row the place of its own among them."""
    source = context.ledger.source
    if (names := source.files(origins)) is None:
        return [(source.file_number, context.file)], np.zeros(len(origins), np.int64)
    names, numbers = names.dictionary_encode(), source.file_numbers(origins)
    _, kinds = np.unique(numbers, return_inverse=True)
    _, firsts, places = np.unique(
        kinds * len(origins) + to_numpy(names.indices), return_index=True, return_inverse=True
    )
    return list(zip(numbers[firsts].tolist(), names.take(from_numpy(firsts)).to_pylist(), strict=True)), places
