"""Stages that compare the records with those of a second input, which the engine reads first."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import BeforeValidator, Field, PrivateAttr

from ..settings import Settings, as_list
from .base import RowStage, WholeInput
from .inputs import Input
from .naming import Stages
from .schema import Schema

if TYPE_CHECKING:
    from .whole_input.interface import Part


class OtherInput(Settings):
    """What `with` takes. An input by itself is short for this."""

    main = "input"

    input: Annotated[tuple[Input, ...], BeforeValidator(as_list), Field(min_length=1)]
    """What to read, as for the job itself."""
    stages: Stages = ()
    """What to do with its records before they are compared."""


def _as_other_input(given: Any) -> Any:
    if hasattr(given, "__dataframe__") or hasattr(given, "to_delayed"):
        raise ValueError("the other input must be a file; write the table to one first, as with `to_parquet`")
    is_one_input = isinstance(given, dict) and given.keys().isdisjoint(OtherInput.model_fields)
    return {"input": given} if is_one_input else given


class WithOtherInput(WholeInput):
    """A plan takes it for a stage over the whole input. What runs is the stage that `given` returns."""

    main = instead_of_main = "with"
    drops_records = True

    other: Annotated[OtherInput, BeforeValidator(_as_other_input, json_schema_input_type=OtherInput | Input)] = Field(
        alias="with"
    )
    """The other input: a file, glob, folder or URL. In a job file it may also have settings and `stages` of its own."""

    _other_schema: Schema = PrivateAttr(default=Schema("", False, (), is_open=True))

    def other_side(self) -> WholeInput:
        """What ends the stages of the other input, and stores what this stage needs of its records."""
        raise NotImplementedError

    def resume_key(self) -> dict[str, Any]:
        """That of the other input is the engine's to make."""
        return self.model_dump(mode="json", by_alias=True, exclude={"other"})

    def knowing(self, other: Schema) -> Self:
        """With the columns that the other input has after its own stages."""
        stage = self.model_copy()
        stage._other_schema = other
        return stage

    def given(self, number: int, parts: list[Part]) -> RowStage | WholeInput:
        """Once the other input has been read. `number` is for the stage's `Matches`."""
        raise NotImplementedError
