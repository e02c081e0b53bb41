from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import singledispatch
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from ...records.batch import Batch
from ...records.tally import WRITE, Tally
from ...stages.base import Stage
from ...stages.context.context import StageContext
from ..worker.results import PassResult, Payload

if TYPE_CHECKING:
    from ..client.session import Session
    from ..plan.passes import Pass

Places = list[tuple[str, int]]
"""The file and first line of each block of a split."""

_SPLIT_ROWS, _SPLIT_BYTES, _SPLIT_SECONDS = 2**17, 8 * 1024**2, 5


@dataclass(frozen=True)
class Account:
    tally: Tally
    branches: dict[str, Tally] = field(default_factory=dict)


class Sink(ABC):
    stage: Stage | None = None
    """None for an output."""
    needs_trail = False
    """The collector wants each record's fate, and not only the totals."""
    spells_smiles = False
    """It needs a SMILES of every record."""
    keeps_records = True
    """What the next pass gets is records, not a summary of them."""

    @property
    def name(self) -> str:
        return self.stage.name if self.stage else WRITE

    def sends_records(self, has_work_folder: bool) -> bool:
        """Whether the client gets whole records, so that it cannot let many results wait."""
        return True

    @abstractmethod
    def gather(self, batch: Batch, context: StageContext) -> tuple[Batch, Any]:
        """The batch less any rejects, and the sink's share of it."""

    @abstractmethod
    def pack(self, shares: list[Any]) -> Payload:
        """Join the shares of one split. There is at least one."""

    @abstractmethod
    def collector(self, session: Session) -> Collector: ...


@singledispatch
def sink_for(stage: Stage, then: Pass) -> Sink:
    """The sink that ends a pass at a stage that needs more than one record at a time. `then` is the next pass."""
    raise TypeError(f"the engine has no sink for the stage {stage.name}")


def payload_of(session: Session, key: str, pass_result: PassResult) -> bytes:
    """The data of a storable payload, wherever it is."""
    return session.hold(key, pass_result).read() if pass_result.payload.stored else pass_result.payload.data


def rows_a_split(then: Pass, row_bytes: float = 0) -> int:
    """For a pass whose rows the client deals out: few enough for memory, and for slow stages to use every core."""
    seconds = sum(stage.rdkit_seconds() for stage in then.pass_stages())
    return max(1, int(min(_SPLIT_ROWS, _SPLIT_BYTES / max(row_bytes, 1), _SPLIT_SECONDS / max(seconds, 1e-9))))


class Collector(ABC):
    satisfied = False
    """It needs no more input."""

    @abstractmethod
    def add(self, key: str, pass_result: PassResult, places: Places) -> PassResult:
        """Take the next split, in input order. Returns as much of the result as counts."""

    def add_folded(self, partial: pa.Table) -> None:
        """Take what `foldby` made of some splits' payloads."""
        raise NotImplementedError

    @abstractmethod
    def finish(self) -> Account | None:
        """Run whatever passes follow, and return their account."""
