"""Adds the pages to the application."""

from typing import Any

from fastapi import FastAPI, Request
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from ttsjudge.app.web import jobs, overview, report, session
from ttsjudge.app.web.guard import error_page
from ttsjudge.app.web.render import STATIC


def install(app: FastAPI) -> None:
    """Call it after the API's error handlers are in place."""
    for routes in (report, session, jobs, overview):
        app.include_router(routes.router)
    app.mount("/static", StaticFiles(directory=STATIC))
    as_problem = app.exception_handlers[HTTPException]

    def no_route(request: Request, error: Exception) -> Any:
        browsing = "text/html" in request.headers.get("accept", "") and not request.url.path.startswith("/v1")
        return (error_page if browsing else as_problem)(request, error)

    for status in (404, 405):
        app.add_exception_handler(status, no_route)
