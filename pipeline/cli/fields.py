"""What a setting takes, in words that suit both the help and the reference."""

from __future__ import annotations

from collections.abc import Iterator
from decimal import Decimal
from enum import Enum
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from ..settings import Settings, from_job_folder, split_names
from ..stages.base import Stage
from ..stages.user.functions import Function


class Kind(Enum):
    SWITCH = "true or false"
    CHOICE = "choice"
    NAMES = "names"
    STAGES = "stages"
    MAPPING = "mapping"
    FUNCTION = "function"
    PATH = "path"
    SECTION = "settings"
    INTEGER = "integer"
    NUMBER = "number"
    TEXT = "text"
    ANY = "any value"


# The first that a field's type mentions decides.
_SIGNS: tuple[tuple[Any, Kind], ...] = (
    (dict, Kind.MAPPING),
    (Literal, Kind.CHOICE),
    (split_names, Kind.NAMES),
    (Stage, Kind.STAGES),
    (get_args(Function)[1].func, Kind.FUNCTION),
    (from_job_folder, Kind.PATH),
    (bool, Kind.SWITCH),
    (int, Kind.INTEGER),
    (float, Kind.NUMBER),
    (Decimal, Kind.NUMBER),
    (Any, Kind.ANY),
)


def _mentions(annotation: Any) -> Iterator[Any]:
    """The types in it, and the functions that validate them."""
    if get_origin(annotation) is not None:
        yield get_origin(annotation)
    yield getattr(annotation, "func", annotation)
    for argument in get_args(annotation):
        yield from _mentions(argument)


def _parts(field: FieldInfo) -> list[Any]:
    return [part for annotation in (field.annotation, *field.metadata) for part in _mentions(annotation)]


def kind_of(field: FieldInfo) -> Kind:
    parts = _parts(field)
    kinds = (kind for sign, kind in _SIGNS if any(part is sign for part in parts))
    return next(kinds, Kind.SECTION if sections_of(field) else Kind.TEXT)


def sections_of(field: FieldInfo) -> list[type[Settings]]:
    classes = (part for part in _parts(field) if isinstance(part, type) and part is not Stage)
    return [part for part in classes if issubclass(part, Settings)]


def choices_of(field: FieldInfo) -> list[str]:
    return [str(choice) for part in _parts(field) if get_origin(part) is Literal for choice in get_args(part)]


def default_of(field: FieldInfo) -> str:
    """Empty where there is none to speak of."""
    if field.is_required() or field.default_factory or field.default in (None, (), ""):
        return ""
    return str(field.default).lower() if isinstance(field.default, bool) else str(field.default)


def description_of(field: FieldInfo) -> str:
    return " ".join((field.description or "").split())
