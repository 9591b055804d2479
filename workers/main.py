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
from ttsjudge.workers.faults import BrokenJudge, Trouble, out_of_memory
from ttsjudge.workers.judges import WarmJudges, pick_device, usual_judges
from ttsjudge.workers.shard import ShardRunner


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
        self._announcing = threading.Lock()

    def run(self) -> None:
        threading.Thread(target=self._beat, daemon=True).start()
        try:
            self._judges.warm([self._judges.pin(name) for name in usual_judges(self._settings)])
            signal.signal(signal.SIGTERM, self._stop)
            self._record.state = "idle"
            self._announce()
            log.info("worker ready", worker=self._record.name, device=self._record.device, judges=self._judges.names)
            while not self._runner.stopping:
                self._listen()
        finally:
            self._record.state = "stopped"
            self._announce()

    def _stop(self, *_signal: object) -> None:
        self._runner.stopping = True
        threading.Thread(target=log.info, args=["draining"]).start()  # The interrupted code may hold the log's lock.

    def _listen(self) -> None:
        """RQ's loop, which ends when Redis is lost. The judges stay warm while it is entered again."""
        with suppress(RedisError):
            self._redis = broker.connect(self._settings)
            queue = broker.queue(self._redis, self._record.offer.queue)
            # With this TTL, RQ waits on the queue for a second at a time.
            worker = _RqWorker([queue], uuid4().hex, connection=self._redis, serializer=JSONSerializer, worker_ttl=16)
            worker.stopping = lambda: self._runner.stopping
            worker.work(logging_level="CRITICAL")
        if not self._runner.stopping:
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
        started, shards, insist = time.monotonic(), self._store.shards, self._runner.insist
        log.info("shard started")
        try:
            job = self._store.jobs.find(shard.job_id)
            whole = job is not None and self._runner.run(job, shard)
        except JudgeError as error:
            remedy = str(error)
            log.error("job failed", error=remedy)
            insist(lambda: self._store.jobs.end(shard.job_id, "failed", remedy))
        except Exception as error:
            log.exception("shard will be retried")
            trouble = _describe(error)
            insist(lambda: shards.retry(shard.ticket, trouble))
            self._runner.stopping |= isinstance(error, BrokenJudge)
        else:
            insist(lambda: shards.finish(shard.ticket) if whole else shards.hand_back(shard.ticket, "leased"))
            log.info("shard done" if whole else "shard left", seconds=round(time.monotonic() - started, 2))


def _describe(error: Exception) -> str:
    """For the job's team, so without the paths and addresses that an exception's own text may hold."""
    if isinstance(error, Trouble):
        return str(error)
    if isinstance(error, SQLAlchemyError):
        return "a worker cannot use the database"
    return "a worker ran out of memory" if out_of_memory(error) else f"a worker met a fault ({type(error).__name__})"


_worker: Worker


def run_shard(ticket: str) -> None:
    """The RQ job."""
    try:
        _worker.take(ticket)
    except SQLAlchemyError:
        log.exception("the shard will be handed out again")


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
