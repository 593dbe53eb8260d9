"""What the framework adapters share: memory for one turn of a conversation, and its record.

A conversation is one run. It is sent whole after each turn, and replaces what was sent before.
"""

import asyncio
import time
import uuid
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from hashlib import sha256
from threading import Lock
from typing import Any, NamedTuple, Required, TypedDict, TypeVar, Unpack

from reasoningbank_client.clients import ReasoningBank
from reasoningbank_client.errors import ReasoningBankError
from reasoningbank_client.outages import is_outage
from reasoningbank_client.session import log
from reasoningbank_client.values import Recalled

T = TypeVar("T")

MOST_CONVERSATIONS = 10_000
MOST_RESULT_CHARS = 8000
PER_CONVERSATION = ("subject_id", "task_id")


class Options(TypedDict, total=False):
    domain: Required[str]
    bank: ReasoningBank
    """By default, the one that REASONINGBANK_URL and REASONINGBANK_API_KEY name."""
    agent: str
    version: str
    k: int
    examples: int
    max_tokens: int
    wait: float
    """Seconds to wait, at the end of a turn, until the bank has learned from it."""


class Result(NamedTuple):
    """What a tool gave. `failed` is the framework's flag; without it, the server reads the text."""

    name: str
    arguments: Any
    text: str
    failed: bool


@dataclass
class Past:
    """What this process knows of a conversation, and its messages do not say."""

    external_id: str
    is_whole: bool
    """False if another process had some of its turns, so that the sums would be too low."""
    spent: Counter[str] = field(default_factory=Counter)
    errors: dict[str, str] = field(default_factory=dict)
    """The exceptions' texts, by call id."""


class Adapter:
    def __init__(self, **options: Unpack[Options]) -> None:
        self.options = options
        self.bank = options.get("bank") or ReasoningBank()
        if not isinstance(self.bank, ReasoningBank):
            raise TypeError("bank must be a ReasoningBank, also for an async agent.")
        self._pasts: OrderedDict[str, Past] = OrderedDict()
        self._lock = Lock()

    def chosen(self, *names: str) -> dict[str, Any]:
        return {name: value for name, value in self.options.items() if name in names}

    def past_of(self, name: str, external_id: str, *, is_first: bool) -> Past:
        with self._lock:
            past = self._pasts.pop(name, None)
            self._pasts[name] = past = Past(external_id, is_first) if is_first or not past else past
            if len(self._pasts) > MOST_CONVERSATIONS:
                self._pasts.popitem(last=False)
        return past


class Turn:
    """One call of an agent. No method raises for the bank's sake: the agent goes on without memory."""

    def __init__(
        self,
        adapter: Adapter,
        requests: Sequence[str],
        *,
        conversation: object,
        opening: object,
        is_first: bool,
        metadata: Mapping[str, Any] | None,
    ) -> None:
        """`requests` are the user's messages so far. `opening` identifies the first, or is None.

        It is part of the run's id, so that a conversation's name may be used again without loss of a run.
        """
        self.adapter, self.refs = adapter, [str(conversation)[:150]] if conversation else []
        whose = ascii([adapter.options.get("domain"), adapter.options.get("agent"), str(opening)])
        shared_id = ":".join([*self.refs, sha256(whose.encode()).hexdigest()[:16]])
        past = None
        if opening is not None:
            past = adapter.past_of(str(conversation or shared_id), shared_id, is_first=is_first)
        self.is_alone = not past or past.external_id != shared_id
        """The conversation is unknown, or its history was trimmed. Only this turn is to be recorded."""
        self.past = (
            past if past and not self.is_alone else Past(":".join([*self.refs, uuid.uuid4().hex]), True)
        )
        self.external_id, self._follows = self.past.external_id, not (is_first or self.is_alone)
        given = {name: str(value) for name in PER_CONVERSATION if (value := (metadata or {}).get(name))}
        self._about: dict[str, Any] = (
            adapter.chosen("domain", "agent") | given | {"external_id": self.external_id}
        )
        # Nothing was shown under a new id, so a mere "yes" needs the requests before it.
        self._query = "\n".join(requests if self.is_alone else requests[-1:]).strip()
        self._recalled: Recalled | None = None
        self._seen: set[str] = set()
        self._started = time.monotonic()

    def prompt(self, results: Iterable[Result]) -> str:
        """The memory for the next model call, given the results that came since the model last spoke."""
        recalled = self._recalled = self._recalled or self._recall()
        for result in results:
            is_down = not all(each.available for each in (recalled, *recalled.later))
            if not is_down and (key := f"{result.name} {result.text}") not in self._seen:
                self._seen.add(key)
                self._recall_for(recalled, result)
        return "\n".join(each.prompt for each in (recalled, *recalled.later) if each.prompt)

    def finish(
        self,
        messages: Sequence[Any],
        error: BaseException | None,
        *,
        model: str | None,
        usage: Mapping[str, float] | None,
    ) -> None:
        """Record the conversation. `usage` is that of all its turns."""
        self.past.spent["ms"] += round(1000 * (time.monotonic() - self._started))
        # A cancellation is no Exception. Like an outage, it says nothing about the agent.
        aborted = error is not None and (not isinstance(error, Exception) or is_outage(error))
        if aborted and self._follows and not self._seen:
            return  # this turn did nothing, and must not void the earlier ones
        with _going_on("The run is not recorded."):
            self.adapter.bank.record(
                messages,
                outcome="failure" if error and not aborted else None,
                aborted=aborted,
                feedback=described(error) if error else None,
                model=model,
                usage=usage if usage and any(usage.values()) else None,
                refs=self.refs,
                duration_ms=self.past.spent["ms"] if self.past.is_whole else None,
                **self._about,
                **self.adapter.chosen("version", "wait"),
            )

    def _recall(self) -> Recalled:
        # A holdout draws by task. Unless the caller names one, the conversation stands for it.
        asked: dict[str, Any] = (
            {"task_id": self.external_id} | self._about | self.adapter.chosen("k", "examples", "max_tokens")
        )
        with _going_on("Going on without memory."):
            return self.adapter.bank.retrieve(self._query or "(no text)", repeat=True, **asked)
        return Recalled(available=False)

    def _recall_for(self, recalled: Recalled, result: Result) -> None:
        arguments = result.arguments if isinstance(result.arguments, dict) else {}
        call = None if result.failed else {"name": result.name, "arguments": arguments}
        with _going_on("Going on without lessons for the error."):
            self.adapter.bank.on_error(recalled, _both_ends(result.text), result_of=call)

    def own(self, history: Sequence[T], is_request: Callable[[T], bool]) -> list[T]:
        """The part of the history that belongs in this run."""
        starts = [index for index, message in enumerate(history) if self.is_alone and is_request(message)]
        return list(history[max(starts, default=0) :])


def described(error: BaseException) -> str:
    return _both_ends(f"{type(error).__name__}: {error}")


def failed_result(call_id: str, text: str) -> dict[str, Any]:
    """A message that the server reads among those of any framework."""
    block = {"type": "tool_result", "tool_use_id": call_id, "content": text, "is_error": True}
    return {"role": "user", "content": [block]}


async def off_the_loop(work: Callable[[], T]) -> T:
    """Shielded, so that the run of an agent that is being cancelled is still recorded."""
    return await asyncio.shield(asyncio.to_thread(work))


def _both_ends(text: str) -> str:
    half = MOST_RESULT_CHARS // 2
    return text if len(text) <= MOST_RESULT_CHARS else f"{text[:half]}\n[…]\n{text[-half:]}"


@contextmanager
def _going_on(consequence: str) -> Iterator[None]:
    try:
        yield
    except ReasoningBankError as refusal:
        log.error("ReasoningBank refused a request: %s %s", refusal, consequence)
