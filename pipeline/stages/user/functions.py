"""Stages that call the user's own Python."""

from __future__ import annotations

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import BeforeValidator, Field, PlainSerializer, PlainValidator, PrivateAttr, ValidationInfo

from ...settings import Arguments, from_job_folder, with_evident_types
from ..base import Filter, Restructuring, RowStage, Stage, WholeInput
from ..schema import Schema

if TYPE_CHECKING:
    from ...records.batch import Batch, Mask
    from ...user_code.shipping import Shipment
    from ..context.context import StageContext
    from ..whole_input.interface import NextPass, Packed, Part, Workers
    from .aggregate import Total
    from .calls import UserCalls


def _reference(given: Any, info: ValidationInfo) -> Any:
    if callable(given):
        return given
    place, _, name = str(given).rpartition(":")
    is_module = all(part.isidentifier() for part in place.split("."))
    if not name.isidentifier() or not (place.endswith(".py") or is_module):
        raise ValueError("name it as file.py:name, or as module:name if it is installed")
    return from_job_folder(given, info) if place.endswith(".py") else str(given)


def described(function: str | Callable[..., Any]) -> str:
    return function if isinstance(function, str) else getattr(function, "__name__", type(function).__name__)


Function = Annotated[
    str | Callable[..., Any], PlainValidator(_reference, json_schema_input_type=str), PlainSerializer(described)
]


class UserStage(Stage):
    main = "function"
    uses_coordinates = True
    runs_user_code = True

    function: Function
    """`file.py:name`: a function, or a class that is set up once a worker and then called."""
    args: Arguments = Field(default_factory=dict, exclude=True, repr=False)  # they may hold a password
    """Keyword arguments for the function, or for setting up the class."""

    _fixed_columns: bool = PrivateAttr(default=False)

    def functions(self) -> dict[str, str | Callable[..., Any]]:
        return {"function": self.function}

    @cached_property
    def shipment(self) -> Shipment:
        """The code as it is when the run starts."""
        from ...user_code.shipping import Shipment

        return Shipment.of(self.functions(), self.args)

    def user_code(self) -> Shipment:
        return self.shipment

    def for_run(self, schema: Schema) -> Self:
        """A copy with the code as it is now, that knows whether all its records have the same columns."""
        stage = self.model_copy()
        stage.__dict__.pop("shipment", None)
        stage._fixed_columns = not schema.is_open
        _ = stage.shipment
        return stage

    def __getstate__(self) -> dict[Any, Any]:
        """Callables travel inside the shipment, which knows how to pack them."""
        state = super().__getstate__()
        names = {role: described(function) for role, function in self.functions().items()}
        return {**state, "__dict__": {**state["__dict__"], **names, "args": {}}}

    def resume_key(self) -> dict[str, Any]:
        return {**super().resume_key(), **self.shipment.digests()}

    def rdkit_seconds(self) -> float:
        return 2e-4

    def calls(self, context: StageContext) -> UserCalls:
        from .calls import UserCalls

        return UserCalls(context.user_code.load(self.shipment), self._fixed_columns, context)


class Keep(UserStage, Filter):
    """Keep the records for which your function returns true."""

    name = "keep"
    example = "mine.py:is_small library.smi"

    def judge(self, batch: Batch, context: StageContext) -> tuple[Batch, Mask, Callable[[int], str]]:
        batch, passes = self.calls(context).verdicts(batch)
        return batch, passes, lambda _: f"{described(self.function).rpartition(':')[2]} said no"


class _Rewriting(Restructuring, UserStage):
    def shape_after(self, schema: Schema) -> Schema:
        return Schema(f"the result of `{self.name}`", schema.has_molecules, (), True, schema.implied, is_rewritten=True)

    def calls(self, context: StageContext) -> UserCalls:
        return replace(super().calls(context), implied=self._implied)


class Map(_Rewriting):
    """Replace each record by what your function returns."""

    name = "map"
    example = "mine.py:add_price library.csv -o priced.csv"

    def apply(self, batch: Batch, context: StageContext) -> Batch:
        return self.calls(context).mapped(batch, returns_many=False)


class FlatMap(_Rewriting):
    """Replace each record by the records, none or many, that your function yields."""

    name = "flat_map"
    example = "mine.py:fragments library.smi"

    def apply(self, batch: Batch, context: StageContext) -> Batch:
        return self.calls(context).mapped(batch, returns_many=True)


class MapBatches(_Rewriting):
    """Replace each Arrow table of records by the table that your function returns."""

    name = "map_batches"
    example = "mine.py:predict library.parquet -o scored.parquet"

    def apply(self, batch: Batch, context: StageContext) -> Batch:
        return self.calls(context).mapped_as_tables(batch)


class Aggregate(UserStage, WholeInput):
    """Fold all records into one total with your own functions."""

    name = "aggregate"
    example = "mine.py:add_charge library.smi --combine operator:add"
    sums_up = True
    keeps_records = False

    function: Function
    """`file.py:name` of `function(total, record)`, which returns the new total."""
    initial: Annotated[Any, BeforeValidator(with_evident_types), PlainSerializer(repr)] = 0
    """The total of no records."""
    combine: Function | None = None
    """`combine(earlier, later)` joins the totals of two parts of the input."""
    finish: Function | None = None
    """`finish(total)` returns the result: a record, a list of records, or a value."""

    def functions(self) -> dict[str, str | Callable[..., Any]]:
        roles = {"function": self.function, "combine": self.combine, "finish": self.finish}
        return {role: function for role, function in roles.items() if function is not None}

    def shape_after(self, schema: Schema) -> Schema:
        return Schema("the result of `aggregate`", False, (), is_open=True)

    def gather(self, batch: Batch, context: StageContext) -> tuple[Batch, Total]:
        from .aggregate import Total

        calls = self.calls(context)
        if context.step not in context.totals:
            is_given = "initial" in self.model_fields_set
            initial = self.initial if is_given else getattr(calls.loaded.instance, "initial", self.initial)
            context.totals[context.step] = Total(deepcopy(initial))
        return context.totals[context.step].add(batch, calls), context.totals[context.step]

    def pack(self, shares: list[Total]) -> Packed:
        from .aggregate import packed

        return packed(shares)

    def regroup(self, parts: list[Part], workers: Workers) -> NextPass:
        from .aggregate import as_one_record

        return as_one_record(parts)

    def last_step(self) -> RowStage:
        return _Combining(aggregate=self)


class _Combining(RowStage):
    name = Aggregate.name

    aggregate: Aggregate

    def apply(self, batch: Batch, context: StageContext) -> Batch:
        from .aggregate import combined

        return combined(batch, self.aggregate.calls(context).loaded)
