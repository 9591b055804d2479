import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.zips import digest, wav, wavs
from ttsjudge.app.intake import export_files, read_testset
from ttsjudge.batch import Row

META = {"meta.lst": "u1|Hi|prompt-wavs/p.wav|One\nu2|Hi|prompt-wavs/p.wav|Two\n"} | wavs("prompt-wavs/p.wav")
STORED = [
    Row(utt="u1", text="One", audio={"prompt": "a" * 64, "human": "b" * 64}, speaker="ann", columns={"set": "easy"}),
    Row(utt="u2", text="File", audio={"prompt": "a" * 64}),
]


@pytest.mark.parametrize(
    ("paths", "options"),
    [
        (["wavs/u1.wav"], {}),
        (["gt-wavs/u1.wav", "out/u1.wav", "out/u2.wav"], {}),
        (["real/u1.wav", "gt-wavs/u1.wav", "out/u2.wav"], {"human_dir": "real"}),
    ],
)
def test_audio_named_after_a_row_is_its_human_recording(read, paths, options):
    batch = read(META | wavs(*paths, "sim-refs/u2.wav"), read_testset, **options)
    assert [row.audio for row in batch.rows] == [
        {"prompt": digest("prompt-wavs/p.wav"), "human": digest(paths[0])},
        {"prompt": digest("prompt-wavs/p.wav"), "sim_ref": digest("sim-refs/u2.wav")},
    ]


def test_one_rows_recording_may_be_anothers_prompt(read):
    files = {"meta.lst": "u1|One|wavs/u2.wav\nu2|Two|wavs/u1.wav"} | wavs("wavs/u1.wav", "wavs/u2.wav")
    assert read(files, read_testset).rows[0].audio == {"prompt": digest("wavs/u2.wav"), "human": digest("wavs/u1.wav")}


def test_a_test_set_needs_no_audio_and_keeps_no_timings(read):
    assert read({"m.csv": "utt,text,synthesis_ms\nu1,One,5"}, read_testset).rows == [Row(utt="u1", text="One")]


def test_rival_folders_need_human_dir(refused):
    assert "human_dir" in refused(META | wavs("wavs/u1.wav", "out/u1.wav"), read_testset)


def test_an_upload_needs_only_clips_and_drops_no_row(read):
    batch = read(wavs("out/u1.wav") | {"loss.csv": "step,loss\n1,0.5", "log.txt": "a|b"}, testset=STORED)
    first = STORED[0].model_copy(update={"audio": STORED[0].audio | {"clip": digest("out/u1.wav")}, "seconds": 0.05})
    assert batch.rows == [first, STORED[1]]
    assert batch.notes == ["'loss.csv' was not read: it has no column of ids."]
    assert "clip" not in STORED[0].audio


def test_a_manifest_adds_what_belongs_to_the_run(read):
    table = "utt,audio,synthesis_ms,resynth_wav,set,seed\nu1,0.wav,1500,r.wav,hard,7\nu9,,,,,"
    batch = read({"timings.csv": table} | wavs("0.wav", "r.wav", "u2.wav"), testset=STORED)
    one, two = batch.rows
    assert one.audio == STORED[0].audio | {"clip": digest("0.wav"), "resynth": digest("r.wav")}
    assert (one.synthesis_seconds, one.columns) == (1.5, {"set": "easy", "seed": "7"})
    assert two.audio["clip"] == digest("u2.wav")
    assert "test set lacks, which were left out: 'u9'" in batch.notes[0]


def test_a_resynthesised_prompt_serves_each_row_that_shares_it(read):
    batch = read(wavs("u1.wav", "resynth-prompts/u1.wav"), testset=STORED)
    assert [row.audio["resynth"] for row in batch.rows] == [digest("resynth-prompts/u1.wav")] * 2


def test_other_texts_are_refused(refused):
    said = refused({"meta.lst": "u2|File\nu1|Uno|not/sent.wav"} | wavs("u1.wav"), testset=STORED)
    assert said.startswith("meta.lst line 2: the text of 'u1' is 'Uno', but the test set has 'One'")


def test_export():
    assert export_files(STORED, {"a" * 64: ".flac", "b" * 64: "mp3"}.get) == (
        {"meta.lst": "u1||prompt-wavs/u1.flac|One|gt-wavs/u1.mp3\nu2||prompt-wavs/u1.flac|File|\n"},
        {"prompt-wavs/u1.flac": "a" * 64, "gt-wavs/u1.mp3": "b" * 64},
    )


LABELS = {digest(label): label for label in "abc"}
TEXTS = st.text('añ "|\t\r\n\u2028', min_size=1).map(str.strip).filter(bool)
ROWS = st.builds(
    Row,
    utt=st.sampled_from(["u1", "U1", "u 2", "ann/1", "bo/1", "1", "año", "a.b"]),
    text=TEXTS,
    prompt_text=TEXTS | st.just(""),
    audio=st.dictionaries(st.sampled_from(["prompt", "human", "sim_ref"]), st.sampled_from(sorted(LABELS))),
)


@settings(max_examples=60)
@given(st.lists(ROWS, min_size=1, max_size=5, unique_by=lambda row: row.utt))
def test_an_export_with_clips_submits_cleanly(read, rows):
    texts, audio = export_files(rows, lambda _: ".wav")
    files = texts | {path: wav(LABELS[hashed]) for path, hashed in audio.items()}
    files |= wavs(*(f"out/{row.utt}.wav" for row in rows))
    alone, beside = read(files), read(files, testset=rows)
    expected = [(row.utt, row.audio | {"clip": digest(f"out/{row.utt}.wav")}) for row in rows]
    for batch in (alone, beside):
        assert [(row.utt, row.audio) for row in batch.rows] == expected
        assert not batch.notes
    assert [row.text for row in beside.rows] == [row.text for row in rows]
    assert [row.text.count("a") for row in alone.rows] == [row.text.count("a") for row in rows]
