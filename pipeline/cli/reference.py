"""docs/stages.md, made from the classes."""

from __future__ import annotations

import inspect
from collections.abc import Iterator

from pydantic.fields import FieldInfo

from ..job.model import Job
from ..settings import Settings
from ..stages.base import Filter, Stage
from ..stages.registry import STAGES
from .fields import Kind, choices_of, default_of, description_of, kind_of, sections_of

_INTRODUCTION = """\
# Stages and settings

<!-- Generated from the classes: molbag stages --markdown > docs/stages.md -->

Each stage is a key under `stages:` in a job file, a command and a Python class. A command has `-` for `_`, and takes
the settings as flags. The setting in **bold** may be given bare, as in `limit: 100`.
*Names* are a list, or one text with commas. The [keys of the job itself](#job) follow the stages.
"""


def summary_of(stage: type[Stage]) -> str:
    return _doc(stage).partition("\n")[0]


def stage_reference() -> str:
    index = [f"| [`{name}`](#{name}) | {summary_of(stage)} |" for name, stage in STAGES.items()]
    parts = [_INTRODUCTION.strip(), "\n".join(["| Stage | Does |", "|---|---|", *index])]
    for name, stage in STAGES.items():
        command = f"```sh\nmolbag {name.replace('_', '-')} {stage.example}\n```"
        parts += [f"## {name}", _doc(stage), f"Python: `molbag.{stage.__name__}`.", command, _table(stage)]
    owners: list[type[Settings]] = [Job, *STAGES.values()]
    for section in dict.fromkeys(each for owner in owners for each in _with_sections(owner)):
        if not issubclass(section, Stage):
            parts += [f"## {section.__name__}", _doc(section), _table(section)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _doc(settings: type[Settings]) -> str:
    return inspect.cleandoc(settings.__doc__ or "")


def _with_sections(settings: type[Settings]) -> Iterator[type[Settings]]:
    yield settings
    for field in settings.model_fields.values():
        for section in sections_of(field):
            yield from _with_sections(section)


def _table(settings: type[Settings]) -> str:
    fields = {field.alias or name: field for name, field in settings.model_fields.items()}
    keys = sorted(fields, key=lambda key: (key != settings.main, key in Filter.model_fields))
    rows = [_row(key, fields[key], key == settings.main) for key in keys]
    return "\n".join(["| Setting | Takes | Default | Meaning |", "|---|---|---|---|", *rows]) if rows else ""


def _row(key: str, field: FieldInfo, is_bare: bool) -> str:
    default = "required" if field.is_required() else default_of(field) and f"`{default_of(field)}`"
    cells = f"**`{key}`**" if is_bare else f"`{key}`", _takes(field), default, description_of(field).replace("|", r"\|")
    return f"| {' | '.join(cells)} |"


def _takes(field: FieldInfo) -> str:
    kind = kind_of(field)
    if kind is Kind.CHOICE:
        return ", ".join(f"`{choice}`" for choice in choices_of(field))
    links = [f"[{section.__name__}](#{section.__name__.lower()})" for section in sections_of(field)]
    return (" of " if kind is Kind.MAPPING else " or ").join(links if kind is Kind.SECTION else [kind.value, *links])
