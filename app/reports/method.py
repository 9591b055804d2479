"""How a report's numbers were made, in words for a paper."""

from collections.abc import Collection

from ttsjudge import __version__
from ttsjudge.catalog import Role
from ttsjudge.metrics.bootstrap import Design
from ttsjudge.metrics.text import character_unit
from ttsjudge.plan import Plan
from ttsjudge.schemas import Counts


def method(plan: Plan, counts: Counts, metrics: Collection[str], design: Design) -> str:
    protocol = plan.protocol

    def judge(role: Role) -> str:
        return " and ".join(each.name for each in plan.judges_for(role))

    average = "total errors over total length" if protocol.headline == "wer" else "the mean of per-utterance rates"
    unit = character_unit(protocol.name, plan.lang)
    parts = {
        "cer": f"{'WER and CER' if 'wer' in metrics else 'CER'} with {judge('asr')} ({average}; characters are {unit})",
        "sim": f"speaker similarity as the cosine between {judge('speaker')} embeddings of the clip and its prompt",
        "mos": f"predicted MOS with {judge('mos')}",
        "mcd": "MCD and F0 RMSE against human recordings after time warping",
        "frechet": f"the Fréchet distance to human recordings on {judge('speaker')} embeddings",
        "distribution": "a distribution score by factor against human recordings",
    }
    measured = "; ".join(text for name, text in parts.items() if name in metrics)
    return (
        f"We evaluated {counts.expected:,} utterances with ttsjudge {__version__} under its {protocol.name} protocol "
        f"(version {protocol.version}), measuring {measured}. Missing, unreadable and speechless clips count as all "
        f"their words deleted. Intervals are 95% {protocol.resampling.method} bootstrap intervals from "
        f"{protocol.resampling.resamples:,} resamples of {design.scheme}. Signature: {plan.signature}"
    )
