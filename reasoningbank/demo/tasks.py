"""The demo's tasks, and the calls that the simulated service's manual prescribes for each."""

from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from reasoningbank.demo.service import Arguments

CUSTOMERS = ("Alder Foods", "Brightwell", "Cobalt Labs", "Dunmore Freight", "Eastlake Clinic", "Fernhill")
APPS = ("checkout", "search", "storefront", "notifications", "gateway", "reporting")
TOPICS = ("a late delivery", "a double charge", "a locked account", "a broken link", "a missing receipt")

# For each domain: the lookup that a task starts with, then each kind of task's actions and its wordings.
WORK = {
    "billing": (
        "find_invoice",
        {
            ("issue_refund",): (
                "Refund ${amount} of invoice {invoice} to {customer}.",
                "{customer} was charged twice on {invoice}. Please refund ${amount}.",
            ),
            ("send_invoice",): (
                "Send invoice {invoice} to {customer}.",
                "{customer} never received invoice {invoice}. Can you send it again?",
            ),
            ("export_statement",): (
                "Export the statement that covers {invoice} for the auditors of {customer}.",
                "{customer} wants a full statement, from invoice {invoice} onward.",
            ),
            ("issue_refund", "send_invoice"): (
                "Refund ${amount} on {invoice}, then send {customer} the corrected invoice.",
            ),
        },
    ),
    "support": (
        "find_ticket",
        {
            ("reply_to_ticket",): (
                "Reply to ticket {ticket}: we are looking into {topic}.",
                "{customer} is waiting for an answer about {topic} in {ticket}. Write back to them.",
            ),
            ("update_ticket",): (
                "Mark ticket {ticket} as solved.",
                "{customer} confirmed that the trouble with {topic} is over, so close {ticket}.",
            ),
            ("reply_to_ticket", "update_ticket"): (
                "Tell {customer} that we sorted out {topic}, and close ticket {ticket}.",
            ),
        },
    ),
    "deploys": (
        "find_app",
        {
            ("deploy_release",): (
                "Deploy release {release} of {app} to production.",
                "The fix for {app} is merged. Ship {release}.",
            ),
            ("scale_replicas",): (
                "Scale {app} to {replicas} replicas.",
                "Traffic to {app} is climbing: bring it up to {replicas} replicas.",
            ),
            ("purge_cache",): (
                "Purge the cache of {app}.",
                "{customer} still sees stale pages from {app}. Clear its cache.",
            ),
            ("deploy_release", "purge_cache"): ("Roll out {app} {release}, and purge its cache afterwards.",),
        },
    ),
}

# Each tool's parameters. `invoice_id` is filled with the task's `invoice`, and so on.
MANUAL = {
    "find_invoice": ("invoice_id",),
    "issue_refund": ("invoice_id", "amount"),
    "send_invoice": ("invoice_id", "customer"),
    "export_statement": ("invoice_id", "customer"),
    "find_ticket": ("ticket_id",),
    "reply_to_ticket": ("ticket_id", "topic"),
    "update_ticket": ("ticket_id", "state"),
    "find_app": ("app",),
    "deploy_release": ("app", "release"),
    "scale_replicas": ("app", "replicas"),
    "purge_cache": ("app",),
}
HELPERS = {
    "sleep": "waits a few seconds",
    "renew_login": "signs in again",
    "acquire_lock": "takes the lock on the environment",
    "get_session": "shows the session",
    "get_revision": "shows the record's revision",
}


class Step(NamedTuple):
    tool: str
    arguments: Arguments


@dataclass(frozen=True)
class Task:
    domain: str
    text: str
    steps: tuple[Step, ...]


def draw_task(chance: Random) -> Task:
    domain = chance.choice(list(WORK))
    lookup, kinds = WORK[domain]
    actions = chance.choice(list(kinds))
    facts = _draw_facts(chance)
    steps = (
        Step(tool, {name: facts[name.removesuffix("_id")] for name in MANUAL[tool]})
        for tool in (lookup, *actions)
    )
    return Task(domain, chance.choice(kinds[actions]).format(**facts), tuple(steps))


def _draw_facts(chance: Random) -> Arguments:
    return {
        "customer": chance.choice(CUSTOMERS),
        "invoice": f"INV-{chance.randint(1000, 9999)}",
        "amount": chance.randint(12, 480),
        "ticket": f"T-{chance.randint(1000, 9999)}",
        "topic": chance.choice(TOPICS),
        "state": "solved",
        "app": chance.choice(APPS),
        "release": f"v{chance.randint(1, 4)}.{chance.randint(0, 30)}",
        "replicas": chance.randint(3, 12),
    }
