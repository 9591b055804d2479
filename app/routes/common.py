"""What the routes share: the service, the caller's team, and the shapes of path parameters."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Path, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from ttsjudge.app.problems import MEDIA_TYPE
from ttsjudge.app.service import Service
from ttsjudge.schemas import NAME, Problem


async def _service(request: Request) -> Service:
    return request.app.state.service


ServiceDep = Annotated[Service, Depends(_service)]
_bearer = HTTPBearer(auto_error=False, description="From `ttsjudge token create TEAM`.")


def _team(service: ServiceDep, sent: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]) -> str:
    if team := sent and service.store.tokens.team(sent.credentials):
        return team
    detail = "That token is unknown or revoked." if sent else "Send a token: `Authorization: Bearer TOKEN`."
    raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})


Team = Annotated[str, Depends(_team)]
Reference = Annotated[str, Path(pattern=r"^[^\x00]*$", max_length=300)]
Name = Annotated[str, Path(pattern=f"^{NAME}$", description="Up to 64 letters, digits, dots, dashes and underscores.")]


def api_router(tag: str) -> APIRouter:
    """Every route of it needs a token."""
    problem: dict[str, Any] = {
        "description": "A problem",
        "content": {MEDIA_TYPE: {"schema": Problem.model_json_schema()}},
    }
    return APIRouter(
        prefix="/v1", tags=[tag], dependencies=[Depends(_team)], responses={"4XX": problem, "5XX": problem}
    )


def next_page(request: Request, offset: int) -> str:
    return f"{request.url.path}?{request.url.include_query_params(offset=offset).query}"
