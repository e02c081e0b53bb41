"""Holds a run at a chosen point of its work, so that a test's kill lands there however slow the machine is.

Each forked process of the run calls `install`. The first thread to reach a closed gate says so, and waits there.
"""

import functools
import os
import time
from contextlib import suppress
from pathlib import Path

from support.fork_server import SETUP

from molbag.engine.client import publishing
from molbag.engine.plan.splits import split_key
from molbag.engine.shuffle import ranges
from molbag.kernel.toolchain.machine import MachineCode
from molbag.storage.location import Location

_FOLDER = "MOLBAG_TEST_GATES"


class Gates:
    def __init__(self, folder):
        self.folder = Path(folder)

    def environment(self):
        return {_FOLDER: str(self.folder), SETUP: f"{__name__}:install"}

    def close(self, name, after=0):
        """So many threads may still pass."""
        for number in range(after):
            (self.folder / f"{name}.ticket-{number}").touch()
        (self.folder / f"{name}.closed").touch()

    def holder(self, name):
        """The id of the process that waits there, if one does."""
        return next((int(mark.suffix[1:]) for mark in self.folder.glob(f"{name}.held.*")), None)

    def open(self, name):
        for mark in self.folder.glob(f"{name}.held.*"):
            mark.unlink()

    def pass_through(self, name):
        for ticket in self.folder.glob(f"{name}.ticket-*"):
            with suppress(FileNotFoundError):
                return ticket.unlink()
        with suppress(FileNotFoundError):
            mark = (self.folder / f"{name}.closed").rename(self.folder / f"{name}.held.{os.getpid()}")
            while mark.exists():
                time.sleep(0.01)
        return None


def _after(owner, attribute, gate_for):
    """The gate stands where the work is done, and nobody has been told yet."""
    function, gates = getattr(owner, attribute), Gates(os.environ[_FOLDER])

    @functools.wraps(function)
    def gated(*arguments):
        result = function(*arguments)
        if name := gate_for(*arguments):
            gates.pass_through(name)
        return result

    setattr(owner, attribute, gated)


def _gate_for_file(location, _):
    """A split's part is written before the result that vouches for it."""
    name = location.name.rpartition("/")[2]
    is_first_pass = name.partition("-")[0] == split_key(0, 0, 0).partition("-")[0]
    return name.endswith(".part") and ("first pass" if is_first_pass else "second pass")


def install():
    ranges.BUCKET_BYTES, ranges.MOST_RANGES = 4000, 4  # so that a small input is cut in several rounds
    _after(MachineCode, "scan", lambda *_: "kernel")
    _after(Location, "write", _gate_for_file)
    _after(ranges, "_sample", lambda *_: "sample")
    _after(ranges, "_cut", lambda *_: "cut")
    _after(ranges, "_reduce", lambda *_: "reduce")
    _after(publishing, "_publish_one", lambda *_: "publishing")
