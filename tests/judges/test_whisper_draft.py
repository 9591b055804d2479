import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.scripted_whisper import Pieces
from ttsjudge.models.whisper_draft import Draft


@pytest.mark.parametrize(
    ("text", "so_far", "guess"),
    [
        ("THEN I LEFT", "", " Then I left."),
        ("“It’s late,” she said.", "", " It's late, she said."),
        ("THEN I LEFT HOME", " Then I left.", " Home."),
        ("Well; we left", " Well,", " we left."),
        ("One cat sat on the mat.", " One", " cat sat on the mat."),
        ("One cat sat on the mat.", " One dog", ""),
        ("One cat sat on the mat.", " One dog sat", " on the mat."),
        ("The cat and the dog.", " The cot and the", " dog."),
        ("你好，世界。", "你好，", "世界。"),
        ("Stop here.", " no" * 8, " no" * 16),
        ("", " Anything", ""),
    ],
)
def test_the_guess_follows_the_text_from_where_the_transcript_is(text, so_far, guess):
    pieces = Pieces()
    assert pieces.decode(Draft(text, pieces).guess(pieces.encode(so_far), 16)) == guess


@given(st.text(), st.text(), st.integers(0, 16))
def test_any_text_gives_a_guess_within_the_limit(text, so_far, limit):
    pieces = Pieces()
    for heard in (so_far, text[: len(text) // 2] + so_far[:1]):
        assert len(Draft(text, pieces).guess(pieces.encode(heard), limit)) <= limit
