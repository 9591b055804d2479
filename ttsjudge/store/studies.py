"""Listening studies: a ratings file, and what was made of it."""

from sqlalchemy import delete, insert, select

from ttsjudge.errors import NotFound
from ttsjudge.listening import StoredStudy
from ttsjudge.store.db import Database
from ttsjudge.store.tables import studies


class Studies:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, team: str, study: StoredStudy, ratings: bytes) -> None:
        values = {"jobs": f" {' '.join(study.jobs.values())} ", "study": study.model_dump_json(), "ratings": ratings}
        self._db.run(insert(studies).values(id=study.id, team=team, created_at=study.created_at.timestamp(), **values))

    def all(self, team: str, job_id: str | None = None, **equal: str) -> list[StoredStudy]:
        query = select(studies.c.study).filter_by(team=team, **equal).order_by(studies.c.created_at.desc())
        if job_id:
            query = query.where(studies.c.jobs.contains(f" {job_id} ", autoescape=True))
        return [StoredStudy.model_validate_json(row.study) for row in self._db.all(query)]

    def get(self, team: str, study_id: str) -> StoredStudy:
        for study in self.all(team, id=study_id):
            return study
        raise NotFound(f"Your team has no study {study_id}.")

    def delete(self, team: str, study_id: str) -> None:
        self._db.run(delete(studies).filter_by(id=self.get(team, study_id).id))
