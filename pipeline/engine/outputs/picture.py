"""An output that is a picture of the result. Workers send only what it shows, however many records there are."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

import msgpack
from pydantic import TypeAdapter

from ...errors import UsageError
from ...pictures.result_sample import Glimpse
from ...records.batch import Batch
from ...stages.base import Stage
from ...stages.context.context import Workbench
from ...storage.drafts import Draft
from ...storage.listing import UNFINISHED
from ...storage.location import Location
from ..sinks.base import Collector, Places, Sink
from ..worker.results import Outcome, Payload
from .destination import Destination, Drafting

if TYPE_CHECKING:
    from ..client.session import Session

_CARDS_IN_A_PAGE, _CARDS_IN_AN_IMAGE = 200, 60
_GLIMPSE = TypeAdapter(Glimpse)


class PictureDestination(Destination):
    def __init__(self, location: Location, as_page: bool, stages: tuple[Stage, ...]) -> None:
        super().__init__(location, location.with_suffix_added(UNFINISHED), location.name)
        self._as_page, self._stages = as_page, stages
        self.glimpse = Glimpse(_CARDS_IN_A_PAGE if as_page else _CARDS_IN_AN_IMAGE)

    def sink(self, branch: str | None) -> Sink:
        return _GlimpseSink(branch, self.glimpse.room)

    def is_taken(self) -> bool:
        if (info := self.location.info()) and info["type"] == "directory":
            raise UsageError(f"{self.name} is a folder; name a file")
        return info is not None

    def kind(self) -> str:
        return ".html" if self._as_page else ".svg"

    def draft(self, drafting: Drafting, may_replace: bool) -> Draft:
        from ...pictures.pages import grid_image, grid_page

        text = (grid_page if self._as_page else grid_image)(self.glimpse, self._stages)
        return self.location.draft(lambda file: file.write(text.encode()), self.workspace.folder)

    def remark(self) -> str | None:
        glimpse = self.glimpse
        if glimpse.rows == len(glimpse.first) or (glimpse.largest and not self._as_page):
            return None
        return f"{self.name} shows only the first {len(glimpse.first):,} of {glimpse.rows:,} records"


@dataclass
class _GlimpseSink(Sink):
    branch: str | None
    room: int

    def sends_records(self, has_work_folder: bool) -> bool:
        return False

    def gather(self, batch: Batch, bench: Workbench) -> tuple[Batch, Glimpse]:
        return batch, Glimpse(self.room).including(batch)

    def pack(self, shares: list[Glimpse]) -> Payload:
        return Payload(msgpack.packb(asdict(sum(shares, Glimpse(self.room)))))

    def collector(self, session: Session) -> Collector:
        destination = session.destinations[self.branch]
        assert isinstance(destination, PictureDestination), "it made this sink"
        return _Glimpses(destination)


@dataclass
class _Glimpses(Collector):
    destination: PictureDestination

    def add(self, key: str, outcome: Outcome, places: Places) -> Outcome:
        self.destination.glimpse += _GLIMPSE.validate_python(msgpack.unpackb(outcome.payload.data))
        return outcome

    def finish(self) -> None:
        return None
