import pyarrow
import pyarrow.parquet
import pytest

from support.zips import digest, wav
from ttsjudge.app.intake import read_testset
from ttsjudge.batch import Row
from ttsjudge.errors import Refusal
from ttsjudge.msbench import write_zip


def cell(label):
    return {"bytes": wav(label), "path": f"{label}.wav"}


def benchmark_row(utt, lang, has_gt):
    return {
        "utt": utt,
        "lang": lang,
        "text": "¿Sí | no?",
        "text_norm": "sí no",
        "phones": "s i n o",
        "prompt_text": "Hola",
        "prompt_audio": cell("prompt"),
        "prompt_audio_orig": cell("original"),
        "prompt_dur": 0.05,
        "speaker_id": "s1",
        "speaker_gender": "female",
        "len_bin": "short",
        "n_words": 2,
        "gt_audio": cell(utt) if has_gt else None,
        "has_gt": has_gt,
        "gt_speaker_id": "s2" if has_gt else "",
        "gt_same_speaker": False,
        "sim_ref_audio": cell("second") if has_gt else None,
        "has_sim_ref": has_gt,
        "anchor_wer": 0.0,
    }


@pytest.fixture
def dataset(tmp_path):
    for lang in ("es-ES", "es-MX"):
        (tmp_path / lang).mkdir()
        table = pyarrow.Table.from_pylist([benchmark_row(f"{lang}_{n}", lang, has_gt=n == 1) for n in (1, 2)])
        pyarrow.parquet.write_table(table, tmp_path / lang / "main-00000.parquet", row_group_size=1)
    return tmp_path


@pytest.mark.parametrize("source", ["", "es-MX", "es-MX/main-00000.parquet"])
def test_the_benchmark_becomes_a_test_set(read, dataset, source):
    write_zip(str(dataset / source), "es_mx", dataset / "set.zip")
    batch = read((dataset / "set.zip").read_bytes(), read_testset, lang="es-MX")
    columns = {"phones": "s i n o", "speaker_gender": "female", "len_bin": "short"}
    shared = {"text": "¿Sí | no?", "prompt_text": "Hola", "speaker": "s1", "columns": columns}
    audio = {"prompt": digest("prompt"), "human": digest("es-MX_1"), "sim_ref": digest("second")}
    assert batch.rows == [
        Row(utt="es-MX_1", audio=audio, human_speaker="s2", human_same_speaker=False, **shared),
        Row(utt="es-MX_2", audio={"prompt": digest("prompt")}, **shared),
    ]
    assert not batch.notes


@pytest.mark.parametrize(
    ("source", "lang", "words"),
    [
        ("", "es", "one of es-ES, es-MX, not es"),
        ("es-MX", "es-ES", "no rows in es-ES"),
        ("absent", "en", "not a parquet file"),
        ("es-MX/broken.txt", "en", "cannot be read as parquet"),
        ("other.parquet", "en", "no column text, prompt_audio"),
    ],
)
def test_refusals_leave_no_zip(dataset, source, lang, words):
    (dataset / "es-MX/broken.txt").write_text("version https://git-lfs.github.com/spec/v1")
    pyarrow.parquet.write_table(pyarrow.table({"utt": ["u1"]}), dataset / "other.parquet")
    with pytest.raises(Refusal, match=words):
        write_zip(str(dataset / source), lang, dataset / "set.zip")
    assert not (dataset / "set.zip").exists()
