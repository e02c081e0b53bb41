"""The files that a run writes besides its outputs: the report, the rejects and the filtered records."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import count
from typing import BinaryIO

from ...errors import UsageError
from ...formats import SAVED_DROP
from ...job.model import Job
from ...storage.drafts import Draft, NameTakenError
from ...storage.listing import REJECTS
from ...storage.location import Location
from .destination import Destination, Drafting
from .dropped import DroppedRecords

_OUR_REPORT = re.compile(rb'\{\s+"version": \d+,\s+"records": \{\s+"read":|<!DOCTYPE html>\n<!-- molbag report -->')


@dataclass(frozen=True)
class SideFiles:
    """An earlier run's is replaced without asking. Any other file needs `overwrite`, and to have been named."""

    report: Location | None
    rejects: Location | None
    filtered: Location | None
    rejects_were_asked_for: bool
    overwrite: bool

    @classmethod
    def of(cls, job: Job, destinations: Iterable[Destination]) -> SideFiles:
        first = next(iter(destinations), None)
        options = job.storage_options or (first.location.options if first else None)
        report, rejects, filtered = (
            Location.of("/dev/stdout" if path == "-" else path, options) if path else None
            for path in (job.report, job.rejects, job.filtered)
        )
        usual_rejects = first.rejects_location() if first else None
        return cls(report, rejects or usual_rejects, filtered, rejects is not None, job.overwrite)

    def locations(self) -> list[Location]:
        return [location for location in (self.report, self.rejects, self.filtered) if location]

    def _named(self) -> list[Location]:
        return [each for each in self.locations() if each is not self.rejects or self.rejects_were_asked_for]

    def asked_for_records(self) -> list[Location]:
        return [each for each in self._named() if each is not self.report and not each.is_stream]

    def rejects_now(self) -> Location | None:
        """Where somebody's own file has the usual name, the rejects get a number."""
        if self.rejects is None or self.rejects_were_asked_for:
            return self.rejects
        stem = self.rejects.url.removesuffix(REJECTS)
        names = (Location(f"{stem}.{n}{REJECTS}", self.rejects.options) if n > 1 else self.rejects for n in count(1))
        return next(each for each in names if not self._is_foreign(each))

    def _is_foreign(self, location: Location) -> bool:
        if location.is_stream:
            return False
        if location.is_folder():
            return True
        start = location.read_if_present(8192)
        return bool(start and not (_OUR_REPORT if location is self.report else SAVED_DROP).match(start))

    def stepped_aside(self, prefix: str) -> SideFiles:
        """With a new name for each that can no longer have its own."""
        blocked = list(filter(self._is_in_the_way, self._named()))
        report, rejects, filtered = (
            each.with_prefix_added(prefix) if each and each in blocked else each
            for each in (self.report, self.rejects, self.filtered)
        )
        return replace(self, report=report, rejects=rejects, filtered=filtered)

    def require_free(self) -> None:
        for location in filter(self._is_in_the_way, self._named()):
            trouble = "is a folder; name a file" if location.is_folder() else "exists; use --overwrite to replace it"
            raise UsageError(f"{location.name} {trouble}")

    def require_writable(self) -> None:
        for location in self._named():
            location.require_writable()

    def drafts(
        self, dropped: DroppedRecords, report_text: Callable[[], str], drafting: Drafting, folder: Location | None
    ) -> list[tuple[Draft, bool]]:
        """Each with whether it may replace a file."""
        rejects = self.rejects_now()
        has_rejects = dropped.rejects.lines or self.rejects_were_asked_for
        contents: list[tuple[Location | None, Callable[[BinaryIO], object]]] = [
            (rejects if has_rejects else None, dropped.rejects.copy_to),
            (self.filtered, dropped.filtered.copy_to),
            (self.report, lambda file: file.write(report_text().encode(errors="replace"))),
        ]
        made = [(location, drafting.held(location.draft(fill, folder))) for location, fill in contents if location]
        drafts = [(draft, self._may_replace(location)) for location, draft in made]
        return [*drafts, (_Removal(rejects), True)] if rejects and not has_rejects else drafts

    def _may_replace(self, location: Location) -> bool:
        if self._is_in_the_way(location):
            raise NameTakenError(location.name)
        return location.exists() or (self.overwrite and location in self._named())

    def _is_in_the_way(self, location: Location) -> bool:
        may_go = self.overwrite and location in self._named() and not location.is_folder()
        return not may_go and self._is_foreign(location)

    def write_rejects_of_failure(self, dropped: DroppedRecords) -> Location | None:
        """Not over those beside an earlier result, which stays, nor over anybody's own file."""
        rejects = self.rejects_now()
        if rejects is None or (self._is_foreign(rejects) if self.rejects_were_asked_for else rejects.exists()):
            return None
        rejects.write_with(dropped.rejects.copy_to)
        return rejects


@dataclass(frozen=True)
class _Removal(Draft):
    """An earlier run's rejects would pass for this one's."""

    location: Location

    def publish(self, may_replace: bool) -> None:
        self.location.remove()
