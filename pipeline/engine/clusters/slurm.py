"""A Dask cluster on Slurm that lives as long as the job."""

from __future__ import annotations

import asyncio
import getpass
import math
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import distributed
import platformdirs

from ... import job
from ...errors import ResumableError, UsageError
from ...report import Monitor
from .base import Needs
from .remote import RemoteCluster

_QUEUE_LOOK_SECONDS = (2, 30)  # with a worker missing, and otherwise; Slurm's controller serves everybody
_BARREN_JOBS = 3
_LOOPBACK = "127.0.0.1:0"


def _jobqueue_cluster_class() -> Any:
    on_interrupt = signal.getsignal(signal.SIGINT)
    from dask_jobqueue import SLURMCluster

    if signal.getsignal(signal.SIGINT) is not on_interrupt:  # the import makes Ctrl-C a silent exit with status 0
        signal.signal(signal.SIGINT, on_interrupt)
    return SLURMCluster


def _temporary_keys(folder: Path) -> distributed.Security:
    made = distributed.Security.temporary()
    for name, text in (("cert.pem", made.tls_ca_file), ("key.pem", made.tls_client_key)):
        (folder / name).touch(mode=0o600)
        (folder / name).write_text(text)
    roles = ("client", "scheduler", "worker")
    files = {f"tls_{role}_{kind}": str(folder / f"{kind}.pem") for role in roles for kind in ("cert", "key")}
    return distributed.Security(require_encryption=True, tls_ca_file=str(folder / "cert.pem"), **files)


class SlurmCluster(RemoteCluster):
    """dask-jobqueue's `scale` neither reports a refusal nor replaces a lost job, so its jobs are started one by one."""

    def __init__(self, settings: job.Cluster, needs: Needs, monitor: Monitor) -> None:
        super().__init__(settings, needs, monitor)
        assert settings.slurm is not None
        self._slurm = settings.slurm
        self._jobs: dict[str, Any] = {}
        """Those in the queue or running, by Slurm's id."""
        self._started = 0
        self._barren = 0
        """Jobs in a row that ended with no new worker seen."""
        self._seen_workers = 0
        self._queue_looked = time.monotonic()

    def connect(self) -> distributed.Client:
        if not shutil.which("sbatch"):
            raise UsageError("`cluster: slurm` needs Slurm's sbatch, which is not on the PATH; run from a login node")
        options = self._options()
        try:
            self._cluster = self.resources.enter_context(_jobqueue_cluster_class()(**options))
        except (ValueError, TypeError, RuntimeError) as error:
            raise UsageError(f"cluster: slurm: {str(error.__cause__ or error).splitlines()[0]}") from None
        self._logs = Path(options["log_directory"])
        self.resources.callback(self._cancel_jobs)
        return distributed.Client(self._cluster, set_as_default=False)

    def _options(self) -> dict[str, Any]:
        given = self._slurm.jobqueue_options()
        # Compute nodes must see the keys, and home is the folder that is shared nearly everywhere.
        shared = Path(given.get("shared_temp_directory") or platformdirs.user_cache_dir("molbag")).expanduser()
        shared.mkdir(parents=True, exist_ok=True)
        private = self.resources.enter_context(
            tempfile.TemporaryDirectory(prefix="slurm-", dir=shared.absolute(), ignore_cleanup_errors=True)
        )
        defaults = {"job_name": "molbag", "processes": 1, "nanny": False, "security": True, "log_directory": private}
        options = {**defaults, **given, "shared_temp_directory": private, "n_workers": 0, "silence_logs": False}
        if options["security"] is True:
            options["security"] = _temporary_keys(Path(private))
        options["security"] = options["security"] or None
        # Without a shell above it, a worker that hangs as it closes is still the job's, and Slurm kills it.
        options["python"] = f"exec {given.get('python') or shlex.quote(sys.executable)}"
        # Dask's HTTP servers would listen on every interface, without TLS.
        quiet_scheduler = {"dashboard": False, "dashboard_address": _LOOPBACK}
        options["scheduler_options"] = {**quiet_scheduler, **given.get("scheduler_options", {})}
        quiet_worker = ["--no-dashboard", "--dashboard-address", _LOOPBACK]
        options["worker_extra_args"] = [*quiet_worker, *map(str, given.get("worker_extra_args", []))]
        return options

    def planned_cores(self) -> int:
        return self._slurm.jobs * self._slurm.cores

    def patience(self) -> float:
        return self.settings.wait or math.inf

    def waiting_notice(self) -> str:
        return f"Waiting in Slurm's queue for the first worker (jobs {', '.join(list(self._jobs)[:5])})"

    def keep_workers(self) -> None:
        is_short = self.cores() < self.planned_cores() or not self.has_workers()
        if time.monotonic() - self._queue_looked > _QUEUE_LOOK_SECONDS[0 if is_short else 1]:
            self._forget_ended_jobs()
            self._queue_looked = time.monotonic()
        while len(self._jobs) < self._slurm.jobs and self._submit_job():
            pass

    def _submit_job(self) -> bool:
        self._started += 1
        name = f"molbag-{self._started}"
        spec = self._cluster.new_spec
        slurm_job = spec["cls"](self._cluster.scheduler_address, name=name, **spec["options"])
        try:
            self._cluster.sync(slurm_job.start)
        except RuntimeError as refusal:
            reason = " ".join(str(refusal).rpartition("stderr:")[2].split())
            if not self._jobs:
                raise ResumableError(f"Slurm refused the job: {reason}") from None
            self.monitor.warn(f"Slurm refused a further job, so the run goes on with {len(self._jobs)}: {reason}")
            self._slurm = self._slurm.model_copy(update={"jobs": len(self._jobs)})
            return False
        self._jobs[slurm_job.job_id] = slurm_job
        return True

    def _forget_ended_jobs(self) -> None:
        command = ["squeue", "--noheader", "--format=%A %t", f"--user={getpass.getuser()}"]
        queue = subprocess.run(command, capture_output=True, text=True, check=False)
        if queue.returncode:  # a busy controller says nothing about the jobs
            return
        alive = {line.split()[0] for line in queue.stdout.splitlines() if line.split()[1:] != ["CG"]}
        if self.workers_seen > self._seen_workers:
            self._seen_workers, self._barren = self.workers_seen, 0
        for job_id in self._jobs.keys() - alive:
            del self._jobs[job_id]
            self._barren += 1
            if self._barren >= _BARREN_JOBS * self._slurm.jobs and not self.has_workers():
                raise ResumableError(f"Slurm jobs keep ending before a worker connects.{self._last_words(job_id)}")

    def _last_words(self, job_id: str) -> str:
        logs = sorted(self._logs.glob(f"*-{job_id}*.err"))
        lines = [line for log in logs for line in log.read_text(errors="replace").splitlines()]
        if not lines:
            return " They left no log: set `shared_temp_directory` to a folder that the compute nodes can write."
        return f" Job {job_id} said:\n" + "\n".join(lines[-8:])

    def _cancel_jobs(self) -> None:
        async def cancel_all() -> None:
            await asyncio.gather(*(slurm_job.close() for slurm_job in self._jobs.values()))

        self._cluster.sync(cancel_all)
