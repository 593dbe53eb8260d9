"""The same small run in each format: asked to fix the build, the agent runs `make`, which fails."""

import io
import json

from memories.formats.files import read_file

TASK = "Fix the build"
OUTPUT = "no rule to make target"
START, END = "2026-01-05T10:00:00Z", "2026-01-05T10:00:30Z"
CALL = {"id": "c1", "type": "function", "function": {"name": "bash", "arguments": '{"command": "make"}'}}
CHAT = [
    {"role": "user", "content": TASK},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c1", "content": OUTPUT},
]
ITEMS = [
    {"type": "function_call", "call_id": "c1", "name": "bash", "arguments": '{"command": "make"}'},
    {"type": "function_call_output", "call_id": "c1", "output": OUTPUT},
]
GRAPH = [
    {"type": "human", "content": TASK},
    {"type": "ai", "content": "", "tool_calls": [{"id": "c1", "name": "bash", "args": {"command": "make"}}]},
    {"type": "tool", "tool_call_id": "c1", "content": OUTPUT, "status": "error"},
]


def claude(kind, content, time=START, **fields):
    message = {"role": kind, "content": content}
    return {
        "parentUuid": None,
        "type": kind,
        "sessionId": "s1",
        "timestamp": time,
        "message": message,
    } | fields


def codex(payload, kind="response_item", time=START):
    return {"timestamp": time, "type": kind, "payload": payload}


def gemini_reply(status, **fields):
    call = {"id": "c1", "name": "run_shell_command", "args": {"command": "make"}, "status": status, **fields}
    return {"id": "m2", "type": "gemini", "timestamp": END, "content": "", "toolCalls": [call]}


USE = [{"type": "tool_use", "id": "c1", "name": "Bash", "input": {"command": "make"}}]
FAILED = [{"type": "tool_result", "tool_use_id": "c1", "content": OUTPUT, "is_error": True}]
GEMINI_HEADER = {"sessionId": "s1", "projectHash": "p", "startTime": START}
GEMINI_MESSAGES = [
    {"id": "m1", "type": "user", "timestamp": START, "content": [{"text": TASK}]},
    gemini_reply(
        "success", result=[{"functionResponse": {"response": {"output": f"{OUTPUT}\nExit Code: 2"}}}]
    ),
]
LOGS = {
    "claude-code": [
        {"type": "summary", "summary": "Earlier work", "leafUuid": "u0"},
        claude("user", TASK),
        claude("assistant", USE),
        claude("user", FAILED, END),
    ],
    "codex": [
        codex({"id": "s1"}, "session_meta"),
        codex({"type": "message", "role": "user", "content": "<environment_context>x</environment_context>"}),
        codex({"type": "message", "role": "user", "content": TASK}),
        codex(ITEMS[0]),
        codex(ITEMS[1] | {"output": json.dumps({"output": OUTPUT, "metadata": {"exit_code": 2}})}, time=END),
    ],
    "gemini-lines": [GEMINI_HEADER, GEMINI_MESSAGES[0], gemini_reply("executing"), GEMINI_MESSAGES[1]],
    "message-lines": CHAT,
}
DOCUMENTS = {
    "gemini": GEMINI_HEADER | {"messages": GEMINI_MESSAGES},
    "atif": {
        "schema_version": "ATIF-v1.8",
        "session_id": "s1",
        "agent": {"name": "terminus-2", "version": "2"},
        "steps": [
            {
                "source": "user",
                "message": f"Be brief.\nTask Description:\n{TASK}\n\nCurrent terminal state:\n$",
            },
            {
                "source": "agent",
                "message": "",
                "tool_calls": [
                    {"tool_call_id": "c1", "function_name": "sh", "arguments": {"command": "make"}}
                ],
                "observation": {"results": [{"source_call_id": "c1", "content": OUTPUT}]},
            },
        ],
    },
    "swe-agent": {
        "environment": "main",
        "trajectory": [{"thought": "Build it.", "action": "make\n", "observation": OUTPUT}],
        "history": [
            {"role": "user", "content": "Here is a demonstration", "is_demo": True},
            {
                "role": "user",
                "content": f"Here's the issue text:\nISSUE:\n{TASK}\n\nINSTRUCTIONS:\nBe brief.",
            },
        ],
    },
    "mini-swe-agent": {
        "trajectory_format": "mini-swe-agent-1",
        "info": {"config": {"agent": {"instance_template": "Your job: {{task}}\nBe brief."}}},
        "messages": [
            {"role": "user", "content": f"Your job: {TASK}\nBe brief."},
            {"role": "assistant", "content": "Build it.\n```bash\nmake\n```"},
            {"role": "user", "content": f"<returncode>2</returncode>\n<output>{OUTPUT}</output>"},
        ],
    },
    "langfuse": {
        "trace": {
            "id": "t1",
            "timestamp": START,
            "latency": 30,
            "output": json.dumps(json.dumps({"messages": GRAPH})),
        },
        "observations": [{"type": "GENERATION", "input": json.dumps(CHAT[:1]), "output": "Hm."}],
    },
    "langfuse-tool-spans": {
        "id": "t1",
        "input": {"question": TASK},
        "output": "It does not build.",
        "observations": [{"type": "TOOL", "name": "sh", "input": {"command": "make"}, "output": OUTPUT}],
    },
    "langsmith": {
        "run_type": "chain",
        "inputs": {"messages": [["user", TASK]]},
        "outputs": {"messages": GRAPH[1:]},
    },
    "rollout": {"responses_create_params": {"input": CHAT[:1]}, "response": {"output": ITEMS}, "reward": 0.0},
    "responses-request": {"model": "m", "instructions": "Be brief.", "input": [CHAT[0], *ITEMS], "tools": []},
    "responses-exchange": {"model": "m", "input": TASK, "response": {"object": "response", "output": ITEMS}},
    "chat-request": {"model": "m", "messages": CHAT, "tools": [], "temperature": 0},
    "tau-bench": [{"task_id": 7, "reward": 1.0, "traj": CHAT}],
    "bare-messages": CHAT,
    "items": {"items": [{"messages": CHAT}], "count": 1},
}


def lines(entries):
    return "".join(json.dumps(entry) + "\n" for entry in entries)


TEXTS = {name: lines(log) for name, log in LOGS.items()} | {
    name: json.dumps(document, indent=2) for name, document in DOCUMENTS.items()
}


def read(data, **limits):
    return list(read_file("f", io.BytesIO(data.encode() if isinstance(data, str) else data), **limits))
