"""The `molbag` command in a new process that need not import molbag again, which is most of a small job's time."""

import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

from molbag.cli import main

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["pytest", "molbag.cli", "molbag.engine.client.run", "dask.bag", "distributed"])


def run_forked(arguments, environment):
    """Gives the exit status, and all that the command printed."""
    with tempfile.NamedTemporaryFile() as log:
        process = _FORKS.Process(target=_become_the_command, args=(arguments, environment, log.name))
        process.start()
        process.join()
        return process.exitcode, Path(log.name).read_text()


def _become_the_command(arguments, environment, log):
    os.environ.clear()
    os.environ.update(environment)
    descriptor = os.open(log, os.O_WRONLY)
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)
    sys.argv = ["molbag", *arguments]
    main()
