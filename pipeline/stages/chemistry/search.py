"""Substructure search, with one query or many."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import Field, model_validator

from ...errors import UsageError
from ..base import Filter, Highlights, Stage
from ..schema import Schema
from .listed_queries import Queries, with_bare_queries

if TYPE_CHECKING:
    from ...chem.query import Query
    from ...index.queries import IndexQuery
    from ...kernel.operations import Operation
    from ...records.batch import Batch, Mask
    from ..context.context import StageContext
    from .query_files import NamedQuery


def queries_listed(listed: str, queries: Iterable[tuple[str, Query]]) -> Highlights:
    """Names may have semicolons themselves, so the list cannot be split."""
    listed = f";{listed.replace('; ', ';')};"
    return Highlights([query for name, query in queries if f";{name.replace('; ', ';')};" in listed])


class WithQueries(Stage):
    needs_molecules = True

    queries: Queries = None
    language: Literal["smarts", "smiles"] = Field("smarts", alias="as")
    """With `smiles`, a query is read as a molecule, so rings may be in Kekulé form."""

    @cached_property
    def named(self) -> tuple[NamedQuery, ...]:
        """Read on the client and sent along, so that workers need not see the file."""
        from .query_files import read_queries

        return read_queries(self.queries or "")

    def parsed(self) -> tuple[Query, ...]:
        from ..context.matching import parsed

        return parsed(tuple((query.text, query.language or self.language) for query in self.named))

    def check(self) -> list[str]:
        from .query_files import check_queries

        return check_queries(self.named, self.language, self.queries or "")

    def resume_key(self) -> dict[str, Any]:
        return {**super().resume_key(), "queries": [[query.text, query.name, query.language] for query in self.named]}


class Search(WithQueries, Filter):
    """Keep the molecules that contain a substructure."""

    name = "search"
    main = "smarts"
    instead_of_main = "queries"
    example = "'NC(=O)C(=O)N' CID-SMILES.gz -o oxamides.smi"

    smarts: str | None = None
    """The substructure."""
    queries: Queries = None
    """In place of one query, a file of them: `SMARTS [name]` a line, a CSV with a `smarts` column, or molecules in any
    other format. In a job file it may also be a list."""
    match: Literal["any", "all"] = "any"
    """How many of the file's queries a hit must match."""
    into: str = "matched"
    """The column that names the file's queries that a hit matched."""
    invert: bool = False
    """Keep the molecules that do not match."""

    @model_validator(mode="wrap")
    @classmethod
    def _takes_molecules(cls, given: Any, validate: Callable[[Any], Self]) -> Self:
        return validate(with_bare_queries(given, "smarts"))

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.smarts is None) == (self.queries is None):
            raise ValueError("give either `smarts` or `queries`; in a job file, put a SMARTS in quotes")
        return self

    @cached_property
    def named(self) -> tuple[NamedQuery, ...]:
        from .query_files import NamedQuery, read_queries

        text = (self.smarts or "").strip()
        return read_queries(self.queries) if self.queries else (NamedQuery(text, text, 1),)

    def check(self) -> list[str]:
        from ...chem.kekule import aromatic_spelling

        if self.queries:
            return super().check()
        (query,) = self.parsed()
        if query.pattern.HasProp("_Name"):  # RDKit takes all after a space for a name
            raise UsageError(f"the query `{query.text}` has a space in it")
        if self.language == "smarts" and (aromatic := aromatic_spelling(query.text)):
            raise UsageError(
                f"{query.text} has an aromatic ring in Kekulé form, which as SMARTS does not match it. "
                f"Write {aromatic}, or read the query as a molecule with --as smiles (`as: smiles` in a job file)"
            )
        return []

    def shape_after(self, schema: Schema) -> Schema:
        return super().shape_after(schema.adding(self.name, self.into if self.queries else None))

    def operations(self) -> list[Operation[Any]]:
        from ...chem.query import Gate
        from ...kernel.operations import Matching

        gate = Gate(self.parsed(), self.match == "all", self.invert, exhaustive=self.queries is not None)
        return [Matching(gate, stops=self.annotate is None)]

    def is_foreseen(self) -> bool:
        return True

    def index_query(self) -> IndexQuery | None:
        from ...index.queries import Substructures

        return None if self.invert or self.annotate is not None else Substructures(self.parsed(), self.match == "all")

    def judge(self, batch: Batch, context: StageContext) -> tuple[Batch, Mask, Callable[[int], str]]:
        from ..context.matching import match, names_of_hits

        batch, passes, hits = match(batch, context)
        if self.queries is None:
            return batch, passes, lambda _: f"{'matches' if self.invert else 'does not match'} {self.smarts}"
        names = names_of_hits(hits, [query.name for query in self.named])
        missing = "not every query matches" if self.match == "all" else "no query matches"

        def objection(position: int) -> str:
            return f"matches {names[position].as_py()}" if self.invert else missing

        return batch.with_column(self.into, names), passes, objection

    def highlights(self, cells: Mapping[str, str], objection: str | None = None) -> Highlights:
        if self.invert:
            objection = objection or cells.get(self.annotate or "")
            matched = objection and objection.removeprefix("matches ")
        else:
            matched = cells.get(self.into)
        if bool(objection) != self.invert:
            return Highlights()
        if self.queries is None or matched is None:
            return Highlights(self.parsed())
        return queries_listed(matched, zip((query.name for query in self.named), self.parsed(), strict=True))
