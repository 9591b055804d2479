"""Predicted MOS."""

from ttsjudge.families.base import JudgedFamily, Scoring
from ttsjudge.languages import primary
from ttsjudge.sheet import Column


class Naturalness(JudgedFamily):
    roles = ("mos",)
    instrument = "rating"
    slots = ("clip", "human")

    def score(self, scoring: Scoring) -> None:
        for judge, probes in self.probes.items():
            name, ratings = f"mos{self.suffix(judge)}", scoring.values(probes["clip"], "clip")
            scoring.add(name, Column(num=ratings))
            scored = (clip["status"] == "scored" for clip in scoring.clips)
            scoring.flag("too_short", (has and rating is None for has, rating in zip(scored, ratings, strict=True)))
            if any("human" in row.audio for row in scoring.rows):
                scoring.human[name] = Column(num=scoring.values(probes["human"], "human"))
            if judge.kind == "dnsmos":
                scoring.notes.append(f"{judge.name} rates signal quality (noise and distortion), not naturalness.")
            if judge.kind == "utmos22" and primary(self.plan.lang) != "en":
                scoring.notes.append(
                    f"{judge.name} learnt from English. In other languages it underrates even people: read it only "
                    "against the human topline or another system in the same language."
                )
        self.contrast(scoring, "mos")
