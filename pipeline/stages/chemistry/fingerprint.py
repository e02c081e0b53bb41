"""Molecules as bit fingerprints."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from ..base import Stage
from ..schema import Schema
from ..text.vectorize import Labelled

if TYPE_CHECKING:
    from ...chem.fingerprints import Fingerprinter
    from ...kernel.operations import Operation
    from ...records.batch import Batch
    from ..context.context import StageContext

_SETTINGS = {"morgan": ("bits", "radius", "chirality"), "atom_pairs": ("bits",), "rdkit": ("bits",), "maccs": ()}
_BYTES_A_COUNT, _USUAL_COUNTS = 8, {"morgan": 64, "atom_pairs": 300, "rdkit": 1000}


class WithFingerprints(Stage):
    needs_molecules = True

    kind: Literal["morgan", "atom_pairs", "rdkit", "maccs"] = Field("morgan", alias="type")
    """Morgan's circular fingerprint, atom pairs, RDKit's path fingerprint, or the MACCS keys."""
    bits: Annotated[int, Field(ge=8, le=65536)] = 2048
    """The size of any fingerprint but the MACCS keys."""
    radius: Annotated[int, Field(ge=0, le=20)] = 2
    """Morgan's radius, in bonds: 2 is like ECFP4, and 3 like ECFP6."""
    chirality: bool = False
    """Let a Morgan fingerprint tell stereoisomers apart."""

    @model_validator(mode="after")
    def _has_no_idle_setting(self) -> Self:
        for name in _SETTINGS["morgan"]:
            if name not in _SETTINGS[self.kind] and getattr(self, name) != type(self).model_fields[name].default:
                raise ValueError(f"a fingerprint of type {self.kind} has no `{name}`")
        return self

    def fingerprinter(self) -> Fingerprinter:
        from ...chem.fingerprints import Fingerprinter

        return Fingerprinter(self.kind, self.bits, self.radius, self.chirality)

    def is_foreseen(self) -> bool:
        return True


class Fingerprint(Labelled, WithFingerprints):
    """Add each molecule's fingerprint, in hex, for Parquet, FPS or SVMlight output."""

    name = "fingerprint"
    main = "type"
    main_is_flag = True
    example = "library.smi --radius 3 -o library.fps.gz"

    into: str = "fingerprint"
    """The new column. An .fps or .svmlight output takes the one named `fingerprint`."""
    counts: bool = False
    """Say how often each bit is set. The column is then a sparse vector of `indices` and `counts`, and not hex."""

    @model_validator(mode="after")
    def _can_count(self) -> Self:
        if self.counts and self.kind == "maccs":
            raise ValueError("a fingerprint of type maccs has no `counts`")
        return self

    def vector_widths(self) -> dict[str, int]:
        return {self.into: self.fingerprinter().bits}

    def added_bytes(self, record_bytes: int) -> int:
        return _BYTES_A_COUNT * _USUAL_COUNTS[self.kind] if self.counts else 2 * self.fingerprinter().byte_count

    def operations(self) -> list[Operation[Any]]:
        from ...kernel.fingerprints.operations import FingerprintBits, FingerprintCounts

        return [*super().operations(), (FingerprintCounts if self.counts else FingerprintBits)(self.fingerprinter())]

    def shape_after(self, schema: Schema) -> Schema:
        return super().shape_after(schema).adding(self.name, self.into)

    def apply(self, batch: Batch, context: StageContext) -> Batch:
        from .fingerprint_columns import bits_of, counts_of

        batch, column = (counts_of if self.counts else bits_of)(self.with_labels(batch, context), context)
        return batch.with_column(self.into, column)
