"""Simulated test sets whose true values are known."""

import numpy as np
from scipy.special import expit

from ttsjudge.metrics.bootstrap import Design, Series
from ttsjudge.metrics.paired import Pair

RATE = (0.0, np.inf)
MARGINS = {"wer": 0.002, "cer": 0.002, "sim": 0.01, "mos": 0.05}


def mean_of(values, bounds=(-np.inf, np.inf)):
    return Series(np.asarray(values, float), np.ones(len(values)), bounds)


def rate_of(errors, words=10.0):
    return Series(np.asarray(errors, float), np.broadcast_to(words, len(errors)).astype(float), RATE)


def own_speakers(n):
    return Design([f"u{i:05}" for i in range(n)])


def one_voice(n):
    return Design(["voice"] * n)


class Corpus:
    """Sentences of 4 to 16 words. Speakers and sentences differ in difficulty: errors are skewed and clustered."""

    WER = 0.05
    SIM = 0.7

    def __init__(self, rng, speakers, clips):
        self.rng, self.speakers, self.clips = rng, speakers, clips
        self.speaker = np.concatenate([np.arange(speakers), rng.integers(0, speakers, clips - speakers)])
        self.design = Design([f"s{i:04}" for i in self.speaker])
        self.words = rng.integers(4, 17, clips).astype(float)
        self.difficulty = self.lognormal(0.5) * rng.gamma(1.5, 1 / 1.5, clips)
        self.likeness = self.by_speaker(0.06)

    def by_speaker(self, spread):
        """A few voices are fixed, so the truth has no random part for them."""
        return self.rng.normal(0, spread * (self.speakers >= 10), self.speakers)[self.speaker]

    def lognormal(self, spread):
        return np.exp(self.by_speaker(spread) - spread**2 / 2 * (self.speakers >= 10))

    def run(self, wer=WER):
        """One system's scores. Each run suits some speakers better than others."""
        rng, clips = self.rng, self.clips
        errors = rng.poisson(wer * self.words * self.difficulty * self.lognormal(0.2))
        sim = self.SIM + self.likeness + self.by_speaker(0.015) + 0.06 - rng.gamma(2, 0.03, clips)
        return {
            "wer": rate_of(errors, self.words),
            "cer": rate_of(errors + rng.poisson(1.2 * errors), 5.5 * self.words),
            "sim": mean_of(sim, (-1, 1)),
            "mos": mean_of(1 + 4 * expit(1 + self.by_speaker(0.1) + rng.normal(0, 0.4, clips)), (1, 5)),
        }

    def pairs(self, wer=WER):
        candidate, baseline = self.run(wer), self.run()
        return {name: Pair(candidate[name], baseline[name], name in ("sim", "mos")) for name in candidate}


def covers(estimate, truth):
    return estimate.ci[0] <= truth <= estimate.ci[1]
