import random
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st
from num2words import num2words
from rapidfuzz.distance import Levenshtein

from ttsjudge.metrics.text import score
from ttsjudge.metrics.text.search import Allowance, closest
from ttsjudge.metrics.text.spelling import Speller

PIECES = "0 1 2 05 12 30 100 1999 000 . , : / - $ % ½ st s km h pm million 万 may ii dr a ' ° + # _".replace("_", "\t")
written = st.lists(st.sampled_from([*PIECES.split(), " ", " ", " "]), max_size=7).map("".join)
readings = st.lists(st.lists(st.sampled_from("abc"), max_size=3).map(tuple), min_size=1, max_size=3, unique=True)
choices = st.lists(readings, min_size=1, max_size=3)


def errors(text, transcript, lang="en"):
    return score(text, transcript, "default", lang).chars.errors


@given(choices, choices)
def test_the_search_finds_what_trying_everything_finds(text, heard):
    def distance(one, other):
        return Levenshtein.distance(sum(one, ()), sum(other, ()))

    found = closest(text, heard, 1000, Allowance(100_000))
    for side, options in zip(found, (text, heard), strict=True):
        assert all(reading in item for reading, item in zip(side, options, strict=True))
    assert distance(*found) == min(distance(one, other) for one in product(*text) for other in product(*heard))


@given(st.integers(0, 3000) | st.integers(0, 10**12), st.integers(1, 1000), st.sampled_from(["en", "es", "de", "nl"]))
def test_a_number_matches_its_own_words_and_no_others(number, step, lang):
    assert errors(str(number), num2words(number, lang=lang), lang) == 0
    assert errors(str(number), num2words(number + step, lang=lang), lang) > 0
    assert errors(str(number), str(number + step), lang) > 0


@pytest.mark.parametrize("lang", ["en", "zh", "ja", "ky", "kk", "az", "lt", "sl", "hu", "am"])
def test_no_two_numbers_share_a_spelling(lang):
    speller, owners = Speller(lang, thorough=True), {}
    for number in {head * 10**power + tail for head in (1, 2, 3, 10, 11) for power in range(7) for tail in (0, 1, 10)}:
        for kind in ("cardinal", "ordinal", "year")[: 3 if 1100 <= number < 2100 else 2]:
            assert all(owners.setdefault(phrase, number) == number for phrase in speller.spell(number, kind))


@given(written, written, st.sampled_from(["en", "fr", "zh", "xx"]))
def test_any_jumble_of_forms_scores_and_equals_itself(text, transcript, lang):
    same = score(text, text, "default", lang)
    assert same.reference == same.hypothesis
    assert (score(text, transcript, "default", lang).chars is None) == (same.chars is None)


def test_a_long_text_full_of_numbers_is_still_read_fairly():
    years = random.Random(0).choices(range(1900, 1999), k=1500)
    said = [num2words(year, to="year" if year % 3 else "cardinal") for year in years]
    said[700] += " oops"
    words = score(" ".join(map(str, years)), " ".join(said), "default", "en").words
    assert words[:3] == (0, 0, 1)


def test_numbers_scattered_through_a_long_text_are_all_read_fairly():
    sentence = "это было очень давно и далеко отсюда в {} году когда мы ещё жили там"
    years = range(1800, 1900)
    said = (num2words(year, lang="ru", to="ordinal", case="p") for year in years)
    assert errors(" ".join(map(sentence.format, years)), " ".join(map(sentence.format, said)), "ru") == 0


def test_the_search_gives_up_at_its_allowance():
    assert closest([[("a",), ("b",)]] * 200, [[("c",)]] * 200, 8, Allowance(500)) is None


@pytest.mark.parametrize("rules", ["default", "msbench"])
@pytest.mark.parametrize("text", ["7" * 5000, "$1." + "7" * 5000, "1" + ",000" * 1500 + "th"], ids=len)
def test_huge_numbers_score(text, rules):
    assert score(text, "seven 8", rules, "en").words.errors > 0
