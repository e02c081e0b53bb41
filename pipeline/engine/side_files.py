"""The files that a run writes besides its outputs: the report, the rejects and the filtered records."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from ..errors import UsageError
from ..job import Job
from ..pictures.sights import is_page
from ..storage.location import Location
from .destination import Destination
from .losses import Losses

_LOSSES_START, _REPORT_START = b'{"file": ', b'{\n  "version": '
_PAGE_START = b"<!DOCTYPE html>\n<!-- molbag report -->"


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
            Location.of(path, options) if path else None for path in (job.report, job.rejects, job.filtered)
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
            report_start = _PAGE_START if is_page(location.url) else _REPORT_START
            start = report_start if location is self.report else _LOSSES_START
            if not overwrite and location.read_if_present(len(start)) not in (None, b"", start):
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

    def write_report(self, text: str) -> None:
        if self.report:
            self.report.write(text.encode(errors="replace"))
