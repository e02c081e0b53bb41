"""The base of everything that users set, whether in a job file, with flags or from Python."""

from __future__ import annotations

import difflib
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import PydanticCustomError

from ..errors import UsageError
from ..secrecy.finding import note_arguments, note_options, note_urls
from ..secrecy.masking import each_text, public_text
from ..secrecy.urls import may_have_unescaped_password

_STAYS_TEXT = re.compile(r"key|secret|token|pass|auth|cookie|credential|connection", re.IGNORECASE)

KernelUse = Literal["auto", "always", "never"]
"""With `auto`, RDKit does the work for as long as the kernel is being compiled."""


class Unquoted(str):
    """A scalar that the user typed without quotes."""

    __slots__ = ()


class FromCommandLine(Unquoted):
    """As a path, it starts from the current folder, not from the job file's."""

    __slots__ = ()


class Settings(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        populate_by_name=True,
        use_attribute_docstrings=True,
        hide_input_in_errors=True,
        defer_build=True,
    )

    main: ClassVar[str | None] = None
    """The setting that may be given bare, as in `search: c1ccccc1`."""

    def __init__(self, /, *bare: Any, **settings: Any) -> None:
        """From Python too, the main setting may be given bare."""
        if len(bare) > (self.main is not None):
            raise TypeError(
                f"{type(self).__name__} takes {'one setting' if self.main else 'no setting'} without its name"
            )
        try:
            super().__init__(**({str(self.main): bare[0]} if bare else {}), **settings)
        except ValidationError as invalid:
            error = invalid.errors()[0]
            raise UsageError(
                ": ".join(
                    map(str, (type(self).__name__, *error["loc"][-1:], error["msg"].removeprefix("Value error, ")))
                )
            ) from None

    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined] # or validation would lose its context

    @model_validator(mode="before")
    @classmethod
    def _accept_bare(cls, given: Any) -> Any:
        if isinstance(given, cls):
            return given
        note_urls(given)
        if not isinstance(given, dict):
            return {} if given is None else {cls.main: given} if cls.main else given
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given:
            if key not in known and key not in cls.model_fields and cls.model_config["extra"] == "forbid":
                raise unknown_name("key", key, known)
        return {key: value for key, value in given.items() if value is not None}

    def __repr_args__(self) -> Iterable[tuple[str | None, Any]]:
        return [(name, each_text(value, public_text)) for name, value in super().__repr_args__()]


def unknown_name(kind: str, name: str, known: Iterable[str]) -> PydanticCustomError:
    known = list(known)
    nearest = difflib.get_close_matches(str(name).lower().replace("-", "_"), known, n=1, cutoff=0.5)
    advice = f"did you mean `{nearest[0]}`?" if nearest else f"the {kind}s here are: {', '.join(known) or 'none'}"
    shown = re.sub(r".*(?=@)|(?<=[:=]).+", "...", str(name))  # a slip makes `secret:abc`, or half a URL, into a key
    return PydanticCustomError(
        "unknown", "unknown {kind} `{shown}`; {advice}", {"kind": kind, "advice": advice, "key": name, "shown": shown}
    )


def known_names(kind: str, names: Iterable[str], known: Iterable[str]) -> tuple[str, ...]:
    """In lower case, and each once."""
    known = list(known)
    for name in names:
        if name.lower() not in known:
            raise unknown_name(kind, name, known)
    return tuple(dict.fromkeys(name.lower() for name in names))


def require_distinct(columns: list[str], advice: str = "") -> None:
    if len(set(columns)) < len(columns):
        raise ValueError(f"two columns would be called `{max(columns, key=columns.count)}`{advice}")


def from_job_folder(path: Any, info: ValidationInfo) -> Any:
    if isinstance(path, Path):
        path = str(path)
    if path == "":
        raise ValueError("the path is empty")
    if isinstance(path, str) and may_have_unescaped_password(path):
        raise ValueError(
            "it is unclear where the URL's password ends; escape it, writing @ as %40, / as %2F, ? as %3F and # as %23."
            " If the last @ belongs to the path, write it as %40 for HTTP; elsewhere, begin with `user@host` and give"
            " any password in storage_options"
        )
    if not isinstance(path, str) or isinstance(path, FromCommandLine) or path == "-" or "://" in path:
        return path
    folder = (info.context or {}).get("folder", "")
    return os.path.join(folder, os.path.expanduser(path))  # noqa: PTH111, PTH118 - pathlib would drop a final "/"


def as_list(given: Any) -> Any:
    return given if isinstance(given, list | tuple) else [given]


def split_names(given: Any) -> Any:
    return [name.strip() for name in given.split(",")] if isinstance(given, str) else given


def _as_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _as_text(item) for name, item in value.items()}
    return str(value) if isinstance(value, Unquoted) else value


def with_evident_types(value: Any) -> Any:
    """With no schema to go by, only what can be nothing else becomes a number or a truth value."""
    if isinstance(value, dict):
        return {
            name: _as_text(item) if name == "headers" or _STAYS_TEXT.search(name) else with_evident_types(item)
            for name, item in value.items()
        }
    if isinstance(value, list):
        return [with_evident_types(item) for item in value]
    if not isinstance(value, Unquoted):
        return value
    if re.fullmatch(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?", value):
        return float(value) if "." in value else int(value)
    return {"true": True, "false": False, "null": None}.get(value.lower(), str(value))


def free_options(options: Any) -> Any:
    note_options(options)
    return with_evident_types(options)


def _arguments(arguments: Any) -> Any:
    note_arguments(arguments)
    return arguments


JobPath = Annotated[str, BeforeValidator(from_job_folder)]
"""A path or URL. In a job file, a relative path starts from the file's folder."""

FreeOptions = Annotated[dict[str, Any], BeforeValidator(free_options)]
"""Options that are handed to another library or to the user's function."""

Arguments = Annotated[FreeOptions, BeforeValidator(_arguments)]

Names = Annotated[tuple[str, ...], BeforeValidator(split_names)]
"""A list of names, or one text with commas between them."""

PublicPath = Annotated[JobPath, PlainSerializer(public_text)]
StorageOptions = Annotated[FreeOptions | None, Field(exclude=True, repr=False)]
