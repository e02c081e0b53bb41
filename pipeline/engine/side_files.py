"""The files that a run writes besides its outputs: the report, the rejects and the filtered records."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass

from ..errors import UsageError
from ..job import Job
from ..storage.location import Location
from .destination import Destination
from .losses import Losses

_OUR_LOSSES = re.compile(rb'\{"file": ".*?", "line": \d+, "id": ".*?", "stage": "')
_OUR_REPORT = re.compile(rb'\{\s+"version": \d+,\s+"records": \{\s+"read":|<!DOCTYPE html>\n<!-- molbag report -->')


@dataclass(frozen=True)
class SideFiles:
    report: Location | None
    rejects: Location | None
    filtered: Location | None
    rejects_were_asked_for: bool

    @classmethod
    def of(cls, job: Job, destinations: Iterable[Destination]) -> SideFiles:
        first = next(iter(destinations), None)
        options = job.storage_options or (first.location.options if first else None)
        report, rejects, filtered = (
            Location.of("/dev/stdout" if path == "-" else path, options) if path else None
            for path in (job.report, job.rejects, job.filtered)
        )
        return cls(report, rejects or (first.rejects_location() if first else None), filtered, rejects is not None)

    def locations(self) -> list[Location]:
        return [location for location in (self.report, self.rejects, self.filtered) if location]

    def require_free(self, overwrite: bool) -> None:
        """An earlier run's is replaced without asking; anything else is not."""
        for location in self.locations():
            if location.is_stream:
                continue
            if (info := location.info()) and info["type"] == "directory":
                raise UsageError(f"{location.name} is a folder; name a file")
            ours = _OUR_REPORT if location is self.report else _OUR_LOSSES
            if not overwrite and (start := location.read_if_present(8192)) and not ours.match(start):
                raise UsageError(f"{location.name} exists; use --overwrite to replace it")

    def require_writable(self) -> None:
        for location in self.locations():
            if location is not self.rejects or self.rejects_were_asked_for:
                location.require_writable()

    def write_losses(self, losses: Losses) -> None:
        if self.rejects and (losses.rejects.lines or self.rejects_were_asked_for):
            self.rejects.write_with(losses.rejects.copy_to)
        elif self.rejects:
            self.rejects.remove()  # an earlier run's would pass for this one's
        if self.filtered:
            self.filtered.write_with(losses.filtered.copy_to)

    def write_rejects_of_failure(self, losses: Losses) -> Location | None:
        """Not over those beside an earlier result, which stays."""
        if self.rejects is None or (not self.rejects_were_asked_for and self.rejects.exists()):
            return None
        self.rejects.write_with(losses.rejects.copy_to)
        return self.rejects

    def write_report(self, text: str) -> None:
        if self.report:
            self.report.write(text.encode(errors="replace"))
