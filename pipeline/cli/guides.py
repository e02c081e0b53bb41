"""The commands that run no job, but help to write one."""

from __future__ import annotations

import json
from pathlib import Path

import click
from click.shell_completion import get_completion_class

from ..stages.registry import STAGES
from . import starters
from .flags import completing, example
from .reference import stage_reference, summary_of


@click.command(epilog=example("init oxamide-search", "init similar my-project"))
@click.argument("name", required=False, shell_complete=completing(starters.job_names))
@click.argument("folder", default=".", type=click.Path(file_okay=False, path_type=Path))
def init(name: str | None, folder: Path) -> None:
    """Write a job to start from, with its sample files.

    With no NAME, list the jobs. No file is ever replaced.
    """
    if name is None:
        click.echo(f"molbag init NAME writes one of these jobs:\n{starters.listing()}")
        return
    job, written = starters.write_job(name, folder)
    for path in written:
        click.echo(f"wrote {path}")
    click.echo(f"Run it with: molbag run {job}")


@click.command(epilog=example("stages"))
@click.option("--markdown", is_flag=True, help="Print the whole reference, with every setting of stages and jobs.")
def stages(markdown: bool) -> None:
    """List the stages that a job can have."""
    if markdown:
        click.echo(stage_reference(), nl=False)
        return
    width = max(map(len, STAGES))
    click.echo("\n".join(f"{name:<{width}}  {summary_of(stage)}" for name, stage in STAGES.items()))


@click.command(epilog=example("schema > molbag.schema.json"))
def schema() -> None:
    """Print the JSON Schema of job files, for editors.

    \b
    An editor that uses yaml-language-server finds it from this first line of a job:
      # yaml-language-server: $schema=molbag.schema.json
    """
    from .schema import job_schema

    click.echo(json.dumps(job_schema(), indent=2))


@click.command(epilog=example("completion bash >> ~/.bashrc"))
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that completes commands, flags and file names in your shell."""
    completer = get_completion_class(shell)
    assert completer is not None, "click knows these shells"
    click.echo(completer(context.find_root().command, {}, "molbag", "_MOLBAG_COMPLETE").source())


@click.command("compile", epilog=example("compile --portable"))
@click.option("--portable", is_flag=True, help="Compile for any CPU of this family, as a container image needs.")
def compile_kernel(portable: bool) -> None:
    """Compile the kernel now, so that no job has to.

    It goes to the user's cache folder, or to MOLBAG_CACHE_DIR.
    """
    from .. import kernel
    from ..errors import MolbagError

    try:
        click.echo(f"The kernel is in {kernel.compile_ahead(portable)}")
    except kernel.KernelUnavailable as error:
        raise MolbagError(f"the kernel is not available: {error}") from None


GUIDES = (init, stages, schema, completion, compile_kernel)
