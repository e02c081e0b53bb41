"""Computed properties as columns."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from pydantic import Field, field_validator

from ...settings import Names, unknown_name
from ..base import RowStage
from ..schema import Schema

if TYPE_CHECKING:
    from ...kernel.operations import Operation
    from ...records.batch import Batch
    from ..context.context import StageContext


class Descriptors(RowStage):
    """Add computed properties as columns."""

    name = "descriptors"
    main = "names"
    example = "mw,clogp,tpsa,inchikey vendor.sdf.gz -o properties.parquet"
    needs_molecules = True

    names: Names = Field(min_length=1)
    """Any of mw, clogp, hbd, hba, tpsa, rotatable_bonds, heavy_atoms, rings, formal_charge, formula, qed, inchi,
    inchikey, canonical_smiles, scaffold, generic_scaffold, stated_stereocentres and unstated_stereocentres, or of
    RDKit's descriptors by their own names, such as FractionCSP3. `all` stands for RDKit's whole list of over 200."""

    @field_validator("names")
    @classmethod
    def _are_known(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        from ...chem.descriptors import all_descriptors, find_descriptor, listed_by_rdkit

        groups = (listed_by_rdkit() if name.lower() == "all" else [name] for name in names)
        names = tuple(dict.fromkeys(name for group in groups for name in group))
        for name in names:
            if find_descriptor(name) is None:
                same_letters = [known for known in all_descriptors() if known.lower() == name.lower()]
                if same_letters:
                    raise ValueError(f"unknown descriptor `{name}`; did you mean `{same_letters[0]}`?")
                raise unknown_name("descriptor", name, all_descriptors())
        return names

    def shape_after(self, schema: Schema) -> Schema:
        return schema.stating(*self.names)

    def rdkit_seconds(self) -> float:
        from ..columns.computed import seconds_outside_kernel

        return seconds_outside_kernel(self.names)

    def operations(self) -> list[Operation[Any]]:
        from ..columns.computed import kernel_columns

        return [*kernel_columns(self.names)]

    def is_foreseen(self) -> bool:
        return True

    def apply(self, batch: Batch, context: StageContext) -> Batch:
        from ..columns.computed import with_descriptors

        return with_descriptors(self.names, batch, context)
