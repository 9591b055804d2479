"""Small jobs behind a very large one."""

from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.faults import FaultyServer, batch, outcome, undisturbed
from ttsjudge.app.fairness import Turns, work_before_done


def test_small_jobs_overtake_ten_thousand_clips(server, tmp_path):
    with FaultyServer(tmp_path, shard_clips=2, lease_seconds=60) as service:
        stranger = service.client(service.new_token("other"))
        with service.gate(after=20):
            large = service.submit(batch("large", rows=10_000, seconds=0.1))
            service.held()
        for name, http in (("another-team", stranger), ("same-team", None)):
            files = batch(name, rows=50, seconds=0.3)
            with service.gate():
                service.held()
                service.tick()
                larger = service.submit(batch(f"larger-{name}", rows=100, seconds=0.1), http)
                small = service.submit(files, http)
                first, second = service.job(small, http), service.job(larger, http)
                assert (first["queue_position"], second["queue_position"]) == (1, 2)
                assert service.job(large)["queue_position"] is None
                assert 0 < first["eta_seconds"] < second["eta_seconds"] < service.job(large)["eta_seconds"] / 10
                earlier = len(service.events("shard started"))
            found = outcome(service, small, http)
            (http or service.http).post(f"/v1/jobs/{larger}/cancel").raise_for_status()
            with service.gate():
                assert found == undisturbed(server, files)
            ahead = [shard["job"] for shard in service.events("shard started")[earlier - 1 :]].index(small)
            assert ahead <= 2  # The one that was running, and the one in Redis.
        assert service.job(large)["status"] == "running"


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(1, 30), st.integers(0, 30)), min_size=1, max_size=6))
def test_teams_take_turns_and_time_left_foretells_them(described):
    jobs = [
        SimpleNamespace(id=number, created_at=number, team=team, cost_left=shards, served=served)
        for number, (team, shards, served) in enumerate(described)
    ]
    foretold = [work_before_done(job, jobs, shard_cost=1) for job in jobs]
    turns, history = Turns(), []
    while waiting := [job for job in jobs if job.cost_left]:
        job, teams = turns.order(waiting)[0], {job.team for job in waiting}
        assert job.team not in history[::-1][: len(teams) - 1] or len(teams) < len({job.team for job in jobs})
        turns.served(job)
        history.append(job.team)
        job.cost_left -= 1
        if not job.cost_left:
            assert len(history) == pytest.approx(foretold[job.id], abs=3 * len(jobs))
