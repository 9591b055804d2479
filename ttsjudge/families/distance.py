"""MCD, F0 error, voicing error and duration ratio, against a human recording of the same text."""

from collections.abc import Iterable, Sequence

from ttsjudge.batch import Row
from ttsjudge.errors import Refusal
from ttsjudge.families.base import Family, Scoring
from ttsjudge.metrics.distance import VARIANT, Distances
from ttsjudge.plan import Need, Probe
from ttsjudge.protocols import LEVELLED
from ttsjudge.sheet import Column

_PROBE = Probe("distances", LEVELLED, variant=VARIANT)


def _comparable(row: Row) -> bool:
    return "human" in row.audio and not row.human_is_stranger


class Distance(Family):
    variant = f"mcd:{VARIANT}"

    def check(self, rows: Sequence[Row]) -> None:
        if not any(map(_comparable, rows)):
            raise Refusal(
                "mcd and f0_rmse compare a clip with a human recording of its text by the same speaker, and no row "
                "has one. Add `gt_wav` to the manifest, or use a test set that has human recordings."
            )

    def needs(self, row: Row) -> Iterable[Need]:
        return [Need(_PROBE, row.audio["clip"], row.audio["human"])] if _comparable(row) and "clip" in row.audio else []

    def score(self, scoring: Scoring) -> None:
        rows = scoring.rows
        found = [scoring.value(_PROBE, r.audio.get("clip"), r.audio["human"]) if _comparable(r) else None for r in rows]
        for name in Distances.model_fields:
            scoring.add(name, Column(num=[each and each[name] for each in found]), sum(map(_comparable, rows)))
        if strangers := sum("human" in row.audio and row.human_is_stranger for row in rows):
            scoring.notes.append(
                f"MCD and F0 leave out {strangers} of {len(rows)} rows, whose human recording is by another speaker."
            )
