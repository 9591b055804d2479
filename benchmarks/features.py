"""Every feature through HTTP, the CLI and the pages, on a small batch and a large one.

The rows repeat the bundled samples' audio, so the judges' work is cached and what is timed is the service itself.
"""

import argparse
import io
import json
import statistics
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np

from support import sounds
from support.server import QUICK, SAMPLES, TTSJUDGE, Server, until, zipped
from ttsjudge.app.reports.comparison import compare
from ttsjudge.metrics.bootstrap import Design
from ttsjudge.settings import Settings
from ttsjudge.store import Store


def seconds(action: Callable[[], object], repeats: int = 3) -> float:
    """The median."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = action()
        times.append(time.perf_counter() - start)
        if isinstance(result, httpx.Response):
            result.raise_for_status()
        elif isinstance(result, subprocess.CompletedProcess):
            assert result.returncode in (0, 1), result.stderr
    return statistics.median(times)


def batch(system: str, rows: int) -> bytes:
    """Each row has a file of its own in the zip, and twenty rows share a speaker."""
    samples = [line.split("|") for line in (SAMPLES / system / "meta.lst").read_text().splitlines()]
    files, lines = {sample[2]: SAMPLES / system / sample[2] for sample in samples}, []
    for number in range(rows):
        utt, _, prompt, text = samples[number % len(samples)]
        files[f"wavs/u{number}.ogg"] = SAMPLES / system / f"wavs/{utt}.ogg"
        lines.append(
            json.dumps({"utt": f"u{number}", "text": text, "prompt_wav": prompt, "speaker": f"s{number // 20}"})
        )
    return zipped(files | {"meta.jsonl": "\n".join(lines)})


def simulated_ratings(rows: int) -> str:
    scores = np.random.default_rng(0).integers(1, 6, (rows, 3))
    lines = (f"r{(row + rater) % 40},u{row},{scores[row, rater]}" for row in range(rows) for rater in range(3))
    return "\n".join(["rater,utt,score", *lines])


def statistics_alone(store: Store, job: str, base: str) -> None:
    record, sheet = store.jobs.get("default", job), store.results.sheet(job)
    design = Design(sheet.voices)
    for name in sheet.columns:
        sheet.estimate(design, name)
    compare(job, sheet, base, store.results.sheet(base), record.plan, record.rules)


def timings(server: Server, folder: Path, rows: int) -> dict[str, float]:
    http, browser, name = server.http, httpx.Client(base_url=server.url, timeout=120), f"set{rows}"
    browser.post(
        "/sign-in", data={"token": server.token}, headers={"Origin": server.url, "Sec-Fetch-Site": "same-origin"}
    )
    before, after = batch("baseline", rows), batch("candidate", rows)
    (archive := folder / "batch.zip").write_bytes(after)
    base = server.score(before, **QUICK)["id"]
    job = server.score(after, baseline=base, **QUICK)["id"]
    found = {"HTTP: upload accepted": seconds(lambda: server.post(after, baseline=base, **QUICK), 1)}
    until(lambda: not http.get("/v1/status").json()["active_jobs"])
    store = Store(Settings(data_dir=server.data_dir))
    actions = {
        "HTTP: upload to gated report": lambda: server.job(server.submit(after, baseline=base, **QUICK), wait=300),
        "HTTP: rescore": lambda: server.job(http.post(f"/v1/jobs/{job}/rescore", params=QUICK).json()["id"], wait=300),
        "HTTP: finished job": partial(http.get, f"/v1/jobs/{job}"),
        "HTTP: compare": partial(http.get, f"/v1/compare?candidate={job}&baseline={base}"),
        **{
            f"HTTP: {part}": partial(http.get, f"/v1/jobs/{job}/{part}")
            for part in ("clips", "clips.csv", "report.md", "report.html")
        },
        "HTTP: store a test set": lambda: http.put(f"/v1/testsets/{name}?lang=en", content=io.BytesIO(before)),
        "HTTP: export it": partial(http.get, f"/v1/testsets/{name}/export.zip"),
        "HTTP: subset of 30": partial(http.post, f"/v1/testsets/{name}/subset?to=small&size=30"),
        "HTTP: three ratings a clip": partial(http.post, f"/v1/studies?jobs={job}", content=simulated_ratings(rows)),
        "Intervals and a comparison alone": partial(statistics_alone, store, job, base),
        "CLI: submit": partial(
            server.cli, "submit", archive, "--lang", "en", "--judges", QUICK["judges"], "--baseline", base
        ),
        "CLI: compare": partial(server.cli, "compare", job, base),
        "Page: jobs": partial(browser.get, "/"),
        "Page: report": partial(browser.get, f"/jobs/{job}"),
    }
    return found | {
        label: seconds(action, 3 if rows < 1000 or "Page" in label else 1) for label, action in actions.items()
    }


def busy_poll(server: Server) -> float:
    files = {f"u{n}.wav": sounds.encode(sounds.noise(2, seed=n)) for n in range(400)}
    job = server.submit(files | {"meta.lst": "\n".join(f"{name}|Some words." for name in files)}, **QUICK)
    until(lambda: server.job(job)["progress"]["done"])
    polls = []
    for _ in range(200):
        polls.append(seconds(partial(server.http.get, f"/v1/jobs/{job}"), 1))
        time.sleep(0.02)
    assert server.http.post(f"/v1/jobs/{job}/cancel").json()["status"] == "cancelled", "the workers ran out of work"
    return statistics.median(polls)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[50, 10_000])
    sizes = parser.parse_args().rows
    with TemporaryDirectory() as scratch, Server(scratch, workers="") as server:
        columns = [timings(server, Path(scratch), rows) for rows in sizes]
        print(f"| Seconds | {' | '.join(f'{rows:,} clips' for rows in sizes)} |\n|---|{'--:|' * len(sizes)}")
        for label in columns[0]:
            print(f"| {label} | {' | '.join(f'{column[label]:.3f}' for column in columns)} |")
        helping = seconds(partial(subprocess.run, [*TTSJUDGE, "--help"], capture_output=True), 9)
        print(f"\n`ttsjudge --help`: {helping:.3f} s. A poll with busy workers: {1000 * busy_poll(server):.1f} ms.")


if __name__ == "__main__":
    main()
