"""Parent structures."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ..base import Restructuring
from ..schema import Schema

if TYPE_CHECKING:
    import pyarrow as pa

    from ...chem.molecules import Molecule
    from ...kernel.operations import Operation
    from ...records.batch import Batch, Notation
    from ..context.context import StageContext


class Standardize(Restructuring):
    """Replace each molecule by its parent: cleaned up, without salts and solvents, and neutral.

    The rules are the ChEMBL Structure Pipeline's. The original stays in the column `input_smiles`.
    A column with a descriptor's name gets the parent's value, and its old one stays in `input_NAME`.
    Where such a name is taken, the next of `input_NAME_2`, `input_NAME_3` and so on is used.
    """

    name = "standardize"
    example = "vendor.sdf.gz -o parents.sdf.gz"
    needs_molecules = True

    keep_isotopes: bool = False
    """Leave isotopic labels on the parent."""
    largest_fragment: bool = False
    """Where several fragments are left once the listed salts and solvents are gone, keep only the largest."""
    tautomers: bool = False
    """Also take RDKit's canonical tautomer among those that keep the stereo, which is slow."""

    def shape_after(self, schema: Schema) -> Schema:
        from ..columns.stale import with_former_names

        return with_former_names(schema, "smiles")

    def rdkit_seconds(self) -> float:
        return 5e-3 if self.tautomers else 1e-4

    def operations(self) -> list[Operation[Any]]:
        from ...kernel.parents.operation import Parents

        return [Parents(self.keep_isotopes)]

    def apply(self, batch: Batch, context: StageContext) -> Batch:
        import pyarrow.compute as pc

        from ...records.batch import Spans
        from ...records.derived import bare_structures, with_structures
        from ..columns.stale import has_ragged_columns, refreshed, set_aside

        notation = batch.records.notation
        assert notation is not None, "the stage needs molecules"
        survivors, parents = self._parents(context.in_notation(batch, "smiles"), context, notation)
        unchanged = bare_structures(survivors).to_arrow()
        parents = parents.cast(unchanged.type)
        originals = survivors.structures_as("smiles").to_arrow()
        for name, values in set_aside("smiles", originals, survivors.column, has_ragged_columns(survivors)).items():
            survivors = survivors.with_column(name, values)
        batch = with_structures(survivors, Spans.from_arrow(pc.coalesce(parents, unchanged)), notation)
        if survivors.drawings is not None:
            batch = self._redrawn(batch, survivors.drawings.to_pylist(), parents.is_valid().to_pylist(), context)
        return refreshed(batch, context, self._implied)

    def _redrawn(self, batch: Batch, drawings: list[str | None], changed: list[bool], context: StageContext) -> Batch:
        """The coordinates that a function gave a SMILES stay with its parent."""
        from ...chem.molecules import quietly, read_molecule
        from ...records.arrays import text_array

        def redraw(at: int) -> str | None:
            if (drawing := drawings[at]) is None or not changed[at]:
                return drawing
            molblock = drawing.encode()
            return quietly(lambda: self._rewritten(read_molecule(molblock, "molblock"), molblock, "molblock", True))

        batch, redrawn = context.each(batch, redraw)
        return replace(batch, drawings=text_array(redrawn))

    def _parents(self, batch: Batch, context: StageContext, notation: Notation) -> tuple[Batch, pa.Array]:
        """The batch less any rejects, and the text of each parent. It is null for a molecule that is its own."""
        import pyarrow.compute as pc

        from ...chem.parents import may_have_another_parent
        from ...kernel.parents.operation import Parents
        from ...records.arrays import completed, text_array
        from ...records.batch import survived

        structures, smiles = batch.structures(), batch.structures_as("smiles")
        by_rdkit, known = context.findings(batch, Parents)
        by_rdkit = by_rdkit | self.tautomers
        if self.largest_fragment:
            by_rdkit |= pc.match_substring(smiles.to_arrow(), ".").to_numpy(zero_copy_only=False)

        def rewrite(at: int, mol: Molecule) -> str | None:
            return self._rewritten(mol, structures[at], notation, may_have_another_parent(mol, smiles[at].decode()))

        survivors, texts = context.each_molecule_at(batch, rewrite, only=by_rdkit)
        parents = completed(known, survived(batch, survivors), by_rdkit, text_array(texts))
        return survivors, pc.if_else(pc.equal(parents, ""), None, parents)

    def _rewritten(self, mol: Molecule, structure: bytes, notation: Notation, may_change: bool) -> str | None:
        from ...chem import parents
        from ...chem.rereading import with_stated_stereo
        from ...chem.tautomers import canonical_tautomer_of

        mol = with_stated_stereo(mol, structure, notation)
        parent = parents.parent_of(mol, self.keep_isotopes) if may_change else mol
        if self.largest_fragment:
            parent = parents.largest_fragment_of(parent)
        if self.tautomers:
            parent = canonical_tautomer_of(parent)
        return parents.written_if_changed(mol, parent, notation)
