"""Commands that score a batch and wait for its report."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ttsjudge.cli.common import GATE_FAILED, JobId, Json, Lang, Token, Url, connect, group
from ttsjudge.errors import ServiceError

if TYPE_CHECKING:
    from ttsjudge.client import Client

app = group("Scoring")
_FORMATS = {".md": "report.md", ".xml": "junit.xml", ".csv": "clips.csv", ".html": "report.html", ".json": None}


def _known_formats(paths: list[Path] | None) -> list[Path] | None:
    for path in paths or []:
        if path.suffix.lower() not in _FORMATS:
            raise typer.BadParameter(f"{path} must end in one of {', '.join(_FORMATS)}")
    return paths


System = Annotated[str | None, typer.Option(help="The name of the system under test.")]
Protocol = Annotated[str | None, typer.Option(help="default, msbench, seed-tts-eval or f5-tts.")]
Metrics = Annotated[str | None, typer.Option(help="By default wer,sim,mos. Also mcd, f0_rmse, frechet, distribution.")]
Judges = Annotated[str | None, typer.Option(help="Judges in place of the protocol's, separated by commas.")]
Baseline = Annotated[str | None, typer.Option(help="A baseline's name, or a job id, to gate against.")]
Margin = Annotated[str | None, typer.Option(help="Losses that the gate lets pass, such as wer:0.005,mos:0.1.")]
Limits = Annotated[str | None, typer.Option(help="The worst values that pass, such as wer:0.05,mos:3.5.")]
Outputs = Annotated[
    list[Path] | None,
    typer.Option(
        "--out",
        "-o",
        callback=_known_formats,
        help="Write the report as .md, .xml (JUnit), .json, .csv or .html. May be repeated.",
    ),
]
Wait = Annotated[bool, typer.Option(help="Without waiting, print the job's id and return.")]


def _follow(client: "Client", job_id: str, outputs: list[Path] | None, as_json: bool) -> None:
    from ttsjudge.cli import show

    with show.progress(job_id) as advance:
        job = client.wait(job_id, advance)
    if as_json:
        print(job.model_dump_json(indent=2))
    if job.report is None:
        raise ServiceError(job.error or f"Job {job.id} was {job.status}.")
    for path in outputs or []:
        path.parent.mkdir(parents=True, exist_ok=True)
        if name := _FORMATS[path.suffix.lower()]:
            client.download(job.id, name, path)
        else:
            path.write_text(job.model_dump_json(indent=2) + "\n", "utf-8")
    if not as_json:
        show.report(job, job.report, f"{client.url}/jobs/{job.id}")
    raise typer.Exit(0 if job.report.gate.passed else GATE_FAILED)


@app.command()
def submit(
    path: Annotated[Path, typer.Argument(exists=True, help="A folder or a zip: the clips and their meta.lst.")],
    lang: Lang,
    system: System = None,
    protocol: Protocol = None,
    testset: Annotated[str | None, typer.Option(help="A stored test set. PATH then holds only the clips.")] = None,
    baseline: Baseline = None,
    margin: Margin = None,
    limits: Limits = None,
    metrics: Metrics = None,
    judges: Judges = None,
    audio_dir: Annotated[str | None, typer.Option(help="The folder inside PATH that holds the clips.")] = None,
    idempotency_key: Annotated[str | None, typer.Option(help="A rerun with the same key makes no second job.")] = None,
    outputs: Outputs = None,
    as_json: Json = False,
    wait: Wait = True,
    url: Url = None,
    token: Token = None,
) -> None:
    """Score a batch and print its report.

    Exits 0 (passed), 1 (the gate failed), 2 (bad input or usage) or 3 (server trouble).
    """
    gate = {"baseline": baseline, "margin": margin, "limits": limits}
    scoring = {"system": system, "protocol": protocol, "metrics": metrics, "judges": judges}
    with connect(url, token) as client:
        job = client.submit(
            path, lang=lang, idempotency_key=idempotency_key, testset=testset, audio_dir=audio_dir, **scoring, **gate
        )
        if wait:
            _follow(client, job.id, outputs, as_json)
        print(job.model_dump_json(indent=2) if as_json else job.id)


@app.command()
def rescore(
    job_id: JobId,
    lang: Annotated[str | None, typer.Option(help="By default, the stored job's.")] = None,
    protocol: Protocol = None,
    metrics: Metrics = None,
    judges: Judges = None,
    baseline: Baseline = None,
    outputs: Outputs = None,
    as_json: Json = False,
    url: Url = None,
    token: Token = None,
) -> None:
    """Score a stored job's audio again, as a new job."""
    with connect(url, token) as client:
        job = client.rescore(job_id, lang=lang, protocol=protocol, metrics=metrics, judges=judges, baseline=baseline)
        _follow(client, job.id, outputs, as_json)


@app.command()
def report(job_id: JobId, outputs: Outputs = None, as_json: Json = False, url: Url = None, token: Token = None) -> None:
    """Wait for a job and print its report. Exits as submit does."""
    with connect(url, token) as client:
        _follow(client, job_id, outputs, as_json)


@app.command()
def compare(
    candidate: Annotated[str, typer.Argument(help="A job id or a baseline's name.")],
    baseline: Annotated[str, typer.Argument(help="The same.")],
    as_json: Json = False,
    url: Url = None,
    token: Token = None,
) -> None:
    """Compare two finished jobs on the rows that they share."""
    from ttsjudge.cli import show

    with connect(url, token) as client:
        comparison = client.compare(candidate, baseline)
    print(comparison.model_dump_json(indent=2)) if as_json else show.comparison(comparison)


@app.command()
def ratings(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A CSV of rater, utt, system and score.")],
    job_ids: Annotated[list[str], typer.Argument(metavar="JOB_ID...")],
    as_json: Json = False,
    url: Url = None,
    token: Token = None,
) -> None:
    """Attach listeners' ratings to jobs, and see whether the metrics agree with them."""
    from ttsjudge.cli import show

    with connect(url, token) as client:
        study = client.add_ratings(file, job_ids)
    print(study.model_dump_json(indent=2)) if as_json else show.study(study, f"{client.url}/studies/{study.id}")
