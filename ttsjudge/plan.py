"""A job's plan: everything that decides its numbers, fixed when it is submitted."""

import hashlib
import json
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import NamedTuple, Self

from pydantic import BaseModel

from ttsjudge.batch import Slot
from ttsjudge.catalog import ROLES, JudgeSpec, Precision, Role
from ttsjudge.protocols import Decoding, Preparation, Protocol


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]


@dataclass(frozen=True)
class PinnedJudge:
    """A judge's identity, without the place that its weights come from."""

    name: str
    kind: str
    revision: str
    options: tuple[tuple[str, str], ...]
    precision: Precision

    @classmethod
    def of(cls, spec: JudgeSpec, precision: Precision) -> Self:
        return cls(spec.name, spec.kind, spec.revision, tuple(sorted(spec.options.items())), spec.precision(precision))

    @property
    def role(self) -> Role:
        return ROLES[self.kind]

    def __str__(self) -> str:
        options = f"+{digest(self.options)[:6]}" if self.options else ""
        return f"{self.name}@{self.revision[:12]}{options}/{self.precision}"


@dataclass(frozen=True)
class Probe:
    """One way of measuring audio. With the audio's hash it is the key of the measurement cache."""

    instrument: str
    preparation: Preparation | None = None
    judge: PinnedJudge | None = None
    decoding: Decoding | None = None
    language: str | None = None
    variant: str = "1"
    """Changes whenever the instrument's code gives other values, so that old ones are not reused."""

    @cached_property
    def id(self) -> str:
        return digest(asdict(self))


class Need(NamedTuple):
    """One measurement that a report needs."""

    probe: Probe
    audio: str
    other: str = ""
    """The second file, for a probe that compares two."""

    @property
    def key(self) -> tuple[str, str]:
        return self.audio, self.probe.id + self.other


class Plan(BaseModel):
    protocol: Protocol
    lang: str
    metrics: list[str]
    judges: list[PinnedJudge]
    lite: bool
    signature: str

    def judges_for(self, role: Role) -> list[PinnedJudge]:
        return [judge for judge in self.judges if judge.role == role]

    def preparation(self, role: Role, slot: Slot) -> Preparation:
        return (self.protocol.synthesis if slot in ("clip", "resynth") else self.protocol.reference)[role]


class Offer(BaseModel):
    """What a worker can run. Workers with equal offers share a queue."""

    lite: bool
    judges: list[str]

    @classmethod
    def of(cls, catalog: dict[str, JudgeSpec], lite: bool, gpu: bool) -> Self:
        precisions: list[Precision] = ["float32", "bfloat16", "float16"] if gpu else ["float32", "bfloat16"]
        return cls(lite=lite, judges=sorted({str(PinnedJudge.of(s, p)) for s in catalog.values() for p in precisions}))

    @cached_property
    def queue(self) -> str:
        return f"ttsjudge-{digest([self.lite, self.judges])}"

    def objection(self, plan: Plan) -> str | None:
        if plan.lite != self.lite:
            return f"it needs a worker started {'with' if plan.lite else 'without'} --lite"
        absent = [str(judge) for judge in plan.judges if str(judge) not in self.judges]
        return f"it needs a worker that can run {', '.join(absent)}" if absent else None
