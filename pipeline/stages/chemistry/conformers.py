"""3D coordinates for molecules that have none."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING

from pydantic import Field

from ...errors import RecordError
from ..base import RowStage
from ..schema import Schema

if TYPE_CHECKING:
    from ...chem.conformers import Conformer
    from ...chem.molecules import Molecule
    from ...records.batch import Batch
    from ..context.context import StageContext

_NUMBER_COLUMN, _ENERGY_COLUMN = "conformer", "energy"
CONFORMER_MARK = "_c"
_LEFT_OUT = "`conformers` left out {:,} isomers that it could not make, of molecules that have others"


class Conformers(RowStage):
    """Replace each molecule by 3D conformers of it, from RDKit's ETKDG. Write them to an SD file, or search them.

    With a `count` above 1, the title of the second conformer of `aspirin` in an SD file is `aspirin_c2`.
    """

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
        import pyarrow as pa

        from ..columns.variants import as_variants

        batch, made = self._embedded(batch, context)
        molblocks = [[conformer.molblock for conformer in own] for own in made]
        batch = as_variants(batch, molblocks, "molblock", _NUMBER_COLUMN, CONFORMER_MARK if self.count > 1 else None)
        energies = pa.array([conformer.energy for own in made for conformer in own], pa.float64())
        return batch.with_column(_ENERGY_COLUMN, energies) if self.minimize else batch

    def _embedded(self, batch: Batch, context: StageContext) -> tuple[Batch, list[list[Conformer]]]:
        """An isomer that cannot be made has no conformers. Its record is rejected only if that holds for them all."""
        from ...chem.conformers import embed
        from ...chem.rereading import with_stated_stereo

        given, notation, origins = batch.structures(), batch.records.notation, batch.origins().tolist()
        are_variants, rows_left, succeeded = batch.suffixes is not None, Counter(origins), set[int]()

        def conformers(at: int, mol: Molecule) -> list[Conformer]:
            rows_left[origin := origins[at]] -= 1
            try:
                made = embed(
                    with_stated_stereo(mol, given[at], notation), self.count, self.seed, self.min_rmsd, self.minimize
                )
            except RecordError:
                if are_variants and (rows_left[origin] or origin in succeeded):
                    return []
                raise
            succeeded.add(origin)
            return made

        batch, made = context.each_molecule_at(batch, conformers)
        context.remarks[_LEFT_OUT] += made.count([])
        return batch, made
