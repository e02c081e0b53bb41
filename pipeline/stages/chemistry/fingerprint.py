"""Molecules as bit fingerprints."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field, model_validator

from ..base import Stage
from ..schema import Schema
from ..text.vectorize import Labelled

if TYPE_CHECKING:
    from ...chem.fingerprints import Fingerprinter
    from ...records.batch import Batch
    from ..context.context import StageContext

_SETTINGS = {"morgan": ("bits", "radius", "chirality"), "rdkit": ("bits",), "maccs": ()}
_SECONDS = {"morgan": 2e-4, "rdkit": 1.5e-3, "maccs": 1e-3}


class WithFingerprints(Stage):
    needs_molecules = True

    kind: Literal["morgan", "rdkit", "maccs"] = Field("morgan", alias="type")
    """Morgan's circular fingerprint, RDKit's path fingerprint, or the MACCS keys."""
    bits: Annotated[int, Field(ge=8, le=65536)] = 2048
    """The size of a Morgan or RDKit fingerprint."""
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

    def rdkit_seconds(self) -> float:
        return _SECONDS[self.kind]


class Fingerprint(Labelled, WithFingerprints):
    """Add each molecule's fingerprint, in hex, for Parquet, FPS or SVMlight output."""

    name = "fingerprint"
    main = "type"
    main_is_flag = True
    example = "library.smi --radius 3 -o library.fps.gz"

    into: str = "fingerprint"
    """The new column. An .fps or .svmlight output takes the one named `fingerprint`."""

    def shape_after(self, schema: Schema) -> Schema:
        return super().shape_after(schema).adding(self.name, self.into)

    def apply(self, batch: Batch, context: StageContext) -> Batch:
        from ...formats.fps import fingerprint_column

        fingerprinter = self.fingerprinter()
        batch, fingerprints = context.each_molecule(self.with_labels(batch, context), fingerprinter)
        return batch.with_column(self.into, fingerprint_column(fingerprints, fingerprinter.description()))
