"""The compose files, and their commands and variables run as plain processes. No image is built."""

import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from support import infra
from support.infra_stored import ROOT
from support.server import sample_batch, until, zipped

CPU = ("docker-compose.yml", "docker-compose.cpu.yml")
OUTSIDE = {name: value for name, value in os.environ.items() if not name.startswith("TTSJUDGE_")}


def services(folder, *files, dot_env=""):
    if not (compose := shutil.which("docker-compose")):
        pytest.skip("docker-compose is not installed")
    (folder / ".env").write_text(dot_env)
    options = [part for file in files for part in ("-f", shutil.copy(ROOT / file, folder))]
    return json.loads(subprocess.check_output([compose, *options, "config", "--format", "json"], env=OUTSIDE))[
        "services"
    ]


def test_the_default_install_is_closed_and_has_every_gpu(tmp_path):
    found = services(tmp_path, "docker-compose.yml")
    assert found.keys() == {"api", "worker", "redis"}
    assert [(name, port["host_ip"]) for name in found for port in found[name].get("ports", [])] == [
        ("api", "127.0.0.1")
    ]
    assert all(service["healthcheck"]["test"] for service in found.values())
    assert found["worker"]["deploy"]["resources"]["reservations"]["devices"][0]["count"] == -1
    assert "deploy" not in services(tmp_path, *CPU)["worker"]
    stages = (ROOT / "docker" / "Dockerfile").read_text().split("\nFROM ")
    for name in ("api", "worker"):
        (stage,) = [each for each in stages if each.startswith(f"base AS {found[name]['build']['target']}\n")]
        assert "\nUSER ttsjudge\n" in stage
        assert f"CMD {json.dumps(found[name]['command'])}" in stage
        volumes = {volume["target"] for volume in found[name]["volumes"]}
        assert {found[name]["environment"][each] for each in ("TTSJUDGE_DATA_DIR", "HF_HOME")} <= volumes


def test_the_same_commands_score_a_batch_and_can_be_watched(tmp_path):
    found = services(tmp_path, *CPU, dot_env="TTSJUDGE_LITE=1\nTTSJUDGE_WARM=ge2e\n")
    infra.program("redis-server")
    port, data = str(infra.free_port()), tmp_path / "data"
    # What Docker would supply: the volumes, the name `redis`, and a free port.
    local = {"/data": str(data), "/weights": OUTSIDE.get("HF_HOME", str(Path.home() / ".cache" / "huggingface"))}
    local |= {"redis://redis:6379/0": f"redis://127.0.0.1:{port}/0", "8000": "0"}
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{OUTSIDE['PATH']}"}

    def env(name):
        return OUTSIDE | path | {key: local.get(v, v) for key, v in found[name].get("environment", {}).items()}

    def inside(name, *command):
        return subprocess.run(command, env=env(name), capture_output=True, text=True)

    def healthy(name):
        ours = ["-p", port] if name == "redis" else []
        program, *rest = found[name]["healthcheck"]["test"][1:]
        return inside(name, program, *ours, *rest).returncode == 0

    with ExitStack() as stack:
        processes = {}
        for name in ("redis", "api", "worker"):
            assert not healthy(name)
            command = found[name]["command"] + (["--port", port, "--bind", "127.0.0.1"] if name == "redis" else [])
            running = infra.running(command, tmp_path / f"{name}.log", env=env(name), cwd=tmp_path)
            processes[name] = stack.enter_context(running)
            if name == "worker":
                until(lambda: "worker ready" in (tmp_path / "worker.log").read_text(), 300)
            until(lambda name=name: healthy(name))
        url, token = ((data / note).read_text().strip() for note in ("url", "token"))
        http = httpx.Client(base_url=url, headers={"Authorization": f"Bearer {token}"}, timeout=320)
        jobs = []
        for _ in range(2):
            jobs.append(http.post("/v1/jobs?lang=en&metrics=sim", content=zipped(sample_batch(2))).json()["id"])
            assert http.get(f"/v1/jobs/{jobs[-1]}?wait=300").json()["report"]["metrics"]["sim"]["n"] == 2
        http.get(f"/v1/jobs/{jobs[0]}?token={token}&wait=x")
        with socket.create_connection(("127.0.0.1", httpx.URL(url).port)) as connection:  # Uvicorn logs this itself.
            connection.sendall(b"not HTTP\r\n\r\n")
            assert b"400" in connection.recv(100)

        def scraped():
            families = text_string_to_metric_families(httpx.get(f"{url}/metrics").text)
            return {(s.name.removeprefix("ttsjudge_"), s.labels.get("judge")): s for f in families for s in f.samples}

        until(lambda: ("judge_clips_total", "ge2e") in scraped())
        value = {key: sample.value for key, sample in scraped().items()}
        assert value["judge_clips_total", "ge2e"] == 3
        assert value["judge_seconds_total", "ge2e"] > 0
        assert value["cache_hits_total", None] > value["cache_misses_total", None] > 0
        assert value["mean_wait_seconds", None] > 0
        assert value["queued_clips", None] == value["gpu_memory_bytes", None] == 0
        assert value["warm_workers", None] == value["redis_up", None] == 1
        assert "ge2e" in inside("api", "ttsjudge", "status").stdout

        processes["worker"].terminate()
        assert processes["worker"].wait(150) == 0
        assert not healthy("worker")
        http.post("/v1/jobs?lang=en&metrics=sim", content=zipped(sample_batch(["cori-1"]))).raise_for_status()
        assert scraped()["queued_clips", None].value == 1
        assert scraped()["oldest_wait_seconds", None].value > 0
    assert processes["api"].returncode == 0
    for name in ("api", "worker"):
        log = (tmp_path / f"{name}.log").read_text()
        assert token not in log
        assert jobs[0] in {json.loads(line).get("job") for line in log.splitlines()}
