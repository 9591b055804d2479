"""The API process's parts, and the few operations that the API and the pages share."""

import shutil
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from anyio import CancelScope, CapacityLimiter, to_thread

from ttsjudge.app.dispatch import Dispatcher
from ttsjudge.app.reports.comparison import check_signatures, compare
from ttsjudge.app.reports.reporter import Reporter
from ttsjudge.app.submission import Submissions
from ttsjudge.logs import log
from ttsjudge.schemas import ACTIVE, Comparison, Job, JudgeInfo, ListedJob, Progress, ServiceStatus, WorkerStatus
from ttsjudge.settings import Settings
from ttsjudge.store import Store
from ttsjudge.store.jobs import JobRecord


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = Store(settings)
        self.submissions = Submissions(settings, self.store)
        self.reporter = Reporter(self.store)
        self.dispatcher = Dispatcher(settings, self.store, self.reporter.start)
        self.heavy = CapacityLimiter(1)
        """For slow work in threads, so that it cannot crowd out polls or add up in memory."""
        self.closing = False
        self._incoming = settings.data_dir / "incoming"

    def start(self) -> None:
        shutil.rmtree(self._incoming, ignore_errors=True)  # What a killed process was receiving.
        self._incoming.mkdir()
        self.dispatcher.start()

    def stop(self) -> None:
        self.dispatcher.stop()
        self.reporter.stop()

    @asynccontextmanager
    async def scratch(self) -> AsyncIterator[tuple[Path, Path]]:
        """A path for an upload and an empty folder for its files, both gone afterwards."""
        folder = Path(tempfile.mkdtemp(dir=self._incoming))
        try:
            (folder / "files").mkdir()
            yield folder / "upload", folder / "files"
        finally:
            with CancelScope(shield=True):
                await to_thread.run_sync(shutil.rmtree, folder)

    def _head(self, job: JobRecord) -> dict[str, Any]:
        return {
            **dict(job),
            "lang": job.plan.lang,
            "protocol": job.plan.protocol.name,
            "signature": job.plan.signature,
            "baseline": job.baseline_id,
            "progress": Progress(done=job.done, total=job.total),
            **(self.dispatcher.outlook(job)._asdict() if job.status in ACTIVE else {}),
        }

    def view(self, job: JobRecord) -> Job:
        return Job(**self._head(job), report=self.store.results.report(job.id) if job.status == "done" else None)

    def listed(self, job: JobRecord) -> ListedJob:
        return ListedJob(**self._head(job))

    def accepted(self, job: JobRecord) -> Job:
        self.dispatcher.notice()
        return self.view(job)

    def cancel(self, team: str, job_id: str) -> JobRecord:
        if self.store.jobs.end(self.store.jobs.get(team, job_id).id, "cancelled"):
            log.info("job cancelled", job=job_id, team=team)
            self.dispatcher.notice()
        return self.store.jobs.get(team, job_id)

    def delete(self, team: str, job_id: str) -> None:
        self.store.jobs.delete(self.store.jobs.get(team, job_id).id)
        self.store.audio.release(job_id, forget=True)
        log.info("job deleted", job=job_id, team=team)
        self.dispatcher.notice()

    def compare(self, team: str, candidate: str, baseline: str) -> Comparison:
        """Each is a job id or a baseline's name."""
        ours, theirs = (self.store.baselines.resolve(team, name) for name in (candidate, baseline))
        check_signatures(ours.plan, theirs)
        sheet = self.store.results.sheet
        return compare(ours.id, sheet(ours.id), theirs.id, sheet(theirs.id), ours.plan, ours.rules)[0]

    def status(self, team: str) -> ServiceStatus:
        jobs = self.store.jobs.active()
        return ServiceStatus(
            team=team,
            lite=self.settings.lite,
            redis=self.dispatcher.redis_up,
            active_jobs=len(jobs),
            queued_clips=sum(job.total - job.done for job in jobs),
            workers=[WorkerStatus(**dict(w), **dict(w.vitals), lite=w.offer.lite) for w in self.store.fleet.live()],
            judges=[JudgeInfo.model_validate(spec, from_attributes=True) for spec in self.settings.catalog.values()],
        )
