"""A small client for the HTTP API.

with Client() as client:
    job = client.wait(client.submit("out/", lang="en").id)
"""

import os
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote
from uuid import uuid4

import httpx

from ttsjudge import home
from ttsjudge.errors import ServiceError
from ttsjudge.listening import StoredStudy
from ttsjudge.schemas import (
    ACTIVE,
    Baseline,
    Clip,
    ClipPage,
    Comparison,
    Job,
    JobPage,
    ListedJob,
    Problem,
    ServiceStatus,
    Subset,
    Testset,
)

_PASSING = (429, 502, 503, 504)
_LOOPBACK = ("127.0.0.1", "localhost", "::1")


def _local_token(url: str) -> str | None:
    """The token that `serve` left on this machine, which goes to that server alone."""
    ours, asked = httpx.URL(home.read_note(home.URL_FILE) or ""), httpx.URL(url)
    same = asked.port == ours.port and (asked.host == ours.host or {asked.host, ours.host} <= set(_LOOPBACK))
    return home.read_note(home.TOKEN_FILE) if same else None


@contextmanager
def _zipped(path: Path) -> Iterator[Path]:
    """A file as it is, or a folder's files in a temporary zip. Hidden files stay behind."""
    if not path.is_dir():
        yield path
        return
    with tempfile.NamedTemporaryFile(suffix=".zip") as file:
        with zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:
            for folder, folders, names in os.walk(path, followlinks=True):
                folders[:] = sorted(name for name in folders if not name.startswith("."))
                for found in (Path(folder, name) for name in sorted(names) if not name.startswith(".")):
                    if found.is_file():
                        archive.write(found, found.relative_to(path))
        file.flush()
        yield Path(file.name)


def _path(*parts: str) -> str:
    return "/v1/" + "/".join(quote(part, safe="") for part in parts)


class Client:
    """`url` and `token` default to TTSJUDGE_URL and TTSJUDGE_TOKEN, and then to the server on this machine.

    Once the server has answered, calls are retried for up to `patience` seconds, which rides out a restart.
    """

    def __init__(self, url: str | None = None, token: str | None = None, *, patience: float = 300) -> None:
        url = url or os.environ.get("TTSJUDGE_URL") or home.read_note(home.URL_FILE)
        self.url = (url or f"http://127.0.0.1:{home.DEFAULT_PORT}").rstrip("/")
        if not self.url.startswith(("http://", "https://")):
            raise ServiceError(f"The server's URL must start with http:// or https://, and is {self.url}.", 400)
        token = (token or os.environ.get("TTSJUDGE_TOKEN") or _local_token(self.url) or "").strip()
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._http = httpx.Client(base_url=self.url, headers=headers, timeout=httpx.Timeout(600, connect=10))
        self._patience = patience
        self._reached = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self._http.close()

    def _attempt(self, method: str, path: str, body: Path | None, into: Path | None, **request: Any) -> httpx.Response:
        with ExitStack() as stack:
            content = stack.enter_context(body.open("rb")) if body else None
            response = stack.enter_context(self._http.stream(method, path, content=content, **request))
            self._reached = True
            if into and response.is_success:
                stack.enter_context(into.open("wb")).writelines(response.iter_bytes())
            else:
                response.read()
            return response

    def _call(
        self, method: str, path: str, body: Path | None = None, into: Path | None = None, key: str = "", **options: Any
    ) -> httpx.Response:
        params = {name: value for name, value in options.items() if value is not None} or None
        headers = {"Idempotency-Key": key} if key else {}
        started, pause = time.monotonic(), 0.25
        while True:
            try:
                response = self._attempt(method, path, body, into, params=params, headers=headers)
            except httpx.TransportError as cause:
                error = ServiceError(f"Cannot reach {self.url} ({cause or type(cause).__name__}). Is it running?")
            else:
                if response.is_success:
                    return response
                error = _error(response)
                pause = max(pause, float(retry) if (retry := response.headers.get("Retry-After", "")).isdigit() else 0)
            patience = self._patience if self._reached else min(self._patience, 3)
            if error.status not in (None, *_PASSING) or time.monotonic() - started + pause > patience:
                raise error
            time.sleep(pause)
            pause = min(2 * pause, 4)

    def submit(self, path: str | Path, *, lang: str, idempotency_key: str | None = None, **options: str | None) -> Job:
        """Send a folder or a zip. `options` are those of `POST /v1/jobs`, such as `system` and `baseline`."""
        self.status()  # A wrong address or token shows before anything is packed or sent.
        with _zipped(Path(path)) as archive:
            sent = self._call(
                "POST", _path("jobs"), archive, None, idempotency_key or uuid4().hex, lang=lang, **options
            )
        return Job.model_validate_json(sent.content)

    def rescore(self, job_id: str, **options: str | None) -> Job:
        sent = self._call("POST", _path("jobs", job_id, "rescore"), None, None, uuid4().hex, **options)
        return Job.model_validate_json(sent.content)

    def job(self, job_id: str, wait: float | None = None) -> Job:
        return Job.model_validate_json(self._call("GET", _path("jobs", job_id), wait=wait).content)

    def wait(self, job_id: str, on_progress: Callable[[Job], None] | None = None) -> Job:
        """The job once it has ended, whether done, failed or cancelled."""
        while (job := self.job(job_id, wait=1 if on_progress else 30)).status in ACTIVE:
            if on_progress:
                on_progress(job)
        return job

    def jobs(self, limit: int = 50, **filters: Any) -> list[ListedJob]:
        return JobPage.model_validate_json(self._call("GET", _path("jobs"), limit=limit, **filters).content).items

    def clips(self, job_id: str) -> Iterator[Clip]:
        path: str | None = _path("jobs", job_id, "clips")
        while path:
            page = ClipPage.model_validate_json(self._call("GET", path).content)
            yield from page.items
            path = page.next

    def download(self, job_id: str, name: str, destination: str | Path) -> None:
        """`name` is `report.html`, `report.md`, `junit.xml` or `clips.csv`."""
        self._call("GET", _path("jobs", job_id, name), into=Path(destination))

    def cancel(self, job_id: str) -> Job:
        return Job.model_validate_json(self._call("POST", _path("jobs", job_id, "cancel")).content)

    def delete(self, job_id: str) -> None:
        self._call("DELETE", _path("jobs", job_id))

    def compare(self, candidate: str, baseline: str) -> Comparison:
        found = self._call("GET", _path("compare"), candidate=candidate, baseline=baseline)
        return Comparison.model_validate_json(found.content)

    def set_baseline(self, name: str, job_id: str) -> Baseline:
        return Baseline.model_validate_json(self._call("PUT", _path("baselines", name), job=job_id).content)

    def baselines(self) -> list[Baseline]:
        return [Baseline(**each) for each in self._call("GET", _path("baselines")).json()]

    def delete_baseline(self, name: str) -> None:
        self._call("DELETE", _path("baselines", name))

    def add_testset(self, name: str, path: str | Path, *, lang: str, human_dir: str | None = None) -> Testset:
        self.status()
        with _zipped(Path(path)) as archive:
            sent = self._call("PUT", _path("testsets", name), archive, lang=lang, human_dir=human_dir)
        return Testset.model_validate_json(sent.content)

    def testset(self, name: str) -> Testset:
        return Testset.model_validate_json(self._call("GET", _path("testsets", name)).content)

    def testsets(self) -> list[Testset]:
        return [Testset(**each) for each in self._call("GET", _path("testsets")).json()]

    def export_testset(self, name: str, folder: str | Path) -> None:
        with tempfile.NamedTemporaryFile(suffix=".zip") as file:
            self._call("GET", _path("testsets", name, "export.zip"), into=Path(file.name))
            with zipfile.ZipFile(file.name) as archive:
                archive.extractall(folder)

    def subset_testset(self, name: str, to: str, size: int, per_speaker: int | None = None) -> Subset:
        made = self._call("POST", _path("testsets", name, "subset"), to=to, size=size, per_speaker=per_speaker)
        return Subset.model_validate_json(made.content)

    def share_testset(self, name: str, shared: bool = True) -> Testset:
        changed = self._call("PUT" if shared else "DELETE", _path("testsets", name, "shared"))
        return Testset.model_validate_json(changed.content)

    def delete_testset(self, name: str) -> None:
        self._call("DELETE", _path("testsets", name))

    def add_ratings(self, path: str | Path, job_ids: list[str]) -> StoredStudy:
        """Attach a ratings CSV to finished jobs."""
        sent = self._call("POST", _path("studies"), Path(path), jobs=",".join(job_ids))
        return StoredStudy.model_validate_json(sent.content)

    def status(self) -> ServiceStatus:
        return ServiceStatus.model_validate_json(self._call("GET", _path("status")).content)


def _error(response: httpx.Response) -> ServiceError:
    if response.headers.get("content-type") == "application/problem+json":
        problem = Problem.model_validate_json(response.content)
        return ServiceError(problem.detail, problem.status, problem.problems)
    return ServiceError(
        f"{response.url} answered {response.status_code} {response.reason_phrase}.", response.status_code
    )
