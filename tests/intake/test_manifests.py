import csv
import io
import json
import re
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.zips import digest, wavs
from ttsjudge.batch import Batch, Limits, Row
from ttsjudge.errors import Refusal

CLIPS = wavs("u1.wav", "u2.wav")
AUDIO = CLIPS | wavs("prompt-wavs/p.wav")
ONE, TWO = '"Café," she said', "Two; or so"
CLEAN = f"u1|{ONE}\nu2|{TWO}\n"


def rows(**fields):
    prompt = {"prompt": digest("prompt-wavs/p.wav")} if fields.pop("prompt", False) else {}
    return [
        Row(utt=utt, text=text, audio={"clip": digest(f"{utt}.wav")} | prompt, seconds=0.05, **fields)
        for utt, text in (("u1", ONE), ("u2", TWO))
    ]


def each(template, header=""):
    return header + "".join(template.format(utt=utt, text=text) + "\n" for utt, text in (("u1", ONE), ("u2", TWO)))


def json_lines(*objects):
    return "".join(json.dumps(row) + "\n" for row in objects)


@pytest.mark.parametrize(
    "files",
    [
        {"meta.lst": CLEAN},
        {"meta.lst": CLEAN.encode("utf-8-sig")},
        {"meta.lst": CLEAN.replace("\n", "\r\n").encode("utf-16")},
        {"meta.lst": CLEAN.encode("cp1252")},
        {"meta.lst": CLEAN.replace("\n", "\r")},
        {"meta.lst": f"\n\nu1|{ONE}\n  \n||\nu2|{TWO}"},
        {"meta.lst": each(" {utt}\t| {text} ")},
        {"meta.lst": each("{utt}.WAV|{text}|")},
        {"meta.lst": each("{utt}|{text}", "utt|text\n")},
        {"META.LST": CLEAN, "hardcase.lst": "other|words"},
        {"hardcase.lst": CLEAN, "index.tsv": "file\ttext"},
        {"test.tsv": each("{utt}\t{text}")},
        {"index.tsv": each("{utt}.wav\t{text}", "file\ttext\n")},
        {"excel.tsv": 'utt\ttext\nu1\t"""Café,"" she said"\nu2\t"Two; or so"\n'},
        {"list.txt": CLEAN, "README.txt": "About"},
        {"text": each("{utt}  {text}")},
        {"m.jsonl": json_lines({"id": "u1", "text": ONE, "speaker": None}, {"UTT": "u2", "text": TWO})},
        {"m.csv": 'ID,Text\r\nu1,"""Café,"" she said"\r\nu2,Two; or so\r\n'},
        {"m.csv": 'Batch 7;\n;\ntext;utt\n"""Café,"" she said";u1\n"Two; or so";u2\n'},
    ],
)
def test_reads_as_the_clean_file(read, files):
    assert read(files | CLIPS) == Batch(rows=rows())


@pytest.mark.parametrize(
    ("template", "prompt_text"),
    [
        ("{utt}|{text}|prompt-wavs/p.wav", ""),
        ("{utt}|Hi|prompt-wavs/p.wav|{text}", "Hi"),
        ("{utt}|Hi|prompt-wavs/p.wav|{text}|", "Hi"),
        ("{utt}\tHi\tprompt-wavs/p.wav\t{text}", "Hi"),
        ("{utt}||./prompt-wavs//p.wav|{text}", ""),
        ("{utt}|Hi|/home/me/en/prompt-wavs/p.wav|{text}", "Hi"),
        ("{utt}|Hi|prompt-wavs\\p.wav|{text}", "Hi"),
        ("{utt}|Hi|C:\\Data\\Prompt-Wavs\\P.WAV|{text}", "Hi"),
        ("{utt}|Hi|../../refs/p.wav|{text}", "Hi"),
        ("{utt}|Hi|p.wav|{text}", "Hi"),
    ],
)
def test_forms_with_a_prompt(read, template, prompt_text):
    assert read({"meta.lst": each(template)} | AUDIO) == Batch(rows=rows(prompt=True, prompt_text=prompt_text))


def test_the_fifth_field_may_be_empty(read):
    meta = "u1|Hi|prompt-wavs/p.wav|One|wavs/u1.wav\nu2|Hi|prompt-wavs/p.wav|Two|"
    batch = read({"meta.lst": meta} | AUDIO | wavs("wavs/u1.wav"))
    assert [row.audio.get("human") for row in batch.rows] == [digest("wavs/u1.wav"), None]


def test_a_pipe_is_text_between_tabs(read):
    assert read({"t.tsv": "u1\tHi\tprompt-wavs/p.wav\tthis | that"} | AUDIO).rows[0].text == "this | that"


def test_kaldi(read):
    files = {
        "data/text": "a One\nb\tTwo words\nc Three\n",
        "data/wav.scp": "a /exp/gen/1.wav\nb gen/2.wav\nz gen/9.wav",
        "data/prompt_wav.scp": "a p.wav\nb p.wav",
        "data/gt_wav.scp": "b real/2.wav",
        "data/utt2spk": "a ann\nb bo",
    }
    batch = read(files | wavs("gen/1.wav", "gen/2.wav", "real/2.wav", "p.wav"))
    assert [(row.text, row.speaker, row.audio) for row in batch.rows] == [
        ("One", "ann", {"clip": digest("gen/1.wav"), "prompt": digest("p.wav")}),
        ("Two words", "bo", {"clip": digest("gen/2.wav"), "prompt": digest("p.wav"), "human": digest("real/2.wav")}),
        ("Three", None, {}),
    ]
    assert batch.notes == ["wav.scp has ids with no text, which were left out: 'z'."]


def test_kaldi_commands_and_segments_are_refused(refused, tmp_path):
    scp = f"u1 touch {tmp_path}/ran |\nu2 u2.wav\nu2 u1.wav"
    said = refused({"text": "u1 One\nu2 Two", "wav.scp": scp, "segments": "u1 rec 0 1"} | CLIPS)
    assert re.search("wav.scp line 1: .* is a command", said)
    assert "wav.scp line 3: the id 'u2' is repeated" in said
    assert "segments" in said
    assert not (tmp_path / "ran").exists()


def test_optional_columns(read):
    given = {"id": 7, "text": "One", "audio": "x/a.wav", "prompt_wav": "p.wav", "gt_wav": "g.wav"}
    given |= {"sim_ref_wav": "s.wav", "resynth_wav": "r.wav", "speaker": 12, "gt_speaker": "bo"}
    given |= {"gt_same_speaker": False, "synthesis_seconds": 1.5, "first_audio_ms": 250}
    given |= {"Emotion": "sad", "rate": 1.25, "phones": ["w", "ʌ", "n"], "empty": float("nan")}
    paths = {"clip": "x/a.wav", "prompt": "p.wav", "human": "g.wav", "sim_ref": "s.wav", "resynth": "r.wav"}
    assert read({"m.jsonl": json_lines(given)} | wavs(*paths.values())).rows == [
        Row(
            utt="7",
            text="One",
            audio={slot: digest(path) for slot, path in paths.items()},
            seconds=0.05,
            speaker="12",
            human_speaker="bo",
            human_same_speaker=False,
            synthesis_seconds=1.5,
            first_audio_seconds=0.25,
            columns={"emotion": "sad", "rate": "1.25", "phones": "w ʌ n"},
        )
    ]


def test_timings_with_decimal_commas(read):
    batch = read({"m.csv": "utt;text;Synthesis (ms);first audio seconds\nu1;One;1 500;1,250\nu2;Two;n/a;"} | CLIPS)
    assert [(row.synthesis_seconds, row.first_audio_seconds) for row in batch.rows] == [(1.5, 1.25), (None, None)]


def test_ljspeech_takes_the_third_field_and_says_so(read):
    batch = read({"metadata.csv": each("{utt}|As 1st printed|{text}")} | CLIPS)
    assert batch.rows == rows()
    assert "the third is the text" in batch.notes[0]


def test_a_text_of_punctuation_is_kept(read):
    assert read({"meta.lst": "u1|..."} | CLIPS).rows[0].text == "..."


def test_all_problems_come_at_once_with_their_lines(refused):
    lines = [
        "u1|Hi|prompt-wavs/p.wav|Fine",
        "u2|Hi|prompt-wavs/p.wav|this|that",
        "",
        "u3|Hi|prompt-wavs/p.wav|a|b|c",
        "u1.wav|Hi|prompt-wavs/p.wav|Again",
        "u4|Hi|prompt-wavs/lost.wav|Fine",
        "u5|Hi|prompt-wavs/p.wav|",
        "u6",
        "|No id",
        "u7|a stray|pipe",
        "u8|prompt-wavs/p.wav",
    ]
    said = refused({"meta.lst": "\n".join(lines)} | AUDIO)
    expected = {2: "field 5", 4: "6 fields", 5: "repeated from line 1", 6: "'prompt-wavs/lost.wav' is not in"}
    expected |= {7: "no text", 8: "1 field", 9: "no id", 10: "field 3", 11: "file's name"}
    assert "has 9 problems" in said
    for line, words in expected.items():
        assert re.search(f"meta.lst line {line}: .*{words}", said)


def test_the_list_of_problems_is_capped(read):
    with pytest.raises(Refusal, match="250 problems") as caught:
        read({"meta.lst": "u1|Same\n" * 251} | CLIPS)
    assert caught.value.problems[100:] == ["... and 150 more."]


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({}, "no manifest"),
        ({"a.lst": CLEAN, "b.lst": CLEAN}, "'a.lst', 'b.lst'"),
        ({"meta.lst": " \n"}, "no rows"),
        ({"m.csv": "utt,text\n"}, "no rows"),
        ({"m.csv": "u1,One\n"}, "header that names utt and text"),
        ({"m.csv": "utt,text\nu1,One, two\n"}, "line 2: 3 cells"),
        ({"m.csv": "utt,text,Text\nu1,a,b\n"}, "repeats 'text'"),
        ({"m.csv": "utt,text,synthesis_seconds\nu1,One,-1"}, "'-1' is negative"),
        ({"m.csv": "utt;text;synthesis_ms\nu1;One;1.250"}, "ambiguous"),
        ({"m.csv": "utt,text,gt_same_speaker\nu1,One,maybe"}, "neither true nor false"),
        ({"meta.lst": "u1|One\nu2|T\0wo"}, "NUL character on line 2"),
        ({"m.jsonl": json_lines({"utt": "u1", "text": "a\0"})}, "NUL"),
        ({"m.jsonl": json_lines({"utt": "u1", "text": "a", "\ud800": "b"})}, r"'\ud800' holds"),
        ({"m.jsonl": json_lines({"utt": "u\udc00", "text": "a"})}, "cannot name a file"),
        ({"m.jsonl": json_lines({"utt": "u1", "text": "a"}, [1]) + "{oops"}, "line 3: bad JSON"),
        ({"m.jsonl": '// Run 7\n{"utt": "u1", "text": "a"}'}, "line 1: bad JSON"),
        ({"m.jsonl": '{"utt": ' + "[" * 100_000}, "line 1: bad JSON"),
    ],
)
def test_refusals_name_the_cause(refused, files, words):
    assert words in refused(files | CLIPS)


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"meta.lst": "a|1\nb|2\nc|3"}, "limit of 2 rows"),
        ({"meta.lst": "\n" * 1000}, "limit of 2 rows"),
        ({"meta.lst": "u1|" + "a" * 11}, "line 1: 'text' has 11 characters; the limit is 10"),
        ({"meta.lst": "u1|" + "a" * 300_000}, "Line 1 is longer"),
        ({"meta.lst": bytes(25 << 20)}, "MiB for a manifest"),
        ({"m.jsonl": json_lines({"utt": "u1", "text": "a"} | {f"c{n}": n for n in range(65)})}, "64 extra columns"),
    ],
)
def test_limits(refused, files, words):
    assert words in refused(files | CLIPS, limits=Limits(rows=2, text_chars=10), status=413)


def _csv(table, delimiter):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter).writerows([("utt", "text"), *table])
    return buffer.getvalue()


WRITERS = {
    "meta.lst": (lambda table: "".join(f"{utt}|{text}\n" for utt, text in table), "|\r\n"),
    "tabs.tsv": (lambda table: "".join(f"{utt}\t\t\t{text}\r\n" for utt, text in table), "\t\r\n"),
    "text": (lambda table: "\n".join(f"{utt} {text}" for utt, text in table), "\r\n"),
    "m.jsonl": (lambda table: json_lines(*({"utt": utt, "text": text} for utt, text in table)), ""),
    "comma.csv": (lambda table: _csv(table, ","), ""),
    "semicolon.csv": (lambda table: _csv(table, ";"), ""),
}


@given(st.sampled_from(sorted(WRITERS)), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]), st.data())
def test_any_text_survives_any_form(read, name, encoding, data):
    write, banned = WRITERS[name]
    letters = st.sampled_from(sorted(set("ab ñж我ดี😀\"',;|#{}\\\t\n\x85\u2028") - set(banned)))
    texts = data.draw(st.lists(st.text(letters, min_size=1).map(str.strip).filter(bool), min_size=1, max_size=6))
    table = [(f"u{number}", text) for number, text in enumerate(texts, 1)]
    batch = read({name: write(table).encode(encoding)} | CLIPS)
    assert [(row.utt, row.text) for row in batch.rows] == table


PIECES = ["u1", "u2", "utt", "text", "audio", "p.wav", "../", "\\u0000", "\\ud800", '{"utt":"u1","text":"', '"}', "é"]


@given(st.sampled_from(sorted(WRITERS)), st.lists(st.sampled_from([*PIECES, *'||\t,;"\n\n\r /\0'])))
def test_any_manifest_is_refused_or_gives_storable_rows(read, name, pieces):
    with suppress(Refusal):
        batch = read({name: "".join(pieces)} | AUDIO)
        assert "\\u0000" not in batch.model_dump_json().replace("\\\\", "")
        assert len({row.utt for row in batch.rows if row.utt and row.text}) == len(batch.rows)
