"""The dispatcher: keeps one shard queued for each worker, and re-enqueues what Redis or a dead worker lost."""

import shutil
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from redis import RedisError

from ttsjudge import broker
from ttsjudge.app.fairness import Turns, work_before_done
from ttsjudge.logs import log
from ttsjudge.settings import Settings
from ttsjudge.store import Store
from ttsjudge.store.fleet import WorkerRecord
from ttsjudge.store.jobs import JobRecord

_LOST_SECONDS = 2
"""A ticket that has left its queue is claimed within moments, or it is gone."""
_UNSERVED_SECONDS = 600
"""A job fails when workers have been up this long and none of them could serve it."""
_FULL_BYTES = 1 << 16


class Outlook(NamedTuple):
    queue_position: int | None = None
    eta_seconds: float | None = None
    waiting: str | None = None


def _objection(job: JobRecord, workers: Sequence[WorkerRecord]) -> str | None:
    objections = [worker.offer.objection(job.plan) for worker in workers]
    return f"No worker can serve this job: {objections[0]}." if objections and all(objections) else None


class Dispatcher:
    def __init__(self, settings: Settings, store: Store, on_measured: Callable[[JobRecord], None]) -> None:
        self._settings = settings
        self._store = store
        self._on_measured = on_measured
        self._redis = broker.connect(settings)
        self._turns = Turns()
        self._absent_since: dict[str, float] = {}
        self._unserved_since: dict[str, float] = {}
        self._shard_cost = 0.0
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="dispatcher", daemon=True)
        self.redis_up = True
        self.jobs: list[JobRecord] = []
        self.workers: list[WorkerRecord] = []

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stop.set()
        broker.ring(self._redis)
        self._thread.join()

    def notice(self) -> None:
        """A job has come or gone."""
        self._look()
        if self.redis_up:
            broker.ring(self._redis)

    def outlook(self, job: JobRecord) -> Outlook:
        if shutil.disk_usage(self._settings.data_dir).free < _FULL_BYTES:
            return Outlook(waiting="The server's disk is full. The job is safe, and goes on when there is room.")
        if job.done == job.total:
            return Outlook()
        workers = self.workers
        warm = [w for w in workers if w.state != "warming" and not w.offer.objection(job.plan)]
        waiting = job.trouble and f"Retrying, because {job.trouble}."
        if not workers:
            waiting = waiting or "No worker is running. The job starts when one does."
        elif objection := _objection(job, workers):
            waiting = objection
        elif not warm:
            waiting = waiting or "The workers are still loading their judges."
        elif not self.redis_up:
            waiting = "Redis is down. The job is safe, and goes on when Redis is back."
        elif not any({judge.name for judge in job.plan.judges} <= set(worker.vitals.warm) for worker in warm):
            waiting = waiting or "A judge that this job needs is not warm yet, and loads on first use."
        rivals = [other for other in self.jobs if other.id not in self._unserved_since]
        unstarted = [other for other in rivals if other.status == "queued"]
        line = [other.id for other in sorted(self._turns.order(unstarted), key=lambda other: not other.served)]
        speed = sum(1 / worker.vitals.seconds_per_clip for worker in warm if worker.vitals.seconds_per_clip)
        return Outlook(
            line.index(job.id) + 1 if job.status == "queued" and job.id in line else None,
            round(work_before_done(job, rivals, self._shard_cost) / speed, 1) if speed and not waiting else None,
            waiting,
        )

    def _run(self) -> None:
        while not self._stop.is_set():
            try:
                self._tick()
                broker.wait_for_ring(self._redis)
                self.redis_up = True
            except RedisError as error:
                if self.redis_up:
                    log.warning("Redis is down; jobs wait in SQL", error=str(error))
                self.redis_up = False
                self._stop.wait(0.3)
            except Exception:
                log.exception("dispatch failed, and will be tried again")
                self._stop.wait(1)

    def _look(self) -> list[JobRecord]:
        self.workers = self._store.fleet.live()
        self.jobs = jobs = self._store.jobs.active()
        for job in jobs:
            if job.done == job.total:
                self._on_measured(job)
        return jobs

    def _tick(self) -> None:
        jobs = [job for job in self._look() if job.done < job.total]
        in_flight = self._store.shards.in_flight() if jobs else []
        self._shard_cost = max((shard.cost for shard in in_flight), default=self._shard_cost)
        self._fail_unserved(jobs)
        for shard in in_flight:
            if shard.state == "leased" and shard.lapsed:
                log.warning("lease lapsed", job=shard.job_id, rows=f"{shard.start}-{shard.stop}")
                self._store.shards.reclaim(shard.ticket)
        ready = [worker for worker in self.workers if worker.state != "warming"]
        room = Counter(worker.offer.queue for worker in ready)
        room.subtract(self._still_queued([shard for shard in in_flight if shard.state == "queued"], room))
        for offer in {worker.offer.queue: worker.offer for worker in ready}.values():
            able = [job for job in jobs if not offer.objection(job.plan)]
            for _ in range(room[offer.queue]):
                if not any(self._enqueue(job, offer.queue) for job in self._turns.order(able)):
                    break

    def _fail_unserved(self, jobs: Sequence[JobRecord]) -> None:
        now = time.monotonic()
        objections = {job.id: objection for job in jobs if (objection := _objection(job, self.workers))}
        self._unserved_since = {job_id: self._unserved_since.get(job_id, now) for job_id in objections}
        for job_id, since in self._unserved_since.items():
            if now - since > _UNSERVED_SECONDS:
                error = f"{objections[job_id]} Its audio is kept: `ttsjudge rescore {job_id}` scores it again."
                log.error("job failed", job=job_id, error=error)
                self._store.jobs.end(job_id, "failed", error)

    def _still_queued(self, queued: Sequence[Any], served: Counter[str]) -> list[str]:
        """The queue of each shard that is truly waiting for a worker. The others go back to pending."""
        held = {name: set(broker.queue(self._redis, name).job_ids) for name in {shard.queue for shard in queued}}
        now = time.monotonic()
        self._absent_since = {
            shard.ticket: self._absent_since.get(shard.ticket, now)
            for shard in queued
            if shard.ticket not in held[shard.queue] or shard.queue not in served
        }
        lost = {ticket for ticket, since in self._absent_since.items() if now - since > _LOST_SECONDS}
        for ticket in lost:
            self._store.shards.hand_back(ticket, "queued")
        return [shard.queue for shard in queued if shard.ticket not in lost]

    def _enqueue(self, job: JobRecord, queue: str) -> bool:
        self._redis.ping()
        if not (ticket := self._store.shards.issue(job.id, queue)):
            return False
        self._turns.served(job)
        broker.queue(self._redis, queue).enqueue(
            broker.SHARD_TASK, ticket, job_id=ticket, job_timeout=-1, result_ttl=0, failure_ttl=60
        )
        return True
