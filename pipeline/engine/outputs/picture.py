"""An output that is a picture of the result. Workers send only what it shows, however many records there are."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, dataclass

import msgpack
from pydantic import TypeAdapter

from ...errors import UsageError
from ...pictures.result_sample import ResultSample
from ...records.batch import Batch
from ...stages.base import Stage
from ...stages.context.context import StageContext
from ...storage.drafts import Draft
from ...storage.listing import UNFINISHED
from ...storage.location import Location
from ..plan.sinks import Sink
from ..results import Payload
from .destination import Destination, Drafting

_CARDS_IN_A_PAGE, _CARDS_IN_AN_IMAGE = 200, 60
_SAMPLE = TypeAdapter(ResultSample)


class PictureDestination(Destination):
    def __init__(self, location: Location, as_page: bool, stages: tuple[Stage, ...]) -> None:
        super().__init__(location, location.with_suffix_added(UNFINISHED), location.name)
        self._as_page, self._stages = as_page, stages
        self.sample = ResultSample(_CARDS_IN_A_PAGE if as_page else _CARDS_IN_AN_IMAGE)

    def sink(self) -> Sink:
        return _SampleSink(self.sample.room)

    def take(self, payload: Payload, part: Callable[[], Location]) -> None:
        self.sample += _SAMPLE.validate_python(msgpack.unpackb(payload.data))

    def is_taken(self) -> bool:
        if (info := self.location.info()) and info["type"] == "directory":
            raise UsageError(f"{self.name} is a folder; name a file")
        return info is not None

    def kind(self) -> str:
        return ".html" if self._as_page else ".svg"

    def draft(self, drafting: Drafting, may_replace: bool) -> Draft:
        from ...pictures.pages import grid_image, grid_page

        text = (grid_page if self._as_page else grid_image)(self.sample, self._stages)
        return self.location.draft(lambda file: file.write(text.encode()), self.workspace.folder)

    def remark(self) -> str | None:
        sample = self.sample
        if sample.rows == len(sample.first) or (sample.largest and not self._as_page):
            return None
        return f"{self.name} shows only the first {len(sample.first):,} of {sample.rows:,} records"


@dataclass
class _SampleSink(Sink):
    room: int

    def sends_records(self, has_work_folder: bool) -> bool:
        return False

    def gather(self, batch: Batch, context: StageContext) -> tuple[Batch, ResultSample]:
        return batch, ResultSample(self.room).including(batch)

    def pack(self, shares: list[ResultSample]) -> Payload:
        return Payload(msgpack.packb(asdict(sum(shares, ResultSample(self.room)))))
