"""A full disk, and uploads that never finish."""

import os
import socket
import subprocess
from contextlib import suppress

import httpx
import pytest

from support.faults import FaultyServer, batch, outcome, undisturbed
from support.server import until, zipped

DISK_BYTES = 16 << 20


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """Its data folder is a small disk of its own, where the tests may mount one."""
    folder = tmp_path_factory.mktemp("disk")
    data = folder / "data"
    data.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={DISK_BYTES}", "tmpfs", data], capture_output=True)
    try:
        with FaultyServer(folder) as running:
            yield running
    finally:
        if data.is_mount():
            subprocess.run(["umount", data], check=True)


@pytest.fixture
def small_disk(service):
    if not service.data_dir.is_mount():
        pytest.skip("mounting a tmpfs is not allowed")


def stored(service):
    files = {path for name in ("incoming", "audio") for path in (service.data_dir / name).rglob("*") if path.is_file()}
    return files, len(service.http.get("/v1/jobs").json()["items"])


def incoming(service):
    return list((service.data_dir / "incoming").iterdir())


def start_upload(service):
    url = httpx.URL(service.url)
    connection = socket.create_connection((url.host, url.port), timeout=100)
    head = f"POST /v1/jobs?lang=en HTTP/1.1\r\nHost: {url.host}\r\nAuthorization: Bearer {service.token}\r\n"
    connection.sendall(f"{head}Content-Length: 4000000\r\n\r\n".encode() + bytes(2_000_000))
    return connection


def test_client_drops_mid_upload(service):
    before = stored(service)
    with start_upload(service):
        until(lambda: any(path.stat().st_size for path in service.data_dir.glob("incoming/*/upload")))
    until(lambda: not incoming(service))
    assert stored(service) == before


def test_client_falls_silent_mid_upload(service):
    before = stored(service)
    with service.fault("silence_seconds", 0.5):
        service.tick()
        with start_upload(service) as connection:
            assert connection.recv(12, socket.MSG_WAITALL) == b"HTTP/1.1 400"
    service.tick()
    assert stored(service) == before


@pytest.mark.parametrize("way", ["announced", "streamed", "unpacked"])
def test_upload_that_does_not_fit(way, service, small_disk):
    before = stored(service)
    body = zipped(batch(way, rows=32 if way == "unpacked" else 64, seconds=10))
    response = service.http.post("/v1/jobs?lang=en&metrics=sim", content=iter([body]) if way == "streamed" else body)
    assert response.status_code == 507
    assert "disk is full" in response.json()["detail"]
    assert stored(service) == before


def test_disk_fills_under_a_running_job(service, small_disk, server):
    files, ballast = batch("ballast", rows=24), service.data_dir / "ballast"
    with service.gate(after=1):
        job = service.submit(files)
        service.held()
        with suppress(OSError), ballast.open("wb", buffering=0) as file:
            while True:
                file.write(os.urandom(1 << 16))
        service.waiting(job, "disk is full")
        assert service.post(batch("refused", rows=2), metrics="sim").status_code == 507
    until(lambda: service.events("waiting for the database") or service.job(job)["status"] == "done")
    ballast.unlink()
    assert outcome(service, job) == undisturbed(server, files)
