"""Named test sets. Storing other content under a name adds a version; a stored version never changes."""

import re
import time
from pathlib import Path
from typing import Any
from uuid import uuid4

from sqlalchemy import insert, select

from ttsjudge.batch import Batch
from ttsjudge.errors import NotFound
from ttsjudge.plan import digest
from ttsjudge.schemas import NAME, Testset
from ttsjudge.store.audio import Audio
from ttsjudge.store.db import Database
from ttsjudge.store.tables import testsets

_REFERENCE = re.compile(rf"(?:({NAME}):)?({NAME})(?:@([0-9]{{1,9}}))?")
_HEADS = select(*(column for column in testsets.c if column.name != "batch")).where(~testsets.c.deleted)


def _view(team: str, row: Any) -> Testset:
    name = row.name if row.team == team else f"{row.team}:{row.name}"
    return Testset.model_validate(row._asdict() | {"name": name, "rows": row.size})


class Testsets:
    def __init__(self, db: Database, audio: Audio) -> None:
        self._db = db
        self._audio = audio

    def _visible(self, team: str) -> Any:
        return _HEADS.where((testsets.c.team == team) | testsets.c.shared)

    def _find(self, team: str, reference: str) -> Any:
        if parts := _REFERENCE.fullmatch(reference):
            owner, name, version = parts.groups()
            query = self._visible(team).where(testsets.c.team == (owner or team), testsets.c.name == name)
            if version:
                query = query.where(testsets.c.version == int(version))
            if row := self._db.first(query.order_by(testsets.c.version.desc()).limit(1)):
                return row
        raise NotFound(f"Your team has no test set {reference}. `ttsjudge testset list` shows those that it can use.")

    def all(self, team: str) -> list[Testset]:
        query = self._visible(team).order_by(testsets.c.team, testsets.c.name, testsets.c.version)
        return [_view(team, row) for row in self._db.all(query)]

    def get(self, team: str, reference: str) -> Testset:
        return _view(team, self._find(team, reference))

    def open(self, team: str, reference: str) -> tuple[Testset, Batch]:
        row = self._find(team, reference)
        return _view(team, row), Batch.model_validate_json(
            self._db.scalar(select(testsets.c.batch).filter_by(id=row.id))
        )

    def add(self, team: str, name: str, lang: str, batch: Batch, staging: Path | None) -> tuple[Testset, bool]:
        """Also returns whether a version was made: the newest one is kept when the content equals it.

        A new version is private until it is shared.
        """
        stored = batch.model_dump_json(exclude_defaults=True)
        content = digest([lang, stored])
        newest = select(testsets.c.version, testsets.c.digest, testsets.c.deleted).filter_by(team=team, name=name)
        newest = newest.order_by(testsets.c.version.desc()).limit(1)
        if (last := self._db.first(newest)) and last.digest == content and not last.deleted:
            return self.get(team, name), False
        owner = uuid4().hex
        values = {"lang": lang, "digest": content, "size": len(batch.rows), "notes": batch.notes, "batch": stored}
        with self._audio.keeping(owner, batch.files(), staging), self._db.write() as connection:
            version = (connection.scalar(newest) or 0) + 1
            connection.execute(
                insert(testsets).values(
                    id=owner, team=team, name=name, version=version, shared=False, created_at=time.time(), **values
                )
            )
        return self.get(team, f"{name}@{version}"), True

    def _change(self, team: str, name: str, **values: object) -> list[str]:
        self._find(team, name)
        with self._db.write() as connection:
            change = testsets.update().filter_by(team=team, name=name).values(**values)
            return list(connection.scalars(change.returning(testsets.c.id)))

    def share(self, team: str, name: str, shared: bool) -> Testset:
        self._change(team, name, shared=shared)
        return self.get(team, name)

    def delete(self, team: str, name: str) -> None:
        for owner in self._change(team, name, deleted=True, batch=""):
            self._audio.release(owner, forget=True)
