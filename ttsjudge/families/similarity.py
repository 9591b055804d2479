"""SIM: the cosine between a clip's speaker embedding and its prompt's, with a topline and a floor."""

from collections.abc import Iterable, Sequence

import numpy as np

from ttsjudge.batch import Row, Slot
from ttsjudge.errors import Refusal
from ttsjudge.families.base import JudgedFamily, Scoring
from ttsjudge.metrics.similarity import impostor_floor, rescaled
from ttsjudge.plan import Need, PinnedJudge
from ttsjudge.schemas import Metric
from ttsjudge.sheet import Column, as_series

Vectors = list[np.ndarray | None]


def _cosines(first: Vectors, second: Vectors) -> Column:
    pairs = zip(first, second, strict=True)
    return Column(num=[None if a is None or b is None else min(float(a @ b), 1.0) for a, b in pairs])


def _unembedded(scoring: Scoring, slot: Slot, vectors: Vectors) -> Iterable[bool]:
    """The rows whose file was read, yet gave the judge too little."""
    for row, vector in zip(scoring.rows, vectors, strict=True):
        yield vector is None and {"prompt", slot} <= row.audio.keys() and row.audio[slot] not in scoring.faults


def _second_take(row: Row) -> Slot | None:
    """Another recording of the prompt's speaker."""
    slot: Slot = "human" if "sim_ref" not in row.audio and not row.human_is_stranger else "sim_ref"
    return slot if "prompt" in row.audio and row.audio.get(slot) not in (None, row.audio["prompt"]) else None


class Similarity(JudgedFamily):
    roles = ("speaker",)
    instrument = "embedding"
    slots = ("clip", "prompt", "resynth", "sim_ref", "human")

    def check(self, rows: Sequence[Row]) -> None:
        if self.plan.metrics == ["sim"] and not any("prompt" in row.audio for row in rows):
            raise Refusal("SIM compares a clip with its prompt, and no row names a prompt.")

    def needs(self, row: Row) -> Iterable[Need]:
        if "prompt" not in row.audio:
            return ()
        slots = [slot for slot in (*self.slots[:3], _second_take(row)) if slot and slot in row.audio]
        return (Need(by_slot[slot], row.audio[slot]) for by_slot in self.probes.values() for slot in slots)

    def _vectors(self, scoring: Scoring, judge: PinnedJudge, slots: Sequence[Slot | None]) -> Vectors:
        return [
            scoring.value(self.probes[judge][slot], row.audio.get(slot)) if slot and "prompt" in row.audio else None
            for row, slot in zip(scoring.rows, slots, strict=True)
        ]

    def score(self, scoring: Scoring) -> None:
        if not any("prompt" in row.audio for row in scoring.rows):
            return
        takes = [_second_take(row) for row in scoring.rows]
        if "sim_ref" in takes:  # A set that has second takes of its own is held to them alone.
            takes = [slot if slot == "sim_ref" else None for slot in takes]
        elif any(
            slot and not (r.human_same_speaker or r.human_speaker) for r, slot in zip(scoring.rows, takes, strict=True)
        ):
            scoring.notes.append("The SIM topline takes each human recording to be by its prompt's speaker.")
        for judge in self.judges:
            self._score_judge(scoring, judge, takes)
        self.contrast(scoring, "sim")
        if "sim_floor" in scoring.toplines and any("prompt" in r.audio and not r.speaker for r in scoring.rows):
            scoring.notes.append(
                "The manifest does not name every speaker, so each distinct prompt counts as one. If two prompts are "
                "one person's, the SIM floor is too high and the intervals are too narrow: add a `speaker` column."
            )

    def _score_judge(self, scoring: Scoring, judge: PinnedJudge, takes: list[Slot | None]) -> None:
        rows, suffix = scoring.rows, self.suffix(judge)
        clips, prompts, resynths = (self._vectors(scoring, judge, [slot] * len(rows)) for slot in self.slots[:3])
        sim = _cosines(clips, prompts)
        scoring.add(f"sim{suffix}", sim, sum("prompt" in row.audio for row in rows))
        if resynthesised := sum("resynth" in row.audio for row in rows):
            scoring.add(f"sim_r{suffix}", _cosines(clips, resynths), resynthesised)
        scoring.flag("too_short", _unembedded(scoring, "clip", clips))
        scoring.flag("prompt_too_short", _unembedded(scoring, "prompt", prompts))
        if any(takes):
            scoring.human[f"sim{suffix}"] = _cosines(prompts, self._vectors(scoring, judge, takes))

        # One prompt for each speaker. A file that is listed under two names is no stranger to itself.
        embedded = ((row, vector) for row, vector in zip(rows, prompts, strict=True) if vector is not None)
        files = {r.audio["prompt"]: (r.voice, v) for r, v in sorted(embedded, key=lambda pair: pair[0].voice)}
        voices = dict(files[file] for file in sorted(files))
        if len(voices) < 2:
            return
        floor = impostor_floor([voices[voice] for voice in sorted(voices)], self.plan.protocol.resampling)
        scoring.toplines |= {f"sim_floor{suffix}": floor.mean, f"sim_floor_p95{suffix}": floor.p95}
        if topline := scoring.human.get(f"sim{suffix}"):
            estimate = rescaled(scoring.design, as_series("sim", sim), as_series("sim", topline), floor)
            scoring.metrics[f"sim_rescaled{suffix}"] = Metric(**dict(estimate), expected=scoring.expected["sim"])
