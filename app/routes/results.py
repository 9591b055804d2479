"""A finished job's clips, audio and reports."""

import re
from typing import Annotated

from fastapi import Header, Query, Request, Response
from fastapi.responses import PlainTextResponse, StreamingResponse

from ttsjudge.app.reports import exports
from ttsjudge.app.reports.ranking import worst_first
from ttsjudge.app.routes.common import Reference, ServiceDep, Team, api_router, next_page
from ttsjudge.audio import media_type
from ttsjudge.batch import Slot
from ttsjudge.errors import NotFound
from ttsjudge.schemas import ClipPage, Comparison, Text
from ttsjudge.store.audio import Audio

router = api_router("results")
_WORST_IN_MARKDOWN = 5


def _ranged(stored: Audio, file: str, header: str | None) -> Response:
    """Honours one range of bytes, which is all that a player asks for."""
    size, kind = stored.size(file), media_type(stored.get(file, 64))[0]
    headers = {"Accept-Ranges": "bytes", "X-Content-Type-Options": "nosniff"}
    asked = re.fullmatch(r"bytes=(?:([0-9]{1,18})-([0-9]{0,18})|-([0-9]{1,18}))", header or "")
    if not asked:
        return StreamingResponse(stored.stream(file), 200, headers | {"Content-Length": str(size)}, kind)
    first, last, tail = asked.groups()
    start, stop = max(size - int(tail), 0) if tail else int(first), min(int(last) + 1, size) if last else size
    if start >= stop:
        return Response(None, 416, headers | {"Content-Range": f"bytes */{size}"})
    headers |= {"Content-Range": f"bytes {start}-{stop - 1}/{size}", "Content-Length": str(stop - start)}
    return StreamingResponse(stored.stream(file, (start, stop)), 206, headers, kind)


@router.get("/jobs/{job_id}/clips")
def clips(
    service: ServiceDep,
    team: Team,
    job_id: Reference,
    request: Request,
    flag: Annotated[Text | None, Query(description="Only clips with this flag or status.")] = None,
    search: Annotated[Text | None, Query(description="Only clips with this in their id, text or transcript.")] = None,
    limit: Annotated[int, Query(ge=1, le=50_000)] = 1000,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
) -> ClipPage:
    """Each row's result, in the manifest's order."""
    results = service.store.results
    found = results.matching(service.store.jobs.finished(team, job_id).id, flag, search)
    more = next_page(request, offset + limit) if len(found) > offset + limit else None
    return ClipPage(items=list(results.clips(job_id, found[offset : offset + limit])), next=more)


@router.get(
    "/jobs/{job_id}/clips.csv", response_class=StreamingResponse, responses={200: {"content": {"text/csv": {}}}}
)
def clips_csv(service: ServiceDep, team: Team, job_id: Reference) -> Response:
    """Every row's result, for a spreadsheet."""
    job = service.store.jobs.finished(team, job_id)
    return StreamingResponse(
        exports.clips_csv(service.store.results.clips(job.id, range(job.total))), media_type="text/csv"
    )


@router.get("/jobs/{job_id}/audio", response_class=Response, responses={200: {"content": {"*/*": {}}}})
def audio(
    service: ServiceDep,
    team: Team,
    job_id: Reference,
    utt: Annotated[str, Query(pattern=r"^[^\x00]*$")],
    slot: Slot = "clip",
    part: Annotated[str | None, Header(alias="Range", include_in_schema=False)] = None,
) -> Response:
    """One of a row's files, as it was uploaded."""
    job = service.store.jobs.get(team, job_id)
    file = service.store.jobs.row(job.id, utt).audio.get(slot)
    if file is None or not job.has_audio:
        raise NotFound(f"That row has no {slot} audio." if job.has_audio else "This job's audio has been pruned.")
    return _ranged(service.store.audio, file, part)


@router.get("/jobs/{job_id}/report.md", response_class=Response, responses={200: {"content": {"text/markdown": {}}}})
def report_markdown(service: ServiceDep, team: Team, job_id: Reference) -> Response:
    """The report for a pull request."""
    job, results = service.view(service.store.jobs.finished(team, job_id)), service.store.results
    assert job.report
    first = worst_first(results.sheet(job.id), job.report.headline)[:_WORST_IN_MARKDOWN]
    worst = [clip for clip in results.clips(job.id, first) if clip.cer or clip.flags or clip.status != "scored"]
    return PlainTextResponse(exports.markdown(job, job.report, worst), media_type="text/markdown")


@router.get("/jobs/{job_id}/junit.xml", response_class=Response, responses={200: {"content": {"application/xml": {}}}})
def report_junit(service: ServiceDep, team: Team, job_id: Reference) -> Response:
    """The gate's checks as test cases."""
    job = service.view(service.store.jobs.finished(team, job_id))
    assert job.report
    return Response(exports.junit(job, job.report), media_type="application/xml")


@router.get("/compare")
def compare(service: ServiceDep, team: Team, candidate: Text, baseline: Text) -> Comparison:
    """Compare two finished jobs on the rows that they share. Each is a job id or a baseline's name."""
    return service.compare(team, candidate, baseline)
