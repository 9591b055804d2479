"""A report as Markdown, JUnit XML and CSV. Users' text stays text in each."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from xml.etree import ElementTree

from ttsjudge.schemas import Clip, Job, Report
from ttsjudge.tables import Table, comparison_table, metrics_table

_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_CSV_FIRST = ("utt", "status", "text", "transcript", "speaker", "seconds", "wer", "cer", "sim", "mos")


def _code(text: str) -> str:
    """Only a code span keeps a forge from turning text into links, mentions or HTML."""
    text = " ".join(text.split()).replace("|", "¦")
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text[:200]}{'…' if len(text) > 200 else ''} {fence}" if text else ""


def _prose(text: str) -> str:
    """Our own sentences, which may quote a user's file name."""
    escaped = re.sub(r"([\\`*_\[\]<>|~&$!#])", r"\\\1", " ".join(text.split()))
    return re.sub(r"(@|://|www\.|\\#)", "\\1\u200b", escaped)


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    return ["", *(f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows))]


def markdown(job: Job, report: Report, worst: Sequence[Clip]) -> str:
    counts, verdict = report.counts, "✅ Passed" if report.gate.passed else "❌ Failed"
    lines = [f"### ttsjudge: {verdict} {_code(job.system or '')}".rstrip(), ""]
    lines += [f"- {_prose(reason)}" for reason in report.gate.reasons]
    lines += ["", f"{counts.scored:,} of {counts.expected:,} clips scored in job `{job.id}`."]
    tables: list[Table] = [comparison_table(report.comparison)] if report.comparison else []
    for table in [*tables, metrics_table(report)]:
        lines += _table(table.header, table.rows)
    if worst:
        cells = (
            [_code(c.utt), _code(c.text), _code(c.transcript or ""), ", ".join(c.flags) or c.status] for c in worst
        )
        lines += ["", "<details><summary>Worst clips</summary>", *_table(["Clip", "Text", "Heard", "Flags"], cells)]
        lines += ["", "</details>"]
    notes = report.notes + (report.comparison.notes if report.comparison else [])
    return "\n".join([*lines, "", *(f"- {_prose(note)}" for note in notes), "", f"`{report.signature}`", ""])


def junit(job: Job, report: Report) -> str:
    """One test case for each check of the gate."""
    checks, name = report.gate.checks, _NOT_XML.sub("", f"ttsjudge {job.system or job.id}")
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root, "testsuite", name=name, tests=str(len(checks)), failures=str(len(report.gate.reasons)), errors="0"
    )
    properties = ElementTree.SubElement(suite, "properties")
    values = {"job": job.id, "signature": report.signature} | {n: str(m.value) for n, m in report.metrics.items()}
    for key, value in values.items():
        ElementTree.SubElement(properties, "property", name=key, value=value)
    for check, failure in checks.items():
        case = ElementTree.SubElement(suite, "testcase", classname=name, name=check)
        if failure:
            ElementTree.SubElement(case, "failure", message=failure).text = failure
    ElementTree.indent(root)
    return ElementTree.tostring(root, "unicode", xml_declaration=True) + "\n"


def _cell(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and re.match(r"[\t\r]|\s*[=+\-@]", value) else value


def clips_csv(clips: Iterable[Clip]) -> Iterator[str]:
    buffer = io.StringIO()
    writer: csv.DictWriter[str] | None = None
    for clip in clips:
        record = dict.fromkeys(_CSV_FIRST) | clip.model_dump(exclude={"alignment", "opinions"})
        for judge, opinion in clip.opinions.items():
            record |= {f"{key}@{judge}": value for key, value in opinion}
        if writer is None:
            writer = csv.DictWriter(buffer, list(record))
            writer.writeheader()
        writer.writerow({key: _cell(value) for key, value in (record | {"flags": " ".join(clip.flags)}).items()})
        if buffer.tell() > 1 << 16:
            yield buffer.getvalue()
            buffer.seek(0)
            buffer.truncate()
    yield buffer.getvalue()
