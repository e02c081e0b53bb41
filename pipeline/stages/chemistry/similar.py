"""Similarity search, with one query or many."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from ...errors import UsageError
from ..base import Filter, Ranking, Stage
from ..schema import Schema
from .fingerprint import WithFingerprints
from .listed_queries import Queries, with_bare_queries

if TYPE_CHECKING:
    import pyarrow as pa

    from ...index.queries import Neighbours
    from ...kernel.fingerprints.operations import Similarity
    from ...kernel.operations import Operation
    from ...records.batch import Batch, Mask
    from ..context.context import StageContext
    from .query_files import NamedQuery
    from .similarity import Pairs

_USUAL_THRESHOLD = 0.7
_SELECTIVE_THRESHOLD = 0.5
_BYTES_A_HIT = 120
_SELECTIVE_SHARES = {"morgan": 0.005, "atom_pairs": 0.05, "rdkit": 0.05, "maccs": 0.2}  # of the pairs, that reach it
_QUERY = "query"


class _Cut(Stage):
    """Apart, so that these come first in the help."""

    smiles: str | None = None
    """The query molecule."""
    queries: Queries = None
    """In place of one query, a file of them in any format. In a job file it may also be a list."""
    top: PositiveInt | None = None
    """Keep only this many of the best, for each query."""
    threshold: Annotated[float, Field(ge=0, le=1)] | None = None
    """The lowest score that is kept. The default is 0.7, or 0 with `top`."""
    invert: bool = False
    """Keep instead the molecules that are below the threshold for every query, in input order."""


class Similar(Filter, WithFingerprints, _Cut):
    """Keep the molecules that are most like a query, best first, with their scores."""

    name = "similar"
    main = "smiles"
    instead_of_main = "queries"
    example = "'CC(=O)Oc1ccccc1C(=O)O' library.smi.gz --top 20"

    metric: Literal["tanimoto", "dice", "cosine"] = "tanimoto"
    """How two fingerprints are compared."""
    into: str = "score"
    """The column for the score."""

    @model_validator(mode="wrap")
    @classmethod
    def _takes_molecules(cls, given: Any, validate: Callable[[Any], Self]) -> Self:
        return validate(with_bare_queries(given, "smiles"))

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if (self.smiles is None) == (self.queries is None):
            raise ValueError("give either `smiles` or `queries`; in a job file, put a SMILES in quotes")
        if self.top and self.annotate is not None:
            raise ValueError("`annotate` keeps every record in input order, so it does not go with `top`")
        if self.top and self.invert:
            raise ValueError("`invert` goes with `threshold`, not with `top`")
        if self.into in ("smiles", "id", self.queries and _QUERY, self.annotate):
            raise ValueError(f"the score cannot go `into` the column `{self.into}`, which holds something else")
        return self

    @cached_property
    def named(self) -> tuple[NamedQuery, ...]:
        """Read on the client and sent along, so that workers need not see the file."""
        from .query_files import NamedQuery, read_queries

        text = (self.smiles or "").strip()
        return read_queries(self.queries) if self.queries else (NamedQuery(text, text, 1),)

    @cached_property
    def query_fingerprints(self) -> list[bytes]:
        from ...chem.query import Query

        return [self.fingerprinter()(Query.parse(query.text, "smiles").pattern) for query in self.named]

    def lowest_score(self) -> float:
        return self.threshold if self.threshold is not None else 0.0 if self.top else _USUAL_THRESHOLD

    def ranks_hits(self) -> bool:
        """If not, the records stay in input order, and only the nearest query of each counts."""
        return self.annotate is None and not self.invert

    def check(self) -> list[str]:
        from ...chem.query import Query
        from .query_files import check_queries, place_of

        if self.queries is None:
            if Query.parse(self.named[0].text, "smiles").pattern.HasProp("_Name"):  # all after a space
                raise UsageError(f"the query `{self.smiles}` has a space in it")
            return []
        if pattern := next((query for query in self.named if query.language == "smarts"), None):
            raise UsageError(f"{place_of(pattern, self.queries)}: it has query atoms or bonds, and so no fingerprint")
        return check_queries(self.named, "smiles", self.queries)

    def resume_key(self) -> dict[str, Any]:
        return {**super().resume_key(), "queries": [[query.text, query.name] for query in self.named]}

    def shape_after(self, schema: Schema) -> Schema:
        return super().shape_after(schema.adding(self.name, self.into).with_columns(_QUERY if self.queries else None))

    def steps(self) -> tuple[Stage, ...]:
        return (_BestFirst(search=self) if self.ranks_hits() else self,)

    def operations(self) -> list[Operation[Any]]:
        return [self.comparison()]

    def comparison(self) -> Similarity:
        from ...kernel.fingerprints.operations import Similarity

        threshold = self.lowest_score() if self.ranks_hits() else math.inf
        return Similarity(self.fingerprinter(), self.query_fingerprints, self.metric, threshold, self.top)

    def index_query(self) -> Neighbours | None:
        from ...chem.fingerprints import MORGAN
        from ...index.queries import Neighbours
        from ...index.similarity import Likeness

        if not self.ranks_hits() or self.fingerprinter() != MORGAN:
            return None
        likeness = Likeness(self.metric, self.lowest_score(), self.top)
        return Neighbours(self.query_fingerprints, likeness, losers_add_columns=self.queries is not None)

    def judge(self, batch: Batch, context: StageContext) -> tuple[Batch, Mask, Callable[[int], str]]:
        from .similarity import compare

        batch, _, best = compare(batch, context)
        passes = (best.scores >= self.lowest_score()) ^ self.invert
        return self.with_scores(batch, best), passes, lambda position: self.objection(best, position)

    def with_scores(self, batch: Batch, pairs: Pairs) -> Batch:
        from ...records.arrays import from_numpy, text_array

        batch = batch.with_column(self.into, from_numpy(pairs.scores))
        if self.queries is None:
            return batch
        names = text_array([query.name for query in self.named])
        return batch.with_column(_QUERY, names.take(from_numpy(pairs.queries)))

    def objection(self, best: Pairs, position: int) -> str:
        score, query = float(best.scores[position]), self.named[best.queries[position]]
        subject = f"the best score, {score} with {query.name}," if self.queries else f"the score {score}"
        return f"{subject} is {'not ' * self.invert}below {self.lowest_score()}"


class _BestFirst(Ranking):
    """Scores and ranks in one step, so that no count in the report shows what a batch could drop early."""

    name = Similar.name
    needs_molecules = True

    search: Similar

    def check(self) -> list[str]:
        return self.search.check()

    def shape_after(self, schema: Schema) -> Schema:
        return self.search.shape_after(schema)

    def rdkit_seconds(self) -> float:
        return self.search.rdkit_seconds()

    def added_bytes(self, record_bytes: int) -> int:
        """At a low threshold most pairs become rows, and a split must not make more than fit in memory."""
        search, queries = self.search, len(self.search.named)
        if search.queries is None or search.comparison().heap_size():
            return 0
        share = 1 if search.lowest_score() < _SELECTIVE_THRESHOLD else _SELECTIVE_SHARES[search.kind]
        return int((record_bytes + _BYTES_A_HIT) * share * queries)

    def operations(self) -> list[Operation[Any]]:
        return self.search.operations()

    def index_query(self) -> Neighbours | None:
        return self.search.index_query()

    def ranks(self, batch: Batch, context: StageContext) -> tuple[Batch, list[pa.Array], list[pa.Array]]:
        from ...records.arrays import from_numpy
        from ...records.derived import repeated
        from .similarity import Pairs, compare

        search, threshold = self.search, self.search.lowest_score()
        batch, found, best = compare(batch, context)
        # A loser must still go on if it is to be listed as filtered, or has a say in the output's columns.
        if context.ledger.saves_filtered or batch.records.columns_vary:
            found = Pairs.joined([found, best.take((best.scores >= threshold) & ~found.mask(len(batch)))])
        context.drop(batch, best.scores >= threshold, lambda position: search.objection(best, position))
        batch = (
            repeated(batch, found.positions, found.queries) if search.queries else batch.keep(found.mask(len(batch)))
        )
        groups = [from_numpy(found.queries)] if search.queries else []
        return search.with_scores(batch, found), groups, [from_numpy(found.scores)]

    def repeats_records(self) -> bool:
        return self.search.queries is not None and self.search.top is None

    def descends(self) -> bool:
        return True

    def places(self) -> int | None:
        return self.search.top

    def objection(self) -> str:
        return f"not among the {self.search.top} most similar" + (" to any query" if self.search.queries else "")
