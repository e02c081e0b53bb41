"""What a job reads."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from ..settings import PublicPath, Settings, StorageOptions, as_list, unknown_name
from .base import Stage
from .schema import SOURCE_COLUMNS

if TYPE_CHECKING:
    from ..formats import ReadOptions

_TYPES = ("text", "integer", "number", "boolean", "timestamp")
_OTHER_NAMES = {"str": "text", "string": "text", "int": "integer", "float": "number", "bool": "boolean"}


def _column_type(given: str) -> str:
    name = given.removesuffix("?")
    if (known := _OTHER_NAMES.get(name, name)) not in _TYPES:
        raise ValueError(unknown_name("type", name, _TYPES).message())
    return known + given.removeprefix(name)


class Input(Settings):
    main = "path"

    path: Annotated[tuple[PublicPath, ...], BeforeValidator(as_list), Field(min_length=1)]
    """A file, glob, folder or URL, or a list of them; `-` is standard input."""
    format: str | None = None
    """The format, where the name and the content do not show it."""
    smiles_column: str | None = None
    """The column that holds the SMILES, InChI or molblocks, by name or by number from 1."""
    id_column: str | None = None
    """The column or SD tag that holds the id."""
    sheet: str | None = None
    """The one sheet of a workbook to read. The default is each that holds molecules."""
    encoding: str | None = None
    """The text encoding, if it is not UTF-8, UTF-16 with a mark, or Windows-1252."""
    columns: dict[str, Annotated[str, AfterValidator(_column_type)]] = Field(default_factory=dict)
    """Types by column name: text, integer, number, boolean or timestamp, with `?` after it if it may be missing."""
    storage_options: StorageOptions = None
    """fsspec's options for this input, in place of the job's."""

    def read_options(self, stages: Sequence[Stage]) -> ReadOptions:
        """`stages` are all of the job's, in order."""
        from ..formats import Declared, ReadOptions

        declared = tuple(Declared(name, kind.removesuffix("?"), "?" in kind) for name, kind in self.columns.items())
        given = (self.format, self.smiles_column, self.id_column, self.encoding)
        return ReadOptions(*given, _expected_by(stages), _named_by(stages), declared, self.sheet)


def _expected_by(stages: Sequence[Stage]) -> Literal["molecules", "columns", "anything", "text"]:
    if any(stage.needs_molecules for stage in stages):
        return "molecules"
    if not stages:  # a conversion of what is not even a table is more likely a mistake
        return "columns"
    first = next((stage for stage in stages if set(stage.named_columns()) - {"text"} or stage.reads_text()), None)
    return "text" if first and first.reads_text() else "anything"


def _named_by(stages: Sequence[Stage]) -> tuple[str, ...]:
    """Up to the first summary, whose own columns come after."""
    names: dict[str, None] = {}
    for stage in stages:
        names |= dict.fromkeys(stage.named_columns())
        if stage.sums_up:
            break
    if names.keys() <= {"text"}:  # spares a word count the import of RDKit's descriptors
        return tuple(names)
    from ..chem.descriptors import is_computable

    return tuple(name for name in names if name not in SOURCE_COLUMNS and not is_computable(name))
