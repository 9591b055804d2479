"""The SQL schema. Every change needs a migration in `migrations/versions`. Times are seconds since 1970."""

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
)

metadata = MetaData()


def _job_id() -> Column[str]:
    return Column("job_id", Text, ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)


tokens = Table(
    "tokens",
    metadata,
    Column("id", Text, primary_key=True),
    Column("team", Text, nullable=False),
    Column("digest", Text, nullable=False, unique=True),
    Column("created_at", Double, nullable=False),
    Column("revoked_at", Double),
)

sessions = Table(
    "sessions",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("token_id", Text, ForeignKey("tokens.id"), nullable=False),
    Column("expires_at", Double, nullable=False),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("team", Text, nullable=False),
    Column("status", Text, nullable=False, index=True),
    Column("system", Text),
    Column("testset", Text),
    Column("rowset", Text, nullable=False),  # A digest of ids, texts and prompts: equal ones can be ranked together.
    Column("plan", JSON, nullable=False),
    Column("rules", JSON, nullable=False),
    Column("baseline_id", Text),
    Column("notes", JSON, nullable=False),
    Column("idempotency_key", Text),
    Column("request_digest", Text, nullable=False),
    Column("total", Integer, nullable=False),
    Column("done", Integer, nullable=False),
    Column("cost_left", Double, nullable=False),
    Column("served", Integer, nullable=False, default=0),
    Column("trouble", Text),
    Column("error", Text),
    Column("summary", JSON),
    Column("has_audio", Boolean, nullable=False, default=True),
    Column("created_at", Double, nullable=False),
    Column("started_at", Double),
    Column("finished_at", Double),
    UniqueConstraint("team", "idempotency_key"),
    Index("ix_jobs_team_created_at", "team", "created_at"),
)

clips = Table(
    "clips",
    metadata,
    _job_id(),
    Column("position", Integer, primary_key=True),
    Column("utt", Text, nullable=False),
    Column("row", Text, nullable=False),
    Index("ix_clips_job_id_utt", "job_id", "utt"),
)

results = Table(
    "results",
    metadata,
    _job_id(),
    Column("position", Integer, primary_key=True),
    Column("marks", Text, nullable=False),  # The status and flags, each between spaces.
    Column("search", Text, nullable=False),
    Column("clip", Text, nullable=False),
)

reports = Table(
    "reports",
    metadata,
    _job_id(),
    Column("report", Text, nullable=False),
    Column("sheet", Text, nullable=False),
)

shards = Table(
    "shards",
    metadata,
    _job_id(),
    Column("start", Integer, primary_key=True),
    Column("stop", Integer, nullable=False),
    Column("cost", Double, nullable=False),
    Column("state", Text, nullable=False, default="pending", index=True),
    Column("ticket", Text, unique=True),
    Column("queue", Text),
    Column("deadline", Double, nullable=False, default=0),  # Leased: when the lease ends. Pending: the earliest retry.
    Column("deaths", Integer, nullable=False, default=0),
    Column("errors", Integer, nullable=False, default=0),
    Column("suspect", Text),
)

faults = Table(
    "faults",
    metadata,
    _job_id(),
    Column("audio", Text, primary_key=True),
    Column("deaths", Integer, nullable=False, default=0),
    Column("error", Text),
)

measurements = Table(
    "measurements",
    metadata,
    Column("audio", Text, primary_key=True),
    Column("probe", Text, primary_key=True),
    Column("value", Text, nullable=False),  # JSON. For an array, its shape.
    Column("array", LargeBinary),  # Little-endian float32.
)

holds = Table(
    "holds",
    metadata,
    Column("owner", Text, primary_key=True),  # A job or a test set.
    Column("audio", Text, primary_key=True, index=True),
    Column("created_at", Double, nullable=False),
)

baselines = Table(
    "baselines",
    metadata,
    Column("team", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("job_id", Text, ForeignKey("jobs.id"), nullable=False),
    Column("set_at", Double, nullable=False),
)

testsets = Table(
    "testsets",
    metadata,
    Column("id", Text, primary_key=True),
    Column("team", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("version", Integer, nullable=False),
    Column("lang", Text, nullable=False),
    Column("digest", Text, nullable=False),
    Column("size", Integer, nullable=False),
    Column("notes", JSON, nullable=False),
    Column("shared", Boolean, nullable=False),
    Column("deleted", Boolean, nullable=False, default=False),  # The row stays, so that no version is used twice.
    Column("created_at", Double, nullable=False),
    Column("batch", Text, nullable=False),
    UniqueConstraint("team", "name", "version"),
)

workers = Table(
    "workers",
    metadata,
    Column("name", Text, primary_key=True),
    Column("state", Text, nullable=False),
    Column("device", Text, nullable=False),
    Column("offer", JSON, nullable=False),
    Column("vitals", JSON, nullable=False),
    Column("seen_at", Double, nullable=False),
)

studies = Table(
    "studies",
    metadata,
    Column("id", Text, primary_key=True),
    Column("team", Text, nullable=False, index=True),
    Column("jobs", Text, nullable=False),  # Job ids, each between spaces. A study outlives its jobs.
    Column("created_at", Double, nullable=False),
    Column("study", Text, nullable=False),
    Column("ratings", LargeBinary, nullable=False),  # The file as it was uploaded.
)
