"""A Dask cluster on Slurm that lives as long as the job."""

from __future__ import annotations

import asyncio
import math
import shlex
import shutil
import signal
import sys
import tempfile
import time
from concurrent.futures import Future, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import distributed
import platformdirs

from ...errors import ResumableError, UsageError
from ...job import model as job
from ...job.monitor import Monitor
from ...secrecy.masking import scrubbed
from . import slurm_queue
from .base import Needs
from .remote import RemoteCluster

_QUEUE_LOOK_SECONDS = (2, 30)  # with a worker missing, and otherwise; Slurm's controller serves everybody
_BARREN_JOBS = 3
_UNSEEN_SECONDS = 30
_SBATCH_SECONDS = 15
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


@dataclass
class _SlurmJob:
    worker_name: str
    submitted: float
    was_seen: bool = False
    """In the queue, or as a worker."""


class SlurmCluster(RemoteCluster):
    """dask-jobqueue's `scale` neither reports a refusal nor replaces a lost job, so its jobs are started one by one."""

    def __init__(self, settings: job.Cluster, needs: Needs, monitor: Monitor) -> None:
        super().__init__(settings, needs, monitor)
        assert settings.slurm is not None
        self._slurm = settings.slurm
        self._jobs: dict[str, _SlurmJob] = {}
        """Those in the queue or running, by Slurm's id."""
        self._sbatches: list[Future[str]] = []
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
        name = f"molbag-{len(self._sbatches) + 1}"
        spec = self._cluster.new_spec
        slurm_job = spec["cls"](self._cluster.scheduler_address, name=name, **spec["options"])

        async def submit() -> str:
            await slurm_job.start()
            return str(slurm_job.job_id)

        self._sbatches.append(asyncio.run_coroutine_threadsafe(submit(), self._cluster.loop.asyncio_loop))
        try:
            job_id = self._sbatches[-1].result()
        except RuntimeError as refusal:
            reason = " ".join(scrubbed(str(refusal)).rpartition("stderr:")[2].split())
            if not self._jobs:
                raise ResumableError(f"Slurm refused the job: {reason}") from None
            self._go_on_with_fewer(f"Slurm refused a further job: {reason}")
            return False
        self._jobs[job_id] = _SlurmJob(name, time.monotonic())
        return True

    def _go_on_with_fewer(self, reason: str) -> None:
        self.monitor.warn(f"the run goes on with {len(self._jobs)} of its {self._slurm.jobs} jobs. {reason}")
        self._slurm = self._slurm.model_copy(update={"jobs": len(self._jobs)})

    def _forget_ended_jobs(self) -> None:
        if self.workers_seen > self._seen_workers:
            self._seen_workers, self._barren = self.workers_seen, 0
        ended = self._ended_jobs()
        slurm_queue.cancel(ended)  # so that none comes back, or runs on unseen, beside its replacement
        self._jobs = {job_id: each for job_id, each in self._jobs.items() if job_id not in ended}
        self._barren += len(ended)
        if ended and self._barren >= _BARREN_JOBS * self._slurm.jobs:
            complaint = f"Slurm jobs keep ending before a worker connects.{self._last_words(ended[-1])}"
            if not self._jobs or not self.has_workers():
                raise ResumableError(complaint)
            self._go_on_with_fewer(complaint)

    def _ended_jobs(self) -> list[str]:
        """Slurm forgets a job some minutes after its end. One that it has never listed may only be out of sight."""
        if not self._jobs or (alive := slurm_queue.liveness(self._jobs)) is None:
            return []
        names = [str(worker["name"]) for worker in self._client.scheduler_info(n_workers=-1)["workers"].values()]
        working = {"-".join(name.split("-")[:2]) for name in names}  # a job's processes are numbered after its name
        ended = []
        for job_id, each in self._jobs.items():
            each.was_seen |= job_id in alive or each.worker_name in working
            may_yet_show = not each.was_seen and time.monotonic() - each.submitted < _UNSEEN_SECONDS
            if not alive.get(job_id, each.worker_name in working or may_yet_show):
                ended.append(job_id)
        return ended

    def _last_words(self, job_id: str) -> str:
        logs = sorted(self._logs.glob(f"*-{job_id}*.err"))
        lines = [line for log in logs for line in log.read_text(errors="replace").splitlines()]
        if not lines:
            return " They left no log: set `shared_temp_directory` to a folder that the compute nodes can write."
        return f" Job {job_id} said:\n" + scrubbed("\n".join(lines[-8:]))

    def _cancel_jobs(self) -> None:
        """Every one that was submitted, also by an sbatch that was under way at Ctrl-C."""
        answered = wait(self._sbatches, _SBATCH_SECONDS).done
        job_ids = [each.result() for each in self._sbatches if each in answered and not each.exception()]
        if not slurm_queue.cancel(job_ids):
            self.monitor.warn(f"Slurm does not answer; cancel the jobs with: scancel {' '.join(job_ids)}")
