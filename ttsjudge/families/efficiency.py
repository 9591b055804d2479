"""The real-time factor and the time to first audio, for a manifest that carries timings."""

from ttsjudge.families.base import Family, Scoring
from ttsjudge.metric_table import METRICS
from ttsjudge.sheet import Column


class Efficiency(Family):
    def score(self, scoring: Scoring) -> None:
        timings = {
            "rtf": [
                row.synthesis_seconds / clip["seconds"]
                if row.synthesis_seconds is not None and clip.get("seconds")
                else None
                for row, clip in zip(scoring.rows, scoring.clips, strict=True)
            ],
            "first_audio": [row.first_audio_seconds for row in scoring.rows],
        }
        for timing, values in timings.items():
            if any(value is not None for value in values):
                for clip, value in zip(scoring.clips, values, strict=True):
                    clip[timing] = value
                for name in METRICS:
                    if name.startswith(f"{timing}_"):
                        scoring.add(name, Column(num=values), per_clip=False)
