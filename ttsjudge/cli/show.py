"""Terminal output. Nothing that a user or a server wrote is read as markup or as an escape sequence."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn
from rich.table import Table
from rich.text import Text

from ttsjudge.listening import Study
from ttsjudge.metric_table import info
from ttsjudge.schemas import Comparison, Job, JobHead, ListedJob, Report, ServiceStatus
from ttsjudge.tables import agreement_table, comparison_table, listeners_table, metrics_table

_console = Console(highlight=False, markup=False, emoji=False, width=None if sys.stdout.isatty() else 160)
_STYLES = {"worse": "bold red", "better": "green", "FAILED": "bold red", "failed": "red", "ok": "green"}


def plain(text: str) -> str:
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", text)


def when(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M}"


def line(text: str, style: str = "") -> None:
    _console.print(Text(plain(text), style), soft_wrap=True)


def notes(texts: Iterable[str]) -> None:
    for text in texts:
        line(f"- {text}")


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    drawn = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for title in header:
        drawn.add_column(title, overflow="fold")
    for row in rows:
        drawn.add_row(*(Text(plain(cell), _STYLES.get(cell, "")) for cell in row))
    _console.print(drawn)


def _state(job: JobHead) -> str:
    position = f", number {job.queue_position} in line" if job.queue_position else ""
    return job.waiting or job.status + position + (f", about {job.eta_seconds:.0f} s left" if job.eta_seconds else "")


@contextmanager
def progress(job_id: str) -> Iterator[Callable[[Job], None]]:
    """A bar on a terminal. In a CI log, a line for each tenth of the job and each reason for waiting."""
    console, said = Console(stderr=True), set()
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(f"Job {job_id}", total=None)

        def advance(job: Job) -> None:
            done, total = job.progress.done, job.progress.total
            bar.update(task, description=plain(f"Job {job_id}: {_state(job)}"), completed=done, total=total)
            if not console.is_terminal and (news := (job.waiting, 10 * done // total)) not in said:
                said.add(news)
                print(plain(f"Job {job_id}: {done}/{total} {_state(job)}"), file=sys.stderr)

        yield advance


def comparison(found: Comparison) -> None:
    line(f"Against job {found.baseline}, on {found.shared_rows:,} shared rows:")
    table(*comparison_table(found))
    notes(found.notes)


def report(job: Job, found: Report, page: str) -> None:
    counts = found.counts
    tally = f"{counts.scored:,} of {counts.expected:,} clips scored, {counts.missing} missing, {counts.failed} failed"
    line(f"Job {job.id}{f' ({job.system})' if job.system else ''}: {tally}", "bold")
    table(*metrics_table(found))
    if found.comparison:
        comparison(found.comparison)
    if found.flags:
        line("Flags: " + ", ".join(f"{flag} {count}" for flag, count in found.flags.items()))
    if found.published:
        line(f"Published figures: {found.published.source}")
    notes(f"{each.judge} and {each.against} disagree on {each.clips} clips." for each in found.disagreements)
    notes(found.notes)
    line(f"Signature: {found.signature}", "dim")
    line(f"Report: {page}", "dim")
    line("PASSED" if found.gate.passed else "FAILED", "bold green" if found.gate.passed else "bold red")
    notes(found.gate.reasons)


def jobs(found: Sequence[ListedJob]) -> None:
    def outcome(job: ListedJob) -> list[str]:
        if not job.summary:
            return [_state(job), ""]
        name = job.summary.headline
        value = f"{info(name).label} {info(name).show(job.summary.metrics[name].value)}" if name else ""
        return ["passed" if job.summary.gate.passed else "gate failed", value]

    rows = (
        [j.id, when(j.created_at), j.system or "", f"{j.progress.done}/{j.progress.total}", *outcome(j)] for j in found
    )
    table(["Job", "Submitted", "System", "Clips", "Status", "Headline"], rows)


def status(found: ServiceStatus) -> None:
    redis = "up" if found.redis else "down"
    line(f"Active jobs: {found.active_jobs}. Clips waiting: {found.queued_clips:,}. Redis is {redis}.")
    table(
        ["Worker", "State", "Device", "Warm judges"],
        ([w.name, w.state, w.device, ", ".join(w.warm)] for w in found.workers),
    )
    line(f"Judges that a job may ask for: {', '.join(judge.name for judge in found.judges)}")


def study(found: Study, page: str) -> None:
    line(f"{found.ratings:,} ratings by {found.raters:,} raters", "bold")
    table(*listeners_table(found))
    if found.agreement:
        table(*agreement_table(found))
    notes(found.notes)
    line(f"Scatter plots: {page}", "dim")
