"""Published figures for human recordings, to hold a topline against."""

from collections.abc import Sequence
from typing import NamedTuple

from ttsjudge.batch import Row
from ttsjudge.languages import primary
from ttsjudge.plan import Plan
from ttsjudge.schemas import Published


class _Figures(NamedTuple):
    source: str
    protocol: str
    lang: str
    recordings: int
    toplines: dict[str, float]


def _msbench(lang: str, recordings: int, *values: float) -> _Figures:
    names = ("wer", "wer_mean", "cer", "sim", "sim_floor", "sim_floor_p95")
    source = f"Multilingual Speech Benchmark v2, {lang}"
    return _Figures(source, "msbench", lang, recordings, dict(zip(names, values, strict=True)))


_FIGURES = (
    _msbench("en-US", 1500, 0.0774, 0.0807, 0.0296, 0.9317, 0.6119, 0.8707),
    _msbench("es-ES", 1499, 0.0452, 0.0484, 0.0154, 0.9435, 0.7286, 0.9245),
    _msbench("es-MX", 1500, 0.0613, 0.0648, 0.0214, 0.9456, 0.7315, 0.9320),
    _msbench("nl-NL", 1500, 0.0385, 0.0408, 0.0108, 0.9285, 0.7446, 0.9215),
    _msbench("pt-BR", 1500, 0.0737, 0.0817, 0.0234, 0.9339, 0.7650, 0.9248),
    _msbench("ky", 694, 0.0998, 0.1104, 0.0293, 0.9214, 0.7173, 0.9279),
    _Figures("Seed-TTS test-en", "seed-tts-eval", "en", 1088, {"wer_mean": 0.0214, "sim": 0.734, "mos": 3.52}),
    _Figures("Seed-TTS test-zh", "seed-tts-eval", "zh", 2020, {"cer_mean": 0.0125, "sim": 0.755, "mos": 2.78}),
    _Figures("F5-TTS's LibriSpeech-PC set", "f5-tts", "en", 1127, {"wer_mean": 0.0223, "sim": 0.69, "mos": 4.10}),
)


def published(plan: Plan, rows: Sequence[Row]) -> Published | None:
    """A set is recognised by its protocol, language and number of human recordings, and only with the same judges."""
    language, recordings = primary(plan.lang), sum("human" in row.audio for row in rows)
    usual = all(plan.judges_for(j.role)[0].name == plan.protocol.judge(j.role, language) for j in plan.judges)
    for figures in _FIGURES if usual and not plan.lite else ():
        if (figures.protocol, primary(figures.lang), figures.recordings) == (plan.protocol.name, language, recordings):
            source = f"{figures.source} (recognised by its {recordings:,} human recordings)"
            return Published(source=source, toplines=figures.toplines)
    return None
