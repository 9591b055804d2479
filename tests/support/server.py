"""The real service in real processes, driven as a user drives it."""

import io
import json
import os
import shutil
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import httpx

import ttsjudge

SAMPLES = Path(ttsjudge.__file__).with_name("samples")
TTSJUDGE = [sys.executable, "-m", "ttsjudge"]
QUICK = {"judges": "whisper-tiny"}
"""Job options for tests that need transcripts, but not good ones."""


def until(condition, seconds=120):
    """Polls until `condition()` is true, and returns its value. The limit guards against a hang; it times nothing."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return value


def zipped(files):
    """A zip of a folder, or of {name: bytes, text or path}."""
    if isinstance(files, Path):
        files = {str(path.relative_to(files)): path for path in sorted(files.rglob("*")) if path.is_file()}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content.read_bytes() if isinstance(content, Path) else content)
    return buffer.getvalue()


def sample_batch(rows=3, system="baseline"):
    """The files of some rows of a bundled batch: a count, or a list of ids."""
    lines = (SAMPLES / system / "meta.lst").read_text().splitlines()
    lines = lines[:rows] if isinstance(rows, int) else [line for line in lines if line.split("|")[0] in rows]
    names = [name for line in lines for name in (f"wavs/{line.split('|')[0]}.ogg", line.split("|")[2])]
    return {"meta.lst": "\n".join(lines) + "\n"} | {name: SAMPLES / system / name for name in names}


class Server:
    """`ttsjudge serve --lite` on a free port. Keyword arguments become TTSJUDGE_* variables."""

    def __init__(self, folder, *args, env=None, **settings):
        self.data_dir, self.log = Path(folder) / "data", Path(folder) / "serve.log"
        self.log.parent.mkdir(parents=True, exist_ok=True)
        settings = {"data_dir": self.data_dir, "port": 0, "lite": True, "workers": 1, "warm": ","} | settings
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("TTSJUDGE_")}
        self.env |= {f"TTSJUDGE_{name.upper()}": str(value) for name, value in settings.items()} | (env or {})
        self.args = args

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.stop()
            raise

    def __exit__(self, *_error):
        self.stop()

    def start(self):
        """Returns once the API answers. A restart keeps the port."""
        (self.data_dir / "url").unlink(missing_ok=True)
        with self.log.open("a") as log:
            self.process = subprocess.Popen([*TTSJUDGE, "serve", *self.args], env=self.env, stdout=log, stderr=log)
        until(lambda: (self.data_dir / "url").exists() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()
        self.url = (self.data_dir / "url").read_text().strip()
        self.env["TTSJUDGE_PORT"] = str(httpx.URL(self.url).port)
        self.token = (self.data_dir / "token").read_text().strip()
        self.http = self.client(self.token)
        self.http.get("/healthz").raise_for_status()
        return self

    def stop(self):
        self.process.terminate()
        return self.process.wait(150)

    def client(self, token):
        return httpx.Client(base_url=self.url, headers={"Authorization": f"Bearer {token}"}, timeout=120)

    def new_token(self, team):
        return self.cli("token", "create", team).stdout.strip()

    def cli(self, *args, **env):
        return subprocess.run([*TTSJUDGE, *map(str, args)], env=self.env | env, capture_output=True, text=True)

    def events(self, name):
        """The log's records of one event."""
        lines = (line[line.find('{"') :] for line in self.log.read_text().splitlines() if line.endswith('"}'))
        return [record for record in map(json.loads, lines) if record["event"] == name]

    def pid(self, child):
        """Of `api`, `redis` or `worker-0`."""
        return [record["pid"] for record in self.events("started") if record["child"] == child][-1]

    def post(self, files, http=None, headers=None, **options):
        body = io.BytesIO(files if isinstance(files, bytes) else zipped(files))  # httpx is slow to send large bytes.
        return (http or self.http).post("/v1/jobs", params={"lang": "en"} | options, content=body, headers=headers)

    def submit(self, files, http=None, **options):
        """The id of the accepted job."""
        response = self.post(files, http, **options)
        assert response.status_code == 202, response.text
        return response.json()["id"]

    def job(self, job_id, http=None, wait=0):
        return (http or self.http).get(f"/v1/jobs/{job_id}", params={"wait": wait}).raise_for_status().json()

    def wait(self, job_id, http=None):
        until(lambda: self.job(job_id, http, wait=5)["status"] not in ("queued", "running"), 400)
        return self.job(job_id, http)

    def score(self, files, http=None, **options):
        """The finished job."""
        job = self.wait(self.submit(files, http, **options), http)
        assert job["status"] == "done", (job["error"], self.log.read_text()[-3000:])
        return job

    def clips(self, job_id, http=None):
        """By row id."""
        page = (http or self.http).get(f"/v1/jobs/{job_id}/clips", params={"limit": 50_000}).raise_for_status().json()
        return {clip["utt"]: clip for clip in page["items"]}


def curl(*args):
    return subprocess.run(
        [shutil.which("curl"), "-sS", *map(str, args)], capture_output=True, text=True, check=True
    ).stdout
