"""The workers, as they last described themselves."""

from typing import Literal

from pydantic import BaseModel
from sqlalchemy import delete, select

from ttsjudge.plan import Offer
from ttsjudge.store.db import Database
from ttsjudge.store.tables import workers

_FORGET_SECONDS = 30 * 86_400


class Vitals(BaseModel):
    warm: list[str] = []
    gpu_memory_bytes: int = 0
    seconds_per_clip: float | None = None
    """Over the last few shards."""
    clips: dict[str, int] = {}
    seconds: dict[str, float] = {}
    """Clips measured and the time that took, by judge."""


class WorkerRecord(BaseModel):
    name: str
    state: Literal["warming", "idle", "busy", "stopped"] = "warming"
    device: str
    offer: Offer
    vitals: Vitals = Vitals()


class Fleet:
    def __init__(self, db: Database, lease_seconds: float) -> None:
        self._db = db
        self._lease_seconds = lease_seconds

    def announce(self, worker: WorkerRecord) -> None:
        values = worker.model_dump() | {"seen_at": self._db.now}
        with self._db.write() as connection:
            connection.execute(
                self._db.upsert(workers).values(values).on_conflict_do_update(index_elements=["name"], set_=values)
            )
            connection.execute(delete(workers).where(workers.c.seen_at < self._db.now - _FORGET_SECONDS))

    def live(self) -> list[WorkerRecord]:
        query = select(workers).where(
            workers.c.seen_at > self._db.now - self._lease_seconds, workers.c.state != "stopped"
        )
        return [WorkerRecord.model_validate(row._asdict()) for row in self._db.all(query.order_by(workers.c.name))]

    def has_gpu(self) -> bool:
        """While no worker is up, the last one seen decides, so that a restart does not change signatures."""
        last = select(workers.c.device).order_by(workers.c.seen_at.desc()).limit(1)
        devices = [worker.device for worker in self.live()] or [self._db.scalar(last) or "cpu"]
        return any(device.startswith("cuda") for device in devices)
