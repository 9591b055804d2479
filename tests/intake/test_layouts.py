import shutil
import unicodedata

import pytest

from support.zips import digest, wav, wavs, with_raw_names

META = {"meta.lst": "u1|One\nu2|Two\n"}


def assert_files(batch, slot, *paths):
    assert [row.audio.get(slot) for row in batch.rows] == [path and digest(path) for path in paths]


@pytest.mark.parametrize(
    "paths",
    [
        ("out/u1.wav", "out/u2.flac"),
        ("a/b/U1.WAV", "a/b/u2.wav.wav"),
        ("out\\u1.wav", "./out/u2.mp3"),
        ("/abs/u1.wav", "../abs/u2.wav"),
    ],
)
@pytest.mark.parametrize("manifest", ["meta.lst", "lists/meta.lst"])
def test_clips_are_found_anywhere(read, paths, manifest):
    litter = {"__MACOSX/._u1.wav": "x", "__MACOSX/._meta.lst": "x", ".DS_Store": "x", "._u2.wav": "x", "out/": ""}
    batch = read({manifest: META["meta.lst"]} | wavs(*paths) | litter)
    assert_files(batch, "clip", *paths)
    assert not batch.notes


def test_a_top_folder_changes_nothing_whatever_its_name(read):
    files = {"meta.lst": "u1|One|prompt-wavs/p.wav"} | wavs("u1.wav", "prompt-wavs/p.wav")
    assert read({f"prompts/{name}": content for name, content in files.items()}) == read(files)


def test_clips_may_be_shared_out_between_folders(read):
    batch = read(META | wavs("ann/u1.wav", "bo/u2.wav"))
    assert_files(batch, "clip", "ann/u1.wav", "bo/u2.wav")
    assert "several folders" in batch.notes[0]


def test_ids_with_folders(read):
    batch = read(
        {"meta.lst": "ann/1|One\nbo\\1|Two\n/data/out/cy/1.wav|Three"}
        | wavs(*(paths := ("out/ann/1.wav", "out/bo/1.wav", "out/cy/1.wav")))
    )
    assert_files(batch, "clip", *paths)


def test_the_exact_case_wins_and_is_not_lent(read):
    assert_files(read(META | wavs("u1.wav", "U1.wav")), "clip", "u1.wav", None)
    assert_files(read({"meta.lst": "u1|One\nU1|Two"} | wavs("U1.wav")), "clip", None, "U1.wav")


@pytest.mark.parametrize(
    ("lang", "utt", "raw"),
    [
        ("es", "año", "año.wav".encode()),
        ("es", "año", unicodedata.normalize("NFD", "año.wav").encode()),
        ("es", unicodedata.normalize("NFD", "año"), "año.wav".encode()),
        ("pt", "não", "não.wav".encode("cp850")),
        ("ru", "привет", "привет.wav".encode("cp866")),
    ],
)
def test_names_as_each_system_writes_them(read, lang, utt, raw):
    assert_files(read(with_raw_names({"meta.lst": f"{utt}|Text"}, {raw: wav("it")}), lang=lang), "clip", "it")


def test_a_name_that_is_utf8_by_chance(read):
    clips = {f"{utt}.wav".encode("gbk"): wav(utt) for utt in ("学习", "中文")}
    assert_files(read(with_raw_names({"meta.lst": "学习|One\n中文|Two"}, clips), lang="zh"), "clip", "学习", "中文")


@pytest.mark.parametrize("humans", ["", "|gt-wavs/{0}.wav"])
def test_the_benchmarks_layout(read, humans):
    meta = "\n".join(("{0}|Hi|prompt-wavs/{0}.wav|Text" + humans).format(utt) for utt in ("u1", "u2"))
    folders = {"prompt": "prompt-wavs", "human": "gt-wavs", "sim_ref": "sim-refs", "resynth": "resynth-prompts"}
    audio = wavs("out/u1.wav", *(f"{folder}/u{n}.wav" for folder in folders.values() for n in (1, 2)))
    batch = read({"meta.lst": meta} | audio)
    assert_files(batch, "clip", "out/u1.wav", None)
    for slot, folder in folders.items():
        assert_files(batch, slot, f"{folder}/u1.wav", f"{folder}/u2.wav")
    assert not batch.notes


def test_resynthesised_prompts_may_be_named_after_the_prompts(read):
    batch = read({"meta.lst": "u1|One|p/a.wav\nu2|Two|p/a.wav"} | wavs("u1.wav", "p/a.wav", "resynth-prompts/a.wav"))
    assert_files(batch, "resynth", "resynth-prompts/a.wav", "resynth-prompts/a.wav")


@pytest.mark.parametrize(
    "files",
    [
        {"meta.lst": "u1||p.wav|One|wavs/u1.wav\nu2||p.wav|Two|"} | wavs("p.wav", "wavs/u1.wav", "wavs/u2.wav"),
        {"meta.lst": "u1|One|refs/u2.wav\nu2|Two"} | wavs("refs/u2.wav"),
        {"m.csv": "utt,text,audio\nu1,One,out/u1.wav\nu2,Two,out/u2.wav"} | wavs("wavs/u2.wav"),
        {"m.csv": "utt,text,audio\nu1,One,/exp/out/u1.wav\nu2,Two,/exp/out/u2.wav"} | wavs("gt-wavs/u2.wav"),
        {"m.csv": "utt,text,audio\nu1,One,/exp/out/u1.wav\nu2,Two,/exp/out/u2.wav"} | wavs("wavs/u2.wav"),
        {"m.csv": "utt,text,audio\nu1,One,out/u1.wav\nu2,Two,out/u2.wav"} | wavs("u2.wav"),
    ],
)
def test_nothing_stands_in_for_a_missing_clip(read, files):
    assert_files(read(files | wavs("out/u1.wav")), "clip", "out/u1.wav", None)


@pytest.mark.parametrize(
    ("meta", "paths"),
    [
        ("u1|One|prompt-wavs/u1.wav", ["u1.wav"]),
        ("u1|One|/data/prompt-wavs/u1.wav", ["out/u1.wav"]),
        ("u1|One|ann/ref.wav", ["u1.wav", "bo/ref.wav"]),
        ("u1|One|/data/ann/ref.wav\nu2|Two|/data/bo/ref.wav", ["u1.wav", "bo/ref.wav"]),
        ("u1|One|/data/ann/ref.wav\nu2|Two|/data/bo/ref.wav", ["u1.wav", "ref.wav"]),
    ],
)
def test_nothing_stands_in_for_a_missing_prompt(refused, meta, paths):
    wanted = meta.split("\n")[0].split("|")[2]
    assert f"the prompt '{wanted}' is not in the upload" in refused({"meta.lst": meta} | wavs(*paths))


def test_the_servers_disk_is_never_read(refused, tmp_path):
    (tmp_path / "p.wav").write_bytes(wav())
    assert "is not in the upload" in refused({"meta.lst": f"u1|One|{tmp_path}/p.wav"} | wavs("u1.wav"))


def test_an_ending_must_be_unique(read, refused):
    audio = wavs("u1.wav", "x/ann/p.wav", "x/bo/p.wav")
    assert_files(read({"meta.lst": "u1|One|/data/bo/p.wav"} | audio), "prompt", "x/bo/p.wav")
    assert "any of 'x/ann/p.wav', 'x/bo/p.wav'" in refused({"meta.lst": "u1|One|p.wav"} | audio)


def test_rival_folders_need_audio_dir(read, refused):
    files = {"en/meta.lst": META["meta.lst"]} | wavs("en/wavs/u1.wav", "en/wavs/u2.wav", "en/run/out/u1.wav")
    assert "'en/run/out/', 'en/wavs/'. Name the right one with audio_dir" in refused(files)
    for name in ("run/out", "en/run/out/", ".\\run", "out"):
        batch = read(files, audio_dir=name)
        assert_files(batch, "clip", "en/run/out/u1.wav", None)
        assert batch.notes == ["No row uses 2 of the audio files: 'en/wavs/u1.wav', 'en/wavs/u2.wav'."]
    assert "audio_dir 'gen' is no folder of audio in the zip, which has 'en/run/out/'" in refused(
        files, audio_dir="gen"
    )


def test_audio_dir_may_be_the_top_or_the_human_folder(read):
    assert_files(read(META | wavs("u1.wav", "wavs/u1.wav", "wavs/u2.wav"), audio_dir="."), "clip", "u1.wav", None)
    batch = read(META | wavs("out/u1.wav", "gt-wavs/u1.wav"), audio_dir="gt-wavs")
    assert_files(batch, "clip", "gt-wavs/u1.wav", None)
    assert "copies of their human recordings: 'u1'" in batch.notes[-1]


def test_audio_dir_overrides_the_audio_column(read):
    files = {"m.csv": "utt,text,audio\nu1,One,wavs/u1.wav\nu2,Two,b.wav"} | wavs(
        "wavs/u1.wav", "out/u1.wav", "out/b.wav"
    )
    assert_files(read(files, audio_dir="out"), "clip", "out/u1.wav", "out/b.wav")


@pytest.mark.parametrize(
    ("paths", "words"),
    [
        (["out/0001.wav"], "wanted a name such as 'u1.wav', found 'out/0001.wav'"),
        (["gt-wavs/u1.wav"], "found only prompts and human recordings"),
        ([], "found no audio file"),
        (["u1.wav", "u1.mp3"], "could be any of 'u1.mp3', 'u1.wav'"),
    ],
)
def test_clips_that_cannot_be_matched(refused, paths, words):
    assert words in refused(META | wavs(*paths))


def test_an_unreadable_clip_is_left_to_fail_alone(read):
    batch = read(META | {"u1.wav": b"", "u2.wav": "not audio"})
    assert [(row.seconds, "clip" in row.audio) for row in batch.rows] == [(0, True), (0, True)]


def test_real_speech(read, speech, tmp_path):
    archive = shutil.make_archive(tmp_path / "batch", "zip", speech, "commonvoice-zh")
    batch = read((tmp_path / archive).read_bytes(), lang="zh")
    assert (len(batch.rows), batch.rows[1].text, batch.notes) == (30, "中共高级领导人。", [])
    assert batch.rows[1].seconds == pytest.approx(2.736, abs=0.1)
