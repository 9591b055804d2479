import hashlib
import zipfile
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from huggingface_hub import constants

from ttsjudge.catalog import JudgeSpec, load_catalog
from ttsjudge.errors import JudgeError
from ttsjudge.models.loading import load
from ttsjudge.models.weights import fetch, fetch_file, local_revision

CONTENT = b"weights"
DIGEST = hashlib.sha256(CONTENT).hexdigest()


def spec(source, revision=DIGEST):
    return JudgeSpec(name="mine", kind="ge2e", source=str(source), revision=revision)


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "model" / "weights.pt"
    path.parent.mkdir()
    path.write_bytes(CONTENT)
    return path


@pytest.fixture
def wheel(tmp_path, monkeypatch):
    """pip sees this one package, and the model cache is empty."""
    path = tmp_path / "voice-1.0-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("voice/weights.pt", CONTENT)
        archive.writestr("voice-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: voice\nVersion: 1.0\n")
        archive.writestr("voice-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HOME", str(tmp_path / "cache"))
    return path


def test_one_file_of_weights_keeps_its_revision_wherever_it_lies(file):
    assert fetch_file(spec(file, DIGEST[:12]), "voice/weights.pt") == file
    assert fetch_file(spec(file.parent), "voice/weights.pt") == file


@pytest.mark.parametrize("revision", ["0" * 12, DIGEST[:11], "main"])
def test_a_wrong_revision_is_refused_with_the_right_one(file, revision):
    with pytest.raises(JudgeError, match=f'revision = "{DIGEST[:16]}"'):
        fetch(spec(file, revision), [])


def test_a_folders_revision_follows_its_files_but_not_hidden_ones(file):
    folder = file.parent
    pinned = spec(folder, local_revision(folder))
    (folder / ".cache").mkdir()
    (folder / ".cache" / "download.metadata").write_text("today")
    assert fetch(pinned, []) == folder
    seen = {pinned.revision}
    for change in (lambda: file.write_bytes(b"tuned"), lambda: file.rename(folder / "b"), (folder / "c").touch):
        change()
        seen.add(local_revision(folder))
        with pytest.raises(JudgeError, match="is pinned to"):
            fetch(pinned, [])
    assert len(seen) == 4


def test_a_moving_branch_is_refused():
    with pytest.raises(JudgeError, match="full commit hash"):
        fetch(spec("openai/whisper-tiny", "main"), ["config.json"])


def test_cached_hub_files_need_no_network(monkeypatch):
    tiny = load_catalog()["whisper-tiny"]
    folder = fetch(tiny, ["config.json"])
    monkeypatch.setattr(httpx2.Client, "send", lambda *args, **options: pytest.fail("a request was sent"))
    assert fetch(tiny, ["config.json"]) == folder
    assert (folder / "config.json").is_file()


def test_the_checkpoint_that_cannot_be_fetched_says_how_to_supply_it(tmp_path):
    absent = load_catalog()["wavlm-large-sv"].model_copy(update={"source": str(tmp_path / "absent.pth")})
    with pytest.raises(JudgeError, match=r'`source`.*\[judges."wavlm-large-sv"\].*--judges-file'):
        load(absent)


def test_workers_that_start_together_share_one_download(wheel):
    def get(_):
        return fetch_file(spec("wheel:voice==1.0"), "voice/weights.pt")

    with ThreadPoolExecutor() as pool:
        (path,) = set(pool.map(get, range(3)))
    wheel.unlink()
    assert get(0) == path
    assert path.read_bytes() == CONTENT


def test_a_wheel_with_other_weights_is_refused_and_not_kept(wheel):
    with pytest.raises(JudgeError, match=DIGEST):
        fetch_file(spec("wheel:voice==1.0", "0" * 64), "voice/weights.pt")
    assert not list((wheel.parent / "cache").rglob("*.pt"))


def test_a_wheel_that_cannot_be_had_names_the_remedy(wheel):
    with pytest.raises(JudgeError, match=r"mine.*voice==2\.0.*`source`"):
        load(spec("wheel:voice==2.0"))
