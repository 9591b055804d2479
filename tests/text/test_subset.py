from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ttsjudge.batch import Row
from ttsjudge.errors import Refusal
from ttsjudge.metrics.subset import pick
from ttsjudge.phones import phones_of


def rows_of(*texts, **columns):
    return [
        Row(utt=str(at), text=text, columns={name: cells[at] for name, cells in columns.items()})
        for at, text in enumerate(texts)
    ]


def test_takes_the_rows_that_add_most():
    subset = pick(["abcd", "abcd", "abc", "wxy", "ab"], [None] * 5, [1] * 5, 2, None)
    assert subset.indices in ([0, 3], [1, 3])
    assert (subset.coverage, subset.diphones) == (1, 5)
    assert subset.random_coverage < 0.9


def test_real_texts_beat_chance_and_keep_their_lengths(speech):
    index = [line.split("\t") for line in (speech / "librispeech-en/index.tsv").read_text().splitlines()[1:]]
    speakers, texts = [row[1] for row in index], [row[3] for row in index]
    lengths = np.array([len(text) for text in texts])
    phones = phones_of(rows_of(*texts), "en-US")
    subset = pick(phones, speakers, lengths, 30, None)
    assert subset.coverage > subset.random_coverage + 0.05
    assert lengths[subset.indices].mean() == pytest.approx(lengths.mean(), rel=0.05)
    assert subset == pick(phones, speakers, lengths, 30, None)


@given(
    st.lists(st.tuples(st.text("abcd", min_size=2, max_size=8), st.sampled_from([None, "x", "y", "z"])), min_size=1),
    st.data(),
)
def test_size_cap_and_coverage_hold(rows, data):
    phones, speakers = zip(*rows, strict=True)
    size, cap = data.draw(st.integers(1, len(rows))), data.draw(st.none() | st.integers(1, 4))
    arguments = (phones, speakers, [len(row) for row in phones], size, cap)
    if cap and sum(count if who is None else min(count, cap) for who, count in Counter(speakers).items()) < size:
        with pytest.raises(Refusal, match="per speaker"):
            pick(*arguments)
        return
    subset = pick(*arguments)
    assert len(set(subset.indices)) == size
    assert all(n <= subset.per_speaker for who, n in Counter(speakers[at] for at in subset.indices).items() if who)
    covered = {pair for at in subset.indices for pair in pairwise(phones[at])}
    assert subset.coverage == len(covered) / len({pair for row in phones for pair in pairwise(row)})


def test_one_voice_is_not_capped_by_default():
    assert pick(["ab"] * 9, ["x"] * 9, range(9), 6, None).per_speaker == 6


@pytest.mark.parametrize(("size", "cap"), [(0, None), (3, None), (1, 0)])
def test_refuses_what_cannot_be_met(size, cap):
    with pytest.raises(Refusal, match="cannot be picked"):
        pick(["ab", "bc"], ["x", "y"], [1, 2], size, cap)


@pytest.mark.parametrize(
    ("cell", "phones"),
    [
        ("h ə l ˈoʊ | w ɜː .", "h ə l oʊ w ɜː"),
        ('["HH", "AH0", "L"]', "HH AH0 L"),
        ("ˈt͡ʃiːz, pʰlĩz!", "t͡ʃ iː z pʰ l ĩ z"),
    ],
)
def test_the_sets_own_column_comes_first(cell, phones):
    assert phones_of(rows_of("unread", IPA=[cell]), "xx") == [phones.split()]


def test_rows_stay_in_step_whatever_they_hold():
    odd = ["One. Two!\n\nThree?", "...", "", "--help", "[[pat'akitup,ukapit'a]]", "<break/> \x0150S [[", "café " * 300]
    found = phones_of(rows_of(*(text for row in odd for text in (row, f"cat{' ' * len(row)}"))), "en-US")
    assert found[1::2] == [["k", "æ", "t"]] * len(odd)
    assert found[2] == found[4] == []
    assert found[-2] == ["k", "æ", "f", "eɪ"] * 300


def test_chinese_is_read_as_chinese():
    [phones] = phones_of(rows_of("你好"), "zh-CN")
    assert (phones[0], phones[2], len(phones)) == ("n", "χ", 4)


@pytest.mark.parametrize(("text", "lang"), [("a", "xx"), ("日本", "ja")])
def test_a_language_that_espeak_lacks_is_refused(text, lang):
    with pytest.raises(Refusal, match="`phones` column"):
        phones_of(rows_of(text), lang)


def test_a_missing_espeak_names_the_remedy(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Refusal, match="not installed"):
        phones_of(rows_of("a", "b", phones=["eɪ", ""]), "en")
