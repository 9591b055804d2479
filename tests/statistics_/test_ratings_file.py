"""Every rating here is simulated."""

import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ttsjudge.app import ratings_file
from ttsjudge.app.ratings_file import read_ratings
from ttsjudge.errors import Refusal, TooLarge
from ttsjudge.listening import Rating
from ttsjudge.metrics.listeners import analyse

CLEAN = "rater,utt,system,score\nécoute 1,u1,modèle,4.5\nécoute 2,u2,modèle,3\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",").replace("\n", "\r\n")


def read(text):
    return read_ratings(text.encode("utf-8-sig"))


def problems(text):
    with pytest.raises(Refusal) as refusal:
        read(text)
    return refusal.value.problems


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        EUROPEAN.encode("cp1252"),
        f"sep=;\r\n{EUROPEAN}".encode(),
        f"Simulated ratings;;;\r\n;;;\r\n{EUROPEAN};;;\r\n\r\n".encode(),
        f"Simulated ratings | week 3\n\n{CLEAN}".encode(),
        CLEAN.replace("4.5", '"4,500"').replace(",3", ",3 - Fair").encode(),
        CLEAN.replace("rater,utt,system,score", "Listener ID, File name, Model, MOS").replace("u1", "u1.wav").encode(),
        CLEAN.replace("è", "e\u0300").replace(" ", "\xa0").encode("utf-8-sig"),
    ],
)
def test_files_as_spreadsheets_save_them(data):
    assert read_ratings(data) == [Rating("écoute 1", "u1", "modèle", 4.5), Rating("écoute 2", "u2", "modèle", 3)]


def test_the_system_may_be_absent_and_columns_may_be_named_after_tests():
    assert read("rater,utt,MOS,SMOS\nr,u,4,2\nr,v,,3") == [
        Rating("r", "u", "", 4, "mos"),
        Rating("r", "u", "", 2, "smos"),
        Rating("r", "v", "", 3, "smos"),
    ]


def test_systems_under_an_unknown_heading_are_not_averaged_together():
    with pytest.raises(Refusal, match="no column is called `system`"):
        read("rater,utt,checkpoint,score\nr,u,old,2\nr,u,new,5")
    repeated = analyse(read("rater,utt,system,score\nr,u,new,2\nr,u,new,5"), {}, {})
    assert repeated.notes[0].startswith("1 of 2 ratings repeat")


def test_several_tests_in_one_file():
    found = read("kind,rater,utt,system,other,score\nCMOS,r,u,x,y,−2\nA/B,r,u,x,y,y\nMUSHRA,r,u,x,,87\n")
    assert [rating[3:] for rating in found] == [(-2, "cmos", "y"), (-1, "ab", "y"), (87, "mushra", None)]


def test_votes():
    lines = ["x,y,X", "x,y,B", "B,A,B", "x,y,No preference", "x,y,-1", "x,y,0", "1,2,2"]
    found = read("rater,utt,system a,system b,winner\n" + "\n".join(f"r,u,{line}" for line in lines))
    assert [rating.score for rating in found] == [1, -1, 1, 0, -1, 0, -1]


def test_votes_of_one_and_zero_are_ambiguous():
    assert "line 3: a vote of 0" in problems("rater,utt,system,other,ab\nr,u,x,y,1\nr,v,x,y,0\n")[0]


def test_every_problem_is_told_with_its_line():
    lines = {
        "r,u,x,,mos,6": "outside the mos scale of 1 to 5",
        "r,u,x,,mos,good": "not a number",
        "r,u,x,,mos,NaN": "not a number",
        "r,u,x,,mos,": "score is empty",
        ",u,x,,mos,3": "rater is empty",
        "r,u,,,mos,3": "system is empty",
        "r,u,x,,,3": "test is empty",
        "r,u,x,,abx,3": "none of mos",
        "r,u,x,,cmos,1": "compares two systems",
        "r,u,x,y,cmos,4": "-3 to 3",
        "r,u,x,y,ab,z": "neither system's name",
        "r,u,x,,mos,4,5": "7 cells",
        f"r,{'u' * 301},x,,mos,4": "longer than the limit",
    }
    found = problems("Simulated\nrater,utt,system,other,test,score\n" + "\n".join(lines))
    for number, (problem, cause) in enumerate(zip(found, lines.values(), strict=True), 3):
        assert problem.startswith(f"line {number}: ")
        assert cause in problem


@pytest.mark.parametrize(("text", "cause"), [("", "No header"), ("a,b\n1,2", "No header"), (CLEAN[:23], "no ratings")])
def test_a_file_without_ratings(text, cause):
    with pytest.raises(Refusal, match=cause):
        read(text)


def test_limits(monkeypatch):
    with pytest.raises(TooLarge, match="300 systems"):
        read(CLEAN + "".join(f"r,u,s{i},3\n" for i in range(300)))
    monkeypatch.setattr(ratings_file, "MOST_RATINGS", 2)
    assert len(read(CLEAN)) == 2
    with pytest.raises(TooLarge, match="2 ratings"):
        read(CLEAN + "r,u,s,3")


names = st.sampled_from(["a", "b", "reference"])
cells = names, names, st.just("a") | names, st.just("c"), st.sampled_from(["mos", "cmos", "ab", "mushra"])


@given(st.lists(st.tuples(*cells, st.sampled_from(["1", "1", "1", "2", "-1"])), min_size=1, max_size=12))
@pytest.mark.filterwarnings("error")
def test_whatever_is_read_can_be_analysed(lines):
    ratings = []
    for line in lines:
        with contextlib.suppress(Refusal):
            ratings += read("rater,utt,system,other,test,score\n" + ",".join(line))
    scores = {system: {"sim": {"a": index, "b": 0.5}} for index, system in enumerate("abc")}
    study = analyse(ratings, scores, {})
    assert study.ratings == len(ratings)
    assert all(each.score.ci[0] <= each.score.value <= each.score.ci[1] for each in study.results if each.score.ci)
