"""How many atoms of each element the molecules have."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..table.counts import Counting

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from ...kernel.operations import Operation
    from ...records.batch import Batch
    from ..context.context import StageContext


class CountAtoms(Counting):
    """Count the atoms of each element, over all molecules."""

    name = "count_atoms"
    example = "CID-SMILES.gz --hydrogens"
    needs_molecules = True

    hydrogens: bool = False
    """Count hydrogens too, drawn or implied."""

    def operations(self) -> list[Operation[Any]]:
        from ...kernel.operations import ElementCounts

        return [ElementCounts()]

    def count(self, batch: Batch, context: StageContext) -> tuple[Batch, ArrayLike]:
        from itertools import chain

        import numpy as np

        from ...chem.molecules import ELEMENT_SYMBOLS, atomic_numbers
        from ...kernel.operations import ElementCounts

        undecided, from_kernel = context.findings(batch, ElementCounts)
        batch, atoms = context.each_molecule(batch, lambda mol: atomic_numbers(mol, self.hydrogens), undecided)
        from_rdkit = np.bincount(np.fromiter(chain.from_iterable(atoms), np.int64), minlength=len(ELEMENT_SYMBOLS))
        return batch, from_rdkit if from_kernel is None else from_rdkit + from_kernel

    def columns(self, totals: list[int]) -> dict[str, list[Any]]:
        from ...chem.molecules import ELEMENT_SYMBOLS, HYDROGEN

        lightest = HYDROGEN if self.hydrogens else HYDROGEN + 1
        rows = sorted((ELEMENT_SYMBOLS[number], n) for number, n in enumerate(totals) if n and number >= lightest)
        return {"element": [symbol for symbol, _ in rows], "count": [n for _, n in rows]}
