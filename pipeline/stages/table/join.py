"""Records that are looked up in another input, by a key or by substance."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, PrivateAttr, model_validator

from ...errors import UsageError
from ...settings import Names, Settings
from ..base import RowStage, WholeInput
from ..other_input import WithOtherInput
from ..schema import SOURCE_COLUMNS, Schema, free_names, lacks_molecules

if TYPE_CHECKING:
    from ...index.queries import IndexQuery
    from ...kernel.operations import Operation
    from ...records.batch import Batch
    from ..context.context import StageContext
    from ..lookup.matches import Lookup
    from ..whole_input.interface import Packed, Part


class Key(Settings):
    """For a key whose columns have other names in the other input."""

    left: Names = ()
    """The columns or descriptors of this input."""
    right: Names = ()
    """As many of the other input, in the same order."""

    @model_validator(mode="after")
    def _has_equal_sides(self) -> Self:
        if len(self.left) != len(self.right):
            raise ValueError("`left` and `right` must name equally many columns")
        return self

    def spelled_as_in(self, other: Schema) -> Key:
        """The other input may have the names in another letter case."""

        def spelled(name: str) -> str:
            alike = [column for column in other.columns if column.casefold() == name.casefold()]
            return alike[0] if len(alike) == 1 and not other.may_have(name) else name

        return Key(left=self.left, right=tuple(map(spelled, self.right)))

    def shared(self) -> list[str]:
        """The other input's columns that have one name in both inputs, and so are not added."""
        return [right for left, right in zip(self.left, self.right, strict=True) if left.casefold() == right.casefold()]


def _as_key(given: Any) -> Any:
    if isinstance(given, dict | Key):
        return given
    if not (isinstance(given, str) and "=" in given):
        return {"left": given, "right": given}
    pairs = [each.partition("=") for each in given.split(",")]
    return {
        "left": [left.strip() for left, _, _ in pairs],
        "right": [(right or left).strip() for left, _, right in pairs],
    }


def _operations(stage: WholeInput) -> list[Operation[Any]]:
    from ...kernel.operations import SubstanceKey

    return WholeInput.operations(stage) if stage.named_columns() else [SubstanceKey()]


class _ByKeyOfOther(WithOtherInput):
    adds_columns: ClassVar[bool] = False

    key: Annotated[Key, BeforeValidator(_as_key, json_schema_input_type=Key | Names)] = Field(default_factory=Key)
    """Columns or descriptors that both inputs have, or `id=ligand` if the other has another name. The default is the
    substance, however it is spelled. Values are compared as text, and an empty one matches nothing."""

    _own_schema: Schema = PrivateAttr(default=Schema("", False, (), is_open=True))

    def named_columns(self) -> tuple[str, ...]:
        return self.key.left

    def operations(self) -> list[Operation[Any]]:
        return _operations(self)

    def index_query(self) -> IndexQuery | None:
        from ...index.queries import Substances

        return (
            Substances()
            if self.lookup(0, list(self._other_schema.columns) * self.adds_columns).needs_substance()
            else None
        )

    def other_side(self) -> WholeInput:
        return _OtherSide(stage=self.name, key=self.key, keeps_columns=self.adds_columns)

    def shape_after(self, schema: Schema) -> Schema:
        if not self.key.left and not schema.has_molecules:
            raise UsageError(lacks_molecules(self.name, schema.source))
        return super().shape_after(schema)

    def for_run(self, schema: Schema) -> Self:
        stage = self.model_copy()
        stage._own_schema = _ByKeyOfOther.shape_after(self, schema)
        return stage

    def keeps(self) -> tuple[bool, bool]:
        """Whether a record with a match is kept, and whether one without is."""
        raise NotImplementedError

    def lookup(self, number: int, other_columns: list[str]) -> Lookup:
        from ..lookup.matches import Lookup

        own = self._own_schema
        taken = self.taken_names(own) if other_columns else ()
        columns_vary = own.is_open and bool(other_columns)
        return Lookup(
            stage=self.name,
            number=number,
            key=self.key.left,
            other_name=self._other_schema.source,
            keeps=self.keeps(),
            names=free_names(other_columns, taken),
            taken=taken,
            columns_vary=columns_vary,
            awaits_columns=columns_vary and own.lacks_column_names,
        )

    def taken_names(self, own: Schema) -> tuple[str, ...]:
        """What was computed for the other input only because a stage named it must not pass for this input's."""
        other = self._other_schema
        computed = other.naming(self.name, self.key.spelled_as_in(other).right).implied
        identity = ("smiles", "id") if own.has_molecules else ()
        return (*own.columns, *own.aliases, *identity, *computed, *SOURCE_COLUMNS)

    def given(self, number: int, parts: list[Part]) -> RowStage | WholeInput:
        from ..lookup.choice import stage_for
        from ..lookup.other_side import OtherSide

        other = OtherSide.of(parts)
        return stage_for(self.lookup(number, other.column_names()), other)

    def drop_reason(self) -> str:
        return self.lookup(0, []).objection()


class OnlyIn(_ByKeyOfOther):
    """Keep the records that another input has too."""

    name = "only_in"
    example = "vendor-a.sdf.gz vendor-b.sdf.gz -o from-both.sdf"

    def keeps(self) -> tuple[bool, bool]:
        return True, False


class NotIn(_ByKeyOfOther):
    """Keep the records that another input does not have."""

    name = "not_in"
    example = "library.smi vendor.sdf.gz -o new.sdf"

    def keeps(self) -> tuple[bool, bool]:
        return False, True


class Join(_ByKeyOfOther):
    """Add the columns of another input, with a row for each pair of records that share a key.

    The rows are in this input's order. A column whose name is taken gets a number, as in `price_2`.
    """

    name = "join"
    example = "assay.csv library.sdf.gz --key id -o with-activity.sdf"
    adds_columns = True

    how: Literal["inner", "left"] = "inner"
    """With `left`, a record that has no match is kept too, and its new columns are empty."""

    def keeps(self) -> tuple[bool, bool]:
        return True, self.how == "left"

    def shape_after(self, schema: Schema) -> Schema:
        schema, other = super().shape_after(schema), self._other_schema
        columns = [name for name in other.columns if name not in self.key.spelled_as_in(other).shared()]
        if schema.lacks_column_names:
            return schema
        names = free_names(columns, self.taken_names(schema)).values()
        return replace(schema, is_open=schema.is_open or other.is_open).with_columns(*names)


class _OtherSide(WholeInput):
    name = "key"

    stage: str
    key: Key
    keeps_columns: bool

    _is_plain_list: bool = PrivateAttr(default=False)

    def named_columns(self) -> tuple[str, ...]:
        return ("text",) if self._is_plain_list else self.key.right

    def operations(self) -> list[Operation[Any]]:
        return _operations(self)

    def for_run(self, schema: Schema) -> Self:
        """The lines of a text file are the keys themselves."""
        stage = self.model_copy(update={"key": self.key.spelled_as_in(schema)})
        stage._is_plain_list = schema.columns == ("text",) and len(self.key.right) == 1 and not self.keeps_columns
        return stage

    def shape_after(self, schema: Schema) -> Schema:
        if not self.key.right and not schema.has_molecules:
            raise UsageError(lacks_molecules(self.stage, schema.source))
        return schema.naming(self.stage, self.for_run(schema).named_columns())

    def gather(self, batch: Batch, context: StageContext) -> tuple[Batch, Any]:
        from ..lookup.other_side import gathered

        left_out = self.key.shared() if self.keeps_columns else None
        return gathered(self.stage, self.named_columns(), left_out, batch, context)

    def pack(self, shares: list[Any]) -> Packed:
        from ..lookup.other_side import packed

        return packed(shares)
