"""What a remote worker is asked to do outside tasks. These run on its event loop, so they must not block it."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass
from typing import Any

from ...errors import MolbagError
from ...storage.files import InputFile
from ...storage.location import Location
from ...waiting import current_waits
from ..versions import versions
from ..worker.child_pool import dismiss_when_abandoned, pool_of
from ..worker.memory import memory_for_children
from .base import missing_package

_SAME_EVERYWHERE = ("molbag", "rdkit", "pyarrow")


@dataclass(frozen=True)
class Requirements:
    run: str
    versions: dict[str, str]
    packages: frozenset[str]
    inputs: list[tuple[InputFile, bytes]]
    """Each with its first bytes as the client sees them."""
    manifest: Location | None


async def what_is_lacking(requirements: Requirements, dask_worker: Any) -> str | None:
    """Dask fills in `dask_worker`."""
    pool_of(requirements.run).memory = memory_for_children(dask_worker.memory_manager.memory_limit)
    dismiss_when_abandoned(requirements.run)
    return await asyncio.to_thread(lambda: _wrong_software(requirements) or _wrong_storage(requirements))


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


async def end_run(run: str) -> None:
    await asyncio.to_thread(pool_of(run).stop)
