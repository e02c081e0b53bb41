"""3D coordinates for molecules that have none."""

from __future__ import annotations

from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING

from pydantic import Field

from ..base import RowStage
from ..schema import Schema

if TYPE_CHECKING:
    from ...records.batch import Batch
    from ..context.context import StageContext

_NUMBER_COLUMN, _ENERGY_COLUMN = "conformer", "energy"


class Conformers(RowStage):
    """Replace each molecule by 3D conformers of it, from RDKit's ETKDG. Write them to an SD file, or search them."""

    name = "conformers"
    main = "count"
    main_is_flag = True
    makes_coordinates = True
    example = "library.smi --count 20 -o library-3d.sdf.gz"
    needs_molecules = True

    count: int = Field(10, ge=1, le=10_000)
    """How many to make of each molecule."""
    seed: int = Field(42, ge=1, lt=2**31)
    """The same seed gives the same conformers."""
    min_rmsd: float = Field(0, ge=0, allow_inf_nan=False)
    """Leave out a conformer whose heavy atoms are within this RMSD, in Å, of an earlier one's."""
    minimize: bool = False
    """Then minimise each with MMFF94, and give its energy in kcal/mol in the column `energy`."""

    def shape_after(self, schema: Schema) -> Schema:
        return replace(schema, has_molecules=True).with_columns(
            _NUMBER_COLUMN, _ENERGY_COLUMN if self.minimize else None
        )

    def rdkit_seconds(self) -> float:
        return (0.08 if self.minimize else 0.03) * self.count

    def apply(self, batch: Batch, context: StageContext) -> Batch:
        import numpy as np
        import pyarrow as pa

        from ...chem.conformers import embed
        from ...chem.rereading import with_stated_stereo
        from ...records.batch import Spans
        from ...records.derived import repeated, with_structures

        given, notation = batch.structures(), batch.records.notation
        settings = self.count, self.seed, self.min_rmsd, self.minimize
        batch, made = context.each_molecule_at(
            batch, lambda at, mol: embed(with_stated_stereo(mol, given[at], notation), *settings)
        )
        counts, conformers = np.array(list(map(len, made)), np.int64), list(chain.from_iterable(made))
        structures = Spans.from_texts([conformer.molblock for conformer in conformers])
        numbers = pa.array([number for count in counts for number in range(1, count + 1)], pa.int64())
        batch = repeated(batch, np.arange(len(batch)).repeat(counts))
        batch = with_structures(batch, structures, "molblock").with_column(_NUMBER_COLUMN, numbers)
        if not self.minimize:
            return batch
        return batch.with_column(_ENERGY_COLUMN, pa.array([each.energy for each in conformers], pa.float64()))
