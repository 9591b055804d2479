"""Pass or fail, with the reasons."""

from collections.abc import Mapping

from ttsjudge.metric_table import info
from ttsjudge.schemas import Counts, Gate, Metric
from ttsjudge.store.jobs import GateRules


def _against_limit(name: str, limit: float, found: Metric | None) -> str | None:
    metric = info(name)
    if found is None or found.value is None:
        return f"{metric.label} has a limit, and this job has no such value."
    if found.value >= limit if metric.higher_is_better else found.value <= limit:
        return None
    side = "below" if metric.higher_is_better else "above"
    return f"{metric.label} is {metric.show(found.value)}, {side} the limit of {metric.show(limit)}."


def gate(counts: Counts, metrics: Mapping[str, Metric], rules: GateRules, regressed: Mapping[str, str | None]) -> Gate:
    incomplete = f"The batch is incomplete: {counts.missing} missing and {counts.failed} failed, of {counts.expected}."
    checks = {"every row is scored": incomplete if counts.scored < counts.expected else None}
    checks |= {f"{name} is no worse than the baseline": loss for name, loss in regressed.items()}
    checks |= {
        f"{name} is within its limit": _against_limit(name, limit, metrics.get(name))
        for name, limit in rules.limits.items()
    }
    reasons = [reason for reason in checks.values() if reason]
    return Gate(passed=not reasons, reasons=reasons, checks=checks)
