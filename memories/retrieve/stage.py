"""A retrieval from start to end: the holdout, the search, the ranking and the receipt."""

from dataclasses import dataclass
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from memories.access.actors import Actor, Permission
from memories.models import Bank, Contradiction, Matts, Memory, Retrieval
from memories.outcomes.figures import with_survivors
from memories.retrieve.receipts import already_shown, leave_receipt
from memories.retrieve.search import find_candidates
from memories.rules import prompt, ranking
from memories.rules.confidence import trust
from memories.rules.holdout import is_held_out
from memories.rules.ranking import Candidate
from memories.rules.text import abridge
from memories.runs.matts import lessons_of
from memories.schemas.inputs import Query
from memories.schemas.outputs import RetrievalOut, ServedMemory

MAX_QUERY_CHARS = 4000


@dataclass
class Answer:
    served: list[Candidate]
    passed_over: list[Candidate]
    holdout: bool
    receipt_id: UUID | None
    memories: dict[UUID, Memory]
    """The full rows of the served memories."""

    @property
    def prompt(self) -> str:
        return prompt.render_prompt(item.entry for item in self.served)

    def show(self) -> RetrievalOut:
        memories = [
            ServedMemory.of(
                self.memories[item.memory.id], score=item.score, disputed=item.disputed, factors=item.factors
            )
            for item in self.served
        ]
        return RetrievalOut(id=self.receipt_id, holdout=self.holdout, prompt=self.prompt, memories=memories)


def retrieve(actor: Actor, query: Query) -> Answer:
    actor.require(Permission.READ if query.preview else Permission.REPORT)
    query = query.redacted(actor.bank.settings.redact_fields)
    text = abridge(prompt.without_prompts(query.query), MAX_QUERY_CHARS)
    arm, now = _arm(actor.bank, query), timezone.now()
    holdout = arm == Retrieval.Arm.HOLDOUT
    served, others = ([], []) if holdout else _choose(actor.bank, query, text)
    receipt_id, memories = leave_receipt(
        actor, query, text, [item.memory.id for item in served], arm=arm, now=now
    )
    return Answer(
        [item for item in served if item.memory.id in memories], others, holdout, receipt_id, memories
    )


def _arm(bank: Bank, query: Query) -> str:
    rate = bank.settings.holdout_rate
    if query.preview or not query.task_id or not rate:
        return ""
    held_out = is_held_out(query.task_id, salt=bank.salt, experiment=bank.experiment, rate=rate)
    return Retrieval.Arm.HOLDOUT if held_out else Retrieval.Arm.MEMORY


def _choose(bank: Bank, query: Query, text: str) -> tuple[list[Candidate], list[Candidate]]:
    """The memories to serve, and the others that were looked at."""
    shown, required = already_shown(bank, query.external_id), _from_earlier_attempts(bank, query)
    found = find_candidates(bank, query, text, spare=len(shown), required=required)
    candidates = {item.memory.id: item for item in found}
    _settle_disputes(bank, candidates, shown)
    for memory_id in shown & candidates.keys():
        candidates[memory_id].refusal = "This conversation has already seen it."
    eligible = [item for item in candidates.values() if not item.refusal]
    budget = query.max_tokens - prompt.FRAME_TOKENS
    served = ranking.pick(
        [item for item in eligible if item.memory.id in required], k=len(required), budget=budget
    )
    served += ranking.pick_with_pinned(
        [item for item in eligible if item.memory.id not in required],
        k=query.k - len(served),
        budget=budget - sum(item.tokens for item in served),
    )
    return served, [item for item in candidates.values() if item not in served]


def _from_earlier_attempts(bank: Bank, query: Query) -> list[UUID]:
    """The lessons of earlier attempts in a sequential MaTTS group. They are served whatever their rank."""
    group = Matts.of(bank).find(query.matts_id) if query.matts_id else None
    return list(with_survivors(lessons_of(group))) if group and group.mode == Matts.Mode.SEQUENTIAL else []


def _settle_disputes(bank: Bank, candidates: dict[UUID, Candidate], shown: set[UUID]) -> None:
    """Of two memories that contradict, serve the more trusted in place of the other."""
    flagged = [memory_id for memory_id, item in candidates.items() if item.memory.flagged]
    if not flagged:
        return
    beaten = []
    for pair in (
        Contradiction.awaiting(bank).filter(Q(a__in=flagged) | Q(b__in=flagged)).select_related("a", "b")
    ):
        loser, winner = sorted((pair.a, pair.b), key=trust)
        weak, strong = candidates.get(loser.id), candidates.get(winner.id)
        for side in filter(None, (weak, strong)):
            side.disputed = True
        if weak and strong and not weak.refusal:
            strong.relevance, strong.refusal = max(strong.relevance, weak.relevance), ""
        if weak and (strong or winner.id in shown):
            beaten.append(weak)
    for weak in beaten:
        weak.refusal = weak.refusal or "A more trusted memory contradicts it."
