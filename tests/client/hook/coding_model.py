"""A mock model for the real coding agents, in the wire formats of Anthropic, OpenAI Responses and Gemini.

It installs with npm, which fails, and then with pnpm. If it has been told so, it starts with pnpm.
"""

import json
import secrets

from tests.client.support import Stream

FAILING, WORKING, COMMIT = "npm install", "pnpm install", "git commit --quiet --allow-empty -m Install"
REPLY = "The dependencies are installed."


class CodingModel:
    """`requests` are those that offered a shell tool. Agents also ask for titles and the like."""

    def __init__(self):
        self.requests = []

    def __call__(self, method, path, headers, body):
        request, text = json.loads(body or "{}"), body.decode()
        if "count_tokens" in path or "countTokens" in path:
            return 200, {"input_tokens": 1, "totalTokens": 1}
        wire = next((wire for part, wire in WIRES.items() if part in path), None)
        if not wire:
            return 404, {"error": {"message": "No such route."}}
        command = None
        if any(f'"{name}"' in json.dumps(request.get("tools")) for name in SHELLS):
            self.requests.append(text)
            command = _next_command(text)
        return 200, wire(command, f"id_{secrets.token_hex(6)}")


def _next_command(request):
    def ran(command):
        return any(f'"{command}{end}' in request for end in ('"', '\\"'))

    if not (ran(FAILING) or ran(WORKING) or WORKING in request):
        return FAILING
    return next((command for command in (WORKING, COMMIT) if not ran(command)), None)


def _anthropic(command, id):
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": REPLY}
    if command:
        block = {"type": "tool_use", "id": id, "name": "Bash", "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps({"command": command})}
    usage = {"input_tokens": 100, "output_tokens": 10}
    message = {
        "id": id,
        "type": "message",
        "role": "assistant",
        "model": "mock",
        "content": [],
        "usage": usage,
    }
    ending = {"stop_reason": "tool_use" if command else "end_turn"}
    return Stream(
        [
            {"type": "message_start", "message": message},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": ending, "usage": usage},
            {"type": "message_stop"},
        ]
    )


def _responses(command, id):
    item = {
        "type": "message",
        "id": id,
        "role": "assistant",
        "content": [{"type": "output_text", "text": REPLY}],
    }
    if command:
        arguments = json.dumps({"cmd": command, "login": False})
        item = {"type": "function_call", "call_id": id, "name": "exec_command", "arguments": arguments}
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    return Stream(
        [
            {"type": "response.created", "response": {"id": id}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": id, "usage": usage}},
        ]
    )


def _gemini(command, id):
    part = {"functionCall": {"name": "run_shell_command", "args": {"command": command}}}
    content = {"role": "model", "parts": [part if command else {"text": REPLY}]}
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110}
    return Stream([{"candidates": [{"content": content, "finishReason": "STOP"}], "usageMetadata": usage}])


SHELLS = ("Bash", "exec_command", "run_shell_command")
WIRES = {"/v1/messages": _anthropic, "/responses": _responses, ":streamGenerateContent": _gemini}
