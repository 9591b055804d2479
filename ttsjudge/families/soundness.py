"""Whether each row has a usable clip, and what its signal shows. Every job has this."""

from collections.abc import Iterable

from ttsjudge.batch import Row, Slot
from ttsjudge.families.base import SIGNAL, Family, Scoring
from ttsjudge.metrics.flags import signal_flags
from ttsjudge.metrics.signal import Signal
from ttsjudge.plan import Need

_REFERENCES: dict[Slot, str] = {
    "prompt": "prompt",
    "human": "human recording",
    "sim_ref": "second recording",
    "resynth": "resynthesised prompt",
}


def signals(scoring: Scoring, slot: Slot) -> list[Signal | None]:
    return [facts and Signal.model_validate(facts) for facts in scoring.values(SIGNAL, slot)]


class Soundness(Family):
    def needs(self, row: Row) -> Iterable[Need]:
        return (Need(SIGNAL, audio) for audio in row.audio.values())

    def score(self, scoring: Scoring) -> None:
        for row, clip, signal in zip(scoring.rows, scoring.clips, signals(scoring, "clip"), strict=True):
            clip.update(utt=row.utt, text=row.text, speaker=row.speaker)
            if "clip" not in row.audio:
                clip.update(status="missing", error="The upload has no clip for this row.")
            elif signal is None:
                clip.update(status="failed", error=scoring.faults[row.audio["clip"]])
            else:
                clip.update(status="scored", seconds=signal.seconds, flags=signal_flags(signal))
            for slot, name in _REFERENCES.items():
                if (audio := row.audio.get(slot, "")) in scoring.faults:
                    clip.setdefault("error", f"Its {name} cannot be used. {scoring.faults[audio]}")
        scoring.flag(
            "bad_reference",
            (any(row.audio.get(slot) in scoring.faults for slot in _REFERENCES) for row in scoring.rows),
        )
