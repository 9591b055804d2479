import tempfile
from pathlib import Path

import pytest

from support.zips import zip_bytes
from ttsjudge.app.intake import read_upload
from ttsjudge.batch import Limits
from ttsjudge.errors import Refusal


@pytest.fixture(scope="session")
def read():
    """Read files, or a zip's bytes, and check that exactly the new audio of the rows was staged."""

    def read(files, reader=read_upload, lang="en", limits=None, **options):
        with tempfile.TemporaryDirectory() as folder:
            archive, staging = Path(folder, "upload.zip"), Path(folder, "staging")
            archive.write_bytes(files if isinstance(files, bytes) else zip_bytes(files))
            staging.mkdir()
            batch = reader(archive, staging, lang=lang, limits=limits or Limits(), **options)
            kept = ("prompt", "human", "sim_ref") if "testset" in options else ()
            used = {digest for row in batch.rows for slot, digest in row.audio.items() if slot not in kept}
            assert {path.name for path in staging.iterdir()} == used
            return batch

    return read


@pytest.fixture(scope="session")
def refused(read):
    """All that a refusal says, as one text."""

    def refused(files, *args, status=422, **options):
        with pytest.raises(Refusal) as caught:
            read(files, *args, **options)
        assert caught.value.status == status
        return "\n".join([str(caught.value), *caught.value.problems])

    return refused
