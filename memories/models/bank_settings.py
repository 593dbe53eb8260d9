"""What an admin can tune in a bank, with the defaults."""

import re
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from memories.rules.checkpoints import CheckpointRules
from memories.rules.ranking import Weights
from memories.rules.traces import Thresholds


class Pruning(BaseModel):
    model_config = ConfigDict(extra="forbid")

    enabled: bool = True
    stale_days: int = Field(90, ge=1, le=36_500, description="Retire past this age if confidence is low.")
    stale_confidence: float = Field(0.3, ge=0, le=1)
    unused_days: int = Field(30, ge=1, le=36_500, description="Retire past this age if never retrieved.")
    unused_retrievals: int = Field(100, ge=1, le=1_000_000, description="Chances that it must have had.")


class Retention(BaseModel):
    model_config = ConfigDict(extra="forbid")

    run_days: int | None = Field(None, ge=1, le=36_500, description="Days to keep runs' text.")
    receipt_days: int | None = Field(None, ge=1, le=36_500, description="The same for receipts' queries.")


class BankSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    holdout_rate: float = Field(0, ge=0, le=1, description="The share of tasks that get no memory.")
    require_approval: bool = False
    review_feedback: bool = Field(True, description="What feedback teaches waits for a person.")
    examples: Literal["off", "masked", "verbatim"] = Field("masked", description="How examples are served.")
    redact_fields: list[Annotated[str, Field(pattern=r"^[^\x00]{1,100}$")]] = Field([], max_length=100)
    error_patterns: list[Annotated[str, Field(pattern=r"^[^\x00\s][^\x00\n]{1,199}$")]] = Field(
        [], max_length=100, description="Phrases that mark a tool's result as an error."
    )
    use_llm: bool = Field(True, description="False keeps this bank's runs from the server's LLM.")
    daily_token_budget: int | None = Field(None, ge=0, description="LLM tokens a UTC day; null for no cap.")
    weights: Weights = Weights()
    relevance_floor: float | None = Field(None, ge=0, le=1, description="Null for the embedder's own.")
    insights: Thresholds = Thresholds()
    checkpoints: CheckpointRules = CheckpointRules()
    pruning: Pruning = Pruning()
    retention: Retention = Retention()

    @field_validator("redact_fields")
    @classmethod
    def _one_name_each(cls, given: list[str]) -> list[str]:
        return [name.strip() for names in given for name in re.split("[,;]", names) if name.strip()]

    @model_validator(mode="after")
    def _some_weight(self) -> Self:
        if not any(self.weights.model_dump().values()):
            raise ValueError("weights must not all be 0")
        return self
