import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from ttsjudge.app.intake.problems import Problems
from ttsjudge.app.intake.table import parse_number, read_table
from ttsjudge.app.intake.text import decode_text
from ttsjudge.errors import Refusal


@pytest.mark.parametrize(
    ("lang", "page", "text"),
    [
        ("pt-BR", "cp1252", "u1|Olá, não é você? São informações.\n"),
        ("en_us", "cp1252", "u1|She won’t go…\n"),
        ("pl", "cp1250", "u1|Zażółć gęślą jaźń\n"),
        ("ky", "cp1251", "u1|Ал эми Самара ошол убакта иштебей жаткан болчу.\n"),
        ("zh", "gbk", "u1|中共高级领导人。\n"),
        ("zh-TW", "cp950", "u1|我們學習中文。\n"),
    ],
)
def test_text_is_the_same_in_each_encoding(lang, page, text):
    assert {decode_text(text.encode(name), lang) for name in ("utf-8", "utf-8-sig", "utf-16", page)} == {text}


@pytest.mark.parametrize("data", ["u1|Hello\n".encode("utf-16-le"), bytes(range(256))])
def test_other_bytes_are_refused(data):
    with pytest.raises(Refusal, match="Save it as UTF-8"):
        decode_text(data, "en")


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("rater,mean_score\nann,4\n", 2),
        ("sep=;\r\n Rater ;Mean Score\r\nann; 4\r\n;\r\n", 3),
        ("Listening test, May\n\nRATER\tmean-score\t\n\t\t\nann\t4\t", 5),
        ('"rater"\t"mean_score"\r"ann"\t"4"\r', 2),
        (',rater,mean_score\n0, "ann" , "4" \n', 2),
        ("rater,mean_score\n\ufeffrater,mean_score\nann,4\n", 3),
    ],
)
def test_a_table_as_spreadsheets_save_it(text, line):
    problems = Problems()
    records = list(read_table(text, ["rater", ("mos", "mean_score")], problems))
    assert [(record.line, record.cells) for record in records] == [(line, {"rater": "ann", "mean_score": "4"})]
    assert not problems


def test_a_table_without_its_columns_is_none():
    assert read_table("a,b\n1,2\n", ["rater"], Problems()) is None


def test_broken_rows_are_named_by_the_line_they_start_on():
    problems = Problems()
    records = list(read_table('a,b\n1,"two\nlines"\n1,2,3\n4,5\n6,"open\n7,8\n', ["a"], problems, source="t.csv"))
    assert [record.line for record in records] == [2, 5]
    with pytest.raises(Refusal) as caught:
        problems.refuse()
    assert [problem.split(":")[0] for problem in caught.value.problems] == ["t.csv line 4", "t.csv line 6"]


@pytest.mark.parametrize("cell", ["1234.5", "1234,5", "1 234,5", "1,234.5", "1.234,5", "1'234.5", " +1.2345E3 "])
def test_numbers(cell):
    assert parse_number(cell) == 1234.5


def test_a_comma_before_three_digits_needs_context():
    assert (parse_number("1,250", decimal_comma=True), parse_number("0,250"), parse_number("−1,5")) == (
        1.25,
        0.25,
        -1.5,
    )
    with pytest.raises(ValueError, match="ambiguous"):
        parse_number("1,250")


@pytest.mark.parametrize("cell", ["", "nan", "inf", "1e999", "1_0", "1,2,3", "4 5", "good"])
def test_not_numbers(cell):
    with pytest.raises(ValueError, match="not a number"):
        parse_number(cell)


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")), st.sampled_from(["en", "ky", "zh", "th"]))
@example("u1|It is −2 degrees\n", "en")
def test_valid_utf_8_is_never_read_as_anything_else(text, lang):
    assert decode_text(text.encode(), lang) == text
