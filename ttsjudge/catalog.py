"""The judges that a server knows, listed as data."""

import tomllib
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from ttsjudge.errors import JudgeError

Role = Literal["asr", "speaker", "mos"]
Precision = Literal["float32", "float16", "bfloat16"]

ROLES: dict[str, Role] = {
    "whisper": "asr",
    "faster-whisper": "asr",
    "ctc": "asr",
    "gigaam": "asr",
    "paraformer": "asr",
    "wavlm-xvector": "speaker",
    "wavlm-ecapa": "speaker",
    "ge2e": "speaker",
    "utmos22": "mos",
    "dnsmos": "mos",
}
REDUCIBLE = frozenset({"whisper", "faster-whisper"})
"""The kinds that follow the server's precision. The others always run in float32."""
WITH_FEATURES = frozenset({"whisper", "ctc"})
"""The kinds whose encoder gives the features of the set-against-set metrics."""


class JudgeSpec(BaseModel):
    """One named, pinned model."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str = Field(pattern=r"^[A-Za-z0-9][\w.-]*$")
    kind: str
    source: str
    """A hub id, or the absolute path of a folder or file."""
    revision: str = Field(min_length=1)
    """A hub commit, or for local weights the start of their SHA-256."""
    languages: tuple[str, ...] | None = None
    """None means any."""
    licence: str = "unstated"
    options: dict[str, str] = {}
    """Settings of the kind, such as a file name. They are part of the judge's identity."""

    @model_validator(mode="after")
    def _known_kind(self) -> Self:
        if self.kind not in ROLES:
            raise ValueError(f"kind must be one of {', '.join(ROLES)}")
        return self

    @property
    def role(self) -> Role:
        return ROLES[self.kind]

    def precision(self, wanted: Precision) -> Precision:
        return wanted if self.kind in REDUCIBLE else "float32"


def load_catalog(operator_file: Path | None = None) -> dict[str, JudgeSpec]:
    """The built-in judges, then the operator's. An entry under a known name changes only the keys it gives."""
    files = sorted(Path(__file__).with_name("judges").glob("*.toml")) + ([operator_file] if operator_file else [])
    catalog: dict[str, JudgeSpec] = {}
    for file in files:
        try:
            for name, entry in tomllib.loads(file.read_text("utf-8-sig")).get("judges", {}).items():
                known = catalog[name].model_dump() if name in catalog else {}
                catalog[name] = JudgeSpec(**{**known, **entry, "name": name})
        except (OSError, tomllib.TOMLDecodeError, ValidationError) as error:
            raise JudgeError(f"The judges file {file} cannot be used: {error}") from error
    return catalog
