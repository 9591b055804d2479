"""The life of a shard: pending, queued in Redis, leased by a worker, then deleted.

Each trip to Redis has a new ticket, and every step names it, so a worker that has lost its lease changes nothing.
"""

import time
from collections.abc import Collection, Mapping, Sequence
from typing import Any
from uuid import uuid4

from sqlalchemy import Connection, delete, func, insert, select

from ttsjudge.schemas import ACTIVE
from ttsjudge.store.db import Database
from ttsjudge.store.jobs import end_job
from ttsjudge.store.tables import faults, holds, jobs, measurements, shards

CLIP_DEATHS = 2
"""A file fails once it has killed or hung a worker this often while it was being measured alone."""
SHARD_SETBACKS = 20
"""A job fails once a shard has gone wrong this often with no file to blame."""
_KILLER = "This file killed or hung the worker twice."
_FREE = {"state": "pending", "ticket": None, "queue": None, "suspect": None}


class Shards:
    def __init__(self, db: Database, lease_seconds: float) -> None:
        self._db = db
        self._lease_seconds = lease_seconds

    def in_flight(self) -> Sequence[Any]:
        lapsed = (shards.c.deadline < self._db.now).label("lapsed")
        return self._db.all(select(shards, lapsed).where(shards.c.state.in_(("queued", "leased"))))

    def issue(self, job_id: str, queue: str) -> str | None:
        """Mark the job's next shard as queued, and return its ticket."""
        mine = shards.c.job_id == job_id
        ready = select(shards.c.start).where(mine, shards.c.state == "pending", shards.c.deadline < self._db.now)
        start = self._db.scalar(ready.order_by(shards.c.start).limit(1))
        if start is None:
            return None
        ticket = uuid4().hex
        with self._db.write() as connection:
            change = shards.update().where(mine, shards.c.start == start, shards.c.state == "pending")
            if not connection.execute(change.values(state="queued", ticket=ticket, queue=queue)).rowcount:
                return None
            connection.execute(jobs.update().where(jobs.c.id == job_id).values(served=jobs.c.served + 1))
        return ticket

    def hand_back(self, ticket: str, state: str) -> None:
        """Through nobody's fault: Redis lost it, or its worker is stopping."""
        self._db.run(
            shards.update().where(shards.c.ticket == ticket, shards.c.state == state).values(**_FREE, deadline=0)
        )

    def claim(self, ticket: str) -> Any:
        with self._db.write() as connection:
            change = shards.update().where(shards.c.ticket == ticket, shards.c.state == "queued")
            change = change.values(state="leased", deadline=self._db.now + self._lease_seconds)
            shard = connection.execute(change.returning(shards)).first()
            if shard:
                starting = jobs.update().where(jobs.c.id == shard.job_id, jobs.c.status == "queued")
                connection.execute(starting.values(status="running", started_at=time.time()))
            return shard

    def renew(self, ticket: str, **values: str | None) -> bool:
        """False once the lease has gone to another worker, or the job has ended."""
        change = shards.update().where(shards.c.ticket == ticket, shards.c.state == "leased")
        return self._db.run(change.values(deadline=self._db.now + self._lease_seconds, **values)) > 0

    def finish(self, ticket: str) -> None:
        with self._db.write() as connection:
            if shard := connection.execute(delete(shards).where(shards.c.ticket == ticket).returning(shards)).first():
                done, left = jobs.c.done + shard.stop - shard.start, jobs.c.cost_left - shard.cost
                connection.execute(
                    jobs.update().where(jobs.c.id == shard.job_id).values(done=done, cost_left=left, trouble=None)
                )

    def blame(self, job_id: str, errors: Mapping[str, str]) -> None:
        for audio, error in errors.items():
            with self._db.write() as connection:
                if connection.scalar(select(jobs.c.id).where(jobs.c.id == job_id)):
                    self._record(connection, job_id, audio, error=error)

    def acquit(self, ticket: str, job_id: str, audio: str) -> None:
        """The worker has outlived its suspect. If the lease lapsed meanwhile, that was not this file's doing."""
        with self._db.write() as connection:
            if connection.execute(shards.update().where(shards.c.ticket == ticket).values(suspect=None)).rowcount:
                return
            charged = faults.update().where(faults.c.job_id == job_id, faults.c.audio == audio, faults.c.deaths > 0)
            connection.execute(charged.values(deaths=faults.c.deaths - 1, error=func.nullif(faults.c.error, _KILLER)))

    def discard(self, audios: Collection[str]) -> None:
        """What a worker measured while its job was being deleted."""
        unheld = ~select(holds).where(holds.c.audio == measurements.c.audio).exists()
        self._db.run(delete(measurements).where(measurements.c.audio.in_(audios), unheld))

    def reopen(self, job_id: str, start: int, stop: int) -> None:
        """Rows that were thought done lack a measurement, as when their file was acquitted after being passed over."""
        with self._db.write() as connection:
            measured = jobs.update().where(jobs.c.id == job_id, jobs.c.status.in_(ACTIVE), jobs.c.done == jobs.c.total)
            if connection.execute(measured.values(done=jobs.c.total - (stop - start), cost_left=1)).rowcount:
                connection.execute(insert(shards).values(job_id=job_id, start=start, stop=stop, cost=1))

    def retry(self, ticket: str, trouble: str) -> None:
        """After a fault of the infrastructure. The whole job pauses, for longer each time, while others go on."""
        with self._db.write() as connection:
            if shard := connection.execute(select(shards).where(shards.c.ticket == ticket)).first():
                self._set_back(connection, shard, trouble)
                pending = shards.update().where(shards.c.job_id == shard.job_id, shards.c.state == "pending")
                connection.execute(pending.values(deadline=self._db.now + min(2**shard.errors, 60)))

    def reclaim(self, ticket: str) -> None:
        """The lease ran out: the worker died, hung or froze. From now on this shard runs one file at a time."""
        with self._db.write() as connection:
            lapsed = select(shards).where(shards.c.ticket == ticket, shards.c.deadline < self._db.now)
            if not (shard := connection.execute(lapsed).first()):
                return
            mine = shards.update().where(shards.c.ticket == ticket)
            connection.execute(mine.values(deaths=shards.c.deaths + 1))
            if shard.suspect is None:
                self._set_back(connection, shard, "a worker died or hung")
                return
            connection.execute(mine.values(**_FREE))
            before = select(func.sum(faults.c.deaths)).filter_by(job_id=shard.job_id, audio=shard.suspect)
            deaths = (connection.scalar(before) or 0) + 1
            error = _KILLER if deaths >= CLIP_DEATHS else None
            self._record(connection, shard.job_id, shard.suspect, deaths=deaths, error=error)

    def _record(self, connection: Connection, job_id: str, audio: str, **values: Any) -> None:
        statement = self._db.upsert(faults).values(job_id=job_id, audio=audio, **values)
        connection.execute(statement.on_conflict_do_update(index_elements=["job_id", "audio"], set_=values))

    def _set_back(self, connection: Connection, shard: Any, trouble: str) -> None:
        if shard.errors + 1 >= SHARD_SETBACKS:
            error = (
                f"Gave up after {SHARD_SETBACKS} tries: {trouble}. Rescore the job when the operator has mended that."
            )
            end_job(connection, shard.job_id, "failed", error=error)
            return
        change = shards.update().where(shards.c.ticket == shard.ticket)
        connection.execute(change.values(**_FREE, errors=shard.errors + 1, deadline=0))
        connection.execute(jobs.update().where(jobs.c.id == shard.job_id).values(trouble=trouble))
