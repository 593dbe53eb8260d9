"""The shape that every input format becomes. It is stored as JSON, so never rename or remove a field."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field


class Message(BaseModel):
    kind: Literal["message"] = "message"
    role: Literal["system", "user", "assistant"]
    text: str


class Reasoning(BaseModel):
    """What the model thought, where the format keeps that apart from what it said."""

    kind: Literal["reasoning"] = "reasoning"
    text: str


class ToolCall(BaseModel):
    kind: Literal["tool_call"] = "tool_call"
    id: str = ""
    name: str
    arguments: dict[str, Any] = {}


class ToolResult(BaseModel):
    kind: Literal["tool_result"] = "tool_result"
    call_id: str = Field("", description="Empty where the format has no ids: results then pair by order.")
    text: str
    is_error: bool | None = Field(None, description="The format's own flag or exit code; null without one.")
    pattern: str = Field(
        "", exclude_if=lambda text: not text, description="The bank's error pattern that the text holds."
    )


Step = Annotated[Message | Reasoning | ToolCall | ToolResult, Field(discriminator="kind")]


class Transcript(BaseModel):
    """A run as a flat list of steps. Insights and lessons cite steps by their index, from 0."""

    format_version: Literal[1] = 1
    steps: list[Step] = []
