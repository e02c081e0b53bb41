"""The commands. Each states a job, and each stage is a command."""

from __future__ import annotations

import inspect
from functools import partial
from typing import Any

import click

from ..job import Job
from ..stages import STAGES
from ..stages.base import Filter, Stage
from .flags import COMMON_NAMES, common_changes, common_flags, flag_for, spelled, typed


class _Command(click.Command):
    """Lists its own flags apart from those that every command has."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, is_common in (("Options", False), ("Common options", True)):
            shared = {*COMMON_NAMES, "assignments", "help"}
            flags = [flag for flag in self.get_params(ctx) if (flag.name in shared) == is_common]
            if rows := list(filter(None, (flag.get_help_record(ctx) for flag in flags))):
                with formatter.section(title):
                    formatter.write_dl(rows)


def _example(command: str) -> str:
    return f"\b\nExample:\n  molbag {command}"


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="molbag")
def molbag() -> None:
    """MapReduce for molecule files: RDKit's answers over all of PubChem, on a laptop or a cluster.

    An INPUT is a file, a glob, a folder, a URL, or - for standard input.
    """


def _job_file_command(name: str, act: Any, summary: str, example: str) -> click.Command:
    def callback(job_file: str, **flags: Any) -> None:
        from ..config import load_job

        act(load_job(job_file, common_changes(flags)))

    argument = click.Argument(["job_file"], metavar="JOB.yaml", type=click.Path())
    return _Command(name, callback=callback, params=[argument, *common_flags()], help=summary, epilog=_example(example))


def _run(job: Job) -> None:
    from .console import run_in_console

    run_in_console(job)


def _check(job: Job) -> None:
    from .check import describe

    click.echo(describe(job))


def _run_flags(inputs: tuple[str, ...], stages: list[Any], flags: dict[str, Any]) -> None:
    from ..config import apply_change, validate_job

    if not inputs:
        raise click.UsageError("Missing argument 'INPUT...'.")
    settings = {"input": {"path": list(map(typed, inputs))}, "stages": stages}
    for key, value in common_changes(flags):
        apply_change(settings, key, value)
    _run(validate_job(settings, place=lambda _: "", spell=spelled))


def _stage_command(stage: type[Stage]) -> click.Command:
    main = stage.main
    fields = sorted(stage.model_fields.items(), key=lambda item: item[0] in Filter.model_fields)
    own = [flag_for(name, field) for name, field in fields if name != main]
    words = click.Argument(["words"], nargs=-1, metavar=f"{(main or '').upper()} INPUT...".strip(), type=click.Path())
    summary = inspect.cleandoc(stage.__doc__ or "")
    if main:
        summary += f"\n\n{main.upper()}: {stage.model_fields[main].description}".replace("`", "")
    command = stage.name.replace("_", "-")
    return _Command(
        command,
        callback=partial(_run_stage, stage),
        params=[words, *own, *(_FILTER_FLAGS if issubclass(stage, Filter) else ()), *common_flags()],
        help=summary,
        epilog=_example(f"{command} {stage.example}"),
    )


_FILTER_FLAGS = (
    click.Option(["--count", "then_count"], is_flag=True, help="Print only the number of records kept."),
    click.Option(["--limit", "then_limit"], metavar="N", help="Stop after this many records are kept."),
)


def _run_stage(stage: type[Stage], /, words: tuple[str, ...], **flags: Any) -> None:
    settings = {name: typed(flags[name]) for name in stage.model_fields if flags.get(name) is not None}
    if stage.main and stage.instead_of_main not in settings:
        if not words:
            raise click.UsageError(f"Missing argument '{stage.main.upper()}'.")
        settings[stage.main], words = typed(words[0]), words[1:]
    stages: list[Any] = [{stage.name: settings}]
    if flags.get("then_limit") is not None:
        stages.append({"limit": {"records": flags["then_limit"]}})
    _run_flags(words, [*stages, "count"] if flags.get("then_count") else stages, flags)


molbag.add_command(_job_file_command("run", _run, "Run a job file.", "run job.yaml --set cluster.workers=4"))
molbag.add_command(
    _job_file_command("check", _check, "Validate a job file and show its plan, running nothing.", "check job.yaml")
)
molbag.add_command(
    _Command(
        "convert",
        callback=lambda inputs, **flags: _run_flags(inputs, [], flags),
        params=[click.Argument(["inputs"], nargs=-1, metavar="INPUT...", type=click.Path()), *common_flags()],
        help="Change the format.",
        epilog=_example("convert vendor.sdf.gz -o vendor.parquet"),
    )
)
for _stage in STAGES.values():
    molbag.add_command(_stage_command(_stage))
