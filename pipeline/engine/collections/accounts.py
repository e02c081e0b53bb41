"""What became of the records of a lazy collection's partitions, added up and judged as a run would."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from ...job.report import Report
from ...records.tables import from_bytes, to_bytes
from ...stages.whole_input.interface import Places
from ..client.collectors import Collector
from ..client.run import public_settings
from ..client.totals import LineCounter, PassTotals
from ..outputs.dropped import DroppedRecords, as_saved, with_places
from ..outputs.unwritten import unwritten_coordinates
from ..plan.input_plan import Plan
from ..plan.passes import Pass
from ..results import Payload, SplitResult
from ..versions import versions
from .in_tasks import place_of, warn, warn_of_rejects


@dataclass(frozen=True)
class Account:
    """Of one partition. It holds no rows, nor the text of any reject."""

    splits: list[SplitResult]
    started: float
    ended: float


def without_rows(result: SplitResult) -> SplitResult:
    dropped = result.pass_result.dropped
    if dropped:
        table = from_bytes(dropped)
        field = table.field("record")
        dropped = to_bytes(
            table.set_column(table.column_names.index("record"), field, pa.nulls(len(table), field.type))
        )
    return replace(result, pass_result=replace(result.pass_result, payload=Payload(), dropped=dropped))


def places_of(plan: Plan, accounts: Sequence[Account]) -> list[list[Places]]:
    """For each split of each partition. The lines are right if no earlier partition of the same file is left out."""
    lines = LineCounter(plan.sources)
    return [[lines.places(result.blocks) for result in account.splits] for account in accounts]


def rejects_of(dropped: Sequence[bytes], places: Sequence[Places]) -> list[dict[str, Any]]:
    """Of one partition, from what each of its splits has dropped."""
    tables = ((from_bytes(data).sort_by("origin"), own) for data, own in zip(dropped, places, strict=True) if data)
    return [as_saved(reject) for table, own in tables for reject in with_places(table.to_pylist(), own)]


def first_reject(accounts: Sequence[Account], places: Sequence[Sequence[Places]]) -> dict[str, Any] | None:
    splits = (
        pair for account, own in zip(accounts, places, strict=True) for pair in zip(account.splits, own, strict=True)
    )
    found = (rejects_of([result.pass_result.dropped], [own]) for result, own in splits)
    return next((rejects[0] for rejects in found if rejects), None)


def added_up(plan: Plan, pass_: Pass, accounts: Sequence[Account]) -> tuple[PassTotals, DroppedRecords]:
    """Of the first partitions. Raises if they already have more rejects than the job allows."""
    totals = PassTotals(pass_, lambda _: Collector(), None)
    dropped = DroppedRecords(Path(), plan.job.max_rejects, keeps_rejects=False)  # so it writes no file
    for account, own in zip(accounts, places_of(plan, accounts), strict=True):
        for result, places in zip(account.splits, own, strict=True):
            totals.add(result, places, dropped)
    return totals, dropped


def final_report(plan: Plan, pass_: Pass, accounts: Sequence[Account]) -> Report:
    """Raises or warns for whatever a run would."""
    totals, dropped = added_up(plan, pass_, accounts)
    totals.judge(dropped)
    results = [result for account in accounts for result in account.splits]
    warnings = [text for result in results for text in result.all_warnings()] + totals.warnings()
    warnings += unwritten_coordinates(plan.job, {}, None) if totals.makers_of_coordinates() else ()
    for text in (warnings := list(dict.fromkeys(warnings))):
        warn(text)
    if first := first_reject(accounts, places_of(plan, accounts)):
        warn_of_rejects(totals.tally.rejected, f"{totals.tally.read:,} records in all", place_of(first), first)
    return Report(
        totals.tally,
        branches={},
        splits=len(results),
        resumed=0,
        reject_reasons=dropped.reasons,
        stopped_by_machine=dropped.stopped_by_machine,
        outputs=[],
        rejects_location=None,
        warnings=[*plan.warnings, *warnings],
        elapsed=max(each.ended for each in accounts) - min(each.started for each in accounts),
        job=public_settings(plan.job),
        versions=versions(),
        columns_taken=plan.remarks(),
    )
