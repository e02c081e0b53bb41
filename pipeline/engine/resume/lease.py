"""Keeps two runs off one output, on any storage.

A run writes a lease of its own and then looks for others. Of two runs that start together, at least one sees the other.
"""

from __future__ import annotations

import json
import os
import random
import socket
import threading
import time
import uuid
from contextlib import suppress
from typing import Any

import psutil

from ...errors import MolbagError, UsageError
from ...job.monitor import Monitor
from ...storage.location import Location, StorageError

PREFIX = "lease-"
_BEAT_SECONDS = 4
_SILENT_SECONDS = 30
_TRIES = 3


class Lease:
    def __init__(self, folder: Location, output_name: str) -> None:
        self._folder = folder
        self._output_name = output_name
        self._name = f"{PREFIX}{uuid.uuid4().hex}.json"
        self._released = threading.Event()
        self._heart = threading.Thread(target=self._keep_beating, daemon=True)
        self.lost = False

    def acquire(self, monitor: Monitor) -> None:
        for tries_left in reversed(range(_TRIES)):
            self._folder.make_folder()
            self._beat()
            rivals = (name for name in self._folder.sizes() if name.startswith(PREFIX) and name != self._name)
            holder = next(filter(None, (self._live_holder(self._folder / name, monitor) for name in rivals)), None)
            if holder is None:
                self._heart.start()
                return
            self.release()
            if not tries_left:
                who = f"process {holder['pid']} on {holder['host']}"
                raise UsageError(f"another run ({who}) is writing {self._output_name}")
            self._released.clear()
            time.sleep(random.uniform(0.05, 0.3))  # so that two runs that both stepped back do not meet again

    def _live_holder(self, lease: Location, monitor: Monitor) -> dict[str, Any] | None:
        """Removes the lease if its holder is dead."""
        if (seen := lease.read_if_present()) is None:
            return None
        holder: dict[str, Any] = {}
        with suppress(ValueError):  # as after a power cut
            holder = json.loads(seen)
        if holder.get("machine") == _machine():
            is_alive = _is_running(holder["pid"], holder["started"])
        else:
            monitor.notice(f"Checking whether the run on {holder.get('host')} still writes {self._output_name}")
            is_alive = bool(holder) and _changes(lease, seen)
        if not is_alive:
            lease.remove()
        return holder if is_alive else None

    def _beat(self) -> None:
        holder = {"host": socket.gethostname(), "machine": _machine(), "pid": os.getpid(), "started": _start_of(None)}
        (self._folder / self._name).write(json.dumps({**holder, "beat": time.time()}).encode())

    def _keep_beating(self) -> None:
        while not self._released.wait(_BEAT_SECONDS) and not self.lost:
            with suppress(StorageError):  # the run itself finds out, and says so
                self.lost = not (self._folder / self._name).exists()
                if not self.lost:
                    self._beat()

    def require_held(self, look: bool = False) -> None:
        self.lost = self.lost or (look and not (self._folder / self._name).exists())
        if self.lost:
            raise MolbagError(f"another run has taken over {self._output_name}, or its work folder was removed")

    def release(self) -> None:
        self._released.set()
        if self._heart.is_alive():
            self._heart.join()
        (self._folder / self._name).remove()


def _changes(lease: Location, seen: bytes) -> bool:
    """Clocks differ between hosts, so a lease is watched rather than judged by its age."""
    for _ in range(_SILENT_SECONDS):
        time.sleep(1)
        if (now := lease.read_if_present()) != seen:
            return now is not None
    return False


def _machine() -> str:
    """Equal where process ids mean the same."""
    namespace = ""
    with suppress(OSError):
        namespace = os.readlink("/proc/self/ns/pid")  # noqa: PTH115
    return f"{socket.gethostname()} {namespace}"


def _start_of(pid: int | None) -> float:
    """Since boot, which setting the clock does not change."""
    return psutil.Process(pid).create_time() - psutil.boot_time()


def _is_running(pid: int, started: float) -> bool:
    try:
        return abs(_start_of(pid) - started) < 2 and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
