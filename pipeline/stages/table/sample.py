"""Records chosen at random, and the same ones every time."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Self

from pydantic import Field, PositiveInt, model_validator

from ..base import Filter, Ranking, Stage

if TYPE_CHECKING:
    import pyarrow as pa

    from ...records.batch import Batch, Mask
    from ..context.context import StageContext

_NOT_DRAWN = "not drawn for the sample"


class Sample(Filter):
    """Keep a random share or number of the records."""

    name = "sample"
    main = "fraction"
    instead_of_main = "size"
    example = "0.01 CID-SMILES.gz --seed 7 -o sample.smi"

    fraction: Annotated[float, Field(ge=0, le=1)] | None = None
    """Each record's chance of being kept, from 0 to 1. The records stay in input order."""
    size: PositiveInt | None = None
    """In place of a fraction, exactly this many records, in random order."""
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    """The same seed and input give the same sample."""

    @model_validator(mode="after")
    def _has_one_amount(self) -> Self:
        if (self.fraction is None) == (self.size is None):
            raise ValueError("give either `fraction` or `size`")
        if self.size and self.annotate:
            raise ValueError("`annotate` goes with `fraction`, not with `size`")
        return self

    def steps(self) -> tuple[Stage, ...]:
        return (self,) if self.size is None else (_Lottery(size=self.size, seed=self.seed),)

    def needs_line_numbers(self) -> bool:
        return True

    def judge(self, batch: Batch, context: StageContext) -> tuple[Batch, Mask, Callable[[int], str]]:
        from ..columns.identity import draws

        return batch, draws(batch, context, self.seed) < (self.fraction or 0), lambda _: _NOT_DRAWN


class _Lottery(Ranking):
    name = "sample"

    size: int
    seed: int

    def needs_line_numbers(self) -> bool:
        return True

    def ranks(self, batch: Batch, context: StageContext) -> tuple[Batch, list[pa.Array], list[pa.Array]]:
        import pyarrow as pa

        from ..columns.identity import draws

        return batch, [], [pa.array(draws(batch, context, self.seed))]

    def places(self) -> int:
        return self.size

    def objection(self) -> str:
        return _NOT_DRAWN
