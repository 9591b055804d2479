"""The batch as a set against the human recordings as a set: a Fréchet distance, and a score by factor."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from ttsjudge.batch import Row, Slot
from ttsjudge.catalog import WITH_FEATURES
from ttsjudge.errors import Refusal
from ttsjudge.families.base import Family, Scoring
from ttsjudge.metrics.distribution import MIN_CLIPS, MIN_HUMAN_CLIPS, factor_scores, frechet, frechet_with_floor
from ttsjudge.metrics.pitch import PROSODY
from ttsjudge.noise import noise_clips
from ttsjudge.plan import Need, Plan, Probe
from ttsjudge.protocols import LEVELLED
from ttsjudge.schemas import Estimate

_SIDES: tuple[Slot, ...] = ("clip", "human")


def _matrix(vectors: Sequence[np.ndarray | None]) -> np.ndarray:
    blank = np.full(next((len(vector) for vector in vectors if vector is not None), 1), np.nan, np.float32)
    return np.array([blank if vector is None else vector for vector in vectors])


@cache
def _noises() -> dict[str, tuple[str, bytes]]:
    return {hashlib.sha256(data).hexdigest(): (name.partition("/")[0], data) for name, data in noise_clips().items()}


class _AgainstHumans(Family):
    """Both sets are prepared alike under every protocol, or the distance would measure the preparation."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self.probes = [Probe("embedding", LEVELLED, plan.judges_for("speaker")[0])]

    def check(self, rows: Sequence[Row]) -> None:
        if sum("human" in row.audio for row in rows) < MIN_HUMAN_CLIPS:
            raise Refusal(
                f"frechet and distribution compare the batch with human speech, and need at least {MIN_HUMAN_CLIPS} "
                "recordings. Add `gt_wav` to the manifest, or use a test set that has human recordings."
            )

    def needs(self, row: Row) -> Iterable[Need]:
        return (Need(probe, row.audio[slot]) for probe in self.probes for slot in _SIDES if slot in row.audio)


class Frechet(_AgainstHumans):
    roles = ("speaker",)
    variant = "frechet:speaker,v1"

    def score(self, scoring: Scoring) -> None:
        clips, humans = (_matrix(scoring.values(self.probes[0], slot)) for slot in _SIDES)
        found = frechet_with_floor(clips, humans)
        if found is None:
            scoring.notes.append("Too few usable clips or human recordings for a Fréchet distance.")
            return
        scoring.add_whole(
            lambda rows: {"frechet": frechet(clips[rows], humans)} if rows.sum() >= MIN_CLIPS else {},
            np.isfinite(clips[:, 0]),
        )
        scoring.toplines["frechet_floor"] = Estimate(value=found.floor, ci=None, n=found.n_matched)
        scoring.notes.append(
            f"The Fréchet distance is on {self.plan.judges_for('speaker')[0].name} embeddings: {found.n} clips against "
            f"{found.n_human} recordings. It grows as sets shrink, and its floor compares two halves of the human set; "
            f"at that size the batch's distance is {found.matched:.3f}, against the floor's {found.floor:.3f}."
        )


class Distribution(_AgainstHumans):
    roles = ("asr", "speaker")
    variant = "distribution:v1"

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self.probes += [Probe("features", LEVELLED, plan.judges_for("asr")[0]), Probe("prosody", LEVELLED)]

    def check(self, rows: Sequence[Row]) -> None:
        super().check(rows)
        if (judge := self.plan.judges_for("asr")[0]).kind not in WITH_FEATURES:
            raise Refusal(f"distribution needs the encoder of a Whisper or CTC judge, and {judge.name} is neither.")

    def fixtures(self) -> dict[str, bytes]:
        return {audio: data for audio, (_, data) in _noises().items()}

    def fixture_needs(self) -> Iterable[Need]:
        return (Need(probe, audio) for probe in self.probes for audio in _noises())

    def _features(self, scoring: Scoring, audios: Sequence[str | None]) -> dict[str, Any]:
        speakers, layers, prosodies = ([scoring.value(probe, audio) for audio in audios] for probe in self.probes)
        return {
            "speaker": _matrix(speakers),
            "asr_early": _matrix([None if pair is None else pair[0] for pair in layers]),
            "asr_last": _matrix([None if pair is None else pair[1] for pair in layers]),
        } | {name: np.array([each and each[name] for each in prosodies], float) for name in PROSODY}

    def score(self, scoring: Scoring) -> None:
        clips, humans = (self._features(scoring, [row.audio.get(slot) for row in scoring.rows]) for slot in _SIDES)
        kinds = sorted({kind for kind, _ in _noises().values()})
        noises = [self._features(scoring, [a for a, (k, _) in _noises().items() if k == kind]) for kind in kinds]

        def scores(rows: np.ndarray) -> Mapping[str, float]:
            batch = {name: values[rows] for name, values in clips.items()}
            if rows.sum() < MIN_CLIPS or not (found := factor_scores(batch, humans, noises)):
                return {}
            return {"distribution": found.overall} | {f"distribution_{f}": value for f, value in found.factors.items()}

        scoring.add_whole(scores, np.isfinite(clips["asr_last"][:, 0]))
        if "distribution" not in scoring.metrics:
            scoring.notes.append("Too few usable clips or human recordings for a distribution score.")
