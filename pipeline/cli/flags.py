"""Flags, made from the fields of the job and its stages. They pass on text, which is validated as a job file's is."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any

import click
from click.shell_completion import CompletionItem
from pydantic.fields import FieldInfo

from ..job.model import Cluster, Job, Output
from ..settings import FromCommandLine, Settings
from ..stages.inputs import Input
from .fields import Kind, choices_of, default_of, description_of, kind_of

# The flag's name, where its value goes in a job, the class that describes it, and its placeholder.
_COMMON: tuple[tuple[str, str, type[Settings], str], ...] = (
    ("output", "output.path", Output, "PATH"),
    ("to", "to", Job, "FORMAT"),
    ("records_per_file", "output.records_per_file", Output, "N"),
    ("partition_by", "output.partition_by", Output, "A,B,..."),
    ("append", "output.append", Output, ""),
    ("report", "report", Job, "FILE"),
    ("rejects", "rejects", Job, "FILE"),
    ("filtered", "filtered", Job, "FILE"),
    ("workers", "cluster.workers", Cluster, "N"),
    ("dashboard", "cluster.dashboard", Cluster, ""),
    ("scheduler", "cluster.scheduler", Cluster, "ADDRESS"),
    ("scheduler_file", "cluster.scheduler_file", Cluster, "FILE"),
    ("split_size", "split_size", Job, "SIZE"),
    ("kernel", "kernel", Job, ""),
    ("format", "input.format", Input, "NAME"),
    ("smiles_column", "input.smiles_column", Input, "NAME"),
    ("id_column", "input.id_column", Input, "NAME"),
    ("sheet", "input.sheet", Input, "NAME"),
    ("encoding", "input.encoding", Input, "NAME"),
    ("record_timeout", "record_timeout", Job, "SECONDS"),
    ("max_memory", "max_memory", Job, "SIZE"),
    ("max_rejects", "max_rejects", Job, "LIMIT"),
    ("overwrite", "overwrite", Job, ""),
    ("resume", "resume", Job, ""),
    ("resume_from", "resume_from", Job, "FOLDER"),
)
_SHORT = {"output": ["-o"], "workers": ["-j"]}
_PLACEHOLDERS = {
    Kind.PATH: "FILE",
    Kind.FUNCTION: "FILE.py:NAME",
    Kind.NAMES: "A,B,...",
    Kind.MAPPING: "KEY=VALUE",
    Kind.INTEGER: "N",
    Kind.NUMBER: "NUMBER",
    Kind.TEXT: "TEXT",
}
_ADVICE = {Kind.NAMES: " Put commas between several.", Kind.MAPPING: " Give the flag once for each."}
_FILES = (Kind.PATH, Kind.FUNCTION)
COMMON_NAMES = frozenset(name for name, *_ in _COMMON)


def flag_for(name: str, field: FieldInfo, placeholder: str = "") -> click.Option:
    flag = spelled(field.alias or name)
    description, kind = help_of(field), kind_of(field)
    if kind is Kind.SWITCH:
        switch = f"{flag}/--no-{flag[2:]}" if field.default else flag
        return click.Option([switch, name], is_flag=True, default=None, help=description)
    if default := default_of(field):
        description += f"  [default: {default}]"
    return click.Option(
        [*_SHORT.get(name, []), flag, name],
        metavar="|".join(choices_of(field)) or placeholder or _PLACEHOLDERS.get(kind, "VALUE"),
        multiple=kind is Kind.MAPPING,
        help=description,
        shell_complete=completing(_formats if name == "format" else lambda: choices_of(field), kind in _FILES),
    )


def help_of(field: FieldInfo) -> str:
    return description_of(field).replace("`", "") + _ADVICE.get(kind_of(field), "")


def completing(
    words: Callable[[], Iterable[str]], files: bool = False
) -> Callable[[click.Context, click.Parameter, str], list[CompletionItem]]:
    def complete(_: click.Context, __: click.Parameter, start: str) -> list[CompletionItem]:
        if files:
            return [CompletionItem(start, type="file")]
        return [CompletionItem(word) for word in words() if word.startswith(start)]

    return complete


def _formats() -> Iterable[str]:
    from ..formats import READ_FORMATS

    return READ_FORMATS


def example(*commands: str) -> str:
    """For the end of a command's help."""
    return "\n  molbag ".join(["\b\nExample:" if len(commands) == 1 else "\b\nExamples:", *commands])


def spelled(name: str) -> str:
    return "--" + name.replace("_", "-")


@cache
def common_flags() -> tuple[click.Parameter, ...]:
    flags = (flag_for(name, owner.model_fields[key.split(".")[-1]], hint) for name, key, owner, hint in _COMMON)
    assignments = click.Option(
        ["--set", "assignments"],
        multiple=True,
        metavar="KEY=VALUE",
        help="Change any setting of the job, such as cluster.workers=4 or search.smarts=c1ccncc1.",
    )
    then = click.Option(
        ["--then"],
        multiple=True,
        metavar="STAGE",
        help="Add a stage, in a job file's words, such as 'top: {by: count, count: 20}'. Give the flag once for each.",
    )
    return (*flags, then, assignments)


def typed(value: Any) -> Any:
    return FromCommandLine(value) if isinstance(value, str) else value


def setting_from(flag: str, given: Any) -> Any:
    """A flag that can be repeated gives a mapping."""
    if not isinstance(given, tuple):
        return typed(given)
    if not all(pair.partition("=")[0] and "=" in pair for pair in given):
        raise click.UsageError(f"{spelled(flag)} takes KEY=VALUE, such as {spelled(flag)} limit=7")
    return {key: typed(value) for key, _, value in (pair.partition("=") for pair in given)}


def common_changes(values: Mapping[str, Any]) -> list[tuple[str, Any]]:
    """The flags that were given, as dotted keys of a job."""
    from ..job.loading import parse_change, parse_stage

    places = [spelled(name) for name in ("workers", "scheduler", "scheduler_file") if values[name] is not None]
    if len(places) > 1:
        raise click.UsageError(f"give only one of {' and '.join(places)}")
    given = [(key, typed(values[name])) for name, key, _, _ in _COMMON if values[name] is not None]
    added = [("stages", parse_stage(text, "--then")) for text in values["then"]]
    return [*map(parse_change, values["assignments"]), *given, *added]
