"""What the clients say in their streams and to their hooks, cut down to the fields that matter."""

import json

from prespawn import ToolResult
from prespawn_builtin.agents import prespawn_agents

ADAPTERS = {adapter.name: adapter for adapter in prespawn_agents(None)}


def hook(event, tool=None, arguments=None, **fields):
    call = {"tool_name": tool, "tool_input": arguments or {}} if tool else {}
    return {"hook_event_name": event, "session_id": "s", "cwd": "/project", **call, **fields}


def hear(agent, *items):
    """The events for these hook payloads and stream records, taken as the framework takes them."""
    events = []
    for item in items:
        if "hook_event_name" in item:
            events += agent.read_hook(item)
            agent.answer_hook(item, None)
        elif any(marker in json.dumps(item).encode() for marker in agent.stream_markers):
            events += agent.read_stream(item)
    return events


def only(kind, events):
    return [event for event in events if isinstance(event, kind)]


def outcomes(events):
    return [(result.call.command or result.call.tool, result.failed) for result in only(ToolResult, events)]


def claude_says(*content, turn="m1", **fields):
    return {"type": "assistant", "message": {"id": turn, "content": list(content)}, **fields}


def claude_calls(call_id, command, turn="m1", **fields):
    block = {"type": "tool_use", "id": call_id, "name": "Bash", "input": {"command": command}}
    return claude_says(block, turn=turn, **fields)


def claude_gets(call_id, output, failed=False):
    block = {"type": "tool_result", "tool_use_id": call_id, "content": output, "is_error": failed}
    return {"type": "user", "message": {"content": [block]}}


def codex_runs(item_id, command, output, exit_code):
    item = {"id": item_id, "type": "command_execution", "command": f"/bin/bash -lc '{command}'"}
    done = {**item, "aggregated_output": output, "exit_code": exit_code}
    return [{"type": "item.started", "item": item}, {"type": "item.completed", "item": done}]


def gemini_runs(call_id, command, output):
    return [
        {"type": "tool_use", "tool_name": "run_shell_command", "tool_id": call_id, "parameters": {"command": command}},
        {"type": "tool_result", "tool_id": call_id, "status": "success", "output": output},
    ]


def opencode_runs(call_id, command, output, exit_code):
    state = {"status": "completed", "input": {"command": command}, "output": output, "metadata": {"exit": exit_code}}
    part = {"tool": "bash", "callID": call_id, "messageID": call_id, "state": state}
    return [
        {"type": "tool_use", "sessionID": "s", "part": part},
        {"type": "step_finish", "sessionID": "s", "part": {"reason": "tool-calls", "cost": 0.25}},
    ]


QUOTED = "API Error: 429 rate limit"
BROKEN = "ValueError: no"

# In each, `cat log` prints a provider's error, `make` fails in the next turn, and the provider then refuses a request.
STREAMS = {
    "claude": [
        {"type": "system", "subtype": "init", "session_id": "s"},
        claude_calls("a", "cat log"),
        claude_gets("a", QUOTED),
        claude_says({"type": "text", "text": QUOTED}, turn="m2"),
        claude_calls("b", "make", turn="m2"),
        claude_gets("b", [{"type": "text", "text": BROKEN}], failed=True),
        {
            "type": "result",
            "subtype": "success",
            "is_error": True,
            "result": "API Error: refused",
            "total_cost_usd": 0.5,
        },
    ],
    "codex": [
        {"type": "thread.started", "thread_id": "s"},
        *codex_runs("a", "cat log", QUOTED, 0),
        *codex_runs("b", "make", BROKEN, 2),
        {"type": "turn.failed", "error": {"message": "refused"}},
    ],
    "gemini": [
        {"type": "init", "session_id": "s", "model": "gemini-2.5-pro"},
        *gemini_runs("a", "cat log", QUOTED),
        *gemini_runs("b", "make", BROKEN),
        {"type": "result", "status": "error", "error": {"type": "Error", "message": "[API Error: refused]"}},
    ],
    "opencode": [
        *opencode_runs("a", "cat log", QUOTED, 0),
        *opencode_runs("b", "make", BROKEN, 2),
        {"type": "error", "sessionID": "s", "error": {"name": "APIError", "data": {"message": "refused"}}},
    ],
}
