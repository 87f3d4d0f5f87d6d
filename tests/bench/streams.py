"""Agent output for the benchmark. Each stream is a function from a number to that step's lines."""

import base64
import json
import random
from functools import partial
from pathlib import Path
from typing import NamedTuple

SOURCES = [path.read_text() for path in sorted((Path(__file__).parents[2] / "hooks").rglob("*.py"))]
SESSION = "5f0c7a52-91d3-4be6-8a47-c2e90b6d31f8"
TIME = "2026-01-01T12:00:00.000Z"
REMARK = "That is not where it goes wrong, so I will look at the module which calls it. "


class Step(NamedTuple):
    id: str
    tool: str  # "read", "edit" or "shell"
    subject: str  # a path or a command
    output: str
    failed: bool = False


def step(number):
    """Of ten calls, five read a source file, two edit one, one searches, one passes the tests and one fails them."""
    call_id, path, source = f"call_{number:020x}", f"src/module_{number}.py", SOURCES[number % len(SOURCES)]
    passed = "".join(f"tests/test_{number}_{each}.py {'.' * 24}{' ' * 20}[{each * 6:3}%]\n" for each in range(16))
    match number % 10:
        case 3:
            found = "".join(f"{path}:{at}:{line}\n" for at, line in enumerate(source.splitlines()[:20]))
            return Step(call_id, "shell", f"grep -rn name_{number} src | head -20", found)
        case 5 | 8:
            return Step(call_id, "edit", path, f"The file {path} has been updated.")
        case 6:
            code = "".join(f"    {line}\n" for line in source.splitlines()[-10:])
            cause = f"E   KeyError: 'name_{number}'\n\n{path}:40: KeyError\nFAILED tests/test_{number}.py::test_it\n"
            return Step(call_id, "shell", f"pytest -q -k name_{number}", f"{passed}{code}{cause}1 failed in 2.1s", True)
        case 9:
            return Step(call_id, "shell", "pytest -q", f"{passed}384 passed in 2.0s")
    return Step(call_id, "read", path, source)


def lines(*records):
    return "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records)


def arguments(call, path_key):
    if call.tool == "shell":
        return {"command": call.subject, "description": "Run it"}
    return {path_key: call.subject} | ({"old_string": REMARK, "new_string": REMARK * 2} if call.tool == "edit" else {})


def claude_record(role, block, turn, **fields):
    usage = {"input_tokens": 12, "cache_read_input_tokens": 48_000, "output_tokens": 90}
    details = {"id": turn, "type": "message", "model": "claude-sonnet-5", "stop_reason": None, "usage": usage}
    message = {**(details if role == "assistant" else {}), "role": role, "content": [block]}
    envelope = {"parent_tool_use_id": None, "session_id": SESSION, "uuid": SESSION, "timestamp": TIME}
    return {"type": role, "message": message, **envelope, **fields}


def claude(call):
    name = {"read": "Read", "edit": "Edit", "shell": "Bash"}[call.tool]
    use = {"type": "tool_use", "id": call.id, "name": name, "input": arguments(call, "file_path")}
    result = {"type": "tool_result", "tool_use_id": call.id, "content": call.output, "is_error": call.failed}
    return lines(
        claude_record("assistant", {"type": "text", "text": REMARK}, call.id),
        claude_record("assistant", use, call.id),
        claude_record("user", result, call.id, tool_use_result={"stdout": call.output}),
    )


def codex(call):
    if call.tool == "edit":
        item = {"id": call.id, "type": "file_change", "changes": [{"path": call.subject, "kind": "update"}]}
        ending = {"status": "completed"}
    else:
        command = f"cat {call.subject}" if call.tool == "read" else call.subject
        item = {"id": call.id, "type": "command_execution", "command": f"/bin/bash -lc '{command}'"}
        ending = {"aggregated_output": call.output, "exit_code": int(call.failed), "status": "completed"}
    return lines(
        {"type": "item.completed", "item": {"id": f"{call.id}r", "type": "agent_message", "text": REMARK}},
        {"type": "item.started", "item": {**item, "status": "in_progress"}},
        {"type": "item.completed", "item": item | ending},
    )


def gemini(call):
    name = {"read": "read_file", "edit": "replace", "shell": "run_shell_command"}[call.tool]
    use = {"tool_name": name, "tool_id": call.id, "parameters": arguments(call, "file_path")}
    return lines(
        {"type": "message", "timestamp": TIME, "role": "assistant", "content": REMARK, "delta": True},
        {"type": "tool_use", "timestamp": TIME, **use},
        {"type": "tool_result", "timestamp": TIME, "tool_id": call.id, "status": "success", "output": call.output},
    )


def opencode(call):
    def record(kind, **part):
        ids = {"id": call.id, "messageID": call.id, "sessionID": SESSION}
        return {"type": kind, "timestamp": 1767268800000, "sessionID": SESSION, "part": ids | part}

    details = {"output": call.output, "exit": int(call.failed)} if call.tool == "shell" else {}
    state = {"status": "completed", "input": arguments(call, "filePath"), "output": call.output, "metadata": details}
    return lines(
        record("step_start", type="step-start"),
        record("text", type="text", text=REMARK),
        record("tool_use", type="tool", tool=call.tool.replace("shell", "bash"), callID=call.id, state=state),
        record("step_finish", type="step-finish", reason="tool-calls", tokens={"input": 12, "output": 90}, cost=0.001),
    )


def image_read(number):
    data = base64.b64encode(random.Random(number).randbytes(300_000)).decode()
    block = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}
    return claude(Step(f"call_{number}", "read", f"shots/{number}.png", [block]))


def bare_line(kind, block):
    return json.dumps({"type": kind, "message": {"id": "msg", "content": [block]}, "session_id": "s"}) + "\n"


def bare_read(size, number):
    call = {"type": "tool_use", "id": f"t{number}", "name": "Read", "input": {"file_path": f"src/{number}.py"}}
    result = {"type": "tool_result", "tool_use_id": f"t{number}", "content": "x = 1\n" * (size // 7)}
    return bare_line("assistant", call) + bare_line("user", result)


STREAMS = {
    "plain text": lambda _: "compiling one more module of the project, all well so far\n",
    "short prose events": lambda _: bare_line("assistant", {"type": "text", "text": "Thinking about it. " * 4}),
    "reads of 300 KB images": image_read,
    "reads with 32 KB results": partial(bare_read, 32_000),
    "reads with 4 KB results": partial(bare_read, 4000),
    "reads with 100-byte results": partial(bare_read, 100),
    "a coding session, Claude Code": lambda number: claude(step(number)),
    "a coding session, Codex": lambda number: codex(step(number)),
    "a coding session, Gemini CLI": lambda number: gemini(step(number)),
    "a coding session, OpenCode": lambda number: opencode(step(number)),
}

# A stream that ends with no answer is a failed run.
CLAUDE_ENDING = lines({"type": "result", "subtype": "success", "is_error": False, "result": "Done."})
ENDINGS = {
    "plain text": "",
    "a coding session, Codex": lines(
        {"type": "item.completed", "item": {"id": "last", "type": "agent_message", "text": "Done."}},
        {"type": "turn.completed", "usage": {}},
    ),
    "a coding session, Gemini CLI": lines(
        {"type": "message", "timestamp": TIME, "role": "assistant", "content": "Done.", "delta": True},
        {"type": "result", "timestamp": TIME, "status": "success", "stats": {}},
    ),
    "a coding session, OpenCode": lines(
        {"type": "text", "sessionID": SESSION, "part": {"type": "text", "text": "Done."}},
        {"type": "step_finish", "sessionID": SESSION, "part": {"type": "step-finish", "reason": "stop"}},
    ),
}


def write_stream(path, name, megabytes):
    """No two calls are alike, so that neither a cache nor the loop guard can cut the work short."""
    make = STREAMS[name]
    with open(path, "w") as file:
        if make(0).startswith('{"type": "assistant"'):
            file.write(lines({"type": "system", "subtype": "init", "session_id": "s"}))
        number = written = 0
        while written < megabytes * 10**6:
            written += file.write(make(number))
            number += 1
        file.write(ENDINGS.get(name, CLAUDE_ENDING))
