"""Queries that are given in the job itself: as a list, or from Python as RDKit's molecules."""

from __future__ import annotations

from collections.abc import Iterable
from os import PathLike
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from ...settings import JobPath, Settings, Unquoted


def _is_molecule(given: Any) -> bool:
    return type(given).__module__.startswith("rdkit.")


class ListedQuery(Settings):
    """One of a list of queries. From Python, an RDKit molecule will do."""

    main = "query"

    query: str
    """A SMARTS or a SMILES."""
    name: str | None = None
    """The default is the query itself."""
    language: Literal["smarts", "smiles"] | None = Field(None, alias="as")
    """The default is the stage's."""

    @model_validator(mode="wrap")
    @classmethod
    def _takes_a_molecule(cls, given: Any, validate: Any) -> Any:
        if given is None:
            raise ValueError("a query is None, as RDKit gives for a text that it cannot read")
        if _is_molecule(given):
            from ...chem.query import spelling_of

            text, language = spelling_of(given)
            given = {"query": text, "as": language, "name": given.GetProp("_Name") if given.HasProp("_Name") else None}
        return validate(given)


def _as_listed(given: Any) -> Any:
    """Such as a column of a DataFrame."""
    if given is None or isinstance(given, str | PathLike):
        return given
    items = list(given) if isinstance(given, Iterable) and not isinstance(given, dict) else [given]
    if not items:
        raise ValueError("the list of queries is empty")
    return tuple(map(ListedQuery.model_validate, items))


Queries = Annotated[JobPath | tuple[ListedQuery, ...] | None, BeforeValidator(_as_listed)]
"""A file of them, or a list."""


def with_bare_queries(given: Any, main: str) -> Any:
    """The settings of a stage whose main setting, which is one query, may also be a molecule or a list."""
    settings = given if isinstance(given, dict) else {main: given}
    bare = settings.get(main)
    if _is_molecule(bare):
        one = ListedQuery.model_validate(bare)
        if main == "smiles" and one.language != "smiles":
            raise ValueError("the query must be a molecule, and not a SMARTS")
        return {**settings, main: one.query, **({} if main == "smiles" else {"as": one.language})}
    if isinstance(bare, str | dict | Settings) or not isinstance(bare, Iterable) or settings.get("queries") is not None:
        return given
    items = list(bare)
    is_misread = any(isinstance(item, Unquoted) for item in items)  # YAML takes the SMARTS [C,N] for a list
    return given if is_misread else {**settings, main: None, "queries": items}
