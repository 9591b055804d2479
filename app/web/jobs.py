"""The pages of a team's jobs: the list, an upload, and one job."""

import re
from typing import Annotated

from fastapi import Header, Query, Request, Response

from ttsjudge.app.routes import results
from ttsjudge.app.routes.common import Reference, ServiceDep
from ttsjudge.app.routes.jobs import accept_upload
from ttsjudge.app.service import Service
from ttsjudge.app.web.guard import Form, SignedIn, page, page_router, see
from ttsjudge.app.web.render import HEADERS
from ttsjudge.app.web.report import report_html, report_page
from ttsjudge.batch import Slot
from ttsjudge.errors import NotFound, Refusal
from ttsjudge.protocols import PROTOCOLS
from ttsjudge.schemas import NAME, Job, JobOptions, Text

router = page_router()
_PAGE = 30
_COMPARABLE = 200


def _report_json(service: Service, team: str, job_id: str) -> Response:
    job = service.view(service.store.jobs.finished(team, job_id))
    return Response(job.model_dump_json(indent=2), media_type="application/json")


_DOWNLOADS = {
    "report.html": ("Report as one file", report_html),
    "report.json": ("Report as JSON", _report_json),
    "report.md": ("Markdown for a pull request", results.report_markdown),
    "junit.xml": ("JUnit XML", results.report_junit),
    "clips.csv": ("Every clip as CSV", results.clips_csv),
}


@router.get("/")
def job_list(service: ServiceDep, team: SignedIn, offset: Annotated[int, Query(ge=0, le=10**9)] = 0) -> Response:
    jobs = service.store.jobs.newest(team, _PAGE + 1, offset)
    return page(
        "jobs",
        team,
        jobs=[service.listed(job) for job in jobs[:_PAGE]],
        baselines=service.store.baselines.all(team),
        newer=max(offset - _PAGE, 0) if offset else None,
        older=offset + _PAGE if len(jobs) > _PAGE else None,
    )


@router.get("/upload")
def upload_form(service: ServiceDep, team: SignedIn) -> Response:
    return page(
        "upload",
        team,
        protocols=PROTOCOLS,
        testsets=service.store.testsets.all(team),
        baselines=service.store.baselines.all(team),
        options=JobOptions.model_fields,
        limit=service.settings.limits.upload_bytes,
    )


@router.post("/upload/check", status_code=204)
def check_options(service: ServiceDep, team: SignedIn, options: Annotated[JobOptions, Query()]) -> None:
    """A browser reads no answer until it has sent the whole zip, so the page asks this first."""
    service.submissions.order(team, options, None)


@router.post("/upload", status_code=202)
async def upload(service: ServiceDep, team: SignedIn, options: Annotated[JobOptions, Query()], request: Request) -> Job:
    return await accept_upload(service, team, options, None, request)


@router.get("/jobs/{job_id}")
def job_page(service: ServiceDep, team: SignedIn, job_id: Reference, against: Text | None = None) -> Response:
    store = service.store
    job = store.jobs.get(team, job_id)
    if job.status != "done":
        return progress(service, team, job_id)
    others = [other for other in store.jobs.newest(team, _COMPARABLE, status="done") if other.id != job.id]
    alike = {o.id for o in others if (o.rowset, o.plan.signature) == (job.rowset, job.plan.signature)}
    return report_page(
        service,
        job,
        against,
        saved=False,
        others={
            "Same rows and signature": [other for other in others if other.id in alike],
            "Other jobs": [other for other in others if other.id not in alike],
        },
        baselines=store.baselines.all(team),
        studies=store.studies.all(team, job.id),
        downloads={name: label for name, (label, _) in _DOWNLOADS.items()},
        name_pattern=NAME.replace("-]", r"\-]"),  # HTML's patterns take no bare dash.
    )


@router.get("/jobs/{job_id}/progress")
def progress(service: ServiceDep, team: SignedIn, job_id: Reference) -> Response:
    """What a waiting page polls. It stays small when the job is done, unlike the report."""
    return page("job", team, job=service.listed(service.store.jobs.get(team, job_id)))


@router.get("/jobs/{job_id}/audio")
def audio(
    service: ServiceDep,
    team: SignedIn,
    job_id: Reference,
    utt: Annotated[str, Query(pattern=r"^[^\x00]*$")],
    slot: Slot = "clip",
    part: Annotated[str | None, Header(alias="Range")] = None,
) -> Response:
    response = results.audio(service, team, job_id, utt, slot, part)
    response.headers.update(HEADERS)
    return response


@router.get("/jobs/{job_id}/download/{name}")
def download(service: ServiceDep, team: SignedIn, job_id: Reference, name: str) -> Response:
    if name not in _DOWNLOADS:
        raise NotFound(f"A job has these downloads: {', '.join(_DOWNLOADS)}.")
    response = _DOWNLOADS[name][1](service, team, job_id)
    response.headers.update(HEADERS | {"Content-Disposition": f'attachment; filename="ttsjudge-{job_id}-{name}"'})
    return response


@router.post("/jobs/{job_id}/baseline")
def set_baseline(service: ServiceDep, team: SignedIn, job_id: Reference, form: Form) -> Response:
    if not re.fullmatch(NAME, name := form.get("name", "")):
        raise Refusal("A baseline's name has up to 64 letters, digits, dots, dashes and underscores.")
    return see(f"/jobs/{service.store.baselines.set(team, name, job_id).job}")


@router.post("/jobs/{job_id}/cancel")
def cancel(service: ServiceDep, team: SignedIn, job_id: Reference) -> Response:
    return see(f"/jobs/{service.cancel(team, job_id).id}")


@router.post("/jobs/{job_id}/delete")
def delete(service: ServiceDep, team: SignedIn, job_id: Reference) -> Response:
    service.delete(team, job_id)
    return see("/")
