"""What the HTTP API takes and answers with."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

Status = Literal["queued", "running", "done", "failed", "cancelled"]
ClipStatus = Literal["scored", "missing", "failed"]
Verdict = Literal["better", "worse", "no clear change"]
ACTIVE: tuple[Status, ...] = ("queued", "running")

NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}"
"""Teams, baselines and test sets."""
Text = Annotated[str, Field(max_length=300, pattern=r"^[^\x00-\x1f\x7f]*$")]


class Estimate(BaseModel):
    """A value with its 95% interval."""

    value: float | None = Field(description="Null when no clip has this metric.")
    ci: tuple[float, float] | None = Field(description="Null when there are too few clips for an interval.")
    n: int = Field(description="The clips behind the value.")


class Metric(Estimate):
    expected: int = Field(description="The rows that should have had this metric.")


class Counts(BaseModel):
    expected: int
    scored: int
    missing: int
    failed: int


class Slice(BaseModel):
    by: str = Field(description="`speaker`, `text length`, `prompt duration` or a manifest column.")
    value: str
    n: int
    thin: bool = Field(description="Too few rows to trust, and given no intervals.")
    metrics: dict[str, Estimate]


class Disagreement(BaseModel):
    """A further judge in a role, against the first."""

    judge: str
    against: str
    metric: str
    rank_correlation: float | None = Field(description="Spearman's, over clips.")
    clips: int = Field(description="How many were flagged `judges_disagree`.")


class Published(BaseModel):
    source: str
    toplines: dict[str, float]


class Change(BaseModel):
    """One metric on the rows that two jobs share."""

    candidate: float | None
    baseline: float | None
    difference: Estimate = Field(description="Candidate minus baseline.")
    verdict: Verdict
    detectable: float | None = Field(description="The smallest change that these rows would show 80% of the time.")


class Comparison(BaseModel):
    candidate: str
    baseline: str
    shared_rows: int
    metrics: dict[str, Change]
    notes: list[str]


class Gate(BaseModel):
    passed: bool
    reasons: list[str] = Field(description="Why it failed.")
    checks: dict[str, str | None] = Field(description="Each check that was made, with its failure or null.")


class Summary(BaseModel):
    signature: str = Field(description="Everything that decides a number. Only equal signatures are compared.")
    headline: str | None = Field(description="The metric that the protocol quotes.")
    counts: Counts
    metrics: dict[str, Metric]
    gate: Gate


class Report(Summary):
    toplines: dict[str, Estimate] = Field(description="The same metrics on human recordings, and floors.")
    gaps: dict[str, Estimate] = Field(description="The batch minus the topline, paired by row.")
    published: Published | None
    comparison: Comparison | None
    flags: dict[str, int] = Field(description="How many clips carry each flag.")
    slices: list[Slice]
    disagreements: list[Disagreement]
    notes: list[str]
    method: str = Field(description="For a paper's method section.")


class Opinion(BaseModel):
    """What one judge made of a clip."""

    transcript: str | None = None
    wer: float | None = None
    cer: float | None = None
    sim: float | None = None
    mos: float | None = None


class Clip(Opinion):
    """Optional metrics add keys, such as `mcd` (dB) and `f0_rmse` (cents)."""

    model_config = ConfigDict(extra="allow")

    utt: str
    status: ClipStatus
    text: str
    speaker: str | None = None
    seconds: float | None = None
    substitutions: int | None = None
    deletions: int | None = None
    insertions: int | None = None
    length: int | None = Field(None, description="Words in the normalised text; characters if it has no WER.")
    alignment: list[tuple[str, str, str]] = Field([], description="Runs of (equal|sub|del|ins, text, transcript).")
    opinions: dict[str, Opinion] = Field({}, description="From the further judges in each role.")
    flags: list[str] = []
    error: str | None = None


class ClipPage(BaseModel):
    items: list[Clip]
    next: str | None = Field(description="The URL of the next page.")


class Progress(BaseModel):
    done: int
    total: int


class JobHead(BaseModel):
    id: str
    status: Status
    system: str | None
    lang: str
    protocol: str
    signature: str
    testset: str | None
    baseline: str | None = Field(description="The id of the job that this one is gated against.")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    progress: Progress
    queue_position: int | None = Field(None, description="1 is next to start.")
    eta_seconds: float | None = Field(None, description="An estimate of the time left.")
    waiting: str | None = Field(None, description="Why the job is not moving.")
    error: str | None = Field(description="Why the job failed.")
    has_audio: bool = Field(description="False once the operator has pruned it.")


class Job(JobHead):
    report: Report | None


class ListedJob(JobHead):
    summary: Summary | None


class JobPage(BaseModel):
    items: list[ListedJob]
    next: str | None = Field(description="The URL of the next page.")


class ScoringOptions(BaseModel):
    """A misspelt option is refused: ignoring `baseline` would pass a gate that was never checked."""

    model_config = ConfigDict(extra="forbid")

    system: Text | None = Field(None, description="The name of the system under test.")
    protocol: Text | None = Field(None, description="`default`, `msbench`, `seed-tts-eval` or `f5-tts`.")
    metrics: Text | None = Field(
        None, description="Default `wer,sim,mos`. Also `mcd`, `f0_rmse`, `frechet`, `distribution`."
    )
    judges: Text | None = Field(
        None, description="Judges to use in place of the protocol's. The first of a role leads."
    )
    baseline: Text | None = Field(None, description="A baseline's name, or a job id, to gate against.")
    margin: Text | None = Field(
        None, description="Losses that the gate lets pass: `wer:0.005,mos:0.1`. A bare number is for the error rates."
    )
    limits: Text | None = Field(None, description="The worst values that the gate lets pass: `wer:0.05,mos:3.5`.")


class RescoreOptions(ScoringOptions):
    lang: Text | None = Field(
        None, description="As with the system, protocol and metrics, the stored job's by default."
    )


class JobOptions(ScoringOptions):
    lang: Text = Field(description="The language of the texts, such as `en` or `pt-BR`.", examples=["en"])
    testset: Text | None = Field(None, description="A stored test set: `name`, `name@version` or `team:name`.")
    audio_dir: Text | None = Field(None, description="The folder in the zip that holds the clips.")


class Baseline(BaseModel):
    name: str
    job: str
    set_at: datetime


class Testset(BaseModel):
    name: str = Field(description="Another team's set is named `team:name`.")
    version: int
    lang: str
    rows: int
    shared: bool
    notes: list[str]
    created_at: datetime


class Subset(BaseModel):
    testset: Testset
    coverage: float = Field(description="The share of the whole set's diphones that the subset has.")
    random_coverage: float = Field(description="The same for a random sample of its size.")
    diphones: int
    per_speaker: int


class WorkerStatus(BaseModel):
    name: str
    state: Literal["warming", "idle", "busy"]
    device: str
    lite: bool
    warm: list[str]
    gpu_memory_bytes: int


class JudgeInfo(BaseModel):
    name: str
    role: str
    revision: str
    languages: tuple[str, ...] | None
    licence: str


class ServiceStatus(BaseModel):
    team: str
    lite: bool
    redis: bool
    active_jobs: int
    queued_clips: int
    workers: list[WorkerStatus]
    judges: list[JudgeInfo]


class Problem(BaseModel):
    """An error, after RFC 9457."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    problems: list[str] = Field([], description="Each fault that was found.")
