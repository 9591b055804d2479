"""Names for the jobs that others are gated against."""

from ttsjudge.app.routes.common import Name, ServiceDep, Team, api_router
from ttsjudge.schemas import Baseline, Text

router = api_router("baselines")


@router.put("/baselines/{name}")
def set_baseline(service: ServiceDep, team: Team, name: Name, job: Text) -> Baseline:
    """Point a name at a finished job."""
    return service.store.baselines.set(team, name, job)


@router.get("/baselines")
def list_baselines(service: ServiceDep, team: Team) -> list[Baseline]:
    return service.store.baselines.all(team)


@router.get("/baselines/{name}")
def get_baseline(service: ServiceDep, team: Team, name: Name) -> Baseline:
    return service.store.baselines.get(team, name)


@router.delete("/baselines/{name}", status_code=204)
def delete_baseline(service: ServiceDep, team: Team, name: Name) -> None:
    """Forget the name. The job stays."""
    service.store.baselines.delete(team, name)
