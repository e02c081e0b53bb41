"""What a job reads."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from pydantic import BeforeValidator, Field

from .settings import PublicPath, Settings, StorageOptions, as_list
from .stages.base import Stage

if TYPE_CHECKING:
    from .formats import ReadOptions


class Input(Settings):
    main = "path"

    path: Annotated[tuple[PublicPath, ...], BeforeValidator(as_list), Field(min_length=1)]
    """A file, glob, folder or URL, or a list of them; `-` is standard input."""
    format: str | None = None
    """The format, where the name and the content do not show it."""
    smiles_column: str | None = None
    """The column that holds the SMILES, by name or by number from 1."""
    id_column: str | None = None
    """The column or SD tag that holds the id."""
    encoding: str | None = None
    """The text encoding, if it is not UTF-8, UTF-16 with a mark, or Windows-1252."""
    storage_options: StorageOptions = None
    """fsspec's options for this input, in place of the job's."""

    def read_options(self, stages: Sequence[Stage]) -> ReadOptions:
        """`stages` are all of the job's, in order."""
        from .formats import ReadOptions

        return ReadOptions(self.format, self.smiles_column, self.id_column, self.encoding)
