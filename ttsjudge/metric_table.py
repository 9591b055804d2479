"""How each metric is named, shown, compared and gated. Light enough for the client."""

import math
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class MetricInfo:
    label: str
    higher_is_better: bool | None = False
    """None where neither direction is better."""
    unit: str = ""
    """`%` is stored as a fraction."""
    digits: int = 2
    bounds: tuple[float, float] = (0, math.inf)
    margin: float | None = None
    """The loss that the gate lets pass. Without one, the metric is gated only when the job gives a margin."""
    quantile: float | None = None

    def show(self, value: float | None, *, signed: bool = False) -> str:
        if value is None:
            return "–"
        number = round(value * (100 if self.unit == "%" else 1), self.digits) + 0.0
        unit = self.unit if self.unit in ("", "%") else f" {self.unit}"
        return f"{number:{'+' if signed else ''}.{self.digits}f}{unit}"

    def show_interval(self, ci: tuple[float, float] | None, *, signed: bool = False) -> str:
        return " to ".join(self.show(end, signed=signed) for end in ci) if ci else "–"


_COSINE = MetricInfo("SIM", True, digits=3, bounds=(-1, 1))
_ANY = (-math.inf, math.inf)

METRICS: dict[str, MetricInfo] = {
    "wer": MetricInfo("WER", unit="%", margin=0.002),
    "wer_mean": MetricInfo("WER, mean of clips", unit="%"),
    "cer": MetricInfo("CER", unit="%", margin=0.002),
    "cer_mean": MetricInfo("CER, mean of clips", unit="%"),
    "exact_match": MetricInfo("Exact matches", True, "%", 1, (0, 1)),
    "catastrophic": MetricInfo("Clips over 50% errors", False, "%", 1, (0, 1)),
    "sim": replace(_COSINE, margin=0.01),
    "sim_r": replace(_COSINE, label="SIM-r"),
    "sim_rescaled": replace(_COSINE, label="SIM, floor 0 to topline 1", bounds=_ANY),
    "sim_floor": replace(_COSINE, label="SIM floor"),
    "sim_floor_p95": replace(_COSINE, label="SIM floor, 95th percentile"),
    "mos": MetricInfo("MOS", True, margin=0.05),
    "mcd": MetricInfo("MCD", unit="dB", margin=0.1),
    "f0_rmse": MetricInfo("F0 RMSE", unit="cents", digits=0, margin=10),
    "f0_rmse_hz": MetricInfo("F0 RMSE in hertz", unit="Hz", digits=1),
    "vuv_error": MetricInfo("Voicing error", unit="%", digits=1, bounds=(0, 1)),
    "duration_ratio": MetricInfo("Duration ratio", None),
    "frechet": MetricInfo("Fréchet distance", digits=3),
    "frechet_floor": MetricInfo("Fréchet floor", digits=3),
    "distribution": MetricInfo("Distribution score", True, digits=1, bounds=(0, 100)),
    **{
        f"distribution_{factor}": MetricInfo(f"Distribution: {factor}", True, digits=1, bounds=(0, 100))
        for factor in ("general", "speaker", "prosody", "intelligibility")
    },
    **{
        f"{name}_{level}": MetricInfo(f"{label}, {level}", unit=unit, digits=3, quantile=quantile)
        for name, label, unit in (("rtf", "Real-time factor", ""), ("first_audio", "Time to first audio", "s"))
        for level, quantile in (("median", 0.5), ("p90", 0.9), ("p95", 0.95))
    },
}


def info(name: str) -> MetricInfo:
    """A further judge's metric is named `wer@judge`."""
    base, _, judge = name.partition("@")
    known = METRICS[base]
    return replace(known, label=f"{known.label} ({judge})", margin=None) if judge else known
