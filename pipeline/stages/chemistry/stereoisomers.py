"""One record for each stereoisomer that a molecule leaves open."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field

from ..base import Restructuring
from ..schema import Schema

if TYPE_CHECKING:
    from ...chem.molecules import Molecule
    from ...records.batch import Batch
    from ..context.context import StageContext

_NUMBER_COLUMN = "stereoisomer"


class Stereoisomers(Restructuring):
    """Replace each molecule by its stereoisomers, numbered in the column `stereoisomer`.

    They differ in the centres and double bonds that the record leaves unstated, and in its stereo groups. In an SD or
    SMILES file, the title of the second isomer of `aspirin` is `aspirin_s2`.
    """

    name = "stereoisomers"
    main = "most"
    main_is_flag = True
    example = "library.smi --most 8 -o isomers.smi"
    needs_molecules = True
    drops_records = False

    most: int = Field(32, ge=1, le=4096)
    """How many one molecule may give. Where it has more, they are drawn at random, and a warning says so."""

    def shape_after(self, schema: Schema) -> Schema:
        from ...chem.descriptors import depends_on_stereo
        from ..columns.stale import with_former_names

        return with_former_names(schema, follows=depends_on_stereo).with_columns(_NUMBER_COLUMN)

    def rdkit_seconds(self) -> float:
        return 2e-3

    def apply(self, batch: Batch, context: StageContext) -> Batch:
        from ...chem.descriptors import depends_on_stereo
        from ...chem.isomers import isomers_of
        from ...chem.molecules import write_molecule
        from ...chem.rereading import with_stated_stereo
        from ...records.derived import bare_structures
        from ..columns.stale import refreshed
        from ..columns.variants import as_variants

        given, bare, notation = batch.structures(), bare_structures(batch), batch.records.notation
        assert notation is not None, "the stage needs molecules"

        def written(at: int, mol: Molecule) -> tuple[list[bytes], bool]:
            found = isomers_of(with_stated_stereo(mol, given[at], notation), self.most)
            return [write_molecule(each, notation).encode() for each in found.molecules] or [bare[at]], found.are_all

        batch, made = context.each_molecule_at(batch, written)
        warning = f"`stereoisomers` gave only {self.most} isomers of each of {{:,}} molecules; `most` sets that number"
        context.remarks[warning] += sum(not are_all for _, are_all in made)
        batch = as_variants(batch, [isomers for isomers, _ in made], notation, _NUMBER_COLUMN, "_s")
        return refreshed(batch, context, self._implied, depends_on_stereo)
