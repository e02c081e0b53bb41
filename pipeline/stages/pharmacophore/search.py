"""Pharmacophore search in 3D structures."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator, ValidationInfo

from ...chem.pharmacophore.model import PharmacophoreQuery
from ...settings import JobPath
from ..base import Filter, Highlights, Stage, WholeInput
from ..schema import Schema
from .columns import ATOMS, HIT_COLUMNS, MOLECULE_COLUMNS
from .settings import Definitions

if TYPE_CHECKING:
    import pyarrow as pa

    from ...kernel.operations import Operation
    from ...records.batch import Batch, Mask
    from ..context.context import StageContext
    from ..whole_input.interface import NextPass, Packed, Part, Workers

_FEATURE_ATOMS = re.compile(r"=(\d{1,6}(?:,\d{1,6})*)(?= |$)")


def _inline(given: Any, info: ValidationInfo) -> Any:
    """Decided here, so that a mistake in an inline query is not reported as a bad path."""
    return Definitions.model_validate(given, context=info.context) if isinstance(given, dict) else given


class Pharmacophore(Filter):
    """Keep the 3D structures that have groups of atoms at given distances and angles."""

    name = "pharmacophore"
    main = "query"
    example = "query.xml conformers.sdf.gz --per molecule -o hits.sdf"
    needs_molecules = True
    uses_coordinates = True

    query: Annotated[JobPath | Definitions, BeforeValidator(_inline)]
    """A file of pharmacophores, in CDK's XML or in YAML. A job file can also hold that YAML here."""
    per: Literal["conformer", "molecule", "match"] = "conformer"
    """What one result is, for each query: a record that matches, a molecule that has such a record, or each match."""

    @cached_property
    def queries(self) -> tuple[PharmacophoreQuery, ...]:
        """Read on the client and sent along, so that workers need not see the file."""
        from .files import read_definitions

        return (read_definitions(self.query) if isinstance(self.query, str) else self.query).queries()

    def check(self) -> list[str]:
        from ...chem.kekule import aromatic_spelling

        patterns = dict.fromkeys(smarts for query in self.queries for group in query.groups for smarts in group)
        names = Counter(query.name for query in self.queries)
        return [f"{count} pharmacophores are called `{name}`" for name, count in names.items() if count > 1] + [
            f"{smarts} has an aromatic ring in Kekulé form, which as SMARTS does not match it; write {aromatic}"
            for smarts in patterns
            if (aromatic := aromatic_spelling(smarts))
        ]

    def resume_key(self) -> dict[str, Any]:
        return {**super().resume_key(), "query": [repr(asdict(query)) for query in self.queries]}

    def shape_after(self, schema: Schema) -> Schema:
        counts = MOLECULE_COLUMNS if self.per == "molecule" else ()
        return super().shape_after(schema.with_columns(*HIT_COLUMNS, *counts))

    def steps(self) -> tuple[Stage, ...]:
        return (PerMolecule(search=self),) if self.per == "molecule" else (self,)

    def operations(self) -> list[Operation[Any]]:
        from ...kernel.pharmacophore.operation import Pharmacophores

        return [Pharmacophores(self.queries, every_match=self.per == "match")]

    def objection(self) -> str:
        return f"does not match {self.queries[0].name}" if len(self.queries) == 1 else "no pharmacophore matches"

    def highlights(self, cells: Mapping[str, str], objection: str | None = None) -> Highlights:
        features = _FEATURE_ATOMS.findall(cells.get(ATOMS, "")) if objection is None else []
        return Highlights(atoms=[int(number) - 1 for feature in features for number in feature.split(",")])

    def judge(self, batch: Batch, context: StageContext) -> tuple[Batch, Mask, Callable[[int], str]]:
        from ..columns.rewriting import as_drawn
        from .hits import NO_QUERY, as_rows, search

        batch, hits = search(as_drawn(batch, context), context)
        rows = as_rows(self.queries, batch, hits)
        return rows.batch, rows.queries != NO_QUERY, lambda _: self.objection()


class PerMolecule(WholeInput):
    """The search where it must see all of a molecule's conformers, which may lie in several splits."""

    name = Pharmacophore.name
    needs_molecules = True
    uses_coordinates = True
    keeps_records = False

    search: Pharmacophore

    def check(self) -> list[str]:
        return self.search.check()

    def shape_after(self, schema: Schema) -> Schema:
        return self.search.shape_after(schema)

    def operations(self) -> list[Operation[Any]]:
        return self.search.operations()

    def gather(self, batch: Batch, context: StageContext) -> tuple[Batch, pa.Table]:
        from .per_molecule import MoleculeSearch

        return MoleculeSearch(self.search.queries, self.search.annotate, self.search.objection()).gather(batch, context)

    def pack(self, shares: list[pa.Table]) -> Packed:
        from ...records.tables import to_bytes
        from ..whole_input.interface import Packed

        return Packed([b"".join(map(to_bytes, shares))])

    def regroup(self, parts: list[Part], workers: Workers) -> NextPass:
        from .per_molecule import joined_molecules

        return joined_molecules(parts, workers.folder)
