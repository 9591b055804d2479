"""Baselines, comparison and the gate, through the command line."""

import csv
import json
import re
import shlex
import socket
import subprocess
import sys
from base64 import b64encode
from xml.etree import ElementTree

import pytest

from support.server import SAMPLES, sample_batch, zipped
from ttsjudge.client import Client
from ttsjudge.errors import ServiceError

FAST = ("--lang", "en", "--judges", "whisper-tiny", "--metrics", "wer,sim")
OPTIONS = {"judges": "whisper-tiny", "metrics": "wer,sim"}


@pytest.fixture(scope="module")
def main(server):
    run = server.cli("submit", SAMPLES / "baseline", *FAST, "--system", "main", "--json")
    assert run.returncode == 0, run.stderr
    job = json.loads(run.stdout)
    assert server.cli("baseline", "set", "main", job["id"]).returncode == 0
    return job


@pytest.fixture(scope="module")
def worse(server, main, tmp_path_factory):
    out = tmp_path_factory.mktemp("out")
    outputs = [part for suffix in ("md", "xml", "json", "csv", "html") for part in ("-o", out / f"report.{suffix}")]
    return server.cli("submit", SAMPLES / "candidate", *FAST, "--baseline", "main", *outputs), out


def test_a_worse_system_fails_and_every_format_says_why(worse, main):
    run, out = worse
    assert run.returncode == 1, run.stderr
    assert "FAILED" in run.stdout and "SIM is worse than the baseline" in run.stdout
    report = json.loads((out / "report.json").read_text())["report"]
    change = report["comparison"]["metrics"]["sim"]
    assert change["baseline"] == pytest.approx(main["report"]["metrics"]["sim"]["value"])
    assert change["verdict"] == "worse" and change["difference"]["ci"][1] < 0 < change["detectable"]
    assert "Failed" in (out / "report.md").read_text() and "| SIM |" in (out / "report.md").read_text()
    cases = {case.get("name"): len(case) for case in ElementTree.parse(out / "report.xml").iter("testcase")}
    assert cases["sim is no worse than the baseline"] == 1 and cases["every row is scored"] == 0
    assert len(list(csv.DictReader((out / "report.csv").open()))) == 18
    assert b64encode((SAMPLES / "candidate/wavs/john-3.ogg").read_bytes()) in (out / "report.html").read_bytes()


def test_the_same_system_passes(server, main):
    run = server.cli("submit", SAMPLES / "baseline", *FAST, "--baseline", "main")
    assert run.returncode == 0 and "PASSED" in run.stdout and "no clear change" in run.stdout


def test_margins_forgive_and_limits_bind(server, worse):
    def gate(**rules):
        return server.score(SAMPLES / "candidate", baseline="main", **OPTIONS, **rules)["report"]["gate"]

    assert gate(margin="0.9,sim:0.5")["passed"]
    [reason] = gate(margin="0.9,sim:0.5", limits="wer:1%,sim:0.1")["reasons"]
    assert "above the limit of 1.00%" in reason
    assert "no such value" in gate(margin="0.9,sim:0.5", limits="mos:3")["reasons"][0]


def test_any_two_jobs_compare(server, worse):
    candidate = json.loads((worse[1] / "report.json").read_text())
    assert (
        json.loads(server.cli("compare", candidate["id"], "main", "--json").stdout) == candidate["report"]["comparison"]
    )
    assert "better" in server.cli("compare", "main", candidate["id"]).stdout
    part = server.score(sample_batch(7), baseline="main", **OPTIONS)["report"]["comparison"]
    assert part["shared_rows"] == 7 and "shared rows" in part["notes"][0]


def test_other_texts_are_refused(server, main):
    files = sample_batch(2)
    response = server.post(files | {"meta.lst": files["meta.lst"].replace("blue", "red")}, baseline="main", **OPTIONS)
    assert response.status_code == 409
    assert response.json()["problems"] == ["The text of ljspeech-1 differs."]


def test_another_signature_is_refused_with_a_remedy_that_works(server, main):
    submit = ("submit", SAMPLES / "baseline", "--lang", "en", "--metrics", "sim", "--protocol", "f5-tts", "--baseline")
    refused = server.cli(*submit, "main")
    assert refused.returncode == 2
    assert "protocol is f5-tts.v1 here and default.v1 in the baseline" in refused.stderr
    rescored = server.cli(*shlex.split(re.search("`ttsjudge (.*?)`", refused.stderr)[1]), "--json")
    assert server.cli(*submit, json.loads(rescored.stdout)["id"]).returncode == 0


def test_exit_statuses(server, main, tmp_path):
    files = sample_batch(2)
    del files["wavs/ljspeech-2.ogg"]
    (incomplete := tmp_path / "incomplete.zip").write_bytes(zipped(files))
    assert server.cli("submit", incomplete, *FAST).returncode == 1
    assert server.cli("submit", tmp_path / "nowhere", *FAST).returncode == 2
    assert server.cli("submit", SAMPLES / "README.md", *FAST).returncode == 2
    assert server.cli("submit", incomplete, *FAST, "--baseline", "unset").returncode == 2
    assert server.cli("submit", incomplete, *FAST, "--token", "wrong").returncode == 2
    assert server.cli("delete", main["id"]).returncode == 2, "a baseline cannot be deleted by accident"
    assert main["id"] in server.cli("jobs", "--system", "main").stdout


def test_no_server_is_server_trouble(server):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        run = server.cli("submit", SAMPLES / "baseline", *FAST, "--url", f"http://127.0.0.1:{closed.getsockname()[1]}")
    assert run.returncode == 3 and "Cannot reach" in run.stderr


def test_users_text_stays_text(server):
    text = '=HYPERLINK("x") <img src=x> [a](b) @all `tick` a|b'
    files = {"m.jsonl": json.dumps({"utt": "-u1", "text": text}), "-u1.ogg": SAMPLES / "baseline/wavs/john-1.ogg"}
    job = server.score(files, system="<b>\"&'[red]`", limits="wer:0", **OPTIONS)

    def get(name):
        return server.http.get(f"/v1/jobs/{job['id']}/{name}").text

    [row] = csv.DictReader(get("clips.csv").splitlines())
    assert (row["utt"], row["text"]) == ("'-u1", f"'{text}")
    assert f"| ` -u1 ` | `` {text.replace('|', '¦')} `` |" in get("report.md")
    assert ElementTree.fromstring(get("junit.xml").encode())[0].get("name") == "ttsjudge <b>\"&'[red]`"
    assert "(<b>\"&'[red]`)" in server.cli("report", job["id"], PYTHONIOENCODING="ascii").stdout


def test_the_client_can_be_imported_and_is_light(server, main):
    with Client(server.url, server.token) as client:
        job = client.wait(client.submit(SAMPLES / "baseline", lang="en", **OPTIONS).id)
        assert job.report.metrics["wer"].value == main["report"]["metrics"]["wer"]["value"]
        assert len(list(client.clips(job.id))) == 18
        client.delete(job.id)
        with pytest.raises(ServiceError) as refusal:
            client.job(job.id)
    assert refusal.value.status == 404
    loaded = "import sys, ttsjudge.cli.main; print({'httpx', 'pydantic', 'numpy'} & sys.modules.keys())"
    assert subprocess.run([sys.executable, "-c", loaded], capture_output=True, text=True).stdout == "set()\n"
