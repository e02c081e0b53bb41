"""Ways to run molbag: a job from this process, or the command."""

import json
import subprocess
import sys
import time
from dataclasses import dataclass

import psutil

from molbag.engine.client.run import run_job
from molbag.job.model import Job
from molbag.job.monitor import Monitor

from .forks import start_python

COMMAND = [sys.executable, "-m", "molbag"]
CLUSTER = {"workers": 2}
"""Where `run` runs a job that does not say. The fixture `in_process` changes it."""
PATIENCE = 300
"""Seconds to wait for what must happen. Only a test that fails waits so long."""


@dataclass
class Ran:
    printed: str
    report: dict

    @property
    def rows(self):
        return [line.split("\t") for line in self.printed.splitlines()]

    @property
    def records(self):
        return self.report["records"]


def run(input, *stages, **settings):
    """Run a job, with this process as its client."""
    job = Job.model_validate({"input": input, "stages": list(stages), "cluster": CLUSTER, **settings})
    printed = []
    report = json.loads(run_job(job, printed.append, Monitor()).to_json())
    records = report["records"]
    assert records["read"] == records["kept"] + records["filtered"] + records["rejected"]
    is_kernel_off = any("the kernel is off" in warning for warning in report["warnings"])
    assert job.cluster.workers == 0 or not is_kernel_off, report["warnings"]  # only a patch may turn it off
    return Ran(b"".join(printed).decode(), report)


def launch(*arguments, **options):
    """Start the command and go on. The options are those of `start_python`."""
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return start_python("-m", "molbag", *arguments, **{**streams, **options})


def molbag(*arguments, status=0, input=None, **options):
    """Run the command to its end."""
    process = launch(*arguments, **({} if input is None else {"stdin": subprocess.PIPE}), **options)
    try:
        printed, said = process.communicate(input, PATIENCE)
    except subprocess.TimeoutExpired:
        process.kill()
        raise
    assert process.returncode == status, said
    assert "Traceback" not in str(said)
    return subprocess.CompletedProcess(arguments, status, printed, said)


def wait_until(condition, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.01)
    return found


def read_until(stream, text):
    """The first line with the text. On a slow machine, a notice that the run is waiting may come before it."""
    earlier = []
    while text not in (line := stream.readline()):
        assert line, f"`{text}` was never said, but only: {earlier}"
        earlier.append(line)
    return line


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
