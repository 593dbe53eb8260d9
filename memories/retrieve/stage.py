"""A retrieval from start to end: the holdout, three forms of memory in one budget, and the receipt."""

from dataclasses import dataclass, field
from uuid import UUID

from django.utils import timezone

from memories.access.actors import Actor, Permission
from memories.formats.results import read_result
from memories.models import Bank, Memory, Retrieval
from memories.retrieve.examples import find_examples
from memories.retrieve.lessons import choose_lessons
from memories.retrieve.receipts import already_shown, leave_receipt
from memories.retrieve.search import Bearings, take_bearings
from memories.retrieve.standing import Rule, standing_rules
from memories.rules import prompt
from memories.rules.examples.choosing import Offer
from memories.rules.holdout import is_held_out
from memories.rules.ranking import Candidate, Factors, recency
from memories.rules.text import abridge
from memories.rules.traces import failed_steps, with_patterns
from memories.schemas.inputs import Call, Query
from memories.schemas.outputs import ExampleOut, RetrievalOut, ServedMemory
from memories.transcript import ToolCall, Transcript

MAX_QUERY_CHARS = 4000


@dataclass
class Answer:
    bank: Bank
    holdout: bool
    standing: list[Rule] = field(default_factory=list)
    served: list[Candidate] = field(default_factory=list)
    examples: list[Offer] = field(default_factory=list)
    passed_over: list[Candidate] = field(default_factory=list)
    examples_passed_over: list[Offer] = field(default_factory=list)
    bearings: Bearings | None = None
    receipt_id: UUID | None = None
    memories: dict[UUID, Memory] = field(default_factory=dict)
    """The full rows of the standing rules and the served lessons."""

    @property
    def prompt(self) -> str:
        return prompt.render_prompt(
            item.entry for items in (self.standing, self.served, self.examples) for item in items
        )

    def show(self) -> RetrievalOut:
        lessons = [
            ServedMemory.of(
                self.memories[item.memory.id], score=item.score, disputed=item.disputed, factors=item.factors
            )
            for item in self.served
        ]
        examples = [
            ExampleOut.of(offer.stored, task=offer.request, text=offer.steps, relevance=offer.relevance)
            for offer in self.examples
        ]
        return RetrievalOut(
            id=self.receipt_id,
            holdout=self.holdout,
            prompt=self.prompt,
            memories=[*(self._show_rule(self.memories[rule.id]) for rule in self.standing), *lessons],
            examples=examples,
        )

    def _show_rule(self, rule: Memory) -> ServedMemory:
        factors = Factors(1, recency(rule.supported_at, timezone.now()), rule.confidence)
        return ServedMemory.of(
            rule, score=factors.score(self.bank.settings.weights), disputed=False, factors=factors
        )


def retrieve(actor: Actor, query: Query) -> Answer:
    actor.require(Permission.READ if query.preview else Permission.REPORT)
    if query.result_of and not _failed(actor.bank, query.result_of, query.query):
        return Answer(actor.bank, holdout=False)
    query = query.redacted(actor.bank.settings.redact_fields)
    text = abridge(prompt.without_prompts(query.query), MAX_QUERY_CHARS)
    arm, now = _arm(actor.bank, query), timezone.now()
    answer = _choose(actor.bank, query, text, holdout=arm == Retrieval.Arm.HOLDOUT)
    lessons = [*(rule.id for rule in answer.standing), *(item.memory.id for item in answer.served)]
    examples = [offer.stored.id for offer in answer.examples]
    answer.receipt_id, answer.memories = leave_receipt(
        actor, query, text, lessons, examples, arm=arm, now=now
    )
    # A lesson may have been deleted since it was found.
    answer.standing = [rule for rule in answer.standing if rule.id in answer.memories]
    answer.served = [item for item in answer.served if item.memory.id in answer.memories]
    return answer


def _failed(bank: Bank, call: Call, output: str) -> bool:
    steps = [ToolCall(name=call.name, arguments=call.arguments), read_result("", output, "query")]
    return bool(failed_steps(with_patterns(Transcript(steps=steps), bank.settings.error_patterns)))


def _arm(bank: Bank, query: Query) -> str:
    rate = bank.settings.holdout_rate
    if query.preview or not query.task_id or not rate:
        return ""
    held_out = is_held_out(query.task_id, salt=bank.salt, experiment=bank.experiment, rate=rate)
    return Retrieval.Arm.HOLDOUT if held_out else Retrieval.Arm.MEMORY


def _choose(bank: Bank, query: Query, text: str, *, holdout: bool) -> Answer:
    """Spend the budget on standing rules, then on lessons, then on examples."""
    answer, budget = Answer(bank, holdout), query.max_tokens - prompt.FRAME_TOKENS
    shown, rules = already_shown(bank, query.external_id), standing_rules(bank, query)
    answer.standing = prompt.within(budget, (rule for rule in rules if query.repeat or rule.id not in shown))
    if holdout:
        return answer
    budget -= prompt.tokens_of(answer.standing)
    bearings = take_bearings(bank, query, text)
    examples, looked_at = find_examples(bank, query, bearings, shown)
    if query.kind != "example":
        given = (rule for rule in rules if rule in answer.standing or rule.id in shown)
        said = {pk for rule in given for pk in (rule.id, *rule.stands_for)}
        answer.served, answer.passed_over = choose_lessons(
            bank,
            query,
            bearings,
            shown=shown,
            standing=said,
            has_example=bool(prompt.within(budget, examples)),
            budget=budget,
        )
    budget -= prompt.tokens_of(answer.served)
    answer.examples = prompt.within(budget, examples)
    for offer in examples:
        offer.refusal = "" if offer in answer.examples else prompt.TOO_LONG
    answer.examples_passed_over = [offer for offer in looked_at if offer not in answer.examples]
    answer.bearings = bearings
    return answer
