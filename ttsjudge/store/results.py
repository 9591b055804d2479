"""Finished reports and per-clip results. They are stored, so no later release or prune changes them."""

import unicodedata
from collections.abc import Iterator, Sequence

from sqlalchemy import func, insert, select

from ttsjudge.errors import NotFound
from ttsjudge.schemas import Clip, Report, Summary
from ttsjudge.sheet import Sheet
from ttsjudge.store.db import Database, chunks
from ttsjudge.store.jobs import end_job
from ttsjudge.store.tables import jobs, reports, results


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold().replace("\0", "")


class Results:
    def __init__(self, db: Database) -> None:
        self._db = db

    def save(self, job_id: str, report: Report, sheet: Sheet, clips: Sequence[Clip]) -> None:
        records = [
            {
                "position": position,
                "marks": f" {' '.join([clip.status, *clip.flags])} ",
                "search": _folded("\n".join([clip.utt, clip.text, clip.transcript or "", clip.speaker or ""])),
                "clip": clip.model_dump_json(),
            }
            for position, clip in enumerate(clips)
        ]
        summary = report.model_dump(mode="json", include=set(Summary.model_fields))
        whole = {"report": report.model_dump_json(), "sheet": sheet.model_dump_json()}
        with self._db.write() as connection:
            started = func.coalesce(jobs.c.started_at, jobs.c.created_at)
            if end_job(connection, job_id, "done", summary=summary, started_at=started):
                connection.execute(insert(reports).values(job_id=job_id, **whole))
                connection.execute(insert(results).values(job_id=job_id), records)

    def _stored(self, job_id: str, column: str) -> str:
        found = self._db.scalar(select(reports.c[column]).where(reports.c.job_id == job_id))
        if found is None:
            raise NotFound(f"Job {job_id} has been deleted.")
        return found

    def report(self, job_id: str) -> Report:
        return Report.model_validate_json(self._stored(job_id, "report"))

    def sheet(self, job_id: str) -> Sheet:
        return Sheet.model_validate_json(self._stored(job_id, "sheet"))

    def matching(self, job_id: str, mark: str | None = None, search: str | None = None) -> list[int]:
        """The positions of the clips that have this status or flag, and these words in their id, texts or speaker."""
        query = select(results.c.position).where(results.c.job_id == job_id).order_by(results.c.position)
        if mark:
            query = query.where(results.c.marks.contains(f" {mark} ", autoescape=True))
        if search:
            query = query.where(results.c.search.contains(_folded(search), autoescape=True))
        return [row.position for row in self._db.all(query)]

    def clips(self, job_id: str, positions: Sequence[int]) -> Iterator[Clip]:
        """In the order of `positions`."""
        for chunk in chunks(positions):
            query = select(results.c.position, results.c.clip).filter_by(job_id=job_id)
            found = dict(map(tuple, self._db.all(query.where(results.c.position.in_(chunk)))))
            yield from (Clip.model_validate_json(found[position]) for position in chunk if position in found)
