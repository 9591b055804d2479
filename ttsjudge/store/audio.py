"""Who holds which audio. A file lives for as long as a job or a test set holds it."""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import delete, insert, select

from ttsjudge.errors import Conflict
from ttsjudge.store.blobs import Blobs
from ttsjudge.store.db import Database, chunks
from ttsjudge.store.tables import baselines, holds, jobs, measurements, testsets

_ABANDONED_SECONDS = 86_400
_NO_BASELINE = jobs.c.id.not_in(select(baselines.c.job_id))


class Audio:
    def __init__(self, db: Database, blobs: Blobs) -> None:
        self._db = db
        self._blobs = blobs
        self.get = blobs.get
        self.stream = blobs.stream
        self.size = blobs.size

    @contextmanager
    def keeping(self, owner: str, audios: Collection[str], staging: Path | None) -> Iterator[None]:
        """Hold and store the audio while the caller records its owner; undo that if the caller fails.

        The hold comes first, so that nobody frees a file that this owner is about to rely on.
        """
        staged = [audio for audio in audios if staging and (staging / audio).exists()]
        with self._db.write() as connection:
            for chunk in chunks(set(audios).difference(staged)):
                held = connection.execute(select(holds.c.audio).where(holds.c.audio.in_(chunk)).distinct()).all()
                if len(held) < len(chunk):
                    raise Conflict("That audio is no longer stored: it was pruned or deleted. Upload it again.")
            for chunk in chunks(audios):
                connection.execute(
                    insert(holds).values(owner=owner, created_at=time.time()), [{"audio": a} for a in chunk]
                )
        try:
            if staging:
                for chunk in chunks(staged, 2000):  # A path, and its task, take far more memory than a hash.
                    self._blobs.take([staging / audio for audio in chunk])
            yield
        except BaseException:
            self.release(owner)
            raise

    def release(self, owner: str, *, forget: bool = False) -> int:
        """Delete the files that nobody else holds, and with `forget` what was measured on them. Returns how many."""
        freed = 0
        for chunk in chunks(
            [row.audio for row in self._db.all(select(holds.c.audio).where(holds.c.owner == owner))], 500
        ):
            with self._db.write() as connection:
                others = select(holds.c.audio).where(holds.c.audio.in_(chunk), holds.c.owner != owner)
                orphans = list(set(chunk) - set(connection.scalars(others)))
                self._blobs.delete(orphans)
                connection.execute(delete(holds).where(holds.c.owner == owner, holds.c.audio.in_(chunk)))
                if forget:
                    connection.execute(delete(measurements).where(measurements.c.audio.in_(orphans)))
            freed += len(orphans)
        return freed

    def prunable(self, before: float) -> list[str]:
        """Jobs that ended before then and are no baseline."""
        query = select(jobs.c.id).where(jobs.c.finished_at < before, jobs.c.has_audio, _NO_BASELINE)
        return [row.id for row in self._db.all(query)]

    def prune(self, job_ids: list[str]) -> int:
        """Free these jobs' audio, and any that a crash left without an owner. Returns the number of files.

        Their measurements go too: without the holds, deleting the job later could not find them.
        """
        owners: set[str] = set()
        for chunk in chunks(job_ids):
            with self._db.write() as connection:
                change = jobs.update().where(jobs.c.id.in_(chunk), _NO_BASELINE).values(has_audio=False)
                owners.update(connection.scalars(change.returning(jobs.c.id)))
        abandoned = select(holds.c.owner).where(
            holds.c.created_at < time.time() - _ABANDONED_SECONDS,
            holds.c.owner.not_in(select(jobs.c.id).where(jobs.c.has_audio)),
            holds.c.owner.not_in(select(testsets.c.id).where(~testsets.c.deleted)),
        )
        owners.update(row.owner for row in self._db.all(abandoned.distinct()))
        return sum(self.release(owner, forget=True) for owner in owners)
