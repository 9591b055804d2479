"""Listeners' ratings, and what a study of them answers with."""

from datetime import datetime
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from ttsjudge.schemas import Estimate

Kind = Literal["mos", "smos", "cmos", "ab", "mushra"]

SCALES: dict[Kind, tuple[float, float]] = {
    "mos": (1, 5),
    "smos": (1, 5),
    "cmos": (-3, 3),
    "ab": (-1, 1),
    "mushra": (0, 100),
}
COMPARATIVE: tuple[Kind, ...] = ("cmos", "ab")
"""Tests whose score is positive when `system` beat `other`."""


class Rating(NamedTuple):
    rater: str
    utt: str
    system: str
    """Empty when the file names no system."""
    score: float
    test: Kind = "mos"
    other: str | None = None


class Votes(BaseModel):
    wins: int
    losses: int
    ties: int
    p_value: float = Field(description="Two-sided exact binomial test of wins against losses.")


class Result(BaseModel):
    """One system, or one pair of systems, in one listening test."""

    test: Kind
    system: str
    other: str | None = Field(description="What `system` was heard against, in CMOS and A/B.")
    score: Estimate = Field(description="The mean rating, or in A/B the share of decided votes won. `n` is ratings.")
    raters: int
    sentences: int
    votes: Votes | None = Field(description="A/B only.")


class Screening(BaseModel):
    """MUSHRA raters checked against the hidden reference."""

    reference: str
    raters: int
    excluded: list[str]


class Point(BaseModel):
    system: str
    other: str | None
    utt: str | None = Field(description="Null at system level.")
    automatic: float
    listeners: float


class Agreement(BaseModel):
    """One automatic metric against one listening test. For CMOS and A/B the metric is `system` minus `other`."""

    test: Kind
    metric: str
    level: Literal["clip", "system"]
    n: int = Field(description="The clips or systems that have both a rating and the metric.")
    pearson: Estimate
    spearman: Estimate
    kendall: Estimate
    points: list[Point] = Field(description="For a scatter plot: all `n`, or a seeded sample when there are many.")


class Study(BaseModel):
    ratings: int
    raters: int
    results: list[Result]
    screening: Screening | None
    agreement: list[Agreement]
    notes: list[str]


class StoredStudy(Study):
    id: str
    jobs: dict[str, str] = Field(description="The id of the job behind each system.")
    created_at: datetime
