"""PostgreSQL, Redis and S3 for tests: real servers, on loopback or Unix sockets."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import boto3
import psycopg
import pytest
from moto.server import ThreadedMotoServer

from support.server import until


def program(name, folders=()):
    """Its path. Without it the test is skipped, or in CI fails."""
    found = shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ["PATH"]]))
    return found or (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")


def postgres_program(name):
    return program(name, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def running(command, log, stop=signal.SIGTERM, **options):
    with Path(log).open("a") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, **options)
    try:
        yield process
    finally:
        process.send_signal(stop)
        process.wait(150)


@contextmanager
def postgres():
    """Yields a function that makes an empty database and returns its URL."""
    initdb, server = postgres_program("initdb"), postgres_program("postgres")
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # A socket's path must be short.
        options = {"cwd": folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            options["user"] = "nobody"
            shutil.chown(folder, "nobody")
        made = [initdb, "-D", "data", "-U", "ttsjudge", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]
        subprocess.run(made, check=True, capture_output=True, **options)
        command, log = [server, "-D", "data", "-F", "-h", "", "-k", folder], Path(folder, "log")

        def url(name):
            return f"postgresql://ttsjudge@/{name}?host={folder}"

        def new_database():
            name = f"db{uuid4().hex}"
            with psycopg.connect(url("postgres"), autocommit=True) as connection:
                connection.execute(f"CREATE DATABASE {name}")
            return url(name)

        with running(command, log, signal.SIGINT, **options):
            until(lambda: "ready to accept connections" in log.read_text())
            yield new_database


@contextmanager
def redis():
    """Yields its URL."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        path = Path(folder, "redis.sock")
        command = [program("redis-server"), "--port", "0", "--unixsocket", path, "--save", ""]
        with running(command, Path(folder, "log"), cwd=folder):
            until(path.exists)
            yield f"unix://{path}"


@contextmanager
def s3(name):
    """Yields a new bucket, and the variables that reach it. With keys and an endpoint, no client looks elsewhere."""
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    try:
        endpoint = "http://{}:{}".format(*server.get_host_and_port())
        bucket = boto3.Session("dummy", "dummy", region_name="us-east-1").resource("s3", endpoint_url=endpoint)
        keys = {"AWS_ACCESS_KEY_ID": "dummy", "AWS_SECRET_ACCESS_KEY": "dummy", "AWS_REGION": "us-east-1"}
        yield bucket.create_bucket(Bucket=name), keys | {"AWS_ENDPOINT_URL": endpoint, "AWS_ALLOW_HTTP": "true"}
    finally:
        server.stop()
