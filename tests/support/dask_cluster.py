"""A Dask scheduler and workers as separate programs on loopback, as somebody else's cluster would be."""

import json
import os
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil

from .forks import start_python
from .running import wait_until

QUIET = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class DaskCluster:
    def __init__(self, folder, flags=()):
        self.folder, self.flags, self.processes = Path(folder), list(flags), []
        self.file = self.folder / "scheduler.json"
        self._start("dask_scheduler", "--port", "0", "--scheduler-file", self.file)
        self.address = wait_until(self._address)

    def _address(self):
        with suppress(OSError, ValueError):
            return json.loads(self.file.read_text())["address"]

    def _start(self, program, *arguments, prefix=(), fresh=False, **environment):
        log = self.folder / f"{program}-{len(self.processes)}.log"
        command = ["-m", f"distributed.cli.{program}", *arguments, *QUIET, *self.flags]
        with log.open("w") as said:
            process = start_python(
                *command,
                prefix=prefix,
                fresh=fresh or bool(environment),
                cwd=self.folder,
                stdout=said,
                stderr=subprocess.STDOUT,
                env={**os.environ, **environment},
            )
        self.processes.append(process)
        process.log = log
        return process

    def add_worker(self, threads=1, wait=True, **options):
        worker = self._start("dask_worker", self.address, "--nthreads", threads, "--no-nanny", **options)
        if wait:
            wait_until(lambda: "Registered to" in worker.log.read_text())
        return worker

    def close(self):
        for process in self.processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()
            process.wait()
