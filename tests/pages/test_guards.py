import httpx
import pytest

from support.server import SAMPLES


def sign_in(server, token, headers=None, **form):
    http = httpx.Client(base_url=server.url, headers={"Origin": server.url} | (headers or {}))
    return http, http.post("/sign-in", data={"token": token} | form)


@pytest.fixture
def session(server, token):
    return sign_in(server, token)[0]


def test_the_cookie_is_for_the_pages_alone(server, token):
    http, response = sign_in(server, token)
    cookie = response.headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie
    assert "Secure" not in cookie and token not in cookie
    assert "default-src 'none'" in http.get("/").headers["content-security-policy"]
    assert http.get("/v1/jobs").status_code == 401
    paths = http.get("/openapi.json").json()["paths"]
    assert {path for path in paths if not path.startswith("/v1/")} == {"/healthz", "/readyz", "/metrics"}
    behind_tls = {"Origin": server.url.replace("http", "https")}
    assert "Secure" in sign_in(server, token, behind_tls)[1].headers["set-cookie"]


def test_signing_out_ends_the_session_on_the_server(server, session):
    copy = httpx.Client(base_url=server.url, cookies=dict(session.cookies))
    assert copy.get("/status").status_code == 200
    session.post("/sign-out")
    assert copy.get("/status").status_code == 401


@pytest.mark.parametrize("back", ["//x.invalid", "/\\x.invalid", "/\t/x.invalid", "https://x.invalid", "/\r\nA: b"])
def test_signing_in_never_leads_elsewhere(server, token, back):
    assert sign_in(server, token, back=back)[1].headers["location"] == "/"


@pytest.mark.parametrize(
    "headers", [{"Origin": "http://x.invalid"}, {"Origin": "null"}, {"Origin": ""}, {"Sec-Fetch-Site": "same-site"}]
)
def test_cross_site_posts_are_refused(session, token, baseline, headers):
    actions = [f"/jobs/{baseline}/{action}" for action in ("cancel", "delete", "baseline")]
    for path in ["/sign-in", "/sign-out", "/upload?lang=en", "/upload/check?lang=en", *actions]:
        assert session.post(path, data={"token": token, "name": "x"}, headers=headers).status_code == 403


def test_a_large_form_is_refused(server):
    assert sign_in(server, "x" * 10_000)[1].status_code == 413


def test_another_team_sees_nothing(server, store, api, baseline):
    study = api.post("/v1/studies", params={"jobs": baseline}, content="rater,utt,score\nr,john-3,4").json()["id"]
    other, _ = sign_in(server, store.tokens.create("strangers"))
    stranger = httpx.Client(base_url=server.url, headers={"Origin": server.url})
    job = f"/jobs/{baseline}"
    downloads = [f"{job}/download/{n}" for n in ("report.html", "report.json", "report.md", "junit.xml", "clips.csv")]
    paths = [job, f"{job}/progress", f"{job}/audio?utt=john-3", f"/rankings/{baseline}", f"/studies/{study}"]
    for http, status in ((other, 404), (stranger, 401)):
        for path in [*paths, "/history?system=clean", *downloads]:
            assert http.get(path).status_code == status, path
        for action in ("cancel", "delete", "baseline"):
            assert http.post(f"{job}/{action}", data={"name": "x"}).status_code == status
    assert baseline not in other.get("/").text + other.get("/rankings").text
    assert server.http.get(f"/v1{job}/report.html").status_code == 404
    api.delete(f"/v1/studies/{study}")


def test_audio_is_served_in_ranges(session, baseline):
    data = (SAMPLES / "baseline" / "wavs" / "john-3.ogg").read_bytes()
    for asked, status, part in [
        ("bytes=10-19", 206, data[10:20]),
        ("bytes=100-", 206, data[100:]),
        ("bytes=-5", 206, data[-5:]),
        ("bytes=0-99999999", 206, data),
        (f"bytes={len(data)}-", 416, b""),
        ("bytes=0-1,5-6", 200, data),
    ]:
        response = session.get(f"/jobs/{baseline}/audio?utt=john-3", headers={"Range": asked})
        assert (response.status_code, response.content) == (status, part)


def test_an_uploaded_page_is_never_served_as_one(server, api, session):
    job = server.score({"meta.lst": "u|A", "u.wav": "<html><script>alert(1)</script>"}, api, metrics="mos")
    headers = session.get(f"/jobs/{job['id']}/audio?utt=u").headers
    assert (headers["content-type"], headers["x-content-type-options"]) == ("application/octet-stream", "nosniff")
    assert "Failed" in session.get(f"/jobs/{job['id']}").text


def test_errors_are_pages_for_browsers_and_problems_for_the_api(session):
    for path, kind in [("/nowhere", "html"), ("/jobs/none", "html"), ("/?offset=x", "html"), ("/v1/nowhere", "json")]:
        response = session.get(path, headers={"Accept": "text/html"})
        assert response.is_client_error and kind in response.headers["content-type"]
