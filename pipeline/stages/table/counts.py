"""Summaries that add up a fixed list of counters."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from ..base import Summary
from ..schema import Schema

if TYPE_CHECKING:
    import pyarrow as pa
    from numpy.typing import ArrayLike

    from ...records.batch import Batch
    from ..context.context import StageContext


class Counting(Summary):
    def count(self, batch: Batch, context: StageContext) -> tuple[Batch, ArrayLike]:
        """The batch less any rejects, and its counters."""
        raise NotImplementedError

    def columns(self, totals: list[int]) -> dict[str, list[Any]]:
        """The result: text columns, then `count`. `totals` is empty where only the names are wanted."""
        raise NotImplementedError

    def shape_after(self, schema: Schema) -> Schema:
        super().shape_after(schema)
        return Schema(f"the result of `{self.name}`", False, tuple(self.columns([])))

    def partial(self, batch: Batch, context: StageContext) -> tuple[Batch, pa.Table]:
        import numpy as np
        import pyarrow as pa

        batch, counters = self.count(batch, context)
        return batch, pa.table({"count": np.asarray(counters, np.int64)})

    def merge(self, partials: list[pa.Table]) -> pa.Table:
        import pyarrow as pa

        return pa.table({"count": sum(partial["count"].to_numpy() for partial in partials)})

    def keyed(self, partial: pa.Table) -> Iterable[tuple[Hashable, Any]]:
        """Each counter under its number, such as the element's. The last is given even if it is 0, to say how many."""
        counters = partial["count"].to_pylist()
        return [(number, count) for number, count in enumerate(counters) if count or number == len(counters) - 1]

    @staticmethod
    def add(one: int, other: int) -> int:
        return one + other

    def unkeyed(self, values: Mapping[Any, Any]) -> list[pa.Table]:
        import pyarrow as pa

        return [pa.table({"count": [values.get(number, 0) for number in range(max(values) + 1)]})]

    def finish(self, merged: pa.Table) -> pa.Table:
        import pyarrow as pa

        from ...records.batch import TEXT

        columns = self.columns(merged["count"].to_pylist())
        return pa.table(columns, pa.schema({name: pa.int64() if name == "count" else TEXT for name in columns}))


class Count(Counting):
    """Count the records."""

    name = "count"
    example = "vendor.sdf.gz"

    def count(self, batch: Batch, context: StageContext) -> tuple[Batch, ArrayLike]:
        return batch, [len(batch)]

    def columns(self, totals: list[int]) -> dict[str, list[Any]]:
        return {"count": totals or [0]}
