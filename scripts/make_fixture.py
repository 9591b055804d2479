"""Makes a small data folder that later releases must open, with the answers that they must give.

    .venv/bin/python scripts/make_fixture.py tests/operation/stored/format-N

Add a folder when a release changes the stored format, and never remake one that a release has shipped with.
The audio is from the bundled samples, and the ratings are simulated.
"""

import hashlib
import json
import random
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.server import QUICK, Server, sample_batch, zipped

ROWS = ["john-1", "john-2", "john-4"]


def simulated_ratings() -> str:
    draw = random.Random(0)
    lines = (
        f"simulated-{rater},{utt},{system},{usual + draw.choice([-1, 0, 0, 1])}\n"
        for rater in range(4)
        for utt in ROWS
        for system, usual in (("clean", 4), ("rough", 2))
    )
    return "rater,utt,system,score\n" + "".join(lines)


def fill(server: Server) -> dict[str, Any]:
    def call(method: str, path: str, content: bytes | str | None = None) -> Any:
        return server.http.request(method, path, content=content).raise_for_status()

    clean, rough = sample_batch(ROWS), sample_batch(ROWS, "candidate")
    texts = {name: content for name, content in clean.items() if not name.startswith("wavs/")}
    call("PUT", "/v1/testsets/john?lang=en", zipped(texts))
    baseline = server.score(clean, system="clean", testset="john", **QUICK)["id"]
    call("PUT", f"/v1/baselines/main?job={baseline}")
    del rough[f"wavs/{ROWS[-1]}.ogg"]
    job = server.score(rough, system="rough", testset="john", baseline="main", **QUICK)["id"]
    study = call("POST", f"/v1/studies?jobs={baseline},{job}", simulated_ratings()).json()["id"]
    paths = [f"/v1/jobs/{each}{part}" for each in (baseline, job) for part in ("", "/clips")]
    paths += ["/v1/jobs", f"/v1/jobs/{job}/clips?flag=missing", f"/v1/jobs/{job}/clips?search=chickens"]
    paths += [f"/v1/compare?candidate={job}&baseline=main", "/v1/baselines", "/v1/testsets", f"/v1/studies/{study}"]
    files = [f"/v1/jobs/{job}/audio?utt={ROWS[0]}&slot={slot}" for slot in ("clip", "prompt")]
    return {
        "token": server.token,
        "ids": {"baseline": baseline, "job": job, "study": study},
        "json": {path: call("GET", path).json() for path in paths},
        "sha256": {path: hashlib.sha256(call("GET", path).content).hexdigest() for path in files},
    }


def main(target: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        with Server(folder) as server:
            expected = fill(server)
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(server.data_dir / "audio", target / "data" / "audio")
        with closing(sqlite3.connect(server.data_dir / "ttsjudge.db", isolation_level=None)) as database:
            database.execute("DELETE FROM workers")  # Their names hold the machine's.
            database.execute("PRAGMA page_size=512")
            database.execute("VACUUM INTO ?", [str(target / "data" / "ttsjudge.db")])
    (target / "expected.json").write_text(json.dumps(expected, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
