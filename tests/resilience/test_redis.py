"""Redis may vanish at any time, and the workers stay warm through it."""

import shutil
import subprocess
import tempfile
from contextlib import contextmanager

import pytest

from support.faults import FaultyServer, batch, outcome, undisturbed


@contextmanager
def redis_server(folder):
    options = ["--port", "0", "--unixsocket", f"{folder}/redis.sock", "--save", "", "--dir", folder]
    with subprocess.Popen(["redis-server", *options], stdout=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.kill()


def never_reloaded(service):
    return len(service.events("judge warm")) == len(service.events("worker ready")) == 1


@pytest.mark.skipif(not shutil.which("redis-server"), reason="redis-server is not installed")
def test_redis_is_down_at_submission_and_then_restarts_empty(server, tmp_path):
    files = batch("redis")
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as folder,
        FaultyServer(tmp_path, redis_url=f"unix://{folder}/redis.sock") as service,
    ):
        job = service.submit(files)
        service.waiting(job, "Redis is down")
        with service.gate(after=1), redis_server(folder):
            service.held()
        service.waiting(job, "Redis is down")
        with redis_server(folder):
            assert outcome(service, job) == undisturbed(server, files)
        assert never_reloaded(service)


def test_private_redis_is_killed(server, tmp_path):
    first, second = batch("private-1"), batch("private-2")
    with FaultyServer(tmp_path) as service:
        with service.gate(after=1):
            running = service.submit(first)
            service.held()
            service.kill("redis")
            fresh = service.submit(second)
        assert outcome(service, running) == undisturbed(server, first)
        assert outcome(service, fresh) == undisturbed(server, second)
        assert never_reloaded(service)
