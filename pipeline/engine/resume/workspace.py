"""The work folder beside an output: it exists while the output is unfinished, and says which job is writing it."""

from __future__ import annotations

import json
import re
import uuid
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ...errors import UsageError
from ...storage.location import Location
from .checkpoint import Checkpoint
from .lease import Lease

MANIFEST_VERSION = 1
_MANIFEST = "manifest.json"
_REPLACING = "replacing"
_OURS = re.compile(rf"{_REPLACING}|run-[0-9a-f]{{32}}|\.[0-9a-f]{{32}}\.draft")
_DIFFERENCES_NAMED = 5


class Workspace:
    def __init__(self, folder: Location, output_name: str) -> None:
        self.folder = folder
        self.manifest = folder / _MANIFEST
        self.lease = Lease(folder, output_name)
        self.is_resumed = False
        self._output_name = output_name

    def is_unfinished(self) -> bool:
        return self.manifest.exists()

    def allow_replacing(self, stamp: str | None) -> None:
        """The output with this stamp is this run's own, or the user has given it up. None stands for any."""
        (self.folder / _REPLACING).write((stamp or "").encode())

    def forbid_replacing(self) -> None:
        (self.folder / _REPLACING).remove()

    def may_replace(self, stamp: Callable[[], str]) -> bool:
        allowed = (self.folder / _REPLACING).read_if_present()
        return allowed is not None and (not allowed or allowed.decode(errors="replace") == stamp())

    def is_of_another_job(self, resume_key: Mapping[str, Any]) -> bool:
        stored = self.manifest.read_if_present()
        return stored is not None and self._parse(stored)["fingerprint"] != json.loads(json.dumps(resume_key))

    def open(self, resume_key: Mapping[str, Any], resume: bool, overwrite: bool) -> Checkpoint:
        """The lease must be held."""
        stored = self.manifest.read_if_present()
        if stored is not None and resume:
            earlier = self._parse(stored)
            changes = list(_differences(earlier["fingerprint"], json.loads(json.dumps(resume_key))))
            if not changes:
                self.is_resumed = True
                return self._checkpoint(earlier["run"])
            if not overwrite:
                named = "; ".join(changes[:_DIFFERENCES_NAMED]) + ("; ..." if changes[_DIFFERENCES_NAMED:] else "")
                raise UsageError(f"cannot resume {self._output_name}: {named}. Use --overwrite to start again")
        elif stored is not None and not overwrite:
            raise UsageError(
                f"{self._output_name} is unfinished: an earlier run left its work in {self.folder.name}. "
                "Use --resume to finish it, or --overwrite to start again"
            )
        self.clear()
        run = f"run-{uuid.uuid4().hex}"
        manifest = {"version": MANIFEST_VERSION, "run": run, "fingerprint": resume_key}
        self.manifest.write(json.dumps(manifest, indent=1).encode())
        return self._checkpoint(run)

    def _parse(self, stored: bytes) -> dict[str, Any]:
        try:
            manifest: dict[str, Any] = json.loads(stored)
            is_ours = manifest["version"] == MANIFEST_VERSION and _OURS.fullmatch(manifest["run"])
        except (ValueError, KeyError, TypeError):
            is_ours = False
        if not is_ours:
            raise UsageError(f"{self.manifest.name} is damaged or from a later molbag; use --overwrite to start again")
        return manifest

    def _checkpoint(self, run: str) -> Checkpoint:
        (self.folder / run).make_folder()
        return Checkpoint(self.folder / run)

    def clear(self) -> None:
        """The manifest goes last: until then, the output can still be resumed."""
        for name in filter(_OURS.fullmatch, self.folder.sizes()):
            (self.folder / name).remove(recursive=True)
        self.manifest.remove()

    def close(self) -> None:
        self.lease.release()
        self.folder.remove_if_empty()


def _differences(earlier: Any, now: Any, path: tuple[str, ...] = ()) -> Iterator[str]:
    if isinstance(earlier, dict) and isinstance(now, dict):
        for key in {**earlier, **now}:
            yield from _differences(earlier.get(key), now.get(key), (*path, key))
    elif earlier != now:
        what, was, is_now = " ".join(path), json.dumps(earlier), json.dumps(now)
        if isinstance(earlier, dict) or isinstance(now, dict):
            yield f"{what} is {'new' if earlier is None else 'gone'}"
        else:
            yield f"{what} was {was} and is now {is_now}" if len(was + is_now) < 120 else f"{what} changed"
