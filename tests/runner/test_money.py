"""What a run may spend, and what a later attempt is told of an earlier one."""

import json
import sys

import pytest

from prespawn import Guard, Spent
from tests.scripting import calls, gets, refused, result, run, seen, uses

RETRY = {"max_attempts": 5, "backoff": 0}
INIT = ("print", {"type": "system", "subtype": "init", "session_id": "s"})
PAYS = [INIT, uses("Bash", "1", command="./pay 17"), gets("1", "paid")]
OVERLOADED = refused(529, "Overloaded")
DONE = [("print", result())]
TOLD = "An earlier attempt at this task"

# Prints the lines of one attempt after another, and notes its arguments.
CLIENT = f"""#!{sys.executable}
import json, pathlib, sys, time
log = pathlib.Path("starts.jsonl")
number = len(log.read_text().splitlines()) if log.exists() else 0
print(json.dumps(sys.argv[1:]), file=log.open("a"), flush=True)
attempts = json.loads(pathlib.Path("attempts.json").read_text())
for action, value in attempts[min(number, len(attempts) - 1)]:
    {{"exit": sys.exit, "sleep": time.sleep, "print": lambda line: print(json.dumps(line), flush=True)}}[action](value)
"""
COMMANDS = {
    "claude": ["-p", "{prompt}", "--output-format", "stream-json"],
    "opencode": ["run", "--format", "json", "{prompt}"],
}


def run_client(project, name, *attempts, flags=(), **keys):
    """Returns the record, and the arguments of each start."""
    project.write(name, CLIENT, executable=True)
    project.write("attempts.json", json.dumps(attempts))
    project.task(**{"description": "Pay.", "agent": [f"./{name}", *COMMANDS[name], *flags], **keys})
    project.cli("run", "task.yaml", "--report", "record.json")
    starts = (project.root / "starts.jsonl").read_text().splitlines()
    return json.loads((project.root / "record.json").read_text()), list(map(json.loads, starts))


def classes(record):
    return [attempt["failure_class"] for attempt in record["attempts"]]


def step(reason, cost=0.25):
    return "print", {"type": "step_finish", "sessionID": "s", "part": {"reason": reason, "cost": cost}}


def test_a_retry_resumes_for_as_long_as_attempts_are_left(project):
    record, starts = run_client(project, "claude", PAYS + OVERLOADED, [INIT, *OVERLOADED], DONE, retry=RETRY)
    assert [attempt["resumed"] for attempt in record["attempts"]] == [False, True, True]
    assert ["Pay." in start for start in starts] == [True, False, False]


def test_a_resumed_retry_counts_against_max_attempts(project):
    record, _ = run_client(project, "claude", PAYS + OVERLOADED, retry=RETRY | {"max_attempts": 2})
    assert len(record["attempts"]) == 2


def test_a_session_with_no_reply_starts_again_as_it_was(project):
    record, starts = run_client(project, "claude", [INIT, *OVERLOADED], DONE, retry=RETRY)
    assert record["status"] == "done" and all("Pay." in start for start in starts)


def test_a_resumed_attempt_is_told_why_its_work_did_not_pass(project):
    verify = {"score_command": "test -e scored && echo 90 || echo 60; touch scored"}
    record, starts = run_client(project, "claude", PAYS + DONE, retry=RETRY, verify=verify)
    assert classes(record) == ["verify-failed", None]
    assert "did not pass" in starts[1][-1] and "60" in starts[1][-1]


def test_a_new_conversation_is_told_what_may_have_changed_but_no_secret(project):
    key = "sk-ant-api03-" + "a1B2" * 12
    steps = [calls("Read", file_path="a.txt"), calls("Bash", command=f"./pay 17 --key {key}"), *OVERLOADED]
    run(project, steps, DONE, retry=RETRY)
    first, second = (start["addendum"] for start in seen(project, "start"))
    assert TOLD not in first and TOLD in second
    assert "./pay 17" in second and "a.txt" not in second and key not in second


def test_an_attempt_that_only_looked_or_was_denied_is_not_mentioned(project):
    steps = [calls("Bash", command="ls -l"), calls("Write", file_path="a.lock", content=""), *OVERLOADED]
    done = run(project, steps, DONE, retry=RETRY, forbid_tool_on_extension={"write": [".lock"]})
    assert done.record["attempts"][0]["changes"] == []
    assert TOLD not in seen(project, "start")[1]["addendum"]


def test_an_unknown_agent_is_told_in_its_prompt_also_in_the_next_run_until_it_is_done(project):
    project.task(description="Pay.", agent=["sh", "-c", 'echo "$0" > prompt; test -e works', "{prompt}"])
    told = []
    for works in (False, True, True):
        if works:
            project.write("works")
        project.cli("run", "task.yaml")
        told.append(TOLD in (project.root / "prompt").read_text())
    assert told == [False, True, False]


def test_each_attempt_gets_what_is_left_of_the_budget(project):
    record, starts = run_client(project, "claude", PAYS + OVERLOADED, retry=RETRY, max_cost_usd=0.4)
    assert [start[start.index("--max-budget-usd") + 1] for start in starts] == ["0.4", "0.15"]
    assert classes(record) == ["api-error-5xx-transient", "agent-over-budget"]
    assert record["next_action"] == "review"


def test_a_lower_limit_in_the_command_holds(project):
    _, [start] = run_client(project, "claude", DONE, flags=["--max-budget-usd=0.5"], max_cost_usd="$2")
    assert [word for word in start if "0.5" in word or "budget" in word] == ["--max-budget-usd", "0.5"]


def test_an_attempt_of_unknown_cost_is_not_followed_by_another(project):
    record, _ = run_client(project, "claude", [*PAYS, ("sleep", 100)], retry=RETRY, max_cost_usd=1, idle_timeout=2)
    assert classes(record) == ["agent-stalled"]


def test_the_cost_in_a_stream_stops_a_run(project):
    record, _ = run_client(project, "opencode", [*[step("tool-calls")] * 2, ("sleep", 100)], max_cost_usd=0.5)
    assert (classes(record), record["cost_usd"]) == (["agent-over-budget"], 0.5)


def test_a_last_reply_that_passes_the_budget_is_not_thrown_away(project):
    answer = ("print", {"type": "text", "sessionID": "s", "part": {"text": "Paid."}})
    record, _ = run_client(project, "opencode", [answer, step("stop", cost=3), ("sleep", 0.5)], max_cost_usd=1)
    assert record["status"] == "done"


@pytest.mark.parametrize("command", [["sh", "-c", "true"], ["codex", "exec", "--json", "x"], ["opencode", "run", "x"]])
def test_a_budget_that_cannot_hold_is_refused(project, command):
    for name in ("codex", "opencode"):
        project.write(name, "#!/bin/sh\n", executable=True)
    project.task(description="Pay.", max_cost_usd=1)
    program = command[0] if command[0] == "sh" else f"./{command[0]}"
    done = project.cli("run", "task.yaml", "--", program, *command[1:])
    assert done.returncode == 3 and "cost-unknown" in done.stderr


@pytest.mark.parametrize("amount", ["0", "-1", "nan", "inf", "1,50", "cheap"])
def test_a_budget_is_an_amount_above_zero(project, amount):
    done = project.cli("check", project.write("task.yaml", f"max_cost_usd: {amount}"))
    assert done.returncode == 2 and "above 0" in done.stderr


def test_a_guard_stops_at_the_cost_that_it_is_told_of(project):
    with Guard({"id": "g", "max_cost_usd": 1}) as guard:
        guard.note_event(Spent(1.5))
        assert guard.before_tool("search", {}).denied
    assert guard.record.failure_class == "agent-over-budget"


@pytest.mark.parametrize(("keys", "failure"), [({}, "agent-loop"), ({"max_rounds": 3}, "agent-max-rounds")])
def test_replies_without_end_are_stopped(project, keys, failure):
    record, _ = run_client(project, "opencode", [*[step("unknown")] * 10, ("sleep", 100)], **keys)
    assert classes(record) == [failure]


def test_replies_with_calls_between_them_are_no_loop(project):
    def call(number):
        state = {"input": {"command": f"echo {number}"}, "output": str(number)}
        part = {"tool": "bash", "callID": str(number), "messageID": str(number), "state": state}
        return "print", {"type": "tool_use", "sessionID": "s", "part": part}

    steps = [each for number in range(12) for each in (step("unknown"), call(number), step("unknown"))]
    answer = ("print", {"type": "text", "sessionID": "s", "part": {"text": "Paid."}})
    assert run_client(project, "opencode", [*steps, answer, step("stop")], max_rounds=24)[0]["status"] == "done"


def test_a_stream_of_messages_shows_replies_without_end(project):
    def reply(number):
        message = {"id": f"m{number}", "model": "claude-sonnet-4-5", "content": [{"type": "text", "text": "Hm."}]}
        return "print", {"type": "assistant", "message": {"type": "message", **message}, "error": None}

    record, _ = run_client(project, "claude", [INIT, *map(reply, range(11)), ("sleep", 100)])
    assert classes(record) == ["agent-loop"]
