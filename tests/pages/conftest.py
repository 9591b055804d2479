import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from support.server import QUICK, sample_batch
from ttsjudge.settings import Settings
from ttsjudge.store import Store

ROWS = ["ljspeech-1", "ljspeech-2", "john-3"]
NO_NETWORK = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session, since Playwright keeps an event loop running in this thread."""
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not installed")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", *NO_NETWORK])


@pytest.fixture(scope="session")
def token(server):
    return server.new_token("pages")


@pytest.fixture(scope="session")
def api(server, token):
    return server.client(token)


@pytest.fixture(scope="session")
def store(server):
    """For states that no request can bring about without touching other tests' jobs."""
    return Store(Settings(data_dir=server.data_dir))


@pytest.fixture(scope="session")
def baseline(server, api):
    return server.score(sample_batch(ROWS), api, system="clean", **QUICK)["id"]


@pytest.fixture(scope="session")
def candidate(server, api, baseline):
    options = {"system": "rough", "baseline": baseline, "limits": "wer:0.1"}
    return server.score(sample_batch(ROWS, "candidate"), api, **options, **QUICK)["id"]


@pytest.fixture
def visitor(browser, server):
    """A page with no session. A script's error or a breach of the content policy fails the test."""
    faults = []
    with browser.new_context(base_url=server.url) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda m: m.type == "error" and "status of 4" not in m.text and faults.append(m.text))
        yield page
    assert not faults


@pytest.fixture
def page(visitor, server, token):
    visitor.request.post("/sign-in", form={"token": token}, headers={"Origin": server.url}, max_redirects=0)
    return visitor
