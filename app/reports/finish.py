"""Builds and stores a measured job's report."""

from sqlalchemy.exc import SQLAlchemyError

from ttsjudge.app.reports.build import build
from ttsjudge.families import needs_by_row
from ttsjudge.logs import log
from ttsjudge.store import Store
from ttsjudge.store.jobs import JobRecord


def finish(store: Store, job_id: str) -> None:
    try:
        job = store.jobs.find(job_id)
        if job and job.finished_at is None and job.done == job.total:
            _report(store, job)
    except SQLAlchemyError:
        log.exception("the report could not be stored, and will be tried again", job=job_id)
    except Exception:
        log.exception("the report could not be built", job=job_id)
        store.jobs.end(job_id, "failed", "The report could not be built. The server's log has the cause.")


def _report(store: Store, job: JobRecord) -> None:
    rows = store.jobs.rows(job.id)
    faults, by_row = store.jobs.faults(job.id), list(needs_by_row(job.plan, rows))
    measured = store.cache.get({need.key for needs in by_row for need in needs})
    lacking = [
        position
        for position, needs in enumerate(by_row)
        if any(n.key not in measured and n.audio not in faults and n.other not in faults for n in needs)
    ]
    if lacking:
        log.warning("rows lack a measurement, and go back to the workers", job=job.id, rows=len(lacking))
        store.shards.reopen(job.id, lacking[0], lacking[-1] + 1)
        return
    baseline = store.results.sheet(job.baseline_id) if job.baseline_id else None
    built = build(job, rows, measured, faults, baseline)
    store.results.save(job.id, *built)
    log.info("job done", job=job.id, team=job.team, passed=built.report.gate.passed)
