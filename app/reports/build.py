"""A report, as a pure function of a job's rows and measurements."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

from ttsjudge.app.reports.comparison import compare
from ttsjudge.app.reports.gate import gate
from ttsjudge.app.reports.method import method
from ttsjudge.app.reports.slices import slices
from ttsjudge.batch import Row
from ttsjudge.families import families
from ttsjudge.families.base import Scoring
from ttsjudge.families.intelligibility import headline
from ttsjudge.metric_table import info
from ttsjudge.metrics.bootstrap import ENOUGH, Design
from ttsjudge.metrics.paired import difference
from ttsjudge.published import published
from ttsjudge.schemas import Clip, Counts, Estimate, Metric, Report
from ttsjudge.sheet import Sheet, as_series
from ttsjudge.store.jobs import JobRecord


class Built(NamedTuple):
    report: Report
    sheet: Sheet
    clips: list[Clip]


def build(
    job: JobRecord,
    rows: list[Row],
    measured: Mapping[tuple[str, str], Any],
    faults: Mapping[str, str],
    baseline: Sheet | None,
) -> Built:
    plan, scoring = job.plan, Scoring(job.plan, rows, measured, faults)
    for family in families(plan):
        family.score(scoring)
    sheet, design = scoring.sheet, scoring.design
    sheet.unscored = [position for position, clip in enumerate(scoring.clips) if clip["status"] != "scored"]
    statuses = Counter(clip["status"] for clip in scoring.clips)
    counts = Counts(expected=len(rows), **{status: statuses[status] for status in ("scored", "missing", "failed")})
    metrics = {
        name: Metric(**dict(sheet.estimate(design, name)), expected=scoring.expected[name]) for name in sheet.columns
    } | scoring.metrics
    lead = headline(plan) if headline(plan) in metrics else next(iter(metrics), None)
    toplines, gaps = _toplines(scoring, Design([_human_voice(row) for row in rows], plan.protocol.resampling))
    comparison, regressed = None, dict[str, str | None]()
    if job.baseline_id and baseline:
        comparison, regressed = compare(job.id, sheet, job.baseline_id, baseline, plan, job.rules)
    report = Report(
        signature=plan.signature,
        headline=lead,
        counts=counts,
        metrics=metrics,
        gate=gate(counts, metrics, job.rules, regressed),
        toplines=toplines | scoring.toplines,
        gaps=gaps,
        published=published(plan, rows),
        comparison=comparison,
        flags=dict(Counter(flag for clip in scoring.clips for flag in clip["flags"]).most_common()),
        slices=slices(scoring, lead),
        disagreements=scoring.disagreements,
        notes=[*job.notes, *_shortfalls(counts, metrics), *scoring.notes, *_voices(sheet, design)],
        method=method(plan, counts, metrics, design),
    )
    return Built(report, sheet, [Clip(**clip) for clip in scoring.clips])


def _human_voice(row: Row) -> str:
    return row.human_speaker or row.voice


def _toplines(scoring: Scoring, readers: Design) -> tuple[dict[str, Estimate], dict[str, Estimate]]:
    """The SIM topline varies with the prompts' speakers, and the others with who read the texts."""
    human = {name: as_series(name, column) for name, column in scoring.human.items() if name in scoring.sheet.columns}
    toplines = {name: (scoring.design if name.startswith("sim") else readers).estimate(s) for name, s in human.items()}
    return toplines, {name: difference(scoring.design, scoring.sheet.series(name), s) for name, s in human.items()}


def _shortfalls(counts: Counts, metrics: Mapping[str, Metric]) -> list[str]:
    notes = []
    if counts.scored < counts.expected and "cer" in metrics:
        lost = counts.expected - counts.scored
        notes.append(f"{lost} of {counts.expected} rows have no usable clip, and count as all their words deleted.")
    short = [
        f"{info(n).label} has {m.n} of {m.expected}"
        for n, m in metrics.items()
        if n in ("sim", "mos") and m.n < m.expected
    ]
    return notes + ([f"Some rows have no value: {' and '.join(short)}."] if short else [])


def _voices(sheet: Sheet, design: Design) -> list[str]:
    if design.scheme == "speakers":
        return []
    voices = len(set(sheet.voices))
    these = "this voice" if voices == 1 else f"these {voices} voices"
    return [f"With fewer than {ENOUGH} speakers, intervals resample clips within each, and hold for {these} only."]
