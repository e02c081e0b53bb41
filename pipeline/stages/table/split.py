"""Sets for training and testing."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import BeforeValidator, Field, PrivateAttr, field_validator

from ...settings import Names
from ..base import RowStage, WholeInput
from ..schema import Schema

if TYPE_CHECKING:
    from ...records.batch import Batch
    from ..context.context import StageContext
    from ..whole_input.interface import NextPass, Packed, Part, Workers
    from .sets import Division

_MOST_SETS, _MOST_COMPARED = 100, 12
_USUAL_DESCRIPTORS = ("mw", "clogp", "tpsa")


def _as_pairs(given: Any) -> Any:
    """The command's `--shares train=0.8,test=0.2` arrives as one pair."""
    if isinstance(given, dict) and any(isinstance(share, str) and "=" in share for share in given.values()):
        given = ",".join(f"{name}={share}" for name, share in given.items())
    if isinstance(given, str):
        shares = {name.strip(): share.strip() for name, _, share in (pair.partition("=") for pair in given.split(","))}
        if len(shares) <= given.count(","):
            raise ValueError("two sets have the same name")
        return shares
    return given


class Split(WholeInput):
    """Share the records out at random among sets, and name each record's in the column `set`."""

    name = "split"
    main = "shares"
    main_is_flag = True
    example = "library.smi.gz --by scaffold --shares train=0.8,test=0.2 -o sets.csv"

    shares: Annotated[
        dict[str, Annotated[float, Field(gt=0, allow_inf_nan=False)]], BeforeValidator(_as_pairs), Field(min_length=2)
    ] = Field(default_factory=lambda: {"train": 0.8, "test": 0.2})
    """The name of each set, and its share of the records. They add up to 1, or to 100. The default is 0.8 for `train`
    and 0.2 for `test`."""
    by: Names = ()
    """Columns or descriptors, such as scaffold. Records that agree in them share a set."""
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    """The same seed and input give the same sets."""
    into: str = "set"
    """The new column."""

    _compared: tuple[str, ...] = PrivateAttr(default=())

    @field_validator("shares")
    @classmethod
    def _add_up(cls, shares: dict[str, float]) -> dict[str, float]:
        if len(shares) > _MOST_SETS or not all(shares):
            raise ValueError(f"there may be {_MOST_SETS} sets at most, and each needs a name")
        if not any(abs(sum(shares.values()) - whole) <= whole * 0.0101 for whole in (1, 100)):  # as three times 0.33 do
            raise ValueError(f"the shares add up to {sum(shares.values()):g}, and not to 1 or 100")
        return shares

    def named_columns(self) -> tuple[str, ...]:
        return self.by

    def resume_key(self) -> dict[str, Any]:
        return {**super().resume_key(), "order": list(self.shares)}

    def shape_after(self, schema: Schema) -> Schema:
        return super().shape_after(schema).adding(self.name, self.into)

    def for_run(self, schema: Schema) -> Self:
        stage, left_out = self.model_copy(), ("smiles", "id", self.into, *self.by)
        own = [name for name in schema.columns if name not in left_out][:_MOST_COMPARED]
        stage._compared = tuple(dict.fromkeys((*(_USUAL_DESCRIPTORS if schema.has_molecules else ()), *own)))
        return stage

    def _division(self) -> Division:
        from .sets import Division

        return Division(self.shares, self.seed, self.into, bool(self.by))

    def gather(self, batch: Batch, context: StageContext) -> tuple[Batch, Any]:
        from ..columns.keys import joined_parts, key_parts

        batch, parts = key_parts(self.name, self.by, batch, context) if self.by else (batch, [])
        return batch, self._division().share(batch, joined_parts(parts) if parts else None, context)

    def pack(self, shares: list[Any]) -> Packed:
        return self._division().pack(shares)

    def regroup(self, parts: list[Part], workers: Workers) -> NextPass:
        return self._division().regroup(parts, workers)

    def last_step(self) -> RowStage:
        return _Comparing(into=self.into, sets=tuple(self.shares), columns=self._compared)


class _Comparing(RowStage):
    """Tells an HTML report how each set's values are distributed. It changes nothing."""

    name = Split.name

    into: str
    sets: tuple[str, ...]
    columns: tuple[str, ...]

    def is_foreseen(self) -> bool:
        return True

    def apply(self, batch: Batch, context: StageContext) -> Batch:
        if context.on_measure:
            from .sets import note_distributions

            return note_distributions(self.into, self.sets, self.columns, batch, context)
        return batch
