"""A listening test's ratings, from a table with one rating to a line."""

import re
import unicodedata
from collections.abc import Iterator

from ttsjudge.app.intake.entries import row_id
from ttsjudge.app.intake.problems import Problems, quoted
from ttsjudge.app.intake.table import Record, column_name, parse_number, read_table
from ttsjudge.app.intake.text import decode_text
from ttsjudge.errors import Refusal, TooLarge
from ttsjudge.listening import COMPARATIVE, SCALES, Kind, Rating

MOST_RATINGS = 200_000
MOST_CONDITIONS = 300
NAME_CHARS = 300

_HEADINGS = {
    "rater": "rater_id listener listener_id participant participant_id subject subject_id worker worker_id workerid "
    "annotator annotator_id evaluator judge judge_id user user_id session_uuid",
    "utt": "utt_id utterance utterance_id sentence_id sample_id clip_id item_id trial_id "
    "clip sample item stimulus file filename file_name wav audio sentence",
    "system": "system_id system_name system_a system_1 model model_name model_a condition job job_id "
    "rating_stimulus sys tts method engine",
    "other": "other_system system_b system_2 model_b versus vs against",
    "test": "kind test_type",
    "score": "rating rating_score grade vote answer response value",
}
_ALIASES = {alias: name for name, aliases in _HEADINGS.items() for alias in aliases.split()}
_TEST_NAMES: dict[Kind, str] = {
    "mos": "mos nmos n_mos acr naturalness",
    "smos": "smos s_mos similarity",
    "cmos": "cmos c_mos ccr",
    "ab": "ab a/b a_b preference preferred winner choice",
    "mushra": "mushra",
}
_TESTS = {name: test for test, names in _TEST_NAMES.items() for name in names.split()}
_TIES = {"tie", "equal", "same", "both", "neither", "none", "no_preference", "np", "n/p", "="}
_VOTES = {"a": 1.0, "b": -1.0} | dict.fromkeys(_TIES, 0.0)


def read_ratings(data: bytes, lang: str = "en") -> list[Rating]:
    """`lang` decides the Windows code page of a file that is not Unicode."""
    problems = Problems()
    required = ["rater", "utt", {"score", *_TESTS}]
    records = read_table(decode_text(data, lang), required, problems, aliases=_ALIASES)
    if records is None:
        raise Refusal(
            "No header was found near the top of the ratings. It must name the columns rater, utt and score, "
            "and may name system, test and other; then each line is one rating."
        )
    ratings: list[Rating] = []
    zero_vote, lost_vote = None, False
    for count, record in enumerate(records, 1):
        if max(count, len(ratings) + 1) > MOST_RATINGS:
            raise TooLarge(f"The file has more than the limit of {MOST_RATINGS:,} ratings.")
        for rating, cell in _ratings(record, problems):
            ratings.append(rating)
            if rating.test == "ab" and _vote_in_words(cell, rating.system, rating.other) is None:
                zero_vote = zero_vote or (None if rating.score else record.line)
                lost_vote |= rating.score < 0
    if zero_vote and not lost_vote:
        problems.add(f"line {zero_vote}: a vote of 0 could be a tie or a loss. Write the winner's name, or `tie`.")
    problems.refuse()
    if not ratings:
        raise Refusal("The file has a header but no ratings.")
    if not ratings[0].system and 2 * len({(each.rater, each.utt, each.test) for each in ratings}) <= len(ratings):
        raise Refusal(
            "Raters rate each sentence several times, as if for several systems, but no column is called `system`. "
            "Give that name to the column that says which system was heard."
        )
    if len({(rating.test, rating.system, rating.other) for rating in ratings}) > MOST_CONDITIONS:
        raise TooLarge(
            f"The file rates more than the limit of {MOST_CONDITIONS} systems or pairs, counted once for each test. "
            "Check that the column `system` names systems and not clips."
        )
    return ratings


def _ratings(record: Record, problems: Problems) -> Iterator[tuple[Rating, str]]:
    """The line's rating with the cell that it came from; several, if columns are named after tests."""
    cells = {name: unicodedata.normalize("NFC", cell).replace("\xa0", " ") for name, cell in record.cells.items()}
    for name in ("rater", "utt", "system", "other"):
        if cells.get(name) == "" and name != "other":
            problems.add(f"line {record.line}: the {name} is empty. Every line must name it.")
        elif len(cells.get(name, "")) > NAME_CHARS:
            problems.add(f"line {record.line}: the {name} is longer than the limit of {NAME_CHARS} characters.")
    columns = [name for name in (["score"] if "score" in cells else _TESTS) if cells.get(name)]
    if not columns:
        problems.add(f"line {record.line}: the score is empty. Fill it in or delete the line.")
    system, other = cells.get("system", ""), cells.get("other") or None
    for column in columns:
        try:
            test = _test(cells, column)
            score = _score(cells[column], test, system, other)
        except ValueError as error:
            problems.add(f"line {record.line}: {error}.")
        else:
            utt = row_id(record.cells["utt"])
            yield (
                Rating(cells["rater"], utt, system, score, test, other if test in COMPARATIVE else None),
                cells[column],
            )


def _test(cells: dict[str, str], column: str) -> Kind:
    """The test that the line names, else the one that its score column is named after, else the likely one."""
    if named := cells.get("test"):
        if column_name(named) not in _TESTS:
            raise ValueError(f"the test {quoted(named)} is none of {', '.join(SCALES)}")
        return _TESTS[column_name(named)]
    if column in _TESTS:
        return _TESTS[column]
    if "test" in cells:
        raise ValueError(f"the test is empty. Write one of {', '.join(SCALES)}")
    if not cells.get("other"):
        return "mos"
    return "cmos" if _vote_in_words(cells[column], cells.get("system", ""), cells["other"]) is None else "ab"


def _score(cell: str, test: Kind, system: str, other: str | None) -> float:
    if test in COMPARATIVE and other in (None, system):
        raise ValueError(f"{test} compares two systems, so the column `other` must name one that is not `system`")
    if test == "ab":
        vote = _vote_in_words(cell, system, other)
        if vote is None and not re.fullmatch(r"[-+−]?[01]([.,]0+)?", cell):
            raise ValueError(f"the vote {quoted(cell)} is neither system's name, nor A, B or tie, nor 1, -1 or 0")
        return parse_number(cell) if vote is None else vote
    labelled = re.fullmatch(r"([-+−]?\d)[-–:=( ]{1,3}[^\W\d_]\D*", cell)  # As forms export it: "4 - Good".
    low, high = SCALES[test]
    # No scale reaches a thousand, so 3,125 can only be a decimal.
    score = parse_number(labelled[1] if labelled else cell, decimal_comma=True)
    if not low <= score <= high:
        hint = ". For another kind of test, name it in a column `test`" if test == "mos" else ""
        raise ValueError(f"the score {quoted(cell)} is outside the {test} scale of {low} to {high}{hint}")
    return score


def _vote_in_words(cell: str, system: str, other: str | None) -> float | None:
    """A system's own name goes first, so that one called B is not taken for the second of the pair."""
    for spell in (str, str.casefold):
        names = {spell(system): 1.0, spell(other or ""): -1.0}
        if spell(cell) in names:
            return names[spell(cell)]
    return _VOTES.get(column_name(cell))
