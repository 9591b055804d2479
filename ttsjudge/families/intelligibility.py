"""WER and CER. No row leaves the score: a missing, unreadable or speechless clip has all its words deleted."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ttsjudge.batch import Slot
from ttsjudge.families.base import JudgedFamily, Scoring
from ttsjudge.families.soundness import signals
from ttsjudge.languages import UNSPACED, primary
from ttsjudge.metrics.flags import signal_flags, text_flags
from ttsjudge.metrics.signal import Signal
from ttsjudge.metrics.text import Counts, TextScore, character_unit, score
from ttsjudge.plan import PinnedJudge, Plan, Probe
from ttsjudge.sheet import Column, as_series

_POOR_HUMAN_RATE = 0.1
_LEAST_ROOM = 60
_MANY_ERRORS = 50
_JUDGES_APART = 0.25


def error_rate(plan: Plan) -> str:
    return "cer" if primary(plan.lang) in UNSPACED else "wer"


def headline(plan: Plan) -> str:
    return plan.protocol.headline.replace("wer", error_rate(plan))


def _ratio(counts: list[Counts | None]) -> Column:
    return Column(num=[c and c.errors for c in counts], den=[c.length if c else 1 for c in counts])


class Intelligibility(JudgedFamily):
    roles = ("asr",)
    instrument = "transcript"
    slots = ("clip", "human")

    def probe(self, judge: PinnedJudge, slot: Slot) -> Probe:
        return replace(
            super().probe(judge, slot), decoding=self.plan.protocol.decoding, language=primary(self.plan.lang)
        )

    def _heard(
        self, scoring: Scoring, judge: PinnedJudge, slot: Slot
    ) -> Iterator[tuple[Any, Signal | None, TextScore]]:
        measured = scoring.values(self.probes[judge][slot], slot)
        for row, heard, signal in zip(scoring.rows, measured, signals(scoring, slot), strict=True):
            if signal and "no_speech" in signal_flags(signal):
                heard = {"text": "", "cut": False}  # Whatever the judge wrote, it made up.
            elif signal and (fastest := self.plan.protocol.fastest_speech):
                room = max(round(fastest * signal.seconds), 2 * len(row.text), _LEAST_ROOM)
                heard = heard | {"text": heard["text"][:room], "ran_away": len(heard["text"]) > room}
            yield (
                heard,
                signal,
                score(row.text, heard["text"] if heard else "", self.plan.protocol.name, self.plan.lang),
            )

    def _columns(self, words: list[Counts | None], chars: list[Counts | None]) -> dict[str, Column]:
        rate = error_rate(self.plan)
        counts = words if rate == "wer" else chars
        return {
            rate: _ratio(counts),
            f"{rate}_mean": Column(num=[c and c.errors / c.length for c in counts]),
            "cer": _ratio(chars),
            "exact_match": Column(num=[c and float(not c.errors) for c in counts]),
            "catastrophic": Column(num=[c and float(2 * c.errors > c.length) for c in counts]),
        }

    def score(self, scoring: Scoring) -> None:
        for judge in self.judges:
            self._score_clips(scoring, judge)
            if any("human" in row.audio for row in scoring.rows):
                self._score_humans(scoring, judge)
        self.contrast(scoring, error_rate(self.plan), _JUDGES_APART)
        errors = np.nan_to_num(scoring.sheet.series(error_rate(self.plan)).num)
        if errors.max() > max(_MANY_ERRORS, errors.sum() / 2):
            scoring.notes.append(
                f"One clip, {scoring.rows[errors.argmax()].utt}, has {errors.max() / errors.sum():.0%} of all the "
                "errors. Listen to it: a recogniser can loop by itself."
            )
        if error_rate(self.plan) == "cer":
            unit = character_unit(self.plan.protocol.name, self.plan.lang)
            scoring.notes.append(f"This language is written without spaces, so it has no WER. CER counts {unit}.")

    def _score_clips(self, scoring: Scoring, judge: PinnedJudge) -> None:
        suffix = self.suffix(judge)
        words, chars = [], []
        for clip, (heard, signal, result) in zip(scoring.clips, self._heard(scoring, judge, "clip"), strict=True):
            words.append(result.words)
            chars.append(result.chars)
            scoring.set(clip, f"transcript{suffix}", heard and heard["text"])
            if suffix:
                continue
            clip["alignment"] = result.alignment
            if counts := result.words or result.chars:
                clip.update(counts._asdict())
            else:
                clip["flags"].append("empty_text")
            if signal and heard.get("ran_away"):
                clip["flags"].append("judge_ran_away")
            if signal and heard["cut"]:
                clip["flags"].append("cut_at_30s")
            elif signal:
                clip["flags"] += text_flags(result.reference, result.hypothesis, result.alignment, signal)
        for name, column in self._columns(words, chars).items():
            if not suffix or name.startswith(("wer", "cer")):
                scoring.add(name + suffix, column, per_clip=name in ("wer", "cer"))

    def _score_humans(self, scoring: Scoring, judge: PinnedJudge) -> None:
        both = [(r.words, r.chars) if heard else (None, None) for heard, _, r in self._heard(scoring, judge, "human")]
        columns = self._columns([words for words, _ in both], [chars for _, chars in both])
        scoring.human |= {name + self.suffix(judge): column for name, column in columns.items()}
        rate = error_rate(self.plan)
        if (human := as_series(rate, columns[rate]).value or 0) > _POOR_HUMAN_RATE:
            scoring.notes.append(
                f"{judge.name} has a {rate.upper()} of {human:.1%} on the human recordings, so much of the system's "
                f"{rate.upper()} is the judge's own. Read the gap to the topline, not the value alone."
            )
