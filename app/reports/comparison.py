"""One job against another, on the rows that they share."""

from collections.abc import Collection
from urllib.parse import urlencode

import numpy as np

from ttsjudge.errors import Conflict
from ttsjudge.families.intelligibility import error_rate, headline
from ttsjudge.metric_table import info
from ttsjudge.metrics import jackknife, paired
from ttsjudge.metrics.bootstrap import Design
from ttsjudge.plan import Plan
from ttsjudge.schemas import Change, Comparison
from ttsjudge.sheet import Sheet, take
from ttsjudge.store.jobs import GateRules, JobRecord


def check_signatures(plan: Plan, baseline: JobRecord) -> None:
    ours, theirs = (dict(part.split(":", 1) for part in each.signature.split("|")) for each in (plan, baseline.plan))
    if ours == theirs:
        return
    differences = [
        f"{part} is {ours.get(part, 'absent')} here and {theirs.get(part, 'absent')} in the baseline"
        for part in ours | theirs
        if ours.get(part) != theirs.get(part)
    ]
    options = {"lang": plan.lang, "protocol": plan.protocol.name, "metrics": ",".join(plan.metrics)}
    options |= {"judges": ",".join(judge.name for judge in plan.judges)} if plan.judges else {}
    flags = " ".join(f"--{option} {value}" for option, value in options.items())
    remedy = (
        f"Rescore the baseline from its stored audio with `ttsjudge rescore {baseline.id} {flags}` "
        f"(POST /v1/jobs/{baseline.id}/rescore?{urlencode(options, safe=',')}), and compare with that job."
        if baseline.has_audio
        else "The baseline's audio has been pruned, so submit it again."
    )
    raise Conflict(f"The signatures differ, so the numbers cannot be compared: {'; '.join(differences)}. {remedy}")


def shared_rows(candidate: Sheet, baseline: Sheet) -> tuple[list[int], list[int]]:
    """Their positions in each job."""
    there = {utt: position for position, utt in enumerate(baseline.utts)}
    pairs = [(position, there[utt]) for position, utt in enumerate(candidate.utts) if utt in there]
    if not pairs:
        raise Conflict(
            f"The jobs share no row: one has ids like {candidate.utts[0]!r}, the other {baseline.utts[0]!r}."
        )
    if changed := [candidate.utts[a] for a, b in pairs if candidate.texts[a] != baseline.texts[b]]:
        raise Conflict(
            f"{len(changed)} of the {len(pairs)} shared rows have another text in the baseline, so the numbers cannot "
            "be compared. Score the baseline's system on these texts, and compare with that job.",
            [f"The text of {utt} differs." for utt in changed[:100]],
        )
    return [a for a, _ in pairs], [b for _, b in pairs]


def _margins(plan: Plan, names: Collection[str], rules: GateRules) -> dict[str, float]:
    """The gated metrics: those with a margin, default or given. The error rate is averaged as the protocol does it."""
    margins = {name: margin for name in names if (margin := info(name).margin) is not None}
    if rules.error_margin is not None:
        margins |= {name: rules.error_margin for name in ("wer", "cer") if name in margins}
    margins |= {name: margin for name, margin in rules.margins.items() if name in names}
    if (rate := error_rate(plan)) in margins:
        margin = margins.pop(rate)
        margins = {headline(plan): margin} | margins
    return margins


def compare(
    candidate_id: str, candidate: Sheet, baseline_id: str, baseline: Sheet, plan: Plan, rules: GateRules
) -> tuple[Comparison, dict[str, str | None]]:
    """Also returns, for each gated metric, how it regressed or None."""
    ours, theirs = shared_rows(candidate, baseline)
    pairs = {
        name: paired.Pair(
            take(candidate.series(name), ours), take(baseline.series(name), theirs), up, info(name).quantile
        )
        for name in candidate.columns
        if name in baseline.columns and (up := info(name).higher_is_better) is not None
    }
    changes = paired.compare(Design([candidate.voices[row] for row in ours], plan.protocol.resampling), pairs)
    notes = []
    if len(ours) == len(candidate.utts) == len(baseline.utts):
        for name, a in candidate.sets.items():
            if b := baseline.sets.get(name):
                changes[name] = jackknife.change(
                    a.value, b.value, a.replicates, b.replicates, a.n, bool(info(name).higher_is_better)
                )
    else:
        notes.append(
            f"Only the {len(ours):,} shared rows are compared: the candidate has {len(candidate.utts):,} and the "
            f"baseline {len(baseline.utts):,}."
        )
    if prompts := sum(candidate.prompts[a] != baseline.prompts[b] for a, b in zip(ours, theirs, strict=True)):
        notes.append(f"{prompts:,} rows have another prompt in the baseline, which moves SIM by itself.")
    if lost := int(np.isin(theirs, baseline.unscored).sum()):
        notes.append(f"The baseline has no usable clip for {lost:,} of these rows, which flatters the candidate.")
    gated = _margins(plan, changes, rules)
    regressed = paired.regressions(changes, gated)
    comparison = Comparison(
        candidate=candidate_id,
        baseline=baseline_id,
        shared_rows=len(ours),
        metrics={name: Change.model_validate(change, from_attributes=True) for name, change in changes.items()},
        notes=notes,
    )
    return comparison, {name: _loss(name, changes[name], gated[name]) if name in regressed else None for name in gated}


def _loss(name: str, change: paired.Change, margin: float) -> str:
    metric = info(name)
    return (
        f"{metric.label} is worse than the baseline: {metric.show(change.baseline)} became "
        f"{metric.show(change.candidate)}, a change of {metric.show(change.difference.value, signed=True)} "
        f"({metric.show_interval(change.difference.ci, signed=True)}), beyond the margin of {metric.show(margin)}."
    )
