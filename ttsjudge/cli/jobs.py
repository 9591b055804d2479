"""Commands for a team's jobs."""

from typing import Annotated

import typer

from ttsjudge.cli.common import JobId, Json, Token, Url, connect, group

app = group("Jobs")


@app.command()
def jobs(
    system: Annotated[str | None, typer.Option(help="Only this system's.")] = None,
    limit: int = 20,
    as_json: Json = False,
    url: Url = None,
    token: Token = None,
) -> None:
    """List your team's jobs, newest first."""
    from ttsjudge.cli import show

    with connect(url, token) as client:
        found = client.jobs(limit, system=system)
    print(f"[{','.join(job.model_dump_json() for job in found)}]") if as_json else show.jobs(found)


@app.command()
def cancel(job_id: JobId, url: Url = None, token: Token = None) -> None:
    """Stop a job."""
    with connect(url, token) as client:
        print(f"Job {job_id} is {client.cancel(job_id).status}.")


@app.command()
def delete(job_id: JobId, url: Url = None, token: Token = None) -> None:
    """Delete a job with its report and audio."""
    with connect(url, token) as client:
        client.delete(job_id)


@app.command()
def status(as_json: Json = False, url: Url = None, token: Token = None) -> None:
    """Show the workers, their warm judges and the queue."""
    from ttsjudge.cli import show

    with connect(url, token) as client:
        found = client.status()
    print(found.model_dump_json(indent=2)) if as_json else show.status(found)
