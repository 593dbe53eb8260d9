"""A mock model for the shop's agent. It guesses a coupon, unless memory tells it to look them up."""

import json
import re
import secrets

from tests.client.support import Stream

GUESS, LESSON = "SPRING", "list_coupons"


class ShopModel:
    """Speaks OpenAI's chat format. `fault` is `down`, `outage`, after one tool call, or `loops`."""

    def __init__(self):
        self.requests, self.fault = [], None

    def told(self):
        """For each request, whether its system prompt had the lesson."""
        return [_is_told(request["messages"]) for request in self.requests]

    def __call__(self, method, path, headers, body):
        self.requests.append(request := json.loads(body))
        messages = request["messages"]
        asked = max(index for index, message in enumerate(messages) if message["role"] == "user")
        results = [
            json.dumps(message["content"]) for message in messages[asked:] if message["role"] == "tool"
        ]
        if self.fault == "down" or (results and self.fault == "outage"):
            return 503, {"error": {"message": "The model is overloaded."}}
        reply = {"role": "assistant", "content": f"Done in {len(results)} calls."}
        order = re.search(r"order (\w+)", json.dumps(messages[asked]["content"]))
        if call := order and self._next_call(order[1], results, _is_told(messages)):
            function = {"name": call[0], "arguments": json.dumps(call[1])}
            made = {"index": 0, "id": f"call_{len(messages)}", "type": "function", "function": function}
            reply |= {"content": None, "tool_calls": [made]}
        return 200, _completion(reply, streamed=request.get("stream"))

    def _next_call(self, order, results, told):
        if self.fault == "loops":
            return LESSON, {}
        if not results:
            return (LESSON, {}) if told else ("apply_coupon", {"order_id": order, "coupon_id": GUESS})
        if "cpn_spring" in results[-1]:
            return "apply_coupon", {"order_id": order, "coupon_id": "cpn_spring"}
        return None if "applied" in results[-1] else (LESSON, {})


def _is_told(messages):
    return any(
        LESSON in json.dumps(message["content"]) for message in messages if message["role"] == "system"
    )


def _completion(reply, *, streamed):
    head = {"id": secrets.token_hex(4), "created": 1, "model": "mock"}
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    choice = {"index": 0, "finish_reason": "tool_calls" if "tool_calls" in reply else "stop"}
    if not streamed:
        return head | {"object": "chat.completion", "choices": [choice | {"message": reply}], "usage": usage}
    head |= {"object": "chat.completion.chunk"}
    chunks = [
        {"choices": [{"index": 0, "delta": reply}]},
        {"choices": [choice | {"delta": {}}], "usage": usage},
    ]
    return Stream([*(head | chunk for chunk in chunks), "[DONE]"])
