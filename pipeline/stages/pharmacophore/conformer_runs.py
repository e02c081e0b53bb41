"""Tells which consecutive records are conformers of one molecule."""

from __future__ import annotations

from typing import NamedTuple

from ...chem.conformers import NOTE
from ...records.batch import Batch
from ..chemistry.conformers import CONFORMER_MARK
from ..context.context import StageContext


class Label(NamedTuple):
    file: str
    title: str
    parent: str = ""
    """What the `conformers` stage made it of, if it did."""
    number: int = 0

    def follows(self, previous: Label) -> bool:
        if (self.file, self.title, self.parent) != (previous.file, previous.title, previous.parent):
            return False
        return self.number > previous.number if self.parent else bool(self.title)


def _of_conformer(file: str, title: str, parent: str, number: int) -> Label:
    return Label(file, title.removesuffix(f"{CONFORMER_MARK}{number}"), parent, number)


def labels(batch: Batch, context: StageContext) -> list[Label]:
    carried_files = context.ledger.source.files(batch.origins())
    files = [context.file] * len(batch) if carried_files is None else carried_files.to_pylist()
    molblocks = batch.structures()
    notes = (NOTE.match(molblocks.data.data, *span) for span in zip(molblocks.starts, molblocks.ends, strict=True))
    return [
        _of_conformer(file, title, note["parent"].decode(), int(note["number"])) if note else Label(file, title)
        for file, title, note in zip(files, batch.records.ids(batch.rows).to_pylist(), notes, strict=True)
    ]
