import os
import re
import signal
from contextlib import contextmanager

from playwright.sync_api import expect

from support.server import QUICK, sample_batch, zipped


@contextmanager
def worker_paused(server):
    """A job then waits, unless it is all cached: hence the unusual languages below."""
    os.kill(pid := server.pid("worker-0"), signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def upload(page, files, **fields):
    page.goto("/upload")
    page.set_input_files("#file", {"name": "batch.zip", "mimeType": "application/zip", "buffer": zipped(files)})
    page.get_by_text("More options").click()
    for name, value in fields.items():
        page.fill(f"[name={name}]", value)
    page.get_by_role("button", name="Score this batch").click()


def test_signing_in_leads_back_to_the_link_that_was_opened(visitor, token, baseline):
    visitor.goto(f"/jobs/{baseline}")
    for attempt, then in (("wrong", "unknown or revoked"), (token, "Passed")):
        visitor.get_by_label("Token").fill(attempt)
        visitor.get_by_role("button", name="Sign in").click()
        expect(visitor.locator("main")).to_contain_text(then)
    assert visitor.evaluate("() => document.cookie") == ""
    visitor.get_by_role("button", name="Sign out").click()
    expect(visitor.locator("h1")).to_have_text("Sign in")


def test_upload_and_watch(page, server, baseline):
    with worker_paused(server):
        upload(page, sample_batch(["cori-2"], "candidate"), system="watched", lang="de", **QUICK)
        expect(page.locator("[data-live]")).to_contain_text("0 of 1 clip")
    expect(page.locator("#verdict")).to_contain_text("Passed")
    expect(page.locator(".utt")).to_have_text(["cori-2"])


def test_a_refused_upload_lists_every_problem(page, server, api):
    files = sample_batch(1) | {"meta.lst": "ljspeech-1|p|<b>.wav|A\nljspeech-1|p|<i>.wav|B\nthird\n"}
    problems = server.post(files, api).json()["problems"]
    assert len(problems) > 1
    upload(page, files)
    expect(page.locator("#refusal li")).to_have_text(problems)
    upload(page, files, judges="nobody")
    expect(page.locator("#refusal")).to_contain_text("There is no judge 'nobody'")


def test_jobs_are_followed_cancelled_and_deleted(page, server, api, store, baseline):
    page.on("dialog", lambda question: question.accept())
    with worker_paused(server):
        stopped, failed = (server.submit(sample_batch(2, "candidate"), api, lang=x, **QUICK) for x in ("fi", "sv"))
        page.goto("/")
        expect(page.locator(f"[id='{failed}']")).to_contain_text("in the queue")
        store.jobs.end(failed, "failed", "No <b>judge</b>.")
        expect(page.locator(f"[id='{failed}']")).to_contain_text("No <b>judge</b>.")
        page.locator(f"[id='{stopped}']").get_by_role("button", name="Cancel").click()
        expect(page.locator(".verdict")).to_contain_text("Cancelled")
    page.get_by_role("button", name="Delete").click()
    expect(page.locator("h1")).to_have_text("Jobs")
    assert api.get(f"/v1/jobs/{stopped}").status_code == 404
    page.goto(f"/jobs/{failed}")
    expect(page.locator(".verdict")).to_contain_text("No <b>judge</b>.")


def test_compare_download_and_set_as_baseline(page, server, api, baseline, candidate):
    page.goto(f"/jobs/{baseline}")
    page.get_by_text("Compare with…").click()
    page.get_by_label("Another job").select_option(candidate)
    page.get_by_role("button", name="Compare").click()
    expect(page.locator(".change").first).to_contain_text(re.compile(r"^-\d"))
    page.get_by_text("Download", exact=True).click()
    with page.expect_download() as download:
        page.get_by_text("Report as one file").click()
    assert download.value.path().read_bytes() == api.get(f"/v1/jobs/{baseline}/report.html").content
    for link in page.locator("a[href*='/download/']").all():
        assert baseline in page.request.get(link.get_attribute("href")).headers["content-disposition"]
    page.get_by_text("Set as baseline").click()
    page.get_by_label("Baseline name").fill("release-1.0")
    page.get_by_role("button", name="Set", exact=True).click()
    expect(page.locator("h1")).to_contain_text("baseline: release-1.0")
    assert api.get("/v1/baselines/release-1.0").json()["job"] == baseline


def test_history_and_ranking_keep_to_equal_rows_and_signatures(page, server, api, baseline, candidate):
    def rescore(job, **options):
        return server.wait(api.post(f"/v1/jobs/{job}/rescore", params=QUICK | options).json()["id"], api)["id"]

    system = "a/b <i>&"
    rescore(candidate, system=system)
    newest, other_signature = rescore(baseline, system=system), rescore(baseline, system=system, metrics="wer")
    page.goto(f"/rankings/{baseline}")
    expect(page.locator("figure").first.locator(".name")).to_have_text(["clean", system, "rough"])
    assert page.get_by_role("link", name=system).first.get_attribute("href") == f"/jobs/{newest}"
    page.locator("tr", has_text=system).get_by_text("History").click()
    expect(page.locator("h1")).to_have_text(f"History of {system}")
    assert [section.locator("tbody tr").count() for section in page.locator("section").all()] == [1, 2]
    page.get_by_role("link", name="Rankings").click()
    expect(page.locator("tr", has_text="rough")).to_contain_text("3 systems")
    assert page.goto(f"/jobs/{baseline}?against={other_signature}").status == 409
    expect(page.locator("main")).to_contain_text("The signatures differ")


def test_a_study_is_linked_from_its_jobs(page, server, api, baseline, candidate):
    simulated = [
        f"r{rater},{utt},{system},{score + (rater + i) % 2}"
        for rater in range(3)
        for i, utt in enumerate(server.clips(baseline, api))
        for system, score in (("clean", 4), ("rough", 2))
    ]
    ratings = "\n".join(["rater,utt,system,score", *simulated])
    study = api.post("/v1/studies", params={"jobs": f"{baseline},{candidate}"}, content=ratings).json()
    page.goto(f"/jobs/{candidate}")
    page.get_by_text("18 ratings by 3 raters").click()
    expect(page.locator(".intervals .name")).to_have_text(["clean", "rough"])
    assert page.locator(".point").count() == sum(len(each["points"]) for each in study["agreement"]) > 0


def test_a_study_shows_preferences_and_screening(page, server, api, baseline, candidate):
    simulated = [
        f"r{rater},{utt},{rest}"
        for rater in range(6)
        for i, utt in enumerate(server.clips(baseline, api))
        for rest in (
            f"rough,clean,ab,{'clean' if rater else 'rough'}",
            f"rough,clean,cmos,{-1 - (rater + i) % 2}",
            f"clean,,mushra,{80 + rater + i}",
            f"rough,,mushra,{30 + 5 * rater}",
            f"reference,,mushra,{100 if rater else 50}",
        )
    ]
    ratings = "\n".join(["rater,utt,system,other,test,score", *simulated])
    study = api.post("/v1/studies", params={"jobs": f"{baseline},{candidate}"}, content=ratings).json()
    page.goto(f"/studies/{study['id']}")
    expect(page.get_by_text("Screened out by the hidden reference “reference”: r0.")).to_be_visible()
    expect(page.locator("table").first.get_by_role("row").filter(has_text="A/B")).to_contain_text("16.7%")
    api.delete(f"/v1/studies/{study['id']}").raise_for_status()


def test_status_shows_the_warm_judges(page, baseline):
    page.goto("/status")
    expect(page.locator("#workers")).to_contain_text("whisper-tiny")


def test_the_api_page_needs_no_other_host(visitor, server):
    visitor.route(lambda url: not url.startswith(server.url), lambda route: route.abort())
    visitor.goto("/docs")
    expect(visitor.get_by_text("/v1/jobs/{job_id}/report.html")).to_be_visible()


def test_a_browser_cannot_post_from_another_origin(page, server, api, candidate):
    page.goto("about:blank")
    page.set_content(f'<form method="post" action="{server.url}/jobs/{candidate}/delete"><button>Go</button></form>')
    page.get_by_role("button").click()
    expect(page.locator("h1")).to_contain_text("Forbidden")
    assert server.job(candidate, api)["status"] == "done"
