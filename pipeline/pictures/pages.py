"""The HTML report, grids of molecules, and what a notebook shows."""

from __future__ import annotations

import base64
import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib import resources
from typing import Any

import yaml
from jinja2 import Environment, FunctionLoader, StrictUndefined

from ..chem import drawing
from ..job.model import Job
from ..job.report import Report
from ..records.tally import READ, Tally
from ..secrecy.masking import masked
from ..stages.base import Stage
from . import charts
from .funnel import Reason, Step, described, steps_of, title_of
from .report_data import Reject, ReportData
from .result_sample import ResultSample
from .tiles import Tile, kept_tile, rejected_tile

_REJECT_REASONS_DRAWN = 8
_MOST_PLOTS = 48
# XML has no place for some of these, and the others can reorder the text around them.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_ACTIVITIES = {
    "read": "reading files",
    "split": "finding records",
    "kernel": "the kernel",
    "rdkit": "RDKit",
    "write": "storing parts",
    "other": "all else",
    "publish": "joining the output",
}


@dataclass(frozen=True)
class _Result:
    sample: ResultSample
    stages: Sequence[Stage]

    @cached_property
    def tiles(self) -> list[Tile]:
        """None for a result that is a table."""
        has_molecules = any(card.structure is not None for card in self.sample.first)
        return [kept_tile(card, self.stages) for card in self.sample.first] if has_molecules else []

    @cached_property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for card in self.sample.first for name in card.cells))

    @cached_property
    def counts(self) -> list[charts.Bar]:
        return [] if self.tiles else charts.count_bars(self.sample.largest)

    @cached_property
    def plots(self) -> list[charts.Plot]:
        histograms = self.sample.histograms.items()
        return [charts.plot(name, each) for name, each in histograms if each and each.total() > 1]


@dataclass(frozen=True)
class PassTotals:
    """The job's own stages, or one branch."""

    name: str | None
    tally: Tally
    steps: list[Step]
    result: _Result | None = None
    measures: Mapping[str, list[charts.Plot]] = field(default_factory=dict)


def report_page(
    report: Report, job: Job, report_data: Mapping[str | None, ReportData], examples: Mapping[str, Sequence[Reject]]
) -> str:
    rejects = [
        Reason(text, count, list(map(rejected_tile, examples[text])) if rank < _REJECT_REASONS_DRAWN else [])
        for rank, (text, count) in enumerate(report.reject_reasons.most_common())
    ]
    courses, facts = _courses(report, job, report_data), report.as_json()
    activities = ((_ACTIVITIES.get(name, name), n) for name, n in facts["seconds"].items() if name != "elapsed")
    return _render(
        "report.html",
        title=title_of(job.stages) if job.stages or not job.branches else ", ".join(job.branches),
        inputs=[path for entry in report.job["input"] for path in entry["path"]],
        report=report,
        courses=courses,
        rejects=rejects,
        activities=charts.bars(sorted(activities, key=lambda item: -item[1]), "{:,.2f} s"),
        stage_times=charts.bars(_stage_seconds(courses), "{:,.2f} s"),
        kernel=facts["kernel"],
        deferrals=charts.bars(facts["kernel"]["deferrals"].items()),
        job=yaml.safe_dump(report.job, sort_keys=False, allow_unicode=True, default_flow_style=None, width=200),
    )


def _courses(report: Report, job: Job, report_data: Mapping[str | None, ReportData]) -> list[PassTotals]:
    def course(name: str | None, tally: Tally, before: Sequence[Stage], stages: Sequence[Stage]) -> PassTotals:
        seen = report_data.get(name)
        has_result = name is not None or not job.branches
        result = _Result(seen.kept, (*before, *stages)) if seen and has_result else None
        plots = ((title, charts.side_by_side(groups)) for title, groups in (seen.measures if seen else {}).items())
        steps = list(steps_of(tally, stages, seen.drops if seen else ()))
        return PassTotals(name, tally, steps, result, {title: own for title, own in plots if own})

    branches = (course(name, tally, job.stages, job.branches[name].stages) for name, tally in report.branches.items())
    return [course(None, report.tally, (), job.stages), *branches]


def _stage_seconds(courses: Sequence[PassTotals]) -> list[tuple[str, float]]:
    steps = [("/".join(filter(None, (each.name, step.name))), step) for each in courses for step in each.tally.stages]
    return [(label, step.seconds) for label, step in steps if step.seconds >= 0.005 or label.rpartition("/")[2] != READ]


def grid_page(sample: ResultSample, stages: Sequence[Stage]) -> str:
    return _render("grid.html", title=title_of(stages), job=described(stages), result=_Result(sample, stages))


def grid_image(sample: ResultSample, stages: Sequence[Stage]) -> str:
    return _render("grid.svg", title=described(stages), result=_Result(sample, stages))


def notebook_fragment(report: Report, job: Job, sample: ResultSample | None, branch: str | None) -> str:
    """`sample` is of the result of that branch."""
    stages = (*job.stages, *(() if branch is None else job.branches[branch].stages))
    result = sample and _Result(sample, stages)
    return _render("notebook.html", report=report, courses=_courses(report, job, {}), result=result)


def _render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values) + "\n"


def _template(name: str) -> str:
    return (resources.files(__package__) / "templates" / name).read_text(encoding="utf-8")


def _printable(value: Any) -> Any:
    is_text = isinstance(value, str) and not hasattr(value, "__html__")  # a macro's output is markup
    return _UNPRINTABLE.sub("\ufffd", masked(value)) if is_text else value


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FunctionLoader(_template),
        autoescape=True,
        finalize=_printable,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    style = _template("style.css")
    environment.filters["n"] = "{:,}".format
    environment.globals.update(
        style=style,
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
        length=charts.length,
        share=charts.share,
        needs_log_scale=charts.needs_log_scale,
        tile_width=drawing.WIDTH,
        tile_height=drawing.HEIGHT,
        most_plots=_MOST_PLOTS,
    )
    return environment
