"""`ttsjudge selfcheck`: what an operator runs on first contact with real weights."""

import tempfile
from pathlib import Path

from ttsjudge import logs
from ttsjudge.catalog import load_catalog
from ttsjudge.cli import show
from ttsjudge.client import Client
from ttsjudge.errors import Refusal, ServiceError
from ttsjudge.metric_table import info
from ttsjudge.settings import Settings, items
from ttsjudge.workers.judges import usual_judges
from ttsjudge.workers.selfcheck import check_judge


def judges(settings: Settings, names: str | None) -> bool:
    logs.configure(settings, "selfcheck")
    built_in = load_catalog()
    own = [name for name, spec in settings.catalog.items() if spec != built_in.get(name)]
    chosen = items(names) or dict.fromkeys([*usual_judges(settings), *own])
    checks = [(name, check) for name in chosen for check in check_judge(settings, name)]
    rows = ([name, check.name, "ok" if check.passed else "FAILED", check.evidence] for name, check in checks)
    show.table(["Judge", "Check", "Result", "Evidence"], rows)
    return all(check.passed for _, check in checks)


def toplines(testset: str, protocol: str | None) -> None:
    """Scores the set's human recordings through the running server, and prints them beside the published figures."""
    with Client() as client, tempfile.TemporaryDirectory() as folder:
        lang = client.testset(testset).lang
        client.export_testset(testset, folder)
        if not (humans := Path(folder, "gt-wavs")).is_dir():
            raise Refusal(f"The test set {testset} has no human recordings.")
        job = client.submit(humans, lang=lang, testset=testset, protocol=protocol, system="human recordings")
        with show.progress(job.id) as advance:
            job = client.wait(job.id, advance)
    if job.report is None:
        raise ServiceError(job.error or f"Job {job.id} was {job.status}.")
    published = job.report.published.toplines if job.report.published else {}
    rows = (
        [
            info(name).label,
            info(name).show(ours.value),
            info(name).show_interval(ours.ci),
            info(name).show(published.get(name)),
        ]
        for name, ours in job.report.toplines.items()
    )
    show.table(["Human recordings", "Ours", "95% interval", "Published"], rows)
    show.line(
        job.report.published.source
        if job.report.published
        else f"No published figures are known for this set under {job.signature}. Is --protocol the paper's?"
    )
