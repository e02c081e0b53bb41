"""Summaries that add up a fixed list of counters."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..base import Schema, Summary

if TYPE_CHECKING:
    import pyarrow as pa
    from numpy.typing import ArrayLike

    from ...records.batch import Batch
    from ..context.context import StageContext


class Counting(Summary):
    def count(self, batch: Batch, context: StageContext) -> tuple[Batch, ArrayLike]:
        """The batch less any rejects, and its counters."""
        raise NotImplementedError

    def columns(self, totals: list[int]) -> dict[str, list[Any]]:
        """The result: text columns, then `count`. `totals` is empty if there was no input."""
        raise NotImplementedError

    def shape_after(self, schema: Schema) -> Schema:
        super().shape_after(schema)
        return Schema(f"the result of `{self.name}`", False, tuple(self.columns([])))

    def partial(self, batch: Batch, context: StageContext) -> tuple[Batch, pa.Table]:
        import numpy as np
        import pyarrow as pa

        batch, counters = self.count(batch, context)
        return batch, pa.table({"count": np.asarray(counters, np.int64)})

    def merge(self, partials: list[pa.Table]) -> pa.Table:
        import pyarrow as pa

        return pa.table({"count": sum(partial["count"].to_numpy() for partial in partials)})

    def finish(self, merged: pa.Table | None) -> pa.Table:
        import pyarrow as pa

        from ...records.batch import TEXT

        columns = self.columns([] if merged is None else merged["count"].to_pylist())
        return pa.table(columns, pa.schema({name: pa.int64() if name == "count" else TEXT for name in columns}))


class Count(Counting):
    """Count the records."""

    name = "count"
    example = "vendor.sdf.gz"

    def count(self, batch: Batch, context: StageContext) -> tuple[Batch, ArrayLike]:
        return batch, [len(batch)]

    def columns(self, totals: list[int]) -> dict[str, list[Any]]:
        return {"count": totals or [0]}


class CountAtoms(Counting):
    """Count the atoms of each element, over all molecules."""

    name = "count_atoms"
    example = "CID-SMILES.gz --hydrogens"
    needs_molecules = True

    hydrogens: bool = False
    """Count hydrogens too, drawn or implied."""

    def counts_elements(self) -> bool:
        return True

    def count(self, batch: Batch, context: StageContext) -> tuple[Batch, ArrayLike]:
        from itertools import chain

        import numpy as np

        from ...chem.molecules import ELEMENT_SYMBOLS, atomic_numbers

        findings = context.findings(batch)
        batch, atoms = context.each_molecule(batch, lambda mol: atomic_numbers(mol, self.hydrogens), findings.undecided)
        from_rdkit = np.bincount(np.fromiter(chain.from_iterable(atoms), np.int64), minlength=len(ELEMENT_SYMBOLS))
        return batch, from_rdkit if findings.elements is None else from_rdkit + findings.elements

    def columns(self, totals: list[int]) -> dict[str, list[Any]]:
        from ...chem.molecules import ELEMENT_SYMBOLS, HYDROGEN

        lightest = HYDROGEN if self.hydrogens else HYDROGEN + 1
        rows = sorted((ELEMENT_SYMBOLS[number], n) for number, n in enumerate(totals) if n and number >= lightest)
        return {"element": [symbol for symbol, _ in rows], "count": [n for _, n in rows]}
