"""The commands. Each states a job, and each stage is a command."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click

from ..job.model import Job
from ..secrecy.masking import masked
from ..secrecy.urls import with_public_urls
from ..stages.base import Filter, Stage
from ..stages.registry import STAGES
from ..storage.indexes import SUFFIX, has_index_suffix
from .flags import COMMON_NAMES, common_changes, common_flags, example, flag_for, help_of, setting_from, spelled, typed
from .guides import GUIDES

_MOST_PREVIEWED = 10_000
_MAIN_COMMANDS = ("search", "count-atoms", "count-matches", "similar", "pharmacophore", "convert", "index")
_JOB_COMMANDS = ("init", "run", "check", "stages", "schema")


class _Command(click.Command):
    """Lists its own flags apart from those that every command has."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, is_common in (("Options", False), ("Common options", True)):
            shared = {*COMMON_NAMES, "then", "assignments", "help"}
            options = (flag for flag in self.get_params(ctx) if isinstance(flag, click.Option))
            flags = [flag for flag in options if (flag.name in shared) == is_common]
            if rows := list(filter(None, (flag.get_help_record(ctx) for flag in flags))):
                with formatter.section(title):
                    formatter.write_dl(rows)


class _Group(click.Group):
    """Lists first the commands that a newcomer needs."""

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        stages = [name for name in map(_command_name, STAGES.values()) if name not in _MAIN_COMMANDS]
        sections = {"Main commands": _MAIN_COMMANDS, "Job files": _JOB_COMMANDS, "Other stages": stages}
        listed = {name for names in sections.values() for name in names}
        for title, names in {**sections, "Set-up": sorted(set(self.commands) - listed)}.items():
            with formatter.section(title):
                formatter.write_dl([(f"{name:<13}", self.commands[name].get_short_help_str(200)) for name in names])


@click.group(
    cls=_Group,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog=example("search 'NC(=O)C(=O)N' library.sdf.gz -o hits.html", "search --help", "init oxamide-search"),
)
@click.version_option(package_name="molbag")
def molbag() -> None:
    """MapReduce for molecule files: RDKit's answers over all of PubChem, on a laptop or a cluster.

    An INPUT is a file, a glob, a folder, a URL, or - for standard input.
    """


def _load(job_file: str, flags: dict[str, Any]) -> Job:
    from ..job.loading import load_job

    return load_job(job_file, common_changes(flags))


@molbag.command(
    cls=_Command,
    params=[click.Argument(["job_file"], metavar="JOB.yaml", type=click.Path()), *common_flags()],
    epilog=example("run job.yaml --set cluster.workers=4 --report run.html", "run job.yaml --preview 10"),
)
@click.option(
    "--preview",
    type=click.IntRange(1, _MOST_PREVIEWED),
    metavar="N",
    help="Show what the first N input records become. Runs on this machine, and writes nothing.",
)
def run(job_file: str, preview: int | None, **flags: Any) -> None:
    """Run a job file."""
    job = _load(job_file, flags)
    if preview is None:
        _run(job)
    else:
        from .preview import show_preview

        show_preview(job, preview)


@molbag.command(
    cls=_Command,
    params=[
        click.Argument(["paths"], nargs=-1, required=True, metavar="JOB.yaml|INPUT...", type=click.Path()),
        *common_flags(),
    ],
    epilog=example("check job.yaml", "check vendor.xlsx"),
)
def check(paths: tuple[str, ...], **flags: Any) -> None:
    """Show a job file's plan, or a data file's format, columns and first records."""
    from .check import describe, describe_data, is_job_file

    is_job = len(paths) == 1 and is_job_file(paths[0])
    text = describe(_load(paths[0], flags)) if is_job else describe_data(_job_of(paths, [], flags))
    click.echo(masked(with_public_urls(text)))


def _run(job: Job) -> None:
    from .console import run_in_console

    run_in_console(job)


def _job_of(inputs: tuple[str, ...], stages: list[Any], flags: dict[str, Any]) -> Job:
    from ..job.loading import apply_change, validate_job

    if not inputs:
        raise click.UsageError("Missing argument 'INPUT...'.")
    settings: dict[str, Any] = {"input": {"path": list(map(typed, inputs))}, "stages": stages}
    for key, value in common_changes(flags):
        apply_change(settings, key, value)
    if flags.get("then_limit") is not None:
        settings["stages"].append({"limit": {"records": flags["then_limit"]}})
    if flags.get("then_count"):
        settings["stages"].append("count")
    return validate_job(settings, place=lambda _: "", spell=spelled)


def _command_name(stage: type[Stage]) -> str:
    return stage.name.replace("_", "-")


def _stage_command(stage: type[Stage]) -> click.Command:
    main = None if stage.main_is_flag else stage.main
    fields = sorted(stage.model_fields.items(), key=lambda item: item[0] in Filter.model_fields)
    by_key = {field.alias or name: field for name, field in fields}
    own = [flag_for(name, field) for name, field in fields if name != main]
    first = f"[{main}]" if stage.main_is_optional else main or ""
    words = click.Argument(["words"], nargs=-1, metavar=f"{first.upper()} INPUT...".strip(), type=click.Path())
    summary = inspect.cleandoc(stage.__doc__ or "")
    if main:
        summary += f"\n\n{main.upper()}: {help_of(by_key[main])}"
    command = _command_name(stage)
    return _Command(
        command,
        callback=partial(_run_stage, stage),
        params=[words, *own, *(_DROPPING_FLAGS if stage.drops_records else ()), *common_flags()],
        help=summary,
        epilog=example(f"{command} {stage.example}"),
    )


_DROPPING_FLAGS = (
    click.Option(["--count", "then_count"], is_flag=True, help="Print only the number of records kept."),
    click.Option(["--limit", "then_limit"], metavar="N", help="Stop after this many records are kept."),
)


def _run_stage(stage: type[Stage], /, words: tuple[str, ...], **flags: Any) -> None:
    settings = {
        field.alias or name: setting_from(name, flags[name])
        for name, field in stage.model_fields.items()
        if flags.get(name) not in (None, ())
    }
    if stage.main and not stage.main_is_flag and stage.instead_of_main not in settings:
        if not words and not stage.main_is_optional:
            raise click.UsageError(f"Missing argument '{stage.main.upper()}'.")
        if not (stage.main_is_optional and _are_all_inputs(words)):
            settings[stage.main], words = typed(words[0]), words[1:]
    _run(_job_of(words, [{stage.name: settings}], flags))


def _are_all_inputs(words: tuple[str, ...]) -> bool:
    """A column may be called `a.b`, or share its name with a file, but hardly both."""
    return len(words) < 2 or "://" in words[0] or ("." in words[0] and Path(words[0]).exists())


def _index(inputs: tuple[str, ...], **flags: Any) -> None:
    job = _job_of(inputs, [], flags)
    if not (job.output and has_index_suffix(job.output.path)):
        raise click.UsageError(f"Name the index with -o NAME{SUFFIX}/.")
    _run(job)


def _command_on_inputs(name: str, callback: Callable[..., None], summary: str, *examples: str) -> click.Command:
    params = [click.Argument(["inputs"], nargs=-1, metavar="INPUT...", type=click.Path()), *common_flags()]
    epilog = example(*(f"{name} {arguments}" for arguments in examples))
    return _Command(name, callback=callback, params=params, help=summary, epilog=epilog)


molbag.add_command(
    _command_on_inputs(
        "convert",
        lambda inputs, **flags: _run(_job_of(inputs, [], flags)),
        "Change the format.",
        "vendor.sdf.gz -o vendor.parquet",
    )
)
molbag.add_command(
    _command_on_inputs(
        "index",
        _index,
        "Store a library with its fingerprints, so that later searches of it take moments.",
        "CID-SMILES.gz -o pubchem.molbag/",
        "update.sdf.gz -o pubchem.molbag/ --append",
    )
)
for _command in (*GUIDES, *map(_stage_command, STAGES.values())):
    molbag.add_command(_command)
