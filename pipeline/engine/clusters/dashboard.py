"""A `dask.distributed` cluster inside the client, for the sake of its dashboard."""

from __future__ import annotations

import distributed
from distributed.comm import inproc

from .local import usable_cores
from .remote import RemoteCluster

_LOOPBACK = "127.0.0.1"
_USUAL_PORT = 8787


class DashboardCluster(RemoteCluster):
    """Its scheduler and worker talk within the process, so no other user of the machine can send them a task."""

    is_local = True

    def connect(self) -> distributed.Client:
        inproc.global_manager._ip = _LOOPBACK  # only a name here, which Dask would find by probing a route outwards
        cluster = distributed.LocalCluster(
            n_workers=1,
            threads_per_worker=self.settings.workers or usable_cores(),
            processes=False,
            protocol="inproc://",
            dashboard_address=f"{_LOOPBACK}:{_USUAL_PORT}",  # Dask takes a free port if this one is taken
            worker_dashboard_address=f"{_LOOPBACK}:0",
            memory_limit=0,
            silence_logs=False,
        )
        self.resources.enter_context(cluster)
        port = cluster.scheduler_info["services"]["dashboard"]
        self.monitor.notice(f"Dask's dashboard is at http://{_LOOPBACK}:{port}/status until the run ends")
        return distributed.Client(cluster, set_as_default=False)
