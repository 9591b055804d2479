"""The worker process: RQ hands it tickets, and SQL holds its leases."""

import logging
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from uuid import uuid4

import structlog
from redis import RedisError
from rq import SimpleWorker
from rq.exceptions import StopRequested
from rq.serializers import JSONSerializer
from sqlalchemy.exc import SQLAlchemyError

from ttsjudge import broker, logs
from ttsjudge.errors import JudgeError
from ttsjudge.logs import log
from ttsjudge.plan import Offer
from ttsjudge.settings import Settings
from ttsjudge.store import Store
from ttsjudge.store.fleet import WorkerRecord
from ttsjudge.supervisor import FATAL
from ttsjudge.workers.judges import WarmJudges, pick_device, usual_judges
from ttsjudge.workers.shard import BrokenJudge, ShardRunner


class _RqWorker(SimpleWorker):
    """SimpleWorker runs jobs in this process, which is what keeps the judges warm."""

    stopping: Callable[[], bool]

    def subscribe(self) -> None:
        """RQ's command channel is unused, and its thread can hold up an exit for a minute."""

    def _install_signal_handlers(self) -> None:
        """The process has its own."""

    def heartbeat(self, timeout: int | None = None, pipeline: Any = None) -> None:
        """Between jobs, leave RQ's loop when asked to, and rather than wait out its back-off for a lost Redis."""
        if pipeline is None and self.stopping():
            raise StopRequested
        try:
            super().heartbeat(timeout, pipeline)
        except RedisError as error:
            raise StopRequested from error


class Worker:
    def __init__(self, settings: Settings, index: int) -> None:
        self._settings = settings
        self._store = Store(settings)
        device = pick_device(settings, index)
        self._judges = WarmJudges(settings, device)
        self._record = WorkerRecord(
            name=f"{socket.gethostname()}-{os.getpid()}-{uuid4().hex[:4]}",
            device=device,
            offer=Offer.of(settings.catalog, settings.lite, self._judges.gpu),
        )
        self._runner = ShardRunner(settings, self._store, self._judges, self._record.vitals)
        self._redis = broker.connect(settings)
        self._ticket: str | None = None
        self._stopping = False
        self._announcing = threading.Lock()

    def run(self) -> None:
        threading.Thread(target=self._beat, daemon=True).start()
        try:
            self._judges.warm([self._judges.pin(name) for name in usual_judges(self._settings)])
            signal.signal(signal.SIGTERM, self._stop)
            self._record.state = "idle"
            self._announce()
            log.info("worker ready", worker=self._record.name, device=self._record.device, judges=self._judges.names)
            while not self._stopping:
                self._listen()
        finally:
            self._record.state = "stopped"
            self._announce()

    def _stop(self, *_signal: object) -> None:
        self._stopping = True

    def _listen(self) -> None:
        """RQ's loop, which ends when Redis is lost. The judges stay warm while it is entered again."""
        with suppress(RedisError):
            self._redis = broker.connect(self._settings)
            queue = broker.queue(self._redis, self._record.offer.queue)
            # With this TTL, RQ waits on the queue for a second at a time.
            worker = _RqWorker([queue], uuid4().hex, connection=self._redis, serializer=JSONSerializer, worker_ttl=16)
            worker.stopping = lambda: self._stopping
            worker.work(logging_level="CRITICAL")
        if not self._stopping:
            time.sleep(0.5)

    def _announce(self) -> None:
        with self._announcing, suppress(SQLAlchemyError):
            self._record.vitals.warm = self._judges.names
            self._record.vitals.gpu_memory_bytes = self._judges.gpu_memory_bytes
            self._store.fleet.announce(self._record)

    def _beat(self) -> None:
        while True:
            self._announce()
            with suppress(SQLAlchemyError):
                if ticket := self._ticket:
                    self._store.shards.renew(ticket)
            time.sleep(self._settings.lease_seconds / 5)

    def take(self, ticket: str) -> None:
        shard = self._store.shards.claim(ticket)
        broker.ring(self._redis)
        if shard is None:
            return
        self._ticket, self._record.state = ticket, "busy"
        try:
            with structlog.contextvars.bound_contextvars(job=shard.job_id, rows=f"{shard.start}-{shard.stop}"):
                self._settle(shard)
        finally:
            self._ticket, self._record.state = None, "idle"
            self._announce()
            broker.ring(self._redis)

    def _settle(self, shard: Any) -> None:
        started, shards, vitals = time.monotonic(), self._store.shards, self._record.vitals
        try:
            job = self._store.jobs.find(shard.job_id)
            if not (job and self._runner.run(job, shard, lambda: self._stopping)):
                shards.hand_back(shard.ticket, "leased")
                return
            shards.finish(shard.ticket)
        except (JudgeError, FileNotFoundError) as error:
            log.error("job failed", error=str(error))
            gone = "Some of this job's audio is missing from the blob store. Submit it again."
            self._store.jobs.end(shard.job_id, "failed", str(error) if isinstance(error, JudgeError) else gone)
        except Exception as error:
            log.exception("shard will be retried")
            broken = isinstance(error, BrokenJudge)
            self._stopping |= broken
            shards.retry(shard.ticket, str(error) if broken else f"a worker met a fault ({type(error).__name__})")
        else:
            seconds = time.monotonic() - started
            pace = seconds / shard.cost
            vitals.seconds_per_clip = 0.7 * (vitals.seconds_per_clip or pace) + 0.3 * pace
            log.info("shard done", seconds=round(seconds, 2))


_worker: Worker


def run_shard(ticket: str) -> None:
    """The RQ job."""
    _worker.take(ticket)


def main(index: int) -> None:
    global _worker
    settings = Settings()
    logs.configure(settings, f"worker-{index}")
    logging.getLogger("rq").setLevel(logging.CRITICAL)
    try:
        _worker = Worker(settings, index)
        _worker.run()
    except JudgeError as error:
        log.error(str(error))
        sys.exit(FATAL)
