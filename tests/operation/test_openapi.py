"""Schemathesis on the OpenAPI document, with a token and real ids. FUZZ_EXAMPLES makes the run longer."""

import os
import subprocess
import sys
from pathlib import Path

from support.infra_stored import StoredServer

CONFIG = """
[dictionaries]
jobs.values = ["{job}", "{baseline}"]
names.values = ["john", "main", "default:john@1"]
studies.values = ["{study}"]
rows.values = ["john-1", "john-4"]
languages.values = ["en", "zh"]

[parameters]
job_id = {{ dictionary = "jobs", probability = 0.8 }}
job = {{ dictionary = "jobs", probability = 0.8 }}
jobs = {{ dictionary = "jobs", probability = 0.8 }}
candidate = {{ dictionary = "jobs", probability = 0.8 }}
baseline = {{ dictionary = "jobs", probability = 0.8 }}
name = {{ dictionary = "names", probability = 0.8 }}
study_id = {{ dictionary = "studies", probability = 0.8 }}
utt = {{ dictionary = "rows", probability = 0.8 }}
lang = {{ dictionary = "languages", probability = 0.8 }}
wait = 0
"""


def test_no_request_meets_a_server_error(tmp_path, database_url):
    examples = os.environ.get("FUZZ_EXAMPLES")
    with StoredServer(tmp_path, database_url=database_url) as server:
        (tmp_path / "schemathesis.toml").write_text(CONFIG.format(**server.ids))
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json", "--seed", "1"]
        command += ["--header", f"Authorization: Bearer {server.token}", "--max-examples", examples or "5"]
        command += ["--checks", "not_a_server_error,response_schema_conformance", "--generation-database", "none"]
        command += ["--phases", "coverage,fuzzing" if examples else "fuzzing", "--exclude-path", "/readyz"]
        # Deleting comes last, so that the ids stay real.
        for methods in ("--exclude-method", "--include-method"):
            done = subprocess.run([*command, methods, "DELETE"], cwd=tmp_path, capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr
            print(done.stdout)
        assert not server.events("request failed")
        assert server.http.get(f"/v1/studies/{server.ids['study']}").status_code == 404  # The ids were really used.
