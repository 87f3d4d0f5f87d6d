"""Real clients pay for nothing twice, and stop at a budget."""

import json

import pytest

from tests.agents.clients import ALL, CLAUDE, CODEX, OPENCODE, PI, QWEN, all_but

RETRY = {"max_attempts": 2, "backoff": 0}
REPLY_USD = 0.00045  # the scripted API's tokens, at the price of the model that these clients are given
PAY = "echo invoice-17 >> payments"


def outage_after(call):
    """Every request fails from this call's result on, until the agent is told to go on."""
    error = {"type": "error", "error": {"code": 503, "type": "api_error", "message": "Service unavailable"}}
    return [
        {"if": "Go on with the task from where", "text": "Paid."},
        {"if": "An earlier attempt at this task", "text": "It was paid before."},
        {"if": call, "status": 503, "body": error, "headers": {"retry-after": "1", "retry-after-ms": "10"}},
    ]


def classes(run):
    return [attempt["failure_class"] for attempt in run.record["attempts"]]


@pytest.mark.parametrize("client", all_but(QWEN))  # which goes on retrying by itself for minutes
def test_a_retry_resumes_the_session_and_repeats_no_command(stage, client):
    stage.write("../home/.pi/agent/settings.json", json.dumps({"retry": {"enabled": False}}))
    stage.script(client.shell(PAY), client.shell(PAY), rules=outage_after("invoice-17"))
    run = stage.wrapped(client.command(), retry=RETRY)
    assert classes(run) == ["api-error-5xx-transient", None]
    assert run.record["attempts"][1]["resumed"] and run.record["answer"] == "Paid."
    assert (stage.root / "payments").read_text() == "invoice-17\n"
    assert any("invoice-17" in request and "from where it stands" in request for request in run.requests)


@pytest.mark.parametrize("client", [CLAUDE, OPENCODE, QWEN])
def test_a_session_that_has_stalled_is_resumed(stage, client):
    stage.script(client.shell(PAY), rules=[outage_after("")[0], {"if": "invoice-17", "hang": True}])
    run = stage.wrapped(client.command(), retry=RETRY, idle_timeout=10)
    assert classes(run) == ["agent-stalled", None] and "invoice-17" in run.last
    assert (stage.root / "payments").read_text() == "invoice-17\n"


def test_a_client_that_keeps_no_session_is_told_what_was_done(stage):
    stage.script(CLAUDE.shell(PAY), rules=outage_after("invoice-17"))
    run = stage.wrapped(CLAUDE.command("--no-session-persistence"), retry=RETRY)
    assert run.record["answer"] == "It was paid before." and PAY in run.last


def test_a_session_that_is_lost_gives_way_to_a_new_one(stage):
    stage.script(CLAUDE.shell(PAY), rules=outage_after("invoice-17"))
    wrapper = stage.write("forgetful", '#!/bin/sh\nrm -rf ~/.claude/projects; exec claude "$@"', executable=True)
    stage.task(description="Pay.", retry=RETRY)
    report = stage.scratch / "record.json"
    run = stage.prespawn(
        "run", "task.yaml", "--report", report, "--agent", "claude", "--", wrapper, *CLAUDE.command()[1:]
    )
    assert [attempt["resumed"] for attempt in run.record["attempts"]] == [False, True, False]
    assert run.record["answer"] == "It was paid before."


@pytest.mark.parametrize("command", [CLAUDE.command(), CLAUDE.command(stream=False), OPENCODE.command(), PI.command()])
def test_a_budget_stops_a_run(stage, command):
    client = {each.name: each for each in ALL}[command[0]]
    stage.script(*(client.shell(f"echo {number}") for number in range(20)))
    run = stage.wrapped(command, max_cost_usd=2.5 * REPLY_USD, retry=RETRY)
    assert classes(run) == ["agent-over-budget"]
    needed = 2 if client is PI else 3  # Pi has a higher price for this model
    assert needed <= sum('"tools":[{' in request for request in run.requests) <= needed + 1


def test_a_resumed_session_has_what_is_left_of_the_budget(stage):
    outage = [
        {"status": 529, "body": {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}}
    ]
    work = [{"calls": [CLAUDE.shell(f"echo {number}")]} for number in range(20)]
    stage.replies(*work[:3], *outage * 3, *work[3:])
    run = stage.wrapped(CLAUDE.command(), max_cost_usd=5.5 * REPLY_USD, retry=RETRY)
    assert classes(run) == ["api-error-5xx-transient", "agent-over-budget"]
    assert run.record["cost_usd"] == pytest.approx(6 * REPLY_USD)


def test_what_a_sub_agent_spends_counts(stage):
    stage.script(*OPENCODE.delegate("Count."), *(OPENCODE.shell(f"echo {number}") for number in range(20)))
    run = stage.wrapped(OPENCODE.command(), max_cost_usd=2.5 * REPLY_USD)
    assert classes(run) == ["agent-over-budget"] and len(run.requests) < 8


def test_a_budget_that_cannot_hold_costs_no_request(stage):
    run = stage.wrapped(CODEX.command(), max_cost_usd=1)
    assert (run.exit_code, run.codes, run.requests) == (3, ["cost-unknown"], [])


@pytest.mark.parametrize("stream", [True, False])
def test_replies_without_end_are_a_loop(stage, stream):
    stage.replies({"text": "Here are the notes.", "stop": "unknown"})
    run = stage.wrapped(OPENCODE.command(stream=stream), timeout=100)
    assert classes(run) == ["agent-loop"] and len(run.requests) < 20


def test_replies_that_a_stop_hook_asks_for_are_rounds(stage):
    hook = {"type": "command", "command": "echo 'Not yet.' >&2; exit 2"}
    stage.write(".claude/settings.json", json.dumps({"hooks": {"Stop": [{"hooks": [hook]}]}}))
    assert classes(stage.wrapped(CLAUDE.command(), max_rounds=3, timeout=100)) == ["agent-max-rounds"]


@pytest.mark.parametrize("client", ALL)
def test_the_last_reply_is_no_round(stage, client):
    stage.script(client.shell("echo 1"))
    assert classes(stage.wrapped(client.command(), max_rounds=1)) == [None]
