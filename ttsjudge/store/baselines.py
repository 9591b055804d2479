"""Names that a team gives to finished jobs."""

import time

from sqlalchemy import delete, select

from ttsjudge.errors import NotFound
from ttsjudge.schemas import Baseline
from ttsjudge.store.db import Database
from ttsjudge.store.jobs import JobRecord, Jobs
from ttsjudge.store.tables import baselines


class Baselines:
    def __init__(self, db: Database, jobs: Jobs) -> None:
        self._db = db
        self._jobs = jobs

    def set(self, team: str, name: str, job_id: str) -> Baseline:
        values = {"job_id": self._jobs.finished(team, job_id).id, "set_at": time.time()}
        statement = self._db.upsert(baselines).values(team=team, name=name, **values)
        self._db.run(statement.on_conflict_do_update(index_elements=["team", "name"], set_=values))
        return self.get(team, name)

    def all(self, team: str, **equal: str) -> list[Baseline]:
        query = select(baselines).filter_by(team=team, **equal).order_by(baselines.c.name)
        return [Baseline(name=row.name, job=row.job_id, set_at=row.set_at) for row in self._db.all(query)]

    def get(self, team: str, name: str) -> Baseline:
        for baseline in self.all(team, name=name):
            return baseline
        raise NotFound(f"Your team has no baseline {name}. Make it with `ttsjudge baseline set {name} JOB_ID`.")

    def resolve(self, team: str, name_or_id: str) -> JobRecord:
        job = self._jobs.find(name_or_id)
        return self._jobs.finished(team, job.id if job and job.team == team else self.get(team, name_or_id).job)

    def delete(self, team: str, name: str) -> None:
        self.get(team, name)
        self._db.run(delete(baselines).filter_by(team=team, name=name))
