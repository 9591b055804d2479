import csv
import io
import json
import re

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect

from support.server import QUICK, SAMPLES, sample_batch
from ttsjudge.app.web.sound import SAVED_BYTES
from ttsjudge.metric_table import info
from ttsjudge.metrics.flags import FLAGS

CLIP = SAMPLES / "baseline" / "wavs" / "ljspeech-1.ogg"
SAID = "Please leave the spare key under the blue flower pot."
HOSTILE = """</script></title></body><!--"'><img src=x onerror=alert(1)>`<img>`{{7*7}}"""


@pytest.fixture(params=["live", "saved"])
def open_report(request, page, api, tmp_path):
    def visit(job):
        if request.param == "live":
            page.goto(f"/jobs/{job}")
        else:
            file = tmp_path / "report.html"
            file.write_bytes(api.get(f"/v1/jobs/{job}/report.html").raise_for_status().content)
            page.context.set_offline(True)
            page.goto(file.as_uri())
        return page

    return visit


def table(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0])
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def listen(page, label, clip=0):
    """Plays a file until it has moved, and returns its seconds."""
    page.locator(".clip").nth(clip).get_by_role("button", name=label).click()
    page.wait_for_function("() => document.querySelector('audio').currentTime > 0")
    return page.evaluate("() => document.querySelector('audio').duration")


def test_a_comparison_shows_what_broke(open_report, server, api, candidate):
    report, page = server.job(candidate, api)["report"], open_report(candidate)
    expect(page.locator("#verdict h2")).to_contain_text("Failed")
    expect(page.locator("#verdict li")).to_have_text(report["gate"]["reasons"])
    expect(page.locator(".figure")).to_contain_text(
        [info(name).show(report["metrics"][name]["value"]) for name in ("wer", "sim", "mos")]
    )
    expect(page.locator(".headline").nth(1).locator(".name")).to_have_text(["This job", "Baseline", "Floor"])
    expect(page.locator(".utt")).to_have_text(["john-3", "ljspeech-2", "ljspeech-1"])
    expect(page.locator(".clip").first.locator("ins").first).to_contain_text("garden")
    expect(page.locator(".flags")).to_contain_text(FLAGS["cut_short"])
    page.locator("[data-flag=cut_short]").click()
    expect(page.locator(".utt")).to_have_text(["ljspeech-2"])
    expect(page.locator(".clip del", has_text="morning rush")).to_be_visible()
    page.get_by_role("button", name="Copy").first.click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("() => getSelection().toString()") == report["method"]
    page.set_viewport_size({"width": 360, "height": 800})
    assert page.evaluate("() => document.documentElement.scrollWidth") == 360


def test_each_player_plays_its_own_file_and_can_seek(open_report, candidate):
    page = open_report(candidate)
    files = {
        "Baseline": "baseline/wavs/john-3.ogg",
        "Prompt": "candidate/prompt-wavs/john.ogg",
        "Clip": "candidate/wavs/john-3.ogg",
    }
    for label, file in files.items():
        assert listen(page, label) == pytest.approx(soundfile.info(SAMPLES / file).duration, abs=0.1)
    assert (
        page.evaluate("() => { const a = document.querySelector('audio'); a.currentTime = 5; return a.currentTime }")
        >= 5
    )


@pytest.fixture(scope="module")
def large(server, api):
    rows = [
        {"utt": f"u{i}", "text": SAID + " Zebra" * (i == 7777), "audio": "a.ogg", "synthesis_seconds": 1 + i % 3}
        for i in range(10_000)
    ]
    return server.score({"meta.csv": table(rows), "a.ogg": CLIP}, api, metrics="wer", **QUICK)["id"]


def test_ten_thousand_clips_are_searched_and_paged(open_report, large):
    page = open_report(large)
    expect(page.locator("#count")).to_have_text("1–20 of 10,000")
    expect(page.locator(".utt").first).to_have_text("u7777")
    expect(page.locator("#metrics")).to_contain_text("Real-time factor, p95")
    page.get_by_label("Order").select_option("Manifest order")
    page.get_by_role("button", name="Next").click()
    expect(page.locator(".utt")).to_have_text([f"u{i}" for i in range(20, 40)])
    page.get_by_label("Search").fill("ZEBRA")
    expect(page.locator(".utt")).to_have_text(["u7777"])
    page.get_by_label("Search").fill("giraffe")
    expect(page.locator("#count")).to_have_text("No clip matches.")
    assert page.locator("[data-part=audio]").count() == page.url.startswith("file:")


def test_odd_rows_and_hostile_text_stay_text(open_report, server, api):
    utt, hebrew = "a&b=<i>#1", "שלום עולם"
    rows = [
        {"utt": utt, "text": HOSTILE, "audio": "a.ogg", "gt_wav": "a.ogg", "speaker": HOSTILE},
        {"utt": "gone", "text": hebrew, "audio": "", "gt_wav": "", "speaker": "b"},
        {"utt": "broken", "text": SAID, "audio": "b.wav", "gt_wav": "", "speaker": "b"},
    ]
    files = {"meta.csv": table(rows), "a.ogg": CLIP, "b.wav": HOSTILE}
    page = open_report(server.score(files, api, system=HOSTILE, metrics="wer", **QUICK)["id"])
    expect(page.locator("h1")).to_have_text(HOSTILE)
    expect(page.locator(".utt")).to_have_text(["gone", "broken", utt])
    expect(page.locator(".clip dd").first).to_have_css("direction", "rtl")
    expect(page.locator(".clip").last.locator("dd").first).to_have_text(HOSTILE)
    expect(page.locator(".slice .thin").first).to_be_visible()
    assert page.locator("img, i").count() == 0
    assert listen(page, "Human", 2) > 1
    page.get_by_label("Filter").select_option("failed")
    expect(page.locator(".clip")).to_contain_text("not audio")
    assert page.locator(".play").count() == 0


def test_one_clip_in_a_language_without_spaces(page, server, api):
    job = server.score({"meta.lst": "u|今天天气很好", "u.ogg": CLIP}, api, lang="zh", metrics="wer", **QUICK)
    page.goto(f"/jobs/{job['id']}")
    expect(page.locator(".headline h3")).to_have_text([re.compile("^CER")])
    expect(page.locator(".headline")).to_contain_text("Too few clips for an interval")
    expect(page.locator(".values th")).to_have_text(["CER"])


def test_a_second_judge_is_shown(page, server, api):
    job = server.score(sample_batch(1), api, metrics="wer", judges="whisper-tiny,whisper-base")
    page.goto(f"/jobs/{job['id']}")
    expect(page.locator("#metrics")).to_contain_text("WER (whisper-base)")
    expect(page.locator(".clip dt")).to_have_text(["Text", "Heard", "whisper-base"])


def test_a_report_outlives_its_audio_and_its_baseline(open_report, server, api, store):
    before = server.score(sample_batch(2), api, **QUICK)["id"]
    job = server.score(sample_batch(2), api, baseline=before, **QUICK)["id"]
    api.delete(f"/v1/jobs/{before}").raise_for_status()
    store.audio.prune([job])
    page = open_report(job)
    expect(page.locator("#verdict")).to_contain_text("has since been deleted")
    expect(page.locator(".headline").first.locator(".name")).to_have_text(["This job", "Baseline"])
    expect(page.locator("#clips")).to_contain_text("pruned")
    assert (page.locator(".clip").count(), page.locator(".play").count()) == (2, 0)


def test_a_saved_report_is_bounded_however_long_the_clips(server, api):
    def recording(seed):
        file = io.BytesIO()
        soundfile.write(file, np.random.default_rng(seed).uniform(-0.5, 0.5, 16 * 48_000), 48_000, format="WAV")
        return file.getvalue()

    files = {f"u{i}.wav": recording(i) for i in range(10)} | {"meta.lst": "\n".join(f"u{i}|A" for i in range(10))}
    saved = api.get(f"/v1/jobs/{server.score(files, api, metrics='wer', **QUICK)['id']}/report.html").text
    inside = [json.loads(part) for part in re.findall('data-part="audio">(.*?)</script>', saved)]
    assert 5 < len(inside) < 10
    assert {file["cut"] for file in inside} == {15}
    assert len(saved) < SAVED_BYTES * 4 / 3 + 100_000
