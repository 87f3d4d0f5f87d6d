"""Exit 0 is a success only with an answer, from a client that is known to give one."""

import subprocess

import pytest

from tests.scripting import gets, result, run, start, uses

CLAUDE = ["--agent", "claude"]


def says(text, **fields):
    return ("print", {"type": "assistant", "message": {"content": [{"type": "text", "text": text}]}, **fields})


@pytest.mark.parametrize(
    ("steps", "flags", "expected"),
    [
        ([], [], None),
        ([], CLAUDE, "agent-no-answer"),
        ([("print", "Done.")], CLAUDE, None),
        ([uses("Bash", "a", command="ls"), gets("a", "")], [], "agent-no-answer"),
        ([("print", result(""))], [], "agent-no-answer"),
        ([says("It is 4."), ("print", result(""))], [], None),
        ([says("(no content)"), ("print", result(""))], [], "agent-no-answer"),
        ([says("It is 4.", parent_tool_use_id="a"), ("print", result(""))], [], "agent-no-answer"),
        ([says("Hm."), uses("Bash", "a", command="ls"), gets("a", ""), ("print", result(""))], [], "agent-no-answer"),
        ([("print", result("[API Error: 401 Incorrect API key provided]"))], [], "api-error-auth"),
        ([("stderr", "Error: AI_APICallError: No auth credentials found")], [], "api-error-auth"),
        ([("stderr", "openai.RateLimitError: Error code: 429 - slow down\nwrote a.md")], [], None),
        ([("print", {"type": "system", "subtype": "init"}), ("print", {"type": "completion"})], [], None),
        ([("print", {"type": "message", "role": "assistant", "content": []})], [], None),
    ],
)
def test_exit_0(project, steps, flags, expected):
    assert run(project, steps, flags=flags).record["failure_class"] == expected


WRITES = [("shell", "echo Hello > a.md"), ("print", result(""))]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"outputs": ["a.md"]}, None),
        ({"outputs": ["a.md"], "verify": {"test_command": "grep Hello a.md"}}, None),
        ({"outputs": ["a.md"], "verify": {"test_command": "grep Bye a.md"}}, "verify-failed"),
        ({"outputs": ["a.md", "b.md"]}, "agent-no-answer"),
        ({"verify": {"test_command": "true"}}, "agent-no-answer"),
    ],
)
def test_fresh_outputs_outweigh_an_empty_reply(project, keys, expected):
    assert run(project, WRITES, **keys).record["failure_class"] == expected


def test_the_answer_is_kept_masked_and_cut(project, monkeypatch):
    monkeypatch.setenv("ACME_TOKEN", "correct horse battery")
    answer = run(project, [("print", result("It is correct horse battery. " * 500))]).record["answer"]
    assert answer.startswith("It is [masked]. ") and answer.endswith("...") and len(answer) == 4000
    assert run(project, [("print", "Revenue rose.")]).record["answer"] == "Revenue rose."


def codex_command(number, output, exit_code):
    item = {"id": str(number), "type": "command_execution", "command": f"ls {number}", "aggregated_output": output}
    return "print", {"type": "item.completed", "item": item | {"exit_code": exit_code}}


@pytest.mark.parametrize(("last", "expected"), [(("bwrap: No permissions", 1), "agent-setup"), (("a.md", 0), None)])
def test_a_sandbox_in_which_no_command_can_run(project, last, expected):
    answer = ("print", {"type": "item.completed", "item": {"type": "agent_message", "text": "I could not."}})
    steps = [codex_command(1, "bwrap: No permissions", 1), codex_command(2, *last), answer]
    assert run(project, [*steps, ("print", {"type": "turn.completed"})]).record["failure_class"] == expected


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"num_turns": 0, "total_cost_usd": 0}, "agent-setup"),
        ({"num_turns": 0}, None),
        ({"stop_reason": "max_tokens"}, "agent-unfinished"),
        ({"terminal_reason": "hook_stopped"}, "agent-unfinished"),
        ({"subtype": "error_max_budget_usd", "is_error": True}, "agent-over-budget"),
    ],
)
def test_what_a_result_says_of_its_turn(project, fields, expected):
    assert run(project, [("print", result() | fields)]).record["failure_class"] == expected


def test_a_client_that_waits_on_an_open_pipe_is_told_from_a_slow_one(project):
    client = project.write("bin/codex", "#!/bin/sh\ncat >/dev/null\n", executable=True)
    process = start(project, "run", "--timeout", "2s", "--", client, "exec", "Do it.", stdin=subprocess.PIPE)
    assert process.wait(60) == 1
    said = process.communicate()[1]
    assert "agent-setup" in said and "stdin" in said and "hooks" not in said
