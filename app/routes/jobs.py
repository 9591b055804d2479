"""Submitting, following, cancelling and deleting jobs."""

import asyncio
import time
from typing import Annotated

from anyio import to_thread
from fastapi import Header, Query, Request, Response

from ttsjudge.app.routes.common import Reference, ServiceDep, Team, api_router, next_page
from ttsjudge.app.service import Service
from ttsjudge.app.uploads import body_schema, receive
from ttsjudge.schemas import ACTIVE, Job, JobOptions, JobPage, RescoreOptions, Status, Text

router = api_router("jobs")
Key = Annotated[
    Text | None, Header(alias="Idempotency-Key", description="A retry with the same key makes no second job.")
]
_LONGEST_WAIT = 300


async def accept_upload(service: Service, team: str, options: JobOptions, key: str | None, request: Request) -> Job:
    """The options are checked before a byte of the body is read."""
    order = await to_thread.run_sync(service.submissions.order, team, options, key or None)
    async with service.scratch() as (archive, staging):
        await receive(request, archive, service.settings.limits.upload_bytes)
        job = await to_thread.run_sync(service.submissions.submit, order, archive, staging, limiter=service.heavy)
        return await to_thread.run_sync(service.accepted, job)


def _located(job: Job, response: Response) -> Job:
    response.headers["Location"] = f"/v1/jobs/{job.id}"
    return job


@router.post("/jobs", status_code=202, openapi_extra=body_schema("application/zip"))
async def submit(
    service: ServiceDep,
    team: Team,
    options: Annotated[JobOptions, Query()],
    request: Request,
    response: Response,
    key: Key = None,
) -> Job:
    """Score a zip that holds a manifest (`meta.lst`) and one clip for each row. Poll the `Location` that comes back."""
    return _located(await accept_upload(service, team, options, key, request), response)


@router.post("/jobs/{job_id}/rescore", status_code=202)
async def rescore(
    service: ServiceDep,
    team: Team,
    job_id: Reference,
    options: Annotated[RescoreOptions, Query()],
    response: Response,
    key: Key = None,
) -> Job:
    """Make a new job from a stored one's audio, under another protocol, other judges or other metrics."""
    async with service.scratch() as (_, staging):
        job = await to_thread.run_sync(
            service.submissions.rescore, team, job_id, options, key or None, staging, limiter=service.heavy
        )
    return _located(await to_thread.run_sync(service.accepted, job), response)


@router.get("/jobs")
def list_jobs(
    service: ServiceDep,
    team: Team,
    request: Request,
    status: Status | None = None,
    system: Text | None = None,
    testset: Text | None = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
) -> JobPage:
    """Your team's jobs, newest first."""
    jobs = service.store.jobs.newest(team, limit + 1, offset, status=status, system=system, testset=testset)
    more = next_page(request, offset + limit) if len(jobs) > limit else None
    return JobPage(items=[service.listed(job) for job in jobs[:limit]], next=more)


@router.get("/jobs/{job_id}")
async def get_job(
    service: ServiceDep,
    team: Team,
    job_id: Reference,
    wait: Annotated[
        float, Query(ge=0, description=f"Hold the call until the job ends, for up to {_LONGEST_WAIT} seconds.")
    ] = 0,
) -> Job:
    """The job, with its report once it is done."""
    deadline = time.monotonic() + min(wait, _LONGEST_WAIT)
    while True:
        ended = service.reporter.ended
        job = await to_thread.run_sync(lambda: service.view(service.store.jobs.get(team, job_id)))
        if job.status not in ACTIVE or time.monotonic() >= deadline or service.closing:
            return job
        look_again = min(deadline, time.monotonic() + 1)
        while ended == service.reporter.ended and time.monotonic() < look_again:
            await asyncio.sleep(0.02)


@router.post("/jobs/{job_id}/cancel")
def cancel(service: ServiceDep, team: Team, job_id: Reference) -> Job:
    """Stop a job. One that has already ended stays as it is."""
    return service.view(service.cancel(team, job_id))


@router.delete("/jobs/{job_id}", status_code=204)
def delete(service: ServiceDep, team: Team, job_id: Reference) -> None:
    """Delete a job with its report, and the audio and measurements that nothing else uses."""
    service.delete(team, job_id)
