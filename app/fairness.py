"""Whose turn it is, and what that means for each job's wait."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import count

from ttsjudge.store.jobs import JobRecord


class Turns:
    """Teams take turns by shard. Within a team, the job that has been served least goes first, then the smaller."""

    def __init__(self) -> None:
        self._clock = count(1)
        self._last: dict[str, int] = {}

    def order(self, jobs: Iterable[JobRecord]) -> list[JobRecord]:
        mine: Counter[str] = Counter()
        ranked = []
        for job in sorted(jobs, key=lambda job: (job.served, job.cost_left, job.created_at)):
            ranked.append((mine[job.team], self._last.get(job.team, 0), job.created_at, job))
            mine[job.team] += 1
        return [job for *_, job in sorted(ranked, key=lambda entry: entry[:3])]

    def served(self, job: JobRecord) -> None:
        self._last[job.team] = next(self._clock)
        job.served += 1


def work_before_done(job: JobRecord, jobs: Sequence[JobRecord], shard_cost: float) -> float:
    """The clips that the workers get through before this job ends, if nothing more arrives."""
    ours = job.cost_left
    teams: defaultdict[str, float] = defaultdict(float)
    for other in jobs:
        if other.team != job.team:
            teams[other.team] += other.cost_left
        elif other.id != job.id:  # It has no turn until this job has been served as often.
            ours += min(other.cost_left, max(0, job.cost_left - (other.served - job.served) * shard_cost))
    return ours + sum(min(work, ours) for work in teams.values())
