"""Where a job's bags are computed."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager

from ... import job
from ...report import Monitor
from .base import Cluster, Needs
from .local import InProcess, LocalCores, usable_cores


@contextmanager
def open_cluster(settings: job.Cluster, needs: Needs, monitor: Monitor) -> Iterator[Cluster]:
    with closing(_cluster(settings, needs, monitor)) as cluster:
        cluster.start()
        yield cluster


def _cluster(settings: job.Cluster, needs: Needs, monitor: Monitor) -> Cluster:
    if settings.slurm:
        from .slurm import SlurmCluster

        return SlurmCluster(settings, needs, monitor)
    if settings.scheduler or settings.scheduler_file:
        from .remote import RemoteCluster

        return RemoteCluster(settings, needs, monitor)
    return InProcess() if settings.workers == 0 else LocalCores(settings.workers or usable_cores(), needs)
