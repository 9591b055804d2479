"""Accepting a job: check it against its baseline, keep its audio, and cut what is not cached into shards."""

import time
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from sqlalchemy.exc import IntegrityError

from ttsjudge.app.intake import read_upload
from ttsjudge.app.planning import make_plan, make_rules
from ttsjudge.app.reports.comparison import check_signatures, shared_rows
from ttsjudge.batch import Batch, Row
from ttsjudge.errors import Conflict, Refusal, TooLarge
from ttsjudge.families import families, needs_by_row
from ttsjudge.languages import primary
from ttsjudge.logs import log
from ttsjudge.plan import Need, Plan, digest
from ttsjudge.schemas import JobOptions, RescoreOptions, ScoringOptions
from ttsjudge.settings import Settings
from ttsjudge.sheet import Sheet
from ttsjudge.store import Store
from ttsjudge.store.db import chunks
from ttsjudge.store.jobs import GateRules, JobRecord, Span

_COSTS = {"transcript": 0.6, "features": 0.5, "distances": 0.3, "rating": 0.2, "embedding": 0.15}
"""Each instrument's rough share of the work on an ordinary clip."""
_ORDINARY_SECONDS = 12


@dataclass
class Order:
    """A request whose options have been checked, before its upload is read."""

    team: str
    options: ScoringOptions
    key: str | None
    plan: Plan
    rules: GateRules
    baseline: JobRecord | None
    testset: str | None = None
    stored: Batch | None = None


class Submissions:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings = settings
        self._store = store
        self.cache_hits = self.cache_misses = 0

    def _order(self, team: str, options: ScoringOptions, lang: str, key: str | None) -> Order:
        plan = make_plan(self._settings, options, lang, self._settings.precision_on(self._store.fleet.has_gpu()))
        order = Order(team, options, key, plan, make_rules(options), None)
        if options.baseline == "":
            raise Refusal("baseline= is empty. Name one, or leave the option out to score without a comparison.")
        if not self._store.jobs.by_key(team, key):
            self._store.jobs.check_room(team, 1, self._settings.limits.queued_clips)
            if options.baseline:
                order.baseline = self._store.baselines.resolve(team, options.baseline)
                check_signatures(plan, order.baseline)
        return order

    def order(self, team: str, options: JobOptions, key: str | None) -> Order:
        order = self._order(team, options, options.lang, key)
        if options.testset:
            testset, order.stored = self._store.testsets.open(team, options.testset)
            order.testset = f"{testset.name}@{testset.version}"
            if primary(testset.lang) != primary(order.plan.lang):
                raise Refusal(f"The test set {testset.name} is in {testset.lang}, and the job says {order.plan.lang}.")
        return order

    def submit(self, order: Order, archive: Path, staging: Path) -> JobRecord:
        assert isinstance(order.options, JobOptions)
        batch = read_upload(
            archive,
            staging,
            lang=order.plan.lang,
            limits=self._settings.limits,
            audio_dir=order.options.audio_dir,
            testset=order.stored.rows if order.stored else None,
            admit=lambda rows: self._admit(order, rows),
        )
        return self._accept(order, batch, staging)

    def rescore(self, team: str, job_id: str, options: RescoreOptions, key: str | None, staging: Path) -> JobRecord:
        """A new job on a stored one's audio. Options that are not given stay as they were, but the judges do not."""
        source = self._store.jobs.get(team, job_id)
        if not source.has_audio:
            raise Conflict(f"The audio of job {job_id} has been pruned. Upload it again.")
        before = {
            "system": source.system,
            "protocol": source.plan.protocol.name,
            "metrics": ",".join(source.plan.metrics),
        }
        merged = ScoringOptions(**(before | options.model_dump(exclude_none=True, exclude={"lang"})))
        order = self._order(team, merged, options.lang or source.plan.lang, key)
        order.testset = source.testset
        return self._accept(order, Batch(rows=self._store.jobs.rows(job_id), notes=source.notes), staging)

    def _accept(self, order: Order, batch: Batch, staging: Path) -> JobRecord:
        store, cap, sheet = self._store, self._settings.limits.queued_clips, Sheet.of(batch.rows)
        rows = [digest([row.model_dump_json() for row in chunk]) for chunk in chunks(batch.rows)]
        request = digest([order.options.model_dump(), rows])
        if earlier := self._repeat(order, request):
            return earlier
        self._admit(order, len(batch.rows))
        files = batch.files()
        for family in families(order.plan):
            family.check(batch.rows)
            for audio, data in family.fixtures().items():
                (staging / audio).write_bytes(data)
                files.add(audio)
        if order.baseline:
            shared_rows(sheet, store.results.sheet(order.baseline.id))
        job = JobRecord(
            id=uuid4().hex[:16],
            team=order.team,
            system=order.options.system or None,
            testset=order.testset,
            rowset=sheet.rowset,
            plan=order.plan,
            rules=order.rules,
            baseline_id=order.baseline.id if order.baseline else None,
            notes=batch.notes,
            idempotency_key=order.key,
            request_digest=request,
            total=len(batch.rows),
            created_at=time.time(),
        )
        try:
            with store.audio.keeping(job.id, files, staging):
                store.jobs.create(job, batch.rows, self._spans(order.plan, batch.rows), cap)
        except IntegrityError:
            if earlier := self._repeat(order, request):
                return earlier
            raise
        log.info("job accepted", job=job.id, team=job.team, rows=job.total, cached=job.done)
        return job

    def _admit(self, order: Order, rows: int) -> None:
        cap = self._settings.limits.queued_clips
        if rows > cap:
            raise TooLarge(f"The batch has {rows:,} rows, and a team may queue {cap:,}. Split it.")
        if not self._store.jobs.by_key(order.team, order.key):
            self._store.jobs.check_room(order.team, rows, cap)

    def _repeat(self, order: Order, request: str) -> JobRecord | None:
        earlier = self._store.jobs.by_key(order.team, order.key)
        if earlier and earlier.request_digest != request:
            raise Refusal(f"That Idempotency-Key made job {earlier.id} from another batch or other options.")
        return earlier

    def _spans(self, plan: Plan, rows: list[Row]) -> list[Span]:
        """Runs of rows worth a few seconds of a worker's time. Rows that are wholly cached need no shard."""
        budget = self._settings.shard_clips or (256 if self._store.fleet.has_gpu() else 8)
        spans: list[Span] = []
        planned: set[tuple[str, str]] = set()
        for chunk in chunks(enumerate(needs_by_row(plan, rows))):
            known = self._store.cache.known({need.key for _, needs in chunk for need in needs})
            for position, needs in chunk:
                missing = [need for need in needs if need.key not in known and need.key not in planned]
                planned.update(need.key for need in missing)
                self.cache_hits += len(needs) - len(missing)
                self.cache_misses += len(missing)
                if not missing:
                    continue
                cost = _cost(missing, rows[position])
                if spans and spans[-1].cost + cost <= budget + 1e-6:
                    spans[-1] = Span(spans[-1].start, position + 1, spans[-1].cost + cost)
                else:
                    spans.append(Span(position, position + 1, cost))
        return spans


def _cost(needs: list[Need], row: Row) -> float:
    return sum(_COSTS.get(need.probe.instrument, 0.02) for need in needs) * max(1, row.seconds / _ORDINARY_SECONDS)
