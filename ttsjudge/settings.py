"""The server's settings. Each is also a `TTSJUDGE_*` variable, which is how the supervisor hands them on."""

import math
from functools import cached_property
from pathlib import Path
from typing import Literal

from pydantic import Field, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from ttsjudge import home
from ttsjudge.batch import Limits
from ttsjudge.catalog import JudgeSpec, Precision, load_catalog


def items(text: str | None) -> list[str]:
    """The distinct items of a list written with commas."""
    return list(dict.fromkeys(filter(None, (item.strip() for item in (text or "").split(",")))))


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="TTSJUDGE_", env_nested_delimiter="_", env_nested_max_split=1, env_ignore_empty=True
    )

    data_dir: Path = Field(default_factory=home.data_dir)
    database_url: str | None = None
    redis_url: str | None = None
    blob_url: str | None = None
    host: str = "127.0.0.1"
    port: int = Field(default=home.DEFAULT_PORT, ge=0, le=65_535)
    workers: int | None = Field(default=None, ge=0)
    lite: bool = False
    precision: Precision | Literal["auto"] = "auto"
    device: str = "auto"
    judges_file: Path | None = None
    warm: str | None = None
    """The judges that a worker loads before it takes work, separated by commas."""
    limits: Limits = Limits()
    shard_clips: int | None = Field(default=None, ge=1)
    lease_seconds: float = Field(default=15, gt=0)
    hang_seconds: float = Field(default=120, gt=0)
    """A batch may take this long for each 30 s of its audio before the worker counts as hung."""
    log_format: Literal["auto", "json", "text"] = "auto"
    log_level: Literal["info", "warning", "error"] = "info"

    @field_validator("limits", mode="before")
    @classmethod
    def _real_limits(cls, given: object) -> object:
        """A misspelt limit would otherwise leave the default in force without a word."""
        for name, value in given.items() if isinstance(given, dict) else ():
            if name not in Limits.model_fields:
                raise ValueError(f"there is no limit {name.upper()}, only {', '.join(Limits.model_fields).upper()}")
            if not 0 < float(value) < math.inf:
                raise ValueError(f"{name.upper()} must be above 0")
        return given

    @cached_property
    def catalog(self) -> dict[str, JudgeSpec]:
        return load_catalog(self.judges_file)

    @property
    def redis_link(self) -> Path:
        """Points at the private Redis's socket, whose own path must be short."""
        return self.data_dir / "redis.sock"

    def precision_on(self, gpu: bool) -> Precision:
        if self.precision == "auto":
            return "float16" if gpu else "float32"
        return self.precision
