"""Shows where each process of a test is, when the test has hung."""

import signal
from contextlib import suppress
from functools import partial

import psutil

from .running import is_gone, wait_until

DUMPS_STACKS = {"PYTHONFAULTHANDLER": "1"}
"""For the processes' environment. Python then prints every thread's stack on SIGABRT."""


def stacks_of(processes):
    """Ends them and their children. Each has `log`, the file that its standard error goes to."""
    for process in processes:
        with suppress(psutil.Error):
            for each in (*process.children(recursive=True), process):
                each.send_signal(signal.SIGABRT)
                each.resume()
                wait_until(partial(is_gone, each))  # one at a time, since they share the log
    return "\n".join(f"== process {each.pid}, {each.log.name}\n{each.log.read_text()}" for each in processes)
