"""Attaches listeners' ratings to jobs, and holds each automatic metric against them."""

import math
from collections import Counter
from datetime import UTC, datetime
from uuid import uuid4

from ttsjudge.app.ratings_file import read_ratings
from ttsjudge.app.reports.comparison import check_signatures
from ttsjudge.errors import Refusal
from ttsjudge.listening import StoredStudy
from ttsjudge.metric_table import info
from ttsjudge.metrics.listeners import analyse
from ttsjudge.sheet import Sheet
from ttsjudge.store import Store

_REPEATS = ("wer_mean", "cer_mean", "exact_match", "catastrophic", "f0_rmse_hz")
"""By clip, these say again what another metric says."""


def _by_clip(sheet: Sheet) -> dict[str, dict[str, float]]:
    return {
        name: {utt: v for utt, v in zip(sheet.utts, sheet.values(name).tolist(), strict=True) if not math.isnan(v)}
        for name in sheet.columns
        if name.partition("@")[0] not in _REPEATS and info(name).quantile is None
    }


def attach(store: Store, team: str, job_ids: list[str], data: bytes) -> StoredStudy:
    jobs = [store.jobs.finished(team, job_id) for job_id in job_ids]
    for job in jobs[1:]:
        check_signatures(jobs[0].plan, job)
    names = Counter(job.system for job in jobs)
    by_label = {job.system if job.system and names[job.system] == 1 else job.id: job for job in jobs}
    labels = {alias.casefold(): label for label, job in by_label.items() for alias in (label, job.id)}
    ratings = read_ratings(data, jobs[0].plan.lang)
    named = {name for rating in ratings for name in (rating.system, rating.other) if name is not None}
    if len(jobs) == 1:
        labels[""] = next(iter(by_label))
    elif "" in named:
        raise Refusal("The ratings are for several jobs, so every row needs a `system`: a job's id or system name.")
    if unrated := by_label.keys() - {labels.get(name.casefold()) for name in named}:
        raise Refusal(
            f"No rating is for {', '.join(sorted(unrated))}. The `system` column must hold a job's id or its system "
            f"name, and holds {', '.join(sorted(named)[:10])}."
        )

    def label(name: str) -> str:
        return labels.get(name.casefold(), name)

    ratings = [each._replace(system=label(each.system), other=each.other and label(each.other)) for each in ratings]
    sheets = {name: store.results.sheet(job.id) for name, job in by_label.items()}
    automatic = {name: _by_clip(sheet) for name, sheet in sheets.items()}
    overall = {
        name: {
            metric: found.value
            for metric, found in job.summary.metrics.items()
            if found.value is not None and (metric in automatic[name] or metric in sheets[name].sets)
        }
        for name, job in by_label.items()
        if job.summary
    }
    study = StoredStudy(
        **dict(analyse(ratings, automatic, overall)),
        id=uuid4().hex[:16],
        jobs={name: job.id for name, job in by_label.items()},
        created_at=datetime.now(UTC),
    )
    store.studies.add(team, study, data)
    return study
