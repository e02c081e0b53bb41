"""How much memory a worker has for its children."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

_SHARE_FOR_CHILDREN = 0.8
_CGROUPS, _OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
_MB = 1024**2


def memory_for_children(dask_limit: int | None = None) -> int:
    """Most of the tightest limit. The rest is for the worker itself."""
    limits = [psutil.virtual_memory().total, dask_limit, _slurm_limit(), *_cgroup_limits()]
    return int(_SHARE_FOR_CHILDREN * min(filter(None, limits)))


def _slurm_limit() -> int:
    """Not every Slurm enforces it with a cgroup. It is 0 for a job that has a node's whole memory."""
    a_node, a_core, cores = (
        int(value) if (value := os.environ.get(f"SLURM_{name}", "")).isdecimal() else 0
        for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE")
    )
    return _MB * (a_node or a_core * cores)


def _cgroup_limits() -> Iterator[int]:
    """Of this process's group and those above it. Dask looks only at the top one, where Slurm and systemd set none."""
    for line in _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else ():
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        names = ["memory.limit_in_bytes"] if controllers else ["memory.max", "memory.high"]
        path = PurePosixPath(group.lstrip("/"))
        for file in (_CGROUPS / controllers / above / name for above in (path, *path.parents) for name in names):
            with suppress(OSError, ValueError):  # no limit is written as "max"
                yield int(file.read_text())
