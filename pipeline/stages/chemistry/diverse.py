"""Molecules that are unlike each other."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from ..base import Stage, WholeInput
from ..schema import Schema
from .fingerprint import WithFingerprints

if TYPE_CHECKING:
    from ...index.queries import IndexQuery
    from ...kernel.operations import Operation
    from ...records.batch import Batch
    from ..context.context import StageContext
    from ..diversity.selection import Selection
    from ..whole_input.interface import NextPass, Packed, Part, Workers


class _Amount(Stage):
    """Apart, so that these come first in the help."""

    picks: PositiveInt | None = None
    """How many to pick, by MaxMin: first the first record, and then always the one that is least like its nearest pick.
    They come out in that order."""
    threshold: Annotated[float, Field(gt=0, le=1)] | None = None
    """In place of a number: keep each record, unless an earlier one that was kept scores this or more against it."""
    label: str | None = None
    """Keep every record, in input order, and name its nearest pick in this column, by its id or else its SMILES."""


class Diverse(WholeInput, WithFingerprints, _Amount):
    """Pick molecules that are unlike each other, or cluster all around those."""

    name = "diverse"
    main = "picks"
    instead_of_main = "threshold"
    example = "1000 library.smi.gz -o picks.smi"
    drops_records = True

    metric: Literal["tanimoto", "dice", "cosine"] = "tanimoto"
    """How two fingerprints are compared."""

    @model_validator(mode="after")
    def _has_one_amount(self) -> Self:
        if (self.picks is None) == (self.threshold is None):
            raise ValueError("give either the number of `picks` or a `threshold`")
        if self.label in ("", "smiles", "id"):
            raise ValueError(f"the `label` cannot go into the column `{self.label}`")
        return self

    def shape_after(self, schema: Schema) -> Schema:
        return schema.with_columns(self.label)

    def operations(self) -> list[Operation[Any]]:
        from ...kernel.fingerprints.operations import FingerprintWords

        return [FingerprintWords(self.fingerprinter())]

    def index_query(self) -> IndexQuery | None:
        from ...chem.fingerprints import MORGAN
        from ...index.queries import Fingerprints

        return Fingerprints() if self.fingerprinter() == MORGAN else None

    def added_bytes(self, record_bytes: int) -> int:
        return self.fingerprinter().byte_count

    def drop_reason(self) -> str:
        if self.picks:
            return f"not among the {self.picks} most diverse"
        return f"scores {self.threshold} or more against an earlier pick"

    def _selection(self) -> Selection:
        from ..diversity.rules import Leaders, MaxMin
        from ..diversity.selection import Selection

        rule = MaxMin(self.picks) if self.picks else Leaders(self.threshold or 0)
        return Selection(rule, self.metric, self.fingerprinter().word_count, self.label, self.drop_reason())

    def gather(self, batch: Batch, context: StageContext) -> tuple[Batch, Any]:
        from .fingerprint_columns import words_of

        batch, words = words_of(context.in_notation(batch, "smiles") if self.label else batch, context)
        return batch, self._selection().share(batch, words, context)

    def pack(self, shares: list[Any]) -> Packed:
        return self._selection().pack(shares)

    def regroup(self, parts: list[Part], workers: Workers) -> NextPass:
        return self._selection().regroup(parts, workers)
