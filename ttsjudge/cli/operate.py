"""The operator's commands. They run where the data folder or the database is, and need no token."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ttsjudge.cli.common import GATE_FAILED, SERVER_TROUBLE, DataDir, group
from ttsjudge.errors import Refusal, ServiceError

if TYPE_CHECKING:
    from ttsjudge.settings import Settings
    from ttsjudge.store import Store

app = group("Operating")
tokens = group("Make, list and revoke teams' tokens.")

Lite = Annotated[bool, typer.Option("--lite", help="Use the small judges, for a laptop or CI.")]
Workers = Annotated[int | None, typer.Option(help="How many workers to start. By default, one for each GPU.")]
Precision = Annotated[str | None, typer.Option(help="For Whisper: auto, float32, float16 or bfloat16.")]
JudgesFile = Annotated[Path | None, typer.Option(exists=True, help="A TOML file of further judges.")]


def _settings(**flags: object) -> "Settings":
    """Flags become variables, which is how they reach the child processes too."""
    from pydantic import ValidationError

    from ttsjudge.settings import Settings

    given = {name: value for name, value in flags.items() if value is not None and value is not False}
    os.environ.update({f"TTSJUDGE_{name.upper()}": str(value) for name, value in given.items()})
    try:
        return Settings()
    except ValidationError as error:
        faults = [f"TTSJUDGE_{'_'.join(map(str, each['loc'][:2])).upper()}: {each['msg']}" for each in error.errors()]
        raise Refusal("A setting is wrong.", faults) from error


def _store(data_dir: Path | None) -> "Store":
    from ttsjudge.launch import open_store

    return open_store(_settings(data_dir=data_dir))


@app.command()
def serve(
    lite: Lite = False,
    host: Annotated[str | None, typer.Option(help="By default 127.0.0.1. Use 0.0.0.0 to serve a network.")] = None,
    port: Annotated[int | None, typer.Option(help="By default 8000.")] = None,
    workers: Workers = None,
    precision: Precision = None,
    judges_file: JudgesFile = None,
    data_dir: DataDir = None,
) -> None:
    """Run the API, the workers and Redis, until Ctrl-C."""
    from ttsjudge import launch

    flags = {"host": host, "port": port, "workers": workers, "precision": precision, "judges_file": judges_file}
    raise typer.Exit(0 if launch.serve(_settings(lite=lite, data_dir=data_dir, **flags)) else SERVER_TROUBLE)


@app.command()
def worker(
    lite: Lite = False,
    workers: Workers = None,
    precision: Precision = None,
    judges_file: JudgesFile = None,
    data_dir: DataDir = None,
) -> None:
    """Run more workers, on this machine or another."""
    from ttsjudge import launch

    settings = _settings(lite=lite, workers=workers, precision=precision, judges_file=judges_file, data_dir=data_dir)
    raise typer.Exit(0 if launch.work(settings) else SERVER_TROUBLE)


@app.command()
def health(role: Literal["api", "worker"], data_dir: DataDir = None) -> None:
    """For a container's health check: exit 0 if this machine's API answers, or one of its workers is warm."""
    import socket

    import httpx

    from ttsjudge import home
    from ttsjudge.store import Store

    settings = _settings(data_dir=data_dir)
    if role == "api":
        try:
            httpx.get(f"{home.read_note(home.URL_FILE)}/healthz", trust_env=False).raise_for_status()
        except httpx.HTTPError as error:
            raise ServiceError(f"The API of {settings.data_dir} does not answer.") from error
        return
    ours = (each for each in Store(settings).fleet.live() if each.name.rsplit("-", 2)[0] == socket.gethostname())
    if all(each.state == "warming" for each in ours):
        raise ServiceError("No worker on this machine is warm.")


@app.command()
def selfcheck(
    lite: Lite = False,
    judges: Annotated[str | None, typer.Option(help="By default, those that workers keep warm and your own.")] = None,
    testset: Annotated[str | None, typer.Option(help="Also score this set's human recordings on the server.")] = None,
    protocol: Annotated[
        str | None, typer.Option(help="For --testset: the one that its figures were published under.")
    ] = None,
    precision: Precision = None,
    judges_file: JudgesFile = None,
    data_dir: DataDir = None,
) -> None:
    """Load each judge, and check that it behaves on the bundled samples."""
    from ttsjudge.cli import selfcheck

    settings = _settings(lite=lite, precision=precision, judges_file=judges_file, data_dir=data_dir)
    passed = selfcheck.judges(settings, judges)
    if testset:
        selfcheck.toplines(testset, protocol)
    raise typer.Exit(0 if passed else GATE_FAILED)


@app.command()
def prune(
    days: Annotated[float, typer.Option(min=0, help="Free the audio of jobs that ended more than this long ago.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count the jobs.")] = False,
    data_dir: DataDir = None,
) -> None:
    """Free old audio. Reports, baselines and test sets stay."""
    import time

    audio = _store(data_dir).audio
    jobs = audio.prunable(time.time() - days * 86_400)
    print(
        f"{len(jobs):,} jobs would lose their audio."
        if dry_run
        else f"Freed {audio.prune(jobs):,} files of {len(jobs):,} jobs."
    )


@tokens.command("create")
def create_token(team: str, data_dir: DataDir = None) -> None:
    """Print a new token. It is stored hashed, and cannot be shown again."""
    print(_store(data_dir).tokens.create(team))


@tokens.command("list")
def list_tokens(data_dir: DataDir = None) -> None:
    """List the tokens by id, which is the part after ttsj_."""
    from datetime import datetime

    from ttsjudge.cli import show

    def when(seconds: float | None) -> str:
        return show.when(datetime.fromtimestamp(seconds)) if seconds else ""

    rows = [[t.id, t.team, when(t.created_at), when(t.revoked_at)] for t in _store(data_dir).tokens.all()]
    show.table(["Id", "Team", "Made", "Revoked"], rows)


@tokens.command("revoke")
def revoke_token(token_or_id: str, data_dir: DataDir = None) -> None:
    """End a token, and the browser sessions that it opened."""
    _store(data_dir).tokens.revoke(token_or_id)
