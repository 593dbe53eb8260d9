"""What comes back from a model, and finding our JSON in it."""

import json
import re
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, NamedTuple, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from memories.errors import Refusal, Unavailable
from memories.rules.redaction import redact_json
from memories.schemas.inputs import explain

R = TypeVar("R", bound="Reply")

# Some chat templates open the <think> block themselves, so the reply has only </think>. A line break
# after that tag shows that it is not inside a JSON string.
_THINKING = re.compile(
    r"\A\s*<(think|thinking)>.*?(?:</\1>|\Z)|\A.*?</think>[ \t\r]*\n", re.DOTALL | re.IGNORECASE
)
_JSON_START = re.compile(r'\{\s*"|\[\s*\{')
_NO_ITEMS = re.compile(r"(```\w*)?\s*\[\s*\]\s*(```)?")
_DECODER = json.JSONDecoder(strict=False)


class Completion(NamedTuple):
    text: str
    cut_off: bool = False
    input_tokens: int = 0
    output_tokens: int = 0
    refusal: str = ""


class BadReply(Refusal):
    """The model refused the request, or answered with nothing usable. It costs the job an attempt."""

    status = 502
    code = "bad_llm_reply"


class TooLong(BadReply):
    """The request does not fit the model."""


class Outage(Unavailable):
    """The LLM is unavailable. The message is shown in every bank, so it must not quote the server."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Reply(BaseModel):
    """A base for reply types: unknown fields are ignored, and null means absent."""

    model_config = ConfigDict(allow_inf_nan=False)
    is_redacted: ClassVar[bool] = True

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, data: Any) -> Any:
        return {k: v for k, v in data.items() if v is not None} if isinstance(data, dict) else data


def _step_numbers(cited: Any) -> list[int]:
    return sorted({int(number) for number in re.findall(r"(?<![-\d])\d{1,9}", str(cited))})


# Models write 3, "3", "step 3" and "[3], [5]".
Steps = Annotated[list[int], BeforeValidator(_step_numbers)]


def read(text: str, reply_type: type[R]) -> R:
    """Parse and redact the first JSON value, after any thinking, that is a valid `reply_type`."""
    answer = _THINKING.sub("", text.replace("\0", ""), count=1).strip()
    if not answer:
        raise BadReply("The LLM's reply was empty.")
    faults = []
    for value in _json_values(answer):
        try:
            return reply_type.model_validate(redact_json(value) if reply_type.is_redacted else value)
        except ValidationError as error:
            faults.append(explain(error.errors()))
    raise BadReply(f"The LLM's reply was not valid: {faults[0] if faults else 'It holds no JSON.'}")


def _json_values(text: str) -> Iterator[Any]:
    if _NO_ITEMS.fullmatch(text):
        yield []
    position = 0
    while start := _JSON_START.search(text, position):
        try:
            value, position = _DECODER.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            position = start.start() + 1
        else:
            yield value
