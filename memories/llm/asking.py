"""One question to the model, from the prompt file to a validated reply."""

import time
from typing import TypeVar

from django.conf import settings

from memories.db.locks import require_no_lock
from memories.errors import Unavailable
from memories.llm import spend
from memories.llm.prompting import Prompt, Value, render
from memories.llm.replies import BadReply, Completion, Outage, Reply, TooLong, read
from memories.models import Bank, LlmCall, Trajectory
from memories.rules.prompt import count_tokens

R = TypeVar("R", bound=Reply)

REPLY_TOKENS = 4096


def enabled(bank: Bank | None = None) -> bool:
    """Whether the server has an LLM and, given a bank, whether that bank uses it."""
    return bool(settings.LLM) and (bank is None or bank.settings.use_llm)


def ask(
    bank: Bank, purpose: str, reply_type: type[R], /, *, run: Trajectory | None = None, **values: Value
) -> R:
    """Fill in `prompts/PURPOSE.md`, send it on the bank's budget and parse the reply.

    Raises Unavailable where waiting helps (an outage, a wrong key, a spent budget), and otherwise BadReply.
    """
    require_no_lock()
    context, stretch = settings.LLM_CONTEXT_TOKENS, 1
    while True:
        reserved = min(context // 4, REPLY_TOKENS) * stretch
        reply_tokens = settings.LLM_REPLY_TOKENS * stretch or reserved
        prompt = render(purpose, values, tokens=context - reserved)
        try:
            completion = _call(LlmCall(bank=bank, purpose=purpose, trajectory=run), prompt, reply_tokens)
        except TooLong:
            if context <= settings.LLM_LEAST_CONTEXT_TOKENS:
                raise
            context = max(context // 2, settings.LLM_LEAST_CONTEXT_TOKENS)
            continue
        if completion.refusal:
            raise BadReply(f"The LLM declined to answer: {completion.refusal}")
        if not completion.cut_off:
            return read(completion.text, reply_type)
        if stretch > 1:
            raise BadReply(
                f"The LLM's reply was cut off, even with room for {reply_tokens:,} tokens. If the model "
                "thinks first, raise REASONINGBANK_LLM_REPLY_TOKENS or lower REASONINGBANK_LLM_EFFORT."
            )
        stretch = 2


def _call(call: LlmCall, prompt: Prompt, reply_tokens: int) -> Completion:
    """Send one request, and record it whether or not it succeeds."""
    if not enabled():
        raise Unavailable("No LLM is set: see REASONINGBANK_LLM.")
    spend.check(call.bank)
    from memories.llm import provider  # a slow, large import that only workers need

    call.model, started = settings.LLM, time.monotonic()
    try:
        completion = provider.complete(prompt, reply_tokens)
    except Outage as outage:
        spend.note_outage(call, outage)
        raise
    else:
        # Some servers report no usage, and the budget must hold all the same.
        call.input_tokens = completion.input_tokens or count_tokens(prompt.system + prompt.user)
        call.output_tokens = completion.output_tokens or count_tokens(completion.text)
        return completion
    finally:
        spend.record(call, seconds=time.monotonic() - started)
