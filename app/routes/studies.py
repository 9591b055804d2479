"""Listeners' ratings."""

from typing import Annotated

from anyio import to_thread
from fastapi import Query, Request

from ttsjudge.app.routes.common import Reference, ServiceDep, Team, api_router
from ttsjudge.app.studies import attach
from ttsjudge.app.uploads import body_schema, receive
from ttsjudge.listening import StoredStudy
from ttsjudge.schemas import Text
from ttsjudge.settings import items

router = api_router("listeners")
_RATINGS_BYTES = 16 << 20


@router.post("/studies", status_code=201, openapi_extra=body_schema("text/csv"))
async def add_study(
    service: ServiceDep,
    team: Team,
    jobs: Annotated[str, Query(pattern=r"^\w[\w, ]*$", max_length=2000, description="Job ids, separated by commas.")],
    request: Request,
) -> StoredStudy:
    """Attach a ratings CSV to finished jobs, and see whether the metrics agree with the listeners."""
    async with service.scratch() as (file, _):
        await receive(request, file, _RATINGS_BYTES)
        return await to_thread.run_sync(
            attach, service.store, team, items(jobs), file.read_bytes(), limiter=service.heavy
        )


@router.get("/studies")
def list_studies(service: ServiceDep, team: Team, job: Text | None = None) -> list[StoredStudy]:
    return service.store.studies.all(team, job)


@router.get("/studies/{study_id}")
def get_study(service: ServiceDep, team: Team, study_id: Reference) -> StoredStudy:
    return service.store.studies.get(team, study_id)


@router.delete("/studies/{study_id}", status_code=204)
def delete_study(service: ServiceDep, team: Team, study_id: Reference) -> None:
    service.store.studies.delete(team, study_id)
