"""A report's tables as plain cells, for the terminal, Markdown and the pages alike."""

from typing import NamedTuple

from ttsjudge.listening import Study
from ttsjudge.metric_table import MetricInfo, info
from ttsjudge.schemas import Comparison, Estimate, Report


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]


def _without_empty_columns(header: list[str], rows: list[list[str]]) -> Table:
    kept = [i for i in range(len(header)) if any(row[i] for row in rows)]
    return Table([header[i] for i in kept], [[row[i] for i in kept] for row in rows])


def metrics_table(report: Report) -> Table:
    published = report.published.toplines if report.published else {}

    def row(name: str, found: Estimate, expected: int) -> list[str]:
        metric, human, gap = info(name), report.toplines.get(name), report.gaps.get(name)
        return [
            metric.label,
            metric.show(found.value),
            metric.show_interval(found.ci),
            f"{found.n:,}" if found.n == expected else f"{found.n:,} of {expected:,}",
            metric.show(human.value) if human and name in report.metrics else "",
            f"{metric.show(gap.value, signed=True)} ({metric.show_interval(gap.ci, signed=True)})" if gap else "",
            metric.show(published[name]) if name in published else "",
        ]

    names = sorted(report.metrics, key=lambda name: name != report.headline)
    rows = [row(name, report.metrics[name], report.metrics[name].expected) for name in names]
    rows += [row(name, floor, floor.n) for name, floor in report.toplines.items() if name not in report.metrics]
    return _without_empty_columns(["Metric", "Value", "95% interval", "n", "Human", "Gap to human", "Published"], rows)


def comparison_table(comparison: Comparison) -> Table:
    rows = []
    for name, change in comparison.metrics.items():
        metric = info(name)
        rows.append(
            [
                metric.label,
                metric.show(change.baseline),
                metric.show(change.candidate),
                metric.show(change.difference.value, signed=True),
                metric.show_interval(change.difference.ci, signed=True),
                change.verdict,
                metric.show(change.detectable),
            ]
        )
    return Table(["Metric", "Baseline", "This job", "Change", "95% interval", "Verdict", "Detectable"], rows)


_PLAIN = MetricInfo("")


def _with_interval(found: Estimate, metric: MetricInfo = _PLAIN) -> str:
    return metric.show(found.value) + (f" ({metric.show_interval(found.ci)})" if found.ci else "")


def listening_test(test: str) -> str:
    return "A/B" if test == "ab" else test.upper()


def listeners_table(study: Study) -> Table:
    rows = [
        [
            listening_test(result.test),
            result.system,
            result.other or "",
            _with_interval(result.score, MetricInfo("", unit="%", digits=1) if result.votes else _PLAIN),
            *(f"{count:,}" for count in (result.score.n, result.raters, result.sentences)),
            f"{result.votes.p_value:.2g}" if result.votes else "",
        ]
        for result in study.results
    ]
    return _without_empty_columns(
        ["Test", "System", "Against", "Score (95%)", "Ratings", "Raters", "Sentences", "p"], rows
    )


def agreement_table(study: Study) -> Table:
    rows = [
        [
            listening_test(a.test),
            info(a.metric).label,
            a.level,
            f"{a.n:,}",
            *map(_with_interval, (a.pearson, a.spearman, a.kendall)),
        ]
        for a in study.agreement
    ]
    return Table(["Test", "Metric", "Level", "n", "Pearson", "Spearman", "Kendall"], rows)
