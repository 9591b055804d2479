import string
import unicodedata
from typing import get_args

import jiwer
import pytest
from hypothesis import given
from hypothesis import strategies as st
from zhon import hanzi

from ttsjudge.metrics.text import character_unit, score
from ttsjudge.metrics.text.normalisers import normalisers
from ttsjudge.protocols import TextRules

RULES = get_args(TextRules)
rules = st.sampled_from(RULES)
sentences = st.lists(st.sampled_from(["a", "cat", "the", "sat", "on", "año"]), min_size=1, max_size=12).map(" ".join)
typed = st.text("abAİé\u0301'’-.,!。 \t\u00a0\u30001中", max_size=20)


def wer(text, transcript, rules, lang="en"):
    words = score(text, transcript, rules, lang).words
    return words.errors / words.length


@pytest.mark.parametrize(
    ("text", "transcript", "expected"),
    [
        ("a cat sat", "the cat", (2 / 3, 2 / 3, 2 / 3, 2 / 3)),
        ("Yes.", "Yes yes yes yes", (3, 3, 3, 3)),
        ("I own forty hens.", "I own 40 hens.", (0, 0, 1 / 4, 1 / 4)),
        ("She won’t go.", "She won't go.", (0, 1 / 2, 1 / 3, 0)),
        ("A well-made box.", "A well made box.", (0, 0, 2 / 3, 2 / 3)),
        ("Dr. Smith paid $5.", "doctor smith paid five dollars", (0, 1 / 2, 3 / 4, 3 / 4)),
        ("It was nineteen ninety-nine.", "It was 1999.", (0, 1, 1 / 2, 1 / 2)),
        ("on the thirty-first", "on the 31st", (0, 1 / 4, 1 / 3, 1 / 3)),
        ("It weighs 3.5 kilos.", "It weighs 35 kilos.", (1 / 3, 1 / 3, 0, 0)),
    ],
)
def test_the_worked_examples(text, transcript, expected):
    assert [wer(text, transcript, rules) for rules in RULES] == pytest.approx(expected)


def test_seed_tts_eval_gives_the_stock_scripts_rates(speech):
    folder = speech / "commonvoice-en"
    texts = dict(line.split("|") for line in (folder / "meta.lst").read_text("utf-8").splitlines())
    _, *rows = (
        line.split("\t") for line in (folder / "seed-tts-eval-whisper-base.tsv").read_text("utf-8").splitlines()
    )
    rates = [wer(texts[utt], transcript, "seed-tts-eval") for utt, _, transcript in rows]
    assert rates == pytest.approx([float(rate) for _, rate, _ in rows], abs=1e-6)
    assert (len(rates), round(100 * sum(rates) / len(rates), 3)) == (96, 13.394)


@pytest.mark.parametrize("rules", ["seed-tts-eval", "f5-tts"])
def test_the_scripts_fold_only_the_chinese_transcript_and_keep_its_case(rules):
    assert score("我们，学习。", "我 們 學 習", rules, "zh").chars == (0, 0, 0, 4)
    assert score("我們A", "我們a", rules, "zh").chars == (2, 0, 0, 3)


@pytest.mark.parametrize(
    ("lang", "text", "words"),
    [
        ("en-US", "1,000 or 101", "one or one hundred and one"),
        ("pt-BR", "16 irmãos", "dezesseis irmãos"),
        ("es-MX", "¡25 años!", "veinticinco años"),
        ("ky", "Ал 25 жашта", "ал 25 жашта"),
    ],
)
def test_msbench_spells_numbers_its_own_way(lang, text, words):
    assert score(text, "", "msbench", lang).reference == words.split()


def test_unspaced_languages_have_characters_alone():
    result = score("ក្រ", "ក", "default", "km")
    assert (result.words, result.chars) == (None, (0, 2, 0, 3))
    assert result.alignment == [("equal", "ក", "ក"), ("del", "្រ", "")]
    assert character_unit("default", "km") == "code points after NFC, spaces left out"


@pytest.mark.parametrize("rules", RULES)
def test_a_text_of_punctuation_has_no_rate(rules):
    result = score("...", "thank you", rules, "en")
    assert (result.words, result.chars, result.alignment) == (None, None, [("ins", "", "thank you")])


@given(sentences, sentences, rules)
def test_counts_equal_jiwers(text, transcript, rules):
    result = score(text, transcript, rules, "en")
    for ours, process in ((result.words, jiwer.process_words), (result.chars, jiwer.process_characters)):
        theirs = process(text, transcript)
        length = theirs.hits + theirs.substitutions + theirs.deletions
        assert ours == (theirs.substitutions, theirs.deletions, theirs.insertions, length)


@given(typed, typed)
def test_seed_tts_eval_splits_as_jiwer_does(text, transcript):
    gone = set(string.punctuation + hanzi.punctuation) - {"'"}
    theirs = jiwer.process_words(*("".join(c for c in side if c not in gone).lower() for side in (text, transcript)))
    result = score(text, transcript, "seed-tts-eval", "en")
    assert ([result.reference], [result.hypothesis]) == (theirs.references, theirs.hypotheses)


@given(typed | st.text(max_size=20), typed, rules, st.sampled_from(["en", "tr", "zh"]))
def test_the_alignment_holds_both_sides_and_silence_deletes_all(text, transcript, rules, lang):
    result, separator = score(text, transcript, rules, lang), "" if lang == "zh" else " "
    for side, tokens in ((1, result.reference), (2, result.hypothesis)):
        assert separator.join(run[side] for run in result.alignment if run[side]) == separator.join(tokens)
    silent = score(text, "", rules, lang)
    assert (silent.chars is None) == (result.chars is None)
    assert all(counts.errors == counts.deletions == counts.length for counts in (silent.words, silent.chars) if counts)


@given(typed | st.text(max_size=20), st.sampled_from(["en", "tr", "hi"]))
def test_the_default_normaliser_settles_and_ignores_composition(text, lang):
    normalise = normalisers("default", lang)[0]
    words = normalise(text)
    assert normalise(" ".join(words)) == words
    assert normalise(unicodedata.normalize("NFD", text)) == words
