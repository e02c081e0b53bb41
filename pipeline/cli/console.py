"""A run as seen from a shell: results on standard output; progress and the summary on standard error."""

from __future__ import annotations

import logging
import os
import select
import sys
from contextlib import redirect_stdout

from ..errors import MolbagError
from ..job.model import Job
from ..waiting import waiting_for
from .progress import Progress, say, summary

_STANDARD_OUTPUT = 1


class _ReaderLeftError(Exception):
    """Standard output was closed, as by `head`."""


def run_in_console(job: Job) -> None:
    from ..engine.client.run import run_job
    from ..engine.worker.startup import keep_arrow_from_pandas

    if job.cluster.scheduler or job.cluster.scheduler_file or job.cluster.slurm or job.cluster.dashboard:
        logging.disable()  # Dask logs a lost scheduler with a traceback, even after its client is closed
    if not job.has_user_code():
        keep_arrow_from_pandas()
    console = _Console(prints_results=len(job.outputs()) < max(1, len(job.branches)))
    try:
        with redirect_stdout(sys.stderr):  # what a user's function prints is no result
            report = run_job(job, console.print, console)
    except _ReaderLeftError:
        return
    finally:
        console.hide_bar()
    say("\n".join(summary(report)))


class _Console(Progress):
    def __init__(self, prints_results: bool) -> None:
        super().__init__(shows_bar=sys.stderr.isatty())
        self._prints_results = prints_results

    def print(self, data: bytes) -> None:
        if os.isatty(_STANDARD_OUTPUT):
            self.hide_bar()
        try:
            unwritten = memoryview(data)
            with waiting_for("the reader of standard output"):
                while unwritten:
                    unwritten = unwritten[os.write(_STANDARD_OUTPUT, unwritten) :]
        except BrokenPipeError:
            raise _ReaderLeftError from None
        except OSError as error:
            raise MolbagError(f"cannot write to standard output: {error.strerror}") from None

    def tick(self) -> None:
        if self._prints_results and _reader_has_left():
            raise _ReaderLeftError
        super().tick()


def _reader_has_left() -> bool:
    """So that a search with no further hits still ends at once."""
    pipe = select.poll()
    pipe.register(_STANDARD_OUTPUT, 0)
    return any(event & select.POLLERR for _, event in pipe.poll(0))
