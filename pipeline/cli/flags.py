"""Flags, made from the fields of the job and its stages. They pass on text, which is validated as a job file's is."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal, get_args, get_origin

import click
from pydantic.fields import FieldInfo

from ..inputs import Input
from ..job import Cluster, Job, Output
from ..settings import FromCommandLine, Settings

# The flag's name, where its value goes in a job, the class that describes it, and its placeholder.
_COMMON: tuple[tuple[str, str, type[Settings], str], ...] = (
    ("output", "output.path", Output, "PATH"),
    ("report", "report", Job, "FILE"),
    ("rejects", "rejects", Job, "FILE"),
    ("filtered", "filtered", Job, "FILE"),
    ("workers", "cluster.workers", Cluster, "N"),
    ("scheduler", "cluster.scheduler", Cluster, "ADDRESS"),
    ("scheduler_file", "cluster.scheduler_file", Cluster, "FILE"),
    ("split_size", "split_size", Job, "SIZE"),
    ("kernel", "kernel", Job, ""),
    ("format", "input.format", Input, "NAME"),
    ("smiles_column", "input.smiles_column", Input, "NAME"),
    ("id_column", "input.id_column", Input, "NAME"),
    ("encoding", "input.encoding", Input, "NAME"),
    ("record_timeout", "record_timeout", Job, "SECONDS"),
    ("max_rejects", "max_rejects", Job, "LIMIT"),
    ("overwrite", "overwrite", Job, ""),
    ("resume", "resume", Job, ""),
)
_SHORT = {"output": ["-o"], "workers": ["-j"]}
COMMON_NAMES = frozenset(name for name, *_ in _COMMON)


def flag_for(name: str, field: FieldInfo, placeholder: str = "") -> click.Option:
    flag = spelled(field.alias or name)
    description = (field.description or "").replace("`", "")
    if field.annotation is bool:
        switch = f"{flag}/--no-{flag[2:]}" if field.default else flag
        return click.Option([switch, name], is_flag=True, default=None, help=description)
    if get_origin(field.annotation) is Literal:
        placeholder = "|".join(map(str, get_args(field.annotation)))
    if not field.is_required() and field.default_factory is None and field.default not in (None, (), ""):
        description += f"  [default: {field.default}]"
    return click.Option([*_SHORT.get(name, []), flag, name], metavar=placeholder or "VALUE", help=description)


def spelled(name: str) -> str:
    return "--" + name.replace("_", "-")


def common_flags() -> list[click.Parameter]:
    flags = (flag_for(name, owner.model_fields[key.split(".")[-1]], hint) for name, key, owner, hint in _COMMON)
    assignments = click.Option(
        ["--set", "assignments"],
        multiple=True,
        metavar="KEY=VALUE",
        help="Change any setting of the job, such as cluster.workers=4 or search.smarts=c1ccncc1.",
    )
    return [*flags, assignments]


def typed(value: Any) -> Any:
    return FromCommandLine(value) if isinstance(value, str) else value


def common_changes(values: Mapping[str, Any]) -> list[tuple[str, Any]]:
    """The flags that were given, as dotted keys of a job."""
    from ..config import parse_change

    places = [spelled(name) for name in ("workers", "scheduler", "scheduler_file") if values[name] is not None]
    if len(places) > 1:
        raise click.UsageError(f"give only one of {' and '.join(places)}")
    given = [(key, typed(values[name])) for name, key, _, _ in _COMMON if values[name] is not None]
    return [*map(parse_change, values["assignments"]), *given]
