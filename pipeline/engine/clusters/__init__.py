"""Where a job's bags are computed."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ...errors import UsageError
from ...job import model as job
from ...job.monitor import Monitor
from ...user_code.installed import missing_package
from ...waiting import waiting_for
from .base import Executor, Needs
from .local import InProcess, LocalCores, usable_cores

if TYPE_CHECKING:
    from distributed import Client


@contextmanager
def open_cluster(settings: job.Cluster, needs: Needs, monitor: Monitor, client: Client | None) -> Iterator[Executor]:
    cluster = _cluster(settings, needs, monitor, client)
    try:
        cluster.start()
        yield cluster
    finally:
        with waiting_for("the workers to stop"):
            cluster.close()


def _cluster(settings: job.Cluster, needs: Needs, monitor: Monitor, client: Client | None) -> Executor:
    if settings.slurm and not client:
        from .slurm import SlurmCluster

        return SlurmCluster(settings, needs, monitor)
    if client or settings.scheduler or settings.scheduler_file:
        from .remote import RemoteCluster

        return RemoteCluster(settings, needs, monitor, client)
    if package := missing_package(needs.packages()):
        raise UsageError(f"your code imports {package}, which is not installed")
    if settings.dashboard:
        from .dashboard import DashboardCluster

        return DashboardCluster(settings, needs, monitor)
    return InProcess() if settings.workers == 0 else LocalCores(settings.workers or usable_cores(), needs)
