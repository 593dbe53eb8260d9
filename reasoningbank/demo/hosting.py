"""What the demo needs from an operator: a bank, keys, a web server and a worker."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import httpx
from django.db import transaction
from django.utils import timezone

from memories.access import banks, keys
from memories.access.actors import Actor
from memories.access.removal import delete_bank
from memories.errors import Conflict
from memories.models import Bank
from reasoningbank.demo.api import PATIENCE_SECONDS, Api
from reasoningbank.runtime.private_server import private_server
from reasoningbank.runtime.startup import ignore_stop_signals

HOLDOUT_RATE = 0.5
# Keys are revoked at the end; this covers a demo that is killed outright.
KEY_LIFETIME = timedelta(hours=6)


def remove_bank(name: str) -> bool:
    """Delete the bank if the demo made it, and say whether there was one."""
    bank = Bank.objects.filter(name=name).first()
    if name == banks.DEFAULT_BANK or (bank and not bank.is_demo):
        raise Conflict(f"The bank named {name} is not the demo's, so it stays. Name another with --bank.")
    if bank:
        delete_bank(name)
    return bank is not None


@transaction.atomic
def fresh_bank(name: str, *, seed: int) -> Bank:
    remove_bank(name)
    bank = banks.create_bank(name)
    bank.is_demo, bank.salt = True, f"demo:{seed}"  # the same seed must give the same holdout arms
    bank.save(update_fields=["is_demo", "salt"])
    return banks.configure(Actor.operator(bank), {"holdout_rate": HOLDOUT_RATE, "use_llm": False})


@contextmanager
def server() -> Iterator[httpx.Client]:
    """Start a web server and a worker for the length of the block, and yield a client."""
    with (
        private_server(with_worker=True) as url,
        httpx.Client(base_url=f"{url}/api/v1", timeout=PATIENCE_SECONDS, trust_env=False) as http,
    ):
        yield http


@contextmanager
def access(http: httpx.Client, bank: Bank, *, role: str) -> Iterator[Api]:
    operator = Actor.operator(bank)
    key, token = keys.create_key(operator, role=role, name="demo", expires_at=timezone.now() + KEY_LIFETIME)
    try:
        yield Api(http, token)
    finally:
        ignore_stop_signals()
        keys.revoke_key(operator, key.id)
