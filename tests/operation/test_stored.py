"""Migrations, stored data folders, backups, pruning and deleting."""

import hashlib
import io
import os
import shutil
import time
import zipfile

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect, select, text

from support.infra_stored import FORMATS, StoredServer, audio_files, database, refused, run_documented
from support.server import Server, sample_batch
from ttsjudge.store.tables import jobs, measurements, metadata


def assert_holds(found, expected, where):
    """A later release may add keys."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_holds(found[key], value, f"{where} {key}")
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_holds(*pair, where)
    else:
        assert found == (pytest.approx(expected) if isinstance(expected, float) else expected), where


def assert_whole(server, expected):
    def get(path):
        return server.http.get(path).raise_for_status()

    for path, answer in expected["json"].items():
        assert_holds(get(path).json(), answer, path)
    for path, digest in expected["sha256"].items():
        assert hashlib.sha256(get(path).content).hexdigest() == digest
    for export in ("report.md", "junit.xml", "clips.csv"):
        assert get(f"/v1/jobs/{expected['ids']['job']}/{export}").text
    assert b"chickens" in zipfile.ZipFile(io.BytesIO(get("/v1/testsets/john/export.zip").content)).read("meta.lst")


@pytest.mark.parametrize("stored", FORMATS, ids=lambda folder: folder.name)
def test_a_stored_folder_opens_whole_and_so_does_its_backup(tmp_path, stored):
    with StoredServer(tmp_path, stored) as server:
        assert_whole(server, server.expected)
        server.http.put("/v1/testsets/john/shared").raise_for_status()
        server.http.delete("/v1/testsets/john/shared").raise_for_status()
        token = server.new_token("late")  # So far it is in the write-ahead log alone.
        env = {"PATH": os.environ["PATH"], "DATA": server.data_dir, "BACKUP": tmp_path / "backup"}
        run_documented("sqlite3.connect", env)
        run_documented("sqlite3.connect", env)
    run_documented('cp -a "$BACKUP"', env)
    shutil.rmtree(tmp_path / "data.old")
    with server:
        assert_whole(server, server.expected)
        assert server.client(token).get("/v1/status").json()["team"] == "late"


def test_the_migrations_make_the_tables(tmp_path, database_url):
    with database(tmp_path, database_url).engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"compare_server_default": True})
        assert compare_metadata(context, metadata) == []
        for table in metadata.sorted_tables:  # Alembic does not compare these.
            key = inspect(connection).get_pk_constraint(table.name)["constrained_columns"]
            assert key == table.primary_key.columns.keys()


def test_a_newer_database_is_refused(tmp_path, database_url):
    server = Server(tmp_path, database_url=database_url)
    server.data_dir.mkdir()
    database(server.data_dir, database_url).run(text("UPDATE alembic_version SET version_num = '9999'"))
    done = server.cli("serve")
    assert done.returncode == 2
    assert "written by a newer ttsjudge" in done.stderr
    assert "Traceback" not in done.stderr


def test_a_database_that_is_down_is_named_without_its_password(tmp_path):
    done = Server(tmp_path, database_url=f"postgresql://me:hunter2@/scores?host={tmp_path}").cli("token", "list")
    assert done.returncode == 3
    assert "The database scores cannot be opened" in done.stderr
    assert "hunter2" not in done.stderr
    assert "Traceback" not in done.stderr


def test_pruning_and_deleting_free_only_what_nobody_holds(tmp_path, database_url):
    with StoredServer(tmp_path, database_url=database_url) as server:
        http, job, baseline = server.http, server.ids["job"], server.ids["baseline"]
        record, before = database(server.data_dir, database_url), audio_files(server)

        def measured():
            return {row.audio for row in record.all(select(measurements.c.audio))}

        record.run(jobs.update().values(finished_at=time.time() - 10 * 86_400))
        waiting = server.submit(sample_batch(["john-1", "cori-1"]), metrics="sim")  # john-1 is the baseline's too.
        held = audio_files(server)
        assert server.cli("prune", "--days", 11).stdout == "Freed 0 files of 0 jobs.\n"
        assert server.cli("prune", "--days", 9).stdout == "Freed 2 files of 1 jobs.\n"
        assert len(held - audio_files(server)) == 2
        assert measured() <= audio_files(server)

        assert not server.job(job)["has_audio"]
        assert "pruned" in refused(http.get(f"/v1/jobs/{job}/audio?utt=john-1"), 404)
        assert "pruned" in refused(http.post(f"/v1/jobs/{job}/rescore"), 409)
        for path in (f"/v1/compare?candidate={job}&baseline=main", f"/v1/jobs/{job}/clips", "/v1/testsets"):
            assert_holds(http.get(path).json(), server.expected["json"][path], path)
        assert_holds(server.job(job)["report"], server.expected["json"][f"/v1/jobs/{job}"]["report"], "report")

        http.delete(f"/v1/jobs/{waiting}").raise_for_status()
        assert audio_files(server) < before
        http.get(f"/v1/jobs/{baseline}/audio?utt=john-1").raise_for_status()
        assert "is the baseline main" in refused(http.delete(f"/v1/jobs/{baseline}"), 409)
        http.delete("/v1/baselines/main").raise_for_status()
        http.delete(f"/v1/jobs/{baseline}").raise_for_status()
        assert len(audio_files(server)) == 1  # The test set's prompt.
        http.get("/v1/testsets/john/export.zip").raise_for_status()
        http.delete("/v1/testsets/john").raise_for_status()
        assert audio_files(server) == measured() == set()
