"""Pages that span jobs: a system's history, rankings, listening studies and the service's status."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from fastapi import Response

from ttsjudge.app.routes.common import Reference, ServiceDep
from ttsjudge.app.web.guard import SignedIn, page, page_router
from ttsjudge.app.web.plots import Intervals, Mark, Scatter
from ttsjudge.app.web.render import headlines, moment, system_name
from ttsjudge.errors import NotFound
from ttsjudge.listening import Agreement, Result, Study
from ttsjudge.metric_table import MetricInfo, info
from ttsjudge.schemas import Estimate, Text
from ttsjudge.store.jobs import JobRecord
from ttsjudge.tables import agreement_table, listeners_table, listening_test

router = page_router()
_RECENT = 1000
_HISTORY = 100


class Group(NamedTuple):
    """Finished jobs with equal rows and signatures, newest first. Only these may share a plot."""

    jobs: list[JobRecord]

    @property
    def newest_of_each_system(self) -> list[JobRecord]:
        return list({job.system: job for job in reversed(self.jobs)}.values())

    @property
    def metrics(self) -> list[str]:
        return list(dict.fromkeys(name for job in self.jobs if job.summary for name in headlines(job.summary)))


def _groups(jobs: Iterable[JobRecord]) -> dict[tuple[str, str], Group]:
    groups: dict[tuple[str, str], Group] = defaultdict(lambda: Group([]))
    for job in jobs:
        groups[job.rowset, job.plan.signature].jobs.append(job)
    return groups


def _measured(jobs: Iterable[JobRecord], name: str) -> Iterator[tuple[JobRecord, Estimate]]:
    for job in jobs:
        if job.summary and (found := job.summary.metrics.get(name)) and found.value is not None:
            yield job, found


def _trend(group: Group, name: str) -> Intervals:
    marks = [
        Mark(
            f"{moment(job.created_at):%d %b %Y}, {job.id}",
            found,
            "job" if job.summary and job.summary.gate.passed else "failed",
            href=f"/jobs/{job.id}",
        )
        for job, found in _measured(reversed(group.jobs), name)
    ]
    return Intervals(info(name), marks)


@router.get("/history")
def history(service: ServiceDep, team: SignedIn, system: Text) -> Response:
    groups = _groups(service.store.jobs.newest(team, _HISTORY, status="done", system=system)).values()
    if not groups:
        raise NotFound(f"Your team has no finished job of the system {system}.")
    trends = [(group, [_trend(group, name) for name in group.metrics]) for group in groups]
    return page("history", team, system=system, trends=trends, most=_HISTORY)


@router.get("/rankings")
def rankings(service: ServiceDep, team: SignedIn) -> Response:
    return page("rankings", team, groups=_groups(service.store.jobs.newest(team, _RECENT, status="done")).values())


def _best_first(jobs: list[JobRecord], name: str) -> list[tuple[JobRecord, Estimate]]:
    return sorted(_measured(jobs, name), key=lambda pair: pair[1].value or 0, reverse=bool(info(name).higher_is_better))


@router.get("/rankings/{job_id}")
def ranking(service: ServiceDep, team: SignedIn, job_id: Reference) -> Response:
    """Of the systems that were scored as this job was."""
    job = service.store.jobs.finished(team, job_id)
    same_rows = service.store.jobs.newest(team, _RECENT, status="done", rowset=job.rowset)
    group = _groups([*same_rows, job])[job.rowset, job.plan.signature]
    newest = group.newest_of_each_system
    ranked = {name: _best_first(newest, name) for name in group.metrics}
    plots = [
        Intervals(info(name), [Mark(system_name(j), found, href=f"/jobs/{j.id}") for j, found in pairs])
        for name, pairs in ranked.items()
    ]
    order = [each for pairs in ranked.values() for each, _ in pairs] + newest
    return page("ranking", team, job=job, plots=plots, jobs=list({each.id: each for each in order}.values()))


def _versus(system: str, other: str | None) -> str:
    return f"{system} against {other}" if other else system


def _scores(study: Study) -> Iterator[Intervals]:
    tests: dict[str, list[Result]] = defaultdict(list)
    for result in study.results:
        tests[result.test].append(result)
    for test, results in tests.items():
        label = listening_test(test)
        metric = MetricInfo(f"{label}, votes won", unit="%", digits=1) if test == "ab" else MetricInfo(label)
        marks = [Mark(_versus(result.system, result.other), result.score) for result in results]
        yield Intervals(metric, marks, {"cmos": 0, "ab": 0.5}.get(test))


def _scatter(agreement: Agreement) -> Scatter:
    points = [(p.automatic, p.listeners, f"{_versus(p.system, p.other)} {p.utt or ''}") for p in agreement.points]
    return Scatter(info(agreement.metric), points, MetricInfo(listening_test(agreement.test)))


@router.get("/studies/{study_id}")
def study_page(service: ServiceDep, team: SignedIn, study_id: Reference) -> Response:
    study = service.store.studies.get(team, study_id)
    return page(
        "study",
        team,
        study=study,
        kept=[job_id for job_id in study.jobs.values() if service.store.jobs.find(job_id)],
        scores=list(_scores(study)),
        listeners=listeners_table(study),
        correlations=agreement_table(study),
        scatters=[(agreement, _scatter(agreement)) for agreement in study.agreement if agreement.points],
    )


@router.get("/status")
def status(service: ServiceDep, team: SignedIn) -> Response:
    return page("status", team, service=service.status(team))
