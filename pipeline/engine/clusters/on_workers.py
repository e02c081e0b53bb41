"""A run's side of a remote worker: the checks before its first task, and the plugin that owns its child processes.

The worker installs the plugin itself. One that the scheduler handed out would outlive a client that is killed, and
would stop every worker that joins without molbag.
"""

from __future__ import annotations

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import distributed

from ...errors import MolbagError
from ...storage.files import InputFile
from ...storage.location import Location
from ...user_code.installed import missing_package
from ...waiting import current_waits
from ..tasks import Function
from ..versions import versions
from ..worker.child_pool import dismiss_when_abandoned, pool_of
from ..worker.memory import memory_for_children

_SAME_EVERYWHERE = ("molbag", "rdkit", "pyarrow")


class UnfitWorkerError(Exception):
    """The client will send the task to another."""


@dataclass(frozen=True)
class Requirements:
    run: str
    versions: dict[str, str]
    packages: frozenset[str]
    inputs: list[tuple[InputFile, bytes]]
    """Each with its first bytes as the client sees them."""
    manifest: Location | None


@dataclass(frozen=True)
class Checked:
    """A function that runs only on a worker that is fit for it. Dask may pick one that the client has not yet seen."""

    requirements: Requirements
    function: Function

    def __call__(self, argument: Any) -> list[Any]:
        worker = distributed.get_worker()
        plugin = worker.plugins.get(_plugin_name(self.requirements.run))
        if not (isinstance(plugin, _RunPlugin) and plugin.lack.done() and plugin.lack.result() is None):
            question = what_is_lacking(self.requirements, worker)
            if lack := asyncio.run_coroutine_threadsafe(question, worker.loop.asyncio_loop).result():  # type: ignore[attr-defined]
                raise UnfitWorkerError(lack)
        return self.function(argument)


class _RunPlugin(distributed.WorkerPlugin):
    def __init__(self, requirements: Requirements) -> None:
        self._run = requirements.run
        self.lack = asyncio.ensure_future(asyncio.to_thread(lack_of, requirements))

    def setup(self, worker: distributed.Worker) -> None:
        pool = pool_of(self._run)
        pool.worker, pool.memory = worker.address, memory_for_children(worker.memory_manager.memory_limit)
        dismiss_when_abandoned(self._run)

    async def teardown(self, worker: distributed.Worker) -> None:
        """A cluster that shrinks closes idle workers, whose children may hold what the user's classes have to store."""
        if (pool := pool_of(self._run)).is_idle():
            with suppress(MolbagError):  # nobody is there to tell
                await asyncio.to_thread(pool.finish)


def _plugin_name(run: str) -> str:
    return f"molbag-{run}"


async def what_is_lacking(requirements: Requirements, dask_worker: Any) -> str | None:
    """This and the others run on the worker's event loop, so they must not block. Dask gives `dask_worker`."""
    if (name := _plugin_name(requirements.run)) not in dask_worker.plugins:
        await dask_worker.plugin_add(_RunPlugin(requirements), name)
    plugin: _RunPlugin = dask_worker.plugins[name]
    return await plugin.lack


def lack_of(requirements: Requirements) -> str | None:
    return _wrong_software(requirements) or _wrong_storage(requirements)


def _wrong_software(requirements: Requirements) -> str | None:
    for package in _SAME_EVERYWHERE:
        wanted, found = requirements.versions[package], versions()[package]
        if wanted != found:
            return f"has {package} {found}, and the client has {wanted}. Install the same on both and restart it"
    if missing := missing_package(requirements.packages):
        return f"lacks the package {missing}, which your code imports. Install it in its Python environment"
    return None


def _wrong_storage(requirements: Requirements) -> str | None:
    advice = "Put it on a shared disk or S3, and give the workers the credentials"
    try:
        for file, start in requirements.inputs:
            if file.head()[: len(start)] != start:
                return f"sees other content than the client in the input {file.name}. {advice}"
    except MolbagError as error:
        return f"cannot see the input ({error}). {advice}"
    try:
        if requirements.manifest:
            requirements.manifest.read()
            requirements.manifest.require_writable()
    except MolbagError as error:
        return f"cannot write the output ({error}). {advice}"
    return None


def what_is_awaited() -> list[str]:
    return current_waits()


async def close_user_classes(run: str) -> None:
    await asyncio.to_thread(pool_of(run).finish)


async def end_run(run: str, dask_worker: Any) -> None:
    await asyncio.to_thread(pool_of(run).stop)
    if _plugin_name(run) in dask_worker.plugins:
        await dask_worker.plugin_remove(_plugin_name(run))
