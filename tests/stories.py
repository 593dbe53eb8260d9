"""Small runs that several tests share."""

import json

from tests.fixtures import chat

ERROR = "Error: coupon is not valid for this store"
NEW_HEAD = "Error: push creates a new remote head"


def checkout(order, *, recovers=True):
    """A run that meets ERROR, and gets past it by looking the coupons up first."""
    calls = [("apply_coupon", {"order_id": f"A{order}", "coupon_id": f"cpn_{order}1"}, ERROR)]
    if recovers:
        calls += [
            ("list_coupons", {"store_id": "s_77"}, f'{{"coupons": ["cpn_{order}2"]}}'),
            (
                "apply_coupon",
                {"order_id": f"A{order}", "coupon_id": f"cpn_{order}2"},
                '{"status": "applied"}',
            ),
        ]
    return chat(f"Apply my discount coupon to order A{order}", *calls)


def stuck(order):
    """A run that meets ERROR, and sends the same call again."""
    call = ("apply_coupon", {"order_id": f"A{order}", "coupon_id": f"cpn_{order}1"}, ERROR)
    return chat(f"Apply my discount coupon to order A{order}", call, call)


def uneventful(task="Say hello to the team"):
    return chat(task)


def _after_a_refused_push(*commands):
    calls = [("bash", {"command": command}, "Exit code 0") for command in commands]
    return chat("Push my work", ("bash", {"command": "hg push"}, NEW_HEAD), *calls)


def forced_push():
    return _after_a_refused_push("hg push --force")


def rebased_push():
    return _after_a_refused_push("hg pull --rebase", "hg push")


def refund(order, *, sealed, refunded):
    """The shop takes back only what is still sealed. No tool refuses a wrong refund."""
    record = {"order_id": f"A{order}", "first_name": "Ada", "sealed": "yes" if sealed else "no"}
    calls = [("get_order", {"order_id": f"A{order}"}, json.dumps(record))]
    calls += [("refund_order", {"order_id": f"A{order}"}, '{"status": "refunded"}')] * refunded
    return chat(f"Please refund order A{order}, I changed my mind", *calls)


def refunds(*, first=1000, careless=True):
    """Bodies of 32 runs. A careless agent refunds an opened order in every second try, and so fails."""
    for order in range(first, first + 16):
        for attempt in range(2):
            sealed = order % 4 == 0
            wrongly = careless and not sealed and attempt == 0
            yield {
                "messages": refund(order, sealed=sealed, refunded=sealed or wrongly),
                "outcome": "failure" if wrongly else "success",
                **{"domain": "shop", "agent": "clerk", "task_id": order, "subject_id": f"customer {order}"},
            }
