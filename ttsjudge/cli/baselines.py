"""`ttsjudge baseline`."""

from ttsjudge.cli.common import JobId, Token, Url, connect, group

app = group("Name the jobs that others are gated against.")


@app.command("set")
def set_baseline(name: str, job_id: JobId, url: Url = None, token: Token = None) -> None:
    """Point a name at a finished job."""
    with connect(url, token) as client:
        print(f"The baseline {name} is job {client.set_baseline(name, job_id).job}.")


@app.command("list")
def list_baselines(url: Url = None, token: Token = None) -> None:
    """List your team's baselines."""
    from ttsjudge.cli import show

    with connect(url, token) as client:
        show.table(["Name", "Job", "Set"], [[b.name, b.job, show.when(b.set_at)] for b in client.baselines()])


@app.command("delete")
def delete_baseline(name: str, url: Url = None, token: Token = None) -> None:
    """Forget a name. Its job stays."""
    with connect(url, token) as client:
        client.delete_baseline(name)
