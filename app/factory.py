"""The FastAPI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from ttsjudge import __version__
from ttsjudge.app import problems
from ttsjudge.app.routes import baselines, health, jobs, results, studies, testsets
from ttsjudge.app.service import Service
from ttsjudge.app.web import site
from ttsjudge.settings import Settings

_ABOUT = """
Scores batches of synthesised speech: WER, speaker similarity and predicted MOS, each with a 95% interval.

1. `POST /v1/jobs?lang=en` with a zip of clips and a `meta.lst` (`utt|text`, or `utt|prompt_text|prompt_wav|text`).
2. `GET /v1/jobs/{id}?wait=30` until `status` is `done`, and read `report`.

Every `/v1` call needs `Authorization: Bearer TOKEN`. Errors are RFC 9457 problem documents.
"""


def create_app(settings: Settings) -> FastAPI:
    service = Service(settings)

    @asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[None]:
        service.start()
        yield
        service.stop()

    app = FastAPIOffline(title="ttsjudge", version=__version__, description=_ABOUT, lifespan=lifespan, redoc_url=None)
    app.state.service = service
    problems.install(app)
    for routes in (jobs, results, baselines, testsets, studies, health):
        app.include_router(routes.router)
    app.include_router(health.public)
    site.install(app)
    return app
