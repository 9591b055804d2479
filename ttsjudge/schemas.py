"""What the HTTP API answers with."""

from pydantic import BaseModel, Field


class Estimate(BaseModel):
    """A value with its 95% interval."""

    value: float | None = Field(description="Null when no clip has this metric.")
    ci: tuple[float, float] | None = Field(description="Null when there are too few clips for an interval.")
    n: int = Field(description="The clips behind the value.")
