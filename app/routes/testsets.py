"""Test sets: a manifest with its prompts and human recordings, uploaded once."""

import zipfile
from collections.abc import Iterator
from functools import cache
from typing import Annotated

from anyio import to_thread
from fastapi import Query, Request, Response
from fastapi.responses import StreamingResponse

from ttsjudge.app.intake import export_files, read_testset
from ttsjudge.app.routes.common import Name, Reference, ServiceDep, Team, api_router
from ttsjudge.app.uploads import body_schema, receive
from ttsjudge.audio import media_type
from ttsjudge.batch import Batch
from ttsjudge.languages import canonical
from ttsjudge.metrics.subset import pick
from ttsjudge.phones import phones_of
from ttsjudge.schemas import NAME, Subset, Testset, Text
from ttsjudge.store.audio import Audio

router = api_router("test sets")


@router.put(
    "/testsets/{name}",
    status_code=201,
    responses={200: {"model": Testset, "description": "The newest version already has this content"}},
    openapi_extra=body_schema("application/zip"),
)
async def add_testset(
    service: ServiceDep,
    team: Team,
    name: Name,
    lang: Text,
    request: Request,
    response: Response,
    human_dir: Annotated[Text | None, Query(description="The folder that holds the human recordings.")] = None,
) -> Testset:
    """Store a zip as the next version of this name. Audio that is named after the rows is their human recordings."""
    tag, limits = canonical(lang), service.settings.limits
    async with service.scratch() as (archive, staging):
        await receive(request, archive, limits.upload_bytes)

        def store() -> tuple[Testset, bool]:
            batch = read_testset(archive, staging, lang=tag, limits=limits, human_dir=human_dir)
            return service.store.testsets.add(team, name, tag, batch, staging)

        testset, made = await to_thread.run_sync(store, limiter=service.heavy)
    response.status_code = 201 if made else 200
    return testset


@router.get("/testsets")
def list_testsets(service: ServiceDep, team: Team) -> list[Testset]:
    """Your team's test sets, and those that other teams share."""
    return service.store.testsets.all(team)


@router.get("/testsets/{name}")
def get_testset(service: ServiceDep, team: Team, name: Reference) -> Testset:
    return service.store.testsets.get(team, name)


class _Spool(list[bytes]):
    """What zipfile has written and the client has yet to get."""

    def write(self, data: bytes) -> int:
        self.append(bytes(data))
        return len(data)

    def flush(self) -> None:
        pass

    def drain(self) -> bytes:
        data = b"".join(self)
        self.clear()
        return data


def _zipped(batch: Batch, audio: Audio) -> Iterator[bytes]:
    texts, files = export_files(batch.rows, cache(lambda file: media_type(audio.get(file, 64))[1]))
    spool = _Spool()
    with zipfile.ZipFile(spool, "w") as archive:  # type: ignore[call-overload]
        for name, text in texts.items():
            archive.writestr(name, text)
        for name, file in files.items():
            archive.writestr(name, audio.get(file))
            if sum(map(len, spool)) > 1 << 20:
                yield spool.drain()
    yield spool.drain()


@router.get(
    "/testsets/{name}/export.zip", response_class=Response, responses={200: {"content": {"application/zip": {}}}}
)
def export_testset(service: ServiceDep, team: Team, name: Reference) -> Response:
    """The set in seed-tts-eval's layout, for a TTS system to read."""
    _, batch = service.store.testsets.open(team, name)
    return StreamingResponse(_zipped(batch, service.store.audio), media_type="application/zip")


@router.post("/testsets/{name}/subset", status_code=201)
async def subset_testset(
    service: ServiceDep,
    team: Team,
    name: Reference,
    to: Annotated[str, Query(pattern=f"^{NAME}$", description="The name to store the subset under.")],
    size: Annotated[int, Query(ge=1, le=10**6)],
    per_speaker: Annotated[int | None, Query(ge=1, le=10**6, description="The most rows of any one speaker.")] = None,
) -> Subset:
    """Store a small set that covers as many of this one's diphones as it can."""

    def choose() -> Subset:
        source, batch = service.store.testsets.open(team, name)
        rows = batch.rows
        voices = [row.speaker or row.audio.get("prompt") for row in rows]
        found = pick(phones_of(rows, source.lang), voices, [len(row.text) for row in rows], size, per_speaker)
        small = Batch(
            rows=[rows[i] for i in sorted(found.indices)], notes=[f"A subset of {source.name}@{source.version}."]
        )
        testset, _ = service.store.testsets.add(team, to, source.lang, small, None)
        return Subset(
            testset=testset,
            coverage=found.coverage,
            random_coverage=found.random_coverage,
            diphones=found.diphones,
            per_speaker=found.per_speaker,
        )

    return await to_thread.run_sync(choose, limiter=service.heavy)


@router.put("/testsets/{name}/shared")
def share_testset(service: ServiceDep, team: Team, name: Name) -> Testset:
    """Let every team use and export the versions stored so far, as `yourteam:name`."""
    return service.store.testsets.share(team, name, True)


@router.delete("/testsets/{name}/shared")
def unshare_testset(service: ServiceDep, team: Team, name: Name) -> Testset:
    return service.store.testsets.share(team, name, False)


@router.delete("/testsets/{name}", status_code=204)
def delete_testset(service: ServiceDep, team: Team, name: Name) -> None:
    """Delete every version. Jobs that used the set keep their rows and audio."""
    service.store.testsets.delete(team, name)
