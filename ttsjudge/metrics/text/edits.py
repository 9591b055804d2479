"""Error counts and alignments between two sequences of tokens."""

from collections.abc import Sequence
from typing import NamedTuple

from rapidfuzz.distance import Editops, Levenshtein

Run = tuple[str, str, str]
"""`equal`, `sub`, `del` or `ins`, then what the text and the transcript have there."""

_OPS = {"equal": "equal", "replace": "sub", "delete": "del", "insert": "ins"}


class Counts(NamedTuple):
    substitutions: int
    deletions: int
    insertions: int
    length: int
    """Of the text, in the unit that was counted."""

    @property
    def errors(self) -> int:
        return self.substitutions + self.deletions + self.insertions


def count(reference: Sequence[str], hypothesis: Sequence[str]) -> Counts:
    if reference == hypothesis:
        return Counts(0, 0, 0, len(reference))
    return _tally(Levenshtein.editops(reference, hypothesis))


def align(reference: list[str], hypothesis: list[str], separator: str) -> tuple[Counts, list[Run]]:
    if reference == hypothesis:
        whole = separator.join(reference)
        return Counts(0, 0, 0, len(reference)), [("equal", whole, whole)]
    edits = Levenshtein.editops(reference, hypothesis)
    return _tally(edits), [
        (_OPS[op], separator.join(reference[start:end]), separator.join(hypothesis[heard_start:heard_end]))
        for op, start, end, heard_start, heard_end in edits.as_opcodes().as_list()
    ]


def _tally(edits: Editops) -> Counts:
    ops = [edit[0] for edit in edits.as_list()]
    return Counts(ops.count("replace"), ops.count("delete"), ops.count("insert"), edits.src_len)
