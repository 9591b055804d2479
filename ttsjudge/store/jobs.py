"""Jobs and their rows. Every look-up on a team's behalf goes through `get`, which hides other teams' jobs."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from pydantic import BaseModel
from sqlalchemy import Connection, delete, func, insert, or_, select

from ttsjudge.batch import Row
from ttsjudge.errors import Conflict, NotFound, QueueFull
from ttsjudge.plan import Plan
from ttsjudge.schemas import ACTIVE, Status, Summary
from ttsjudge.store.db import Database, chunks
from ttsjudge.store.tables import baselines, clips, faults, jobs, shards


class GateRules(BaseModel):
    error_margin: float | None = None
    margins: dict[str, float] = {}
    limits: dict[str, float] = {}


class JobRecord(BaseModel):
    id: str
    team: str
    status: Status = "queued"
    system: str | None
    testset: str | None
    rowset: str
    plan: Plan
    rules: GateRules
    baseline_id: str | None
    notes: list[str]
    idempotency_key: str | None
    request_digest: str
    total: int
    done: int = 0
    cost_left: float = 0
    served: int = 0
    trouble: str | None = None
    error: str | None = None
    summary: Summary | None = None
    has_audio: bool = True
    created_at: float
    started_at: float | None = None
    finished_at: float | None = None


class Span(NamedTuple):
    """The rows of a shard, and their work in clips."""

    start: int
    stop: int
    cost: float


def end_job(connection: Connection, job_id: str, status: Status, **values: Any) -> bool:
    """A job ends once. Its shards go with that, which is how a running worker learns of it."""
    connection.execute(delete(shards).where(shards.c.job_id == job_id))
    ending = jobs.update().where(jobs.c.id == job_id, jobs.c.status.in_(ACTIVE))
    return (
        connection.execute(ending.values(status=status, finished_at=time.time(), trouble=None, **values)).rowcount > 0
    )


class Jobs:
    def __init__(self, db: Database) -> None:
        self._db = db

    def _records(self, query: Any) -> list[JobRecord]:
        return [JobRecord.model_validate(row._asdict()) for row in self._db.all(query)]

    def find(self, job_id: str) -> JobRecord | None:
        return next(iter(self._records(select(jobs).where(jobs.c.id == job_id))), None)

    def get(self, team: str, job_id: str) -> JobRecord:
        job = self.find(job_id)
        if job is None or job.team != team:
            raise NotFound(f"Your team has no job {job_id}.")
        return job

    def finished(self, team: str, job_id: str) -> JobRecord:
        job = self.get(team, job_id)
        if job.status != "done":
            raise Conflict(f"Job {job_id} has no report: it is {job.status}.")
        return job

    def by_key(self, team: str, key: str | None) -> JobRecord | None:
        query = select(jobs).where(jobs.c.team == team, jobs.c.idempotency_key == key)
        return next(iter(self._records(query)), None) if key else None

    def newest(self, team: str, limit: int, offset: int = 0, **equal: str | None) -> list[JobRecord]:
        """`equal` filters by column, such as `system` or `rowset`. A test set's name matches all its versions."""
        query = select(jobs).filter_by(team=team)
        for column, value in equal.items():
            if value is not None:
                start = func.substr(jobs.c.testset, 1, len(value) + 1)  # SQLite's LIKE would ignore case.
                versions = [start == f"{value}@"] if column == "testset" else []
                query = query.where(or_(jobs.c[column] == value, *versions))
        return self._records(query.order_by(jobs.c.created_at.desc(), jobs.c.id).limit(limit).offset(offset))

    def active(self) -> list[JobRecord]:
        return self._records(select(jobs).where(jobs.c.status.in_(ACTIVE)).order_by(jobs.c.created_at))

    def mean_wait(self, since: float) -> float:
        waits = select(func.avg(jobs.c.started_at - jobs.c.created_at)).where(jobs.c.started_at > since)
        return self._db.scalar(waits) or 0

    def check_room(self, team: str, more: int, cap: int) -> None:
        left = func.coalesce(func.sum(jobs.c.total - jobs.c.done), 0)
        queued = self._db.scalar(select(left).where(jobs.c.team == team, jobs.c.status.in_(ACTIVE)))
        if queued + more > cap:
            raise QueueFull(f"Your team has {queued:,} clips waiting and may have {cap:,}. Retry when some are done.")

    def create(self, job: JobRecord, rows: Sequence[Row], spans: Sequence[Span], cap: int) -> None:
        job.done = job.total - sum(span.stop - span.start for span in spans)
        job.cost_left = sum(span.cost for span in spans)
        with self._db.write() as connection:
            self.check_room(job.team, job.total, cap)
            if job.baseline_id and not connection.scalar(select(jobs.c.id).filter_by(id=job.baseline_id)):
                raise NotFound(f"The baseline, job {job.baseline_id}, was deleted during the upload.")
            connection.execute(insert(jobs).values(job.model_dump(mode="json")))
            for chunk in chunks(enumerate(rows)):
                connection.execute(
                    insert(clips).values(job_id=job.id),
                    [
                        {"position": i, "utt": row.utt, "row": row.model_dump_json(exclude_defaults=True)}
                        for i, row in chunk
                    ],
                )
            if spans:
                connection.execute(insert(shards).values(job_id=job.id), [span._asdict() for span in spans])

    def rows(self, job_id: str, start: int = 0, stop: int | None = None) -> list[Row]:
        query = select(clips.c.row).where(clips.c.job_id == job_id, clips.c.position >= start)
        if stop is not None:
            query = query.where(clips.c.position < stop)
        return [Row.model_validate_json(found.row) for found in self._db.all(query.order_by(clips.c.position))]

    def row(self, job_id: str, utt: str) -> Row:
        found = self._db.scalar(select(clips.c.row).where(clips.c.job_id == job_id, clips.c.utt == utt))
        if found is None:
            raise NotFound(f"Job {job_id} has no row {utt}.")
        return Row.model_validate_json(found)

    def faults(self, job_id: str) -> dict[str, str]:
        """Why some of this job's files could not be measured. Faults belong to a job and are never cached."""
        query = select(faults).where(faults.c.job_id == job_id, faults.c.error.is_not(None))
        return {fault.audio: fault.error for fault in self._db.all(query)}

    def end(self, job_id: str, status: Status, error: str | None = None) -> bool:
        with self._db.write() as connection:
            return end_job(connection, job_id, status, error=error)

    def delete(self, job_id: str) -> None:
        with self._db.write() as connection:
            if name := connection.scalar(select(baselines.c.name).where(baselines.c.job_id == job_id)):
                raise Conflict(f"Job {job_id} is the baseline {name}. Move or delete that baseline first.")
            gated = select(jobs.c.id).where(jobs.c.baseline_id == job_id, jobs.c.status.in_(ACTIVE))
            if other := connection.scalar(gated):
                raise Conflict(f"Job {other} is about to be compared with job {job_id}. Wait for it, or cancel it.")
            connection.execute(delete(jobs).where(jobs.c.id == job_id))
