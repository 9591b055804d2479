"""What stands before every live page: the session, the check for cross-site posts, and errors as pages."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any
from urllib.parse import parse_qsl

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.routing import APIRoute

from ttsjudge.app.problems import explain
from ttsjudge.app.routes.common import ServiceDep
from ttsjudge.app.web.render import HEADERS, render
from ttsjudge.errors import TooLarge

COOKIE = "ttsjudge_session"
_FORM_BYTES = 8192


def page(template: str, team: str | None, status: int = 200, **values: Any) -> Response:
    return HTMLResponse(render(template, team, **values), status, HEADERS)


def see(path: str) -> Response:
    return RedirectResponse(path, 303, HEADERS)


def error_page(request: Request, error: Exception) -> Response:
    problem, headers = explain(error)
    if problem.status == 401:
        here = request.scope["raw_path"].decode("latin-1") + (f"?{request.url.query}" if request.url.query else "")
        return page("sign_in", None, 200 if here == "/" else 401, back=here if request.method == "GET" else "/")
    response = page("error", getattr(request.state, "team", None), problem.status, problem=problem)
    response.headers.update(headers or {})
    return response


def _check_origin(request: Request) -> None:
    """Browsers say where a post comes from: by `Sec-Fetch-Site` over https and on localhost, elsewhere by `Origin`."""
    site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin", "")
    if not (site == "same-origin" if site else origin.partition("://")[2] == request.headers.get("host")):
        raise HTTPException(403, "This form was not sent from one of ttsjudge's own pages, so nothing was done.")


class _PageRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            try:
                if request.method != "GET":
                    _check_origin(request)
                return await handle(request)
            except Exception as error:
                if request.headers.get("accept") == "application/json":  # A page's script, which shows it itself.
                    raise
                return error_page(request, error)

        return guarded


def page_router() -> APIRouter:
    return APIRouter(route_class=_PageRoute, include_in_schema=False)


def _signed_in(service: ServiceDep, request: Request) -> str:
    request.state.team = team = service.store.tokens.session_team(request.cookies.get(COOKIE, ""))
    if team is None:
        raise HTTPException(401, "Your session has ended. Sign in again.")
    return team


async def _form(request: Request) -> dict[str, str]:
    """FastAPI's own forms are read whole, however large, before any check."""
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > _FORM_BYTES:
            raise TooLarge(f"The form is over the limit of {_FORM_BYTES:,} bytes.")
    return dict(parse_qsl(body.decode(errors="replace")))


SignedIn = Annotated[str, Depends(_signed_in)]
Form = Annotated[dict[str, str], Depends(_form)]
