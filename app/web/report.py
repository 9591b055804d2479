"""The report, live or as one file."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
from fastapi import Response
from fastapi.responses import HTMLResponse, StreamingResponse

from ttsjudge.app.reports.comparison import shared_rows
from ttsjudge.app.routes.common import Reference, ServiceDep, Team, api_router
from ttsjudge.app.service import Service
from ttsjudge.app.web.cliplist import ClipList, Scored
from ttsjudge.app.web.plots import Histogram, Intervals, Mark
from ttsjudge.app.web.render import HEADERS, SAVED_POLICY, headlines, render
from ttsjudge.metric_table import info
from ttsjudge.metrics.bootstrap import Design
from ttsjudge.metrics.flags import FLAGS
from ttsjudge.schemas import Comparison, Estimate, Report, Slice
from ttsjudge.sheet import take
from ttsjudge.store.jobs import JobRecord
from ttsjudge.tables import comparison_table, metrics_table

router = api_router("results")


def _baseline_estimate(name: str, ours: Scored, baseline: Scored) -> Estimate:
    """On the rows that both jobs have a value for, as in the comparison."""
    here, there = shared_rows(ours.sheet, baseline.sheet)
    before = take(baseline.sheet.series(name), there)
    before = before._replace(num=np.where(ours.sheet.series(name).known[here], before.num, np.nan))
    stored = baseline.job.summary and baseline.job.summary.metrics[name]
    if stored and stored.n == before.known.sum():
        return stored
    return Design([baseline.sheet.voices[row] for row in there], ours.job.plan.protocol.resampling).estimate(before)


def _axis(name: str, report: Report, comparison: Comparison | None, ours: Scored, baseline: Scored | None) -> Intervals:
    marks = [Mark("This job", report.metrics[name])]
    if comparison and (change := comparison.metrics.get(name)):
        if baseline and name in ours.sheet.columns:
            before = _baseline_estimate(name, ours, baseline)
        else:
            before = Estimate(value=change.baseline, ci=None, n=change.difference.n)
        marks.append(Mark("Baseline", before, "baseline"))
    if name in report.toplines:
        marks.append(Mark("Human", report.toplines[name], "human"))
    if report.published and name in report.published.toplines:
        marks.append(Mark("Published", Estimate(value=report.published.toplines[name], ci=None, n=0), "human"))
    if floor := report.toplines.get(f"{name}_floor"):
        marks.append(Mark("Floor", floor, "floor"))
    return Intervals(info(name), marks)


def _histograms(report: Report, ours: Scored, baseline: Scored | None) -> Iterator[Histogram]:
    shared = shared_rows(ours.sheet, baseline.sheet)[1] if baseline else []
    for name in headlines(report):
        if name in ours.sheet.columns and report.metrics[name].n > 1:
            before = baseline.sheet.values(name)[shared] if baseline and name in baseline.sheet.columns else None
            yield Histogram(info(name.removesuffix("_mean")), ours.sheet.values(name), before)


def _slices(report: Report) -> dict[str, list[Intervals]]:
    groups: dict[str, list[Slice]] = defaultdict(list)
    for part in report.slices:
        groups[part.by].append(part)
    return {
        by: [
            Intervals(
                info(name),
                [Mark(p.value, p.metrics[name], "thin" if p.thin else "job", f"{p.n:,}") for p in parts],
                report.metrics[name].value,
            )
            for name in parts[0].metrics
        ]
        for by, parts in groups.items()
    }


def report_page(service: Service, job: JobRecord, against: str | None, *, saved: bool, **values: Any) -> Response:
    """`against` names a job to compare with, in place of the gate's baseline."""
    store, view = service.store, service.view(job)
    report = view.report
    assert report
    comparison = service.compare(job.team, job.id, against) if against else report.comparison
    other = store.jobs.find(comparison.baseline) if comparison else None
    ours = Scored(job, store.results.sheet(job.id))
    baseline = Scored(other, store.results.sheet(other.id)) if other else None
    clips = ClipList(store, ours, report, baseline)
    page = render(
        "report",
        job.team,
        saved=saved,
        job=view,
        report=report,
        comparison=comparison,
        baseline=other,
        against=against,
        axes={name: _axis(name, report, comparison, ours, baseline) for name in headlines(report)},
        metrics=metrics_table(report),
        changes=comparison and comparison_table(comparison),
        histograms=list(_histograms(report, ours, baseline)),
        slices=_slices(report),
        orders=list(clips.orders),
        meanings=FLAGS,
        **values,
    )
    top, *end = page.rpartition("</body>")
    headers = HEADERS | {"Content-Security-Policy": f"{SAVED_POLICY}; frame-ancestors 'none'"} if saved else HEADERS
    return StreamingResponse(chain([top], clips.elements(saved=saved), end), headers=headers, media_type="text/html")


@router.get("/jobs/{job_id}/report.html", response_class=HTMLResponse)
def report_html(service: ServiceDep, team: Team, job_id: Reference) -> Response:
    """The report as one file, with the worst clips' audio inside."""
    return report_page(service, service.store.jobs.finished(team, job_id), None, saved=True)
