"""Tokens, and what one team can learn of another. Routes come from the OpenAPI document, so new ones are covered."""

import http.client
import select
import socket
import stat

import httpx
import pytest

from support.infra_stored import StoredServer, audio_files, refused
from support.server import SAMPLES, Server, sample_batch, zipped

RATINGS = "rater,utt,score\nsimulated,john-1,4\n"
CLIPS = {"john-1.ogg": SAMPLES / "baseline/wavs/john-1.ogg"}


@pytest.fixture(scope="module")
def owner(tmp_path_factory):
    with StoredServer(tmp_path_factory.mktemp("teams")) as server:
        yield server


@pytest.fixture(scope="module")
def stranger(owner):
    return owner.client(owner.new_token("strangers"))


@pytest.fixture(scope="module")
def calls(owner):
    """Each /v1 route as (method, template, a URL that names the owner's things)."""
    job, found = owner.ids["job"], []
    values = {"job_id": job, "job": job, "jobs": job, "candidate": job, "baseline": "main", "lang": "en"}
    values |= {"study_id": owner.ids["study"], "utt": "john-1", "to": "small", "size": 1}
    for template, methods in owner.http.get("/openapi.json").json()["paths"].items():
        values["name"] = "john" if "testsets" in template else "main"
        for method, operation in methods.items() if template.startswith("/v1") else ():
            needed = [p["name"] for p in operation.get("parameters", []) if p["in"] == "query" and p.get("required")]
            url = httpx.URL(template.format(**values), params={name: values[name] for name in needed})
            found.append((method.upper(), template, str(url)))
    assert len(found) > 25
    return found


def test_every_route_needs_a_token_before_its_body(owner, calls):
    for method, _, url in calls:
        for token in (None, "ttsj_00000000_wrong"):
            connection = http.client.HTTPConnection(owner.url.removeprefix("http://"), timeout=60)
            headers = {"Content-Length": "1000000", "Content-Type": "multipart/form-data; boundary=x"}
            connection.request(method, url, headers=headers | ({"Authorization": f"Bearer {token}"} if token else {}))
            response = connection.getresponse()  # The body is never sent.
            assert (response.status, response.headers["WWW-Authenticate"]) == (401, "Bearer"), (method, url)
            connection.close()


def test_another_teams_things_do_not_exist(owner, stranger, calls):
    making = {("POST", "/v1/jobs"), ("PUT", "/v1/testsets/{name}")}
    for method, template, url in calls:
        if method == "GET":
            owner.http.get(url).raise_for_status()
        if (method, template) in making:
            continue
        response = stranger.request(method, url, content=RATINGS if method == "POST" else None)
        if url == template:
            assert response.status_code == 200
            assert not any(word in response.text for word in [*owner.ids.values(), "john", '"main"']), url
            continue
        refused(response, 404)
        if "testsets" in url:
            assert stranger.request(method, url.replace("john", "default:john")).status_code in (404, 422)
    for path, answer in owner.expected["json"].items():
        assert len(owner.http.get(path).raise_for_status().json()) >= len(answer)


def test_nor_do_they_in_an_option(owner, stranger):
    job, ghost = owner.ids["job"], "0" * 16
    own = owner.submit(sample_batch(1), stranger, metrics="sim")
    for option in ({"baseline": job}, {"baseline": "main"}, {"testset": "john"}, {"testset": "default:john@1"}):
        refused(owner.post(CLIPS, stranger, **option), 404)
    refused(stranger.post(f"/v1/jobs/{own}/rescore?baseline={job}"), 404)
    assert stranger.get(f"/v1/studies?job={job}").json() == []
    assert stranger.get("/v1/jobs?testset=john").json()["items"] == []
    for url in ("/v1/jobs/{}", "/v1/compare?candidate={0}&baseline={0}"):
        assert stranger.get(url.format(job)).text.replace(job, ghost) == stranger.get(url.format(ghost)).text
    stranger.delete(f"/v1/jobs/{own}").raise_for_status()


def test_idempotency_keys_are_each_teams_own(owner, stranger):
    jobs = [owner.post(sample_batch(1), team, {"Idempotency-Key": "1"}).json()["id"] for team in (owner.http, stranger)]
    assert jobs[0] != jobs[1]
    owner.http.delete(f"/v1/jobs/{jobs[0]}").raise_for_status()
    stranger.get(f"/v1/jobs/{jobs[1]}/audio?utt=ljspeech-1").raise_for_status()
    stranger.delete(f"/v1/jobs/{jobs[1]}").raise_for_status()


def test_a_shared_test_set_can_be_used_but_not_changed(owner, stranger):
    def add(rows):
        owner.http.put("/v1/testsets/open?lang=en", content=zipped(sample_batch(rows))).raise_for_status()

    add(["john-1"])
    owner.http.put("/v1/testsets/open/shared").raise_for_status()
    add(["john-1", "john-2"])
    assert [(each["name"], each["version"]) for each in stranger.get("/v1/testsets").json()] == [("default:open", 1)]
    refused(stranger.get("/v1/testsets/default:open@2"), 404)
    stranger.get("/v1/testsets/default:open/export.zip").raise_for_status()
    job = owner.submit(CLIPS, stranger, testset="default:open")
    for path in ("open", "open/shared", "default:open", "default:open/shared"):
        assert stranger.delete(f"/v1/testsets/{path}").status_code in (404, 422)
    refused(owner.http.get(f"/v1/jobs/{job}"), 404)

    owner.http.delete("/v1/testsets/open/shared").raise_for_status()
    refused(stranger.get("/v1/testsets/default:open/export.zip"), 404)
    owner.http.delete("/v1/testsets/open").raise_for_status()
    stranger.get(f"/v1/jobs/{job}/audio?utt=john-1&slot=human").raise_for_status()
    stranger.delete(f"/v1/jobs/{job}").raise_for_status()


def test_a_request_names_no_path_url_or_model_of_its_own(owner):
    outside, before = SAMPLES / "baseline/wavs/cori-6.ogg", audio_files(owner)
    stored = next((owner.data_dir / "audio").glob("*/*"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/a.ogg"
        for place in (outside, f"../../../../../../../..{outside}", f"file://{outside}", url, stored, stored.name):
            refused(owner.post(CLIPS | {"meta.lst": f"john-1|Hello.|{place}|Some words."}), 422)
        for name in (outside.parent, url, "openai/whisper-tiny"):
            assert "There is no judge" in refused(owner.post(sample_batch(1), judges=str(name)), 422)
            refused(owner.post(sample_batch(1), audio_dir=str(name)), 422)
        assert select.select([listener], [], [], 0)[0] == []
    assert audio_files(owner) == before


def test_tokens_are_private_hashed_listed_and_revoked(tmp_path):
    (tmp_path / "data").mkdir(0o755)
    with Server(tmp_path, workers=0) as server:
        server.http.get("/v1/jobs").raise_for_status()  # The log exists only while a connection is open.
        for name in ("token", "ttsjudge.db", "ttsjudge.db-wal", "audio"):
            assert not (server.data_dir / name).stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO), name
        token = server.new_token("blue")
        _, token_id, secret = token.split("_", 2)
        assert server.client(token).get("/v1/status").json()["team"] == "blue"
        listing = server.cli("token", "list").stdout
        assert token_id in listing
        assert "blue" in listing
        assert server.cli("token", "revoke", token).returncode == 0
        assert "revoked" in refused(server.client(token).get("/v1/status"), 401)
        server.http.get("/v1/status").raise_for_status()
        kept = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
        assert secret.encode() not in kept + listing.encode()
