"""Health checks, the workers' status and Prometheus metrics."""

from fastapi import APIRouter, HTTPException, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from ttsjudge.app.routes.common import ServiceDep, Team, api_router
from ttsjudge.app.telemetry import Telemetry
from ttsjudge.schemas import ServiceStatus

router = api_router("operation")
public = APIRouter(tags=["operation"])


@router.get("/status")
def status(service: ServiceDep, team: Team) -> ServiceStatus:
    """The workers and their warm judges, the queue, and the judges that a job may ask for."""
    return service.status(team)


@public.get("/healthz")
async def healthy() -> dict[str, str]:
    """200 once the API is up."""
    return {"status": "up"}


@public.get("/readyz", responses={503: {"description": "No worker is warm"}})
def ready(service: ServiceDep) -> dict[str, str]:
    """200 once a worker is warm."""
    if all(worker.state == "warming" for worker in service.store.fleet.live()):
        raise HTTPException(503, "No worker is warm yet.")
    return {"status": "ready"}


@public.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def metrics(service: ServiceDep) -> Response:
    """For Prometheus. It names no team, job or system."""
    return Response(generate_latest(Telemetry(service)), media_type=CONTENT_TYPE_LATEST)
