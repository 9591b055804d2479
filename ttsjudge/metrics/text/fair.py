"""The default rules: each written form takes the reading that fits the other side best."""

from collections.abc import Hashable, Iterator

from rapidfuzz.distance import Levenshtein

from ttsjudge.languages import UNSPACED, primary
from ttsjudge.metrics.text.forms import Form, Forms, Reading, forms_of
from ttsjudge.metrics.text.normalisers import characters, normalisers
from ttsjudge.metrics.text.search import Allowance, closest

Items = list[str | Form]

_STEPS = 2_000_000
"""The search's allowance for one row."""
_STEPS_A_RULE_SET, _STEPS_A_TOKEN = 30, 4
"""What spelling out a form's readings is charged."""
_MARGIN = 4
"""Agreeing tokens that are searched with the difference beside them."""


def fair_tokens(text: str, transcript: str, lang: str) -> tuple[list[str], list[str]]:
    normaliser, forms = normalisers("default", lang)[0], forms_of(lang)
    text, transcript = normaliser.clean(text), normaliser.clean(transcript)
    if not (forms.has_signs(text) or forms.has_signs(transcript)):
        reference, hypothesis = normaliser.split(text), normaliser.split(transcript)
        if reference == hypothesis or not (
            forms.has_short_words(text, reference) or forms.has_short_words(transcript, hypothesis)
        ):
            return reference, hypothesis
    written, heard = forms.scan(text), forms.scan(transcript)
    said, understood = _usual(forms, written), _usual(forms, heard)
    if any(said) and any(understood):
        differences = list(_differences(written, heard))
        allowance = Allowance(_STEPS)
        # Every token may cost a round, and every state of a round some twenty steps.
        width = max(8, _STEPS // (20 * sum(len(written[here] + heard[there]) for here, there in differences) or 1))
        for here, there in differences:
            found = _search(forms, written[here], heard[there], width, allowance)
            if found and _distance(*found) < _distance(said[here], understood[there]):
                said[here], understood[there] = found
        for items, readings, indices in list(_false_matches(written, heard, said, understood)):
            for index in indices:
                digits = characters(items[index].written)  # type: ignore[union-attr]
                readings[index] = tuple(digits) if primary(lang) in UNSPACED else ("".join(digits),)
    return _flat(said), _flat(understood)


def _usual(forms: Forms, items: Items) -> list[Reading]:
    return [(item,) if isinstance(item, str) else forms.usual(item) for item in items]


def _flat(readings: list[Reading]) -> list[str]:
    return [token for reading in readings for token in reading]


def _distance(said: list[Reading], understood: list[Reading]) -> int:
    return Levenshtein.distance(_flat(said), _flat(understood))


def _differences(written: Items, heard: Items) -> Iterator[tuple[slice, slice]]:
    """The stretches that are left between long runs on which both sides agree as written."""
    start = heard_start = 0
    for at, heard_at, size in Levenshtein.editops(written, heard).as_matching_blocks():
        before = _MARGIN if at or heard_at else 0
        last = (at + size, heard_at + size) == (len(written), len(heard))
        after = 0 if last else _MARGIN
        if size > before + after:
            if before:
                yield slice(start, at + before), slice(heard_start, heard_at + before)
            if last:
                return
            start, heard_start = at + size - after, heard_at + size - after
    yield slice(start, len(written)), slice(heard_start, len(heard))


def _search(
    forms: Forms, written: Items, heard: Items, width: int, allowance: Allowance
) -> tuple[list[Reading], list[Reading]] | None:
    if all(isinstance(item, str) for item in written + heard):
        return None
    choices: list[list[Reading]] = []
    for item in written + heard:
        if isinstance(item, str):
            choices.append([(item,)])
        elif allowance.spend(_STEPS_A_RULE_SET * forms.rule_sets if item.values else 0):
            choices.append(forms.readings(item))
            allowance.spend(_STEPS_A_TOKEN * sum(map(len, choices[-1])))
        else:
            return None
    return closest(choices[: len(written)], choices[len(written) :], width, allowance)


def _numbers(items: Items, readings: list[Reading]) -> dict[int, tuple[int, int, Form]]:
    """From the first token of each number written in digits: where it ends, its index and its form."""
    found, at = {}, 0
    for index, (item, reading) in enumerate(zip(items, readings, strict=True)):
        if isinstance(item, Form) and item.values:
            found[at] = (at + len(reading), index, item)
        at += len(reading)
    return found


def _meanings(numbers: list[Form]) -> set[Hashable]:
    found: set[Hashable] = {tuple(value for number in numbers for value in number.values[0])}
    if len(numbers) == 1:
        found.update(numbers[0].values)
    digits = "".join(number.written for number in numbers).replace(" ", "")
    return found | {digits} if digits.isdigit() else found  # 555 1234 is 5551234.


def _false_matches(
    written: Items, heard: Items, said: list[Reading], understood: list[Reading]
) -> Iterator[tuple[Items, list[Reading], list[int]]]:
    """Different numbers that happen to share a reading, as 1:20 and 120 do."""
    ours, theirs = _numbers(written, said), _numbers(heard, understood)
    if not (ours and theirs):
        return
    for start, heard_start, size in Levenshtein.editops(_flat(said), _flat(understood)).as_matching_blocks():
        shift = heard_start - start
        for at in range(start, start + size):
            if at not in ours or at + shift not in theirs:
                continue
            one, other = [ours[at]], [theirs[at + shift]]
            while gap := one[-1][0] + shift - other[-1][0]:
                shorter, numbers = (other, theirs) if gap > 0 else (one, ours)
                if shorter[-1][0] not in numbers or one[-1][0] > start + size:
                    break
                shorter.append(numbers[shorter[-1][0]])
            if gap or one[-1][0] > start + size:
                continue
            if _meanings([form for *_, form in one]).isdisjoint(_meanings([form for *_, form in other])):
                yield written, said, [index for _, index, _ in one]
                yield heard, understood, [index for _, index, _ in other]
