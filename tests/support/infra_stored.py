"""A server that starts from a stored data folder, and so has finished jobs without running a judge."""

import json
import re
import shutil
import subprocess
from pathlib import Path

from sqlalchemy import insert, select

from support.server import Server
from ttsjudge.settings import Settings
from ttsjudge.store.db import Database
from ttsjudge.store.tables import metadata

ROOT = Path(__file__).resolve().parents[2]
FORMATS = sorted((ROOT / "tests" / "operation" / "stored").iterdir())


class StoredServer(Server):
    """Has the jobs `ids["baseline"]` (named `main`) and `ids["job"]`, the test set `john` and `ids["study"]`."""

    def __init__(self, folder, stored=FORMATS[-1], database_url="", **settings):
        super().__init__(folder, **{"workers": 0, "database_url": database_url} | settings)
        self.expected = json.loads((stored / "expected.json").read_text())
        self.ids = self.expected["ids"]
        shutil.copytree(stored / "data", self.data_dir)
        (self.data_dir / "token").write_text(self.expected["token"])
        if database_url:
            source, target = database(self.data_dir), database(self.data_dir, database_url)
            for table in metadata.sorted_tables:
                for row in source.all(select(table)):
                    target.run(insert(table).values(row._asdict()))
            source.engine.dispose()
            target.engine.dispose()
            (self.data_dir / "ttsjudge.db").unlink()


def database(folder, url=""):
    opened = Database(Settings(data_dir=folder, database_url=url))
    opened.migrate()
    return opened


def audio_files(server):
    return {path.name for path in (server.data_dir / "audio").glob("*/*")}


def refused(response, status):
    """The detail of a problem document, which must have this status."""
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == status
    return response.json()["detail"]


def run_documented(words, env):
    """Runs the shell block of docs/operations.md that holds these words."""
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / "operations.md").read_text(), re.DOTALL)
    (script,) = [block for block in blocks if words in block]
    subprocess.run(["bash", "-eu", "-c", script], env={name: str(value) for name, value in env.items()}, check=True)
