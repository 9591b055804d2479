"""Whose turn it is, and what that means for each job's wait."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import count

from ttsjudge.store.jobs import JobRecord


class Turns:
    """Teams take turns by shard. Within a team, the job that has been served least goes first."""

    def __init__(self) -> None:
        self._clock = count(1)
        self._last: dict[str, int] = {}

    def order(self, jobs: Iterable[JobRecord]) -> list[JobRecord]:
        mine: Counter[str] = Counter()
        ranked = []
        for job in sorted(jobs, key=lambda job: (job.served, job.created_at)):
            ranked.append((mine[job.team], self._last.get(job.team, 0), job.created_at, job))
            mine[job.team] += 1
        return [job for *_, job in sorted(ranked, key=lambda entry: entry[:3])]

    def served(self, job: JobRecord) -> None:
        self._last[job.team] = next(self._clock)
        job.served += 1


def work_before_done(job: JobRecord, jobs: Sequence[JobRecord]) -> float:
    """The clips that the workers get through before this job ends, if nothing more arrives."""
    teams: defaultdict[str, float] = defaultdict(float)
    for other in jobs:
        teams[other.team] += min(other.cost_left, job.cost_left) if other.team == job.team else other.cost_left
    return sum(min(work, teams[job.team]) for work in teams.values())
