"""A server whose faults a test switches on and off, and the batches that it is tried with."""

import io
import os
import signal
import subprocess
import zlib
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
import psutil
import pytest
import soundfile
import soxr

from support.server import SAMPLES, TTSJUDGE, Server, until

RATE = 16_000
LOST_JUDGE = '[judges.lost]\nkind = "ge2e"\nsource = "/nowhere/weights.pt"\nrevision = "00"\n'


@cache
def _speech(voice):
    samples, rate = soundfile.read(SAMPLES / "baseline" / "prompt-wavs" / f"{voice}.ogg")
    return soxr.resample(samples, rate, RATE)


def clip(name, seconds=1.0, voice="john"):
    """Speech that no other name has, so that the cache has never seen it."""
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    samples = np.resize(np.roll(_speech(voice), -rng.integers(RATE // 2, 2 * RATE)), int(seconds * RATE))
    file = io.BytesIO()
    soundfile.write(file, 0.8 * samples + rng.normal(0, 1e-3, len(samples)), RATE, format="WAV")
    return file.getvalue()


def batch(name, rows=12, seconds=1.0):
    voices = [("john", "cori")[row % 2] for row in range(rows)]
    return (
        {"meta.lst": "".join(f"u{row}|A prompt.|{voice}.wav|Some words.\n" for row, voice in enumerate(voices))}
        | {f"{voice}.wav": clip(f"{name}-{voice}", 1.5, voice) for voice in set(voices)}
        | {f"wavs/u{row}.wav": clip(f"{name}-{row}", seconds, voice) for row, voice in enumerate(voices)}
    )


def _leaves(value, path=""):
    if not isinstance(value, dict | list):
        return {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {leaf: found for key, each in items for leaf, found in _leaves(each, f"{path}/{key}").items()}


def outcome(server, job_id, http=None):
    """Every value of a finished job's report and clips, by its path."""
    job = server.wait(job_id, http)
    assert job["status"] == "done", (job["error"], server.log.read_text()[-3000:])
    return _leaves({"report": job["report"], "clips": server.clips(job_id, http)})


def undisturbed(server, files, differences=(), **options):
    """What equals the outcome on a server with a data folder of its own. Batches of other sizes round differently."""
    job_id = server.submit(files, **{"metrics": "sim"} | options)
    return pytest.approx(outcome(server, job_id) | dict(differences), abs=1e-5)


def gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class FaultyServer(Server):
    """See `faults_child` for the faults. A shard has about four clips."""

    def __init__(self, folder, env=None, **settings):
        self.faults = Path(folder) / "faults"
        self.faults.mkdir(parents=True)
        (self.faults / "sitecustomize.py").write_text("import support.faults_child\n")
        path = os.pathsep.join([str(self.faults), str(Path(__file__).parents[1])])
        env = {"PYTHONPATH": path, "FAULTS": str(self.faults), "OMP_NUM_THREADS": "1"} | (env or {})
        super().__init__(folder, env=env, **{"warm": "ge2e", "shard_clips": 1} | settings)

    def submit(self, files, http=None, **options):
        return super().submit(files, http, **{"metrics": "sim"} | options)

    def struck(self, name):
        """What a fault has noted since it was switched on."""
        log = self.faults / f"{name}.log"
        return log.read_text().splitlines() if log.exists() else []

    @contextmanager
    def fault(self, name, value=0):
        (self.faults / f"{name}.log").unlink(missing_ok=True)
        (self.faults / "draft").write_text(str(value))
        (self.faults / "draft").replace(self.faults / name)
        try:
            yield
        finally:
            (self.faults / name).unlink(missing_ok=True)

    def gate(self, after=0):
        """Workers stop inside their judge, once this many more calls have passed."""
        return self.fault("gate", len(self.struck("calls")) + after)

    def held(self, workers=1):
        """The pids of the workers at the gate, once there are this many."""
        return until(lambda: len(pids := set(map(int, self.struck("gate")))) >= workers and pids)

    def tick(self):
        """Returns once the dispatcher has made a whole round."""
        seen = len(self.struck("ticks"))
        until(lambda: len(self.struck("ticks")) > seen + 1)

    def waiting(self, job_id, words):
        return until(lambda: words in ((job := self.job(job_id))["waiting"] or "") and job)

    def logged(self, event, job_id):
        return [record for record in self.events(event) if record.get("job") == job_id]

    def workers(self):
        return self.http.get("/v1/status").raise_for_status().json()["workers"]

    def kill(self, child):
        pid = self.pid(child)
        os.kill(pid, signal.SIGKILL)
        until(lambda: gone(pid))

    def children(self):
        return [child.pid for child in psutil.Process(self.process.pid).children(recursive=True)]

    @contextmanager
    def another_worker(self, **settings):
        """`ttsjudge worker`, with the same log."""
        env = self.env | {"TTSJUDGE_WORKERS": "1"} | {f"TTSJUDGE_{k.upper()}": str(v) for k, v in settings.items()}
        with self.log.open("a") as log:
            process = subprocess.Popen([*TTSJUDGE, "worker"], env=env, stdout=log, stderr=log)
        try:
            yield process
        finally:
            process.terminate()
            process.wait(150)
