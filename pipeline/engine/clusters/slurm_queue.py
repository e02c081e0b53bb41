"""Asks Slurm about jobs, and cancels them."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Collection

import tenacity

from ...waiting import waiting_for

_ENDED = {"BF", "CA", "CD", "CG", "DL", "F", "NF", "OOM", "PR", "SE", "TO"}
_UNKNOWN_JOB = "Invalid job id"


def _call(*command: str) -> subprocess.CompletedProcess[str]:
    """A variable such as `SQUEUE_PARTITION` or `SCANCEL_STATE` would silently leave jobs out, even named ones."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("SQUEUE_", "SCANCEL_"))}
    with waiting_for(f"an answer from `{command[0]}`"):
        return subprocess.run(
            command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
        )


def _has_failed(answer: subprocess.CompletedProcess[str]) -> bool:
    return answer.returncode != 0 and _UNKNOWN_JOB not in answer.stderr


def liveness(job_ids: Collection[str]) -> dict[str, bool] | None:
    """Of those that Slurm knows, in hidden partitions too. None if its controller does not answer."""
    answer = _call("squeue", "--noheader", "--all", "--states=all", "--format=%A %t", f"--jobs={','.join(job_ids)}")
    rows = (line.split() for line in answer.stdout.splitlines())
    return None if _has_failed(answer) else {row[0]: row[1] not in _ENDED for row in rows if len(row) == 2}


def cancel(job_ids: Collection[str]) -> bool:
    """Whether Slurm has taken the request. It ignores a job that has ended."""
    tries = tenacity.Retrying(
        retry=tenacity.retry_if_result(bool),
        wait=tenacity.wait_fixed(1),
        stop=tenacity.stop_after_attempt(3),
        retry_error_callback=lambda _: True,
    )
    return not job_ids or not tries(lambda: _has_failed(_call("scancel", *job_ids)))
