import json
import random
import time

import pytest

from prespawn import Answered, ApiError, Dropped, Finished, Round, Spent, ToolResult
from tests.builtin.agents.speech import ADAPTERS, STREAMS, claude_calls, claude_gets, claude_says, hear, only, outcomes

each_client = pytest.mark.parametrize("name", STREAMS)


def read(name, *records):
    return hear(ADAPTERS[name](), *records)


def claude_error(message, **fields):
    return claude_says({"type": "text", "text": message}, error="invalid_request", **fields)


def claude_result(message, **fields):
    return {"type": "result", "subtype": "success", "is_error": True, "result": message, **fields}


@each_client
def test_any_one_line_tells_whose_stream_it_is(name):
    for record in STREAMS[name]:
        assert [adapter.name for adapter in ADAPTERS.values() if adapter.wrote(record)] == [name]


@pytest.mark.parametrize("record", [{}, {"type": "result", "value": 3}, {"level": "error"}, {"type": ["user"]}])
def test_other_json_is_nobodys(record):
    assert not any(adapter.wrote(record) for adapter in ADAPTERS.values())


@each_client
def test_only_the_clients_own_error_counts(name):
    events = read(name, *STREAMS[name])
    (error,) = only(ApiError, events)
    assert error.fatal and "refused" in error.message
    assert events[-1] == Finished(ok=False)


@each_client
def test_the_stream_alone_gives_rounds_and_results(name):
    events = read(name, *STREAMS[name])
    assert len(only(Round, events)) == 2
    assert outcomes(events) == [("cat log", False), ("make", True)]
    assert len({result.call.batch for result in only(ToolResult, events)}) == 2


@pytest.mark.parametrize(
    ("name", "record"),
    [
        ("claude", {"type": "system", "subtype": "api_retry", "error": "rate_limit", "error_status": 429}),
        ("claude", claude_error("API Error: 500", parent_tool_use_id="a")),
        ("codex", {"type": "error", "message": "Reconnecting... 1/5 (timeout)"}),
        ("codex", {"type": "item.completed", "item": {"type": "error", "message": "a key is deprecated"}}),
        ("gemini", {"type": "error", "severity": "warning", "message": "Loop detected"}),
    ],
)
def test_warnings_retries_and_a_sub_agents_errors_are_not_fatal(name, record):
    assert [error.fatal for error in only(ApiError, read(name, record))] == [False]


@pytest.mark.parametrize(
    ("name", "record"),
    [
        ("claude", {"type": "result", "subtype": "error_max_turns", "is_error": True, "errors": ["Reached 2 turns"]}),
        ("gemini", {"type": "result", "status": "error", "error": {"type": "FatalTurnLimitedError", "message": "x"}}),
    ],
)
def test_running_out_of_turns_is_no_api_error(name, record):
    assert read(name, record) == [Finished(ok=False, out_of_rounds=True)]


def test_claudes_last_error_keeps_what_the_server_said():
    said = claude_error("Prompt is too long", api_error_params={"server_message": "210000 > 200000"})
    *_, error, _ = read("claude", said, claude_result("Prompt is too long", api_error_status=400))
    assert error == ApiError(message="Prompt is too long\n210000 > 200000", status=400, type="invalid_request")


def test_status_body_and_delay_are_passed_on():
    data = {"message": "Slow", "statusCode": 429, "responseBody": "quota", "responseHeaders": {"retry-after": "7"}}
    error, _ = read("opencode", {"type": "error", "error": {"name": "APIError", "data": data}})
    assert error == ApiError(message="Slow\nquota", status=429, type="APIError", retry_after=7)
    error, _ = read("codex", {"type": "turn.failed", "error": {"message": "exceeded retry limit, last status: 429"}})
    assert error.status == 429


def test_a_request_that_is_too_large_is_not_the_overflow_that_opencode_calls_it():
    data = {"message": "Too big", "responseBody": '{"error": {"type": "request_too_large"}}'}
    error, _ = read("opencode", {"type": "error", "error": {"name": "ContextOverflowError", "data": data}})
    assert (error.status, error.type) == (413, None)


@pytest.mark.parametrize(
    ("record", "modality"),
    [
        (claude_error("API Error: gone", api_error="media_removed", api_error_params={"media": "document"}), "pdf"),
        (claude_error("API Error: an image in the conversation could not be processed and was removed."), "image"),
    ],
)
def test_media_that_claude_removed_is_dropped_and_the_run_succeeds(record, modality):
    dropped, answered, finished = read("claude", record, claude_result("Done.", is_error=False))
    assert answered == Answered("Done.")
    assert isinstance(dropped, Dropped) and dropped.modality == modality
    assert finished.ok


def test_claudes_running_total_is_spent_once():
    totals = [claude_result("Done.", is_error=False, total_cost_usd=total) for total in (1, 3)]
    assert only(Spent, read("claude", *totals)) == [Spent(1), Spent(2)]
    resumed = claude_result("Done.", total_cost_usd=5, model_usage_since_last_result={"m": {"costUSD": 2}})
    assert only(Spent, read("claude", resumed)) == [Spent(2)]


def test_calls_of_one_message_are_one_round_and_a_sub_agents_are_none():
    events = read(
        "claude",
        *(claude_calls("a", "ls"), claude_gets("a", ""), claude_calls("b", "ls"), claude_gets("b", "")),
        *(claude_calls("c", "ls", turn="m2", parent_tool_use_id="b"), claude_gets("c", "")),
    )
    first, second, delegated = (result.call for result in only(ToolResult, events))
    assert len(only(Round, events)) == 1
    assert first.batch == second.batch != delegated.batch
    assert delegated.actor == "b"


ODD_VALUES = [None, True, 0, -1, 10**400, 1e308, "", "'", "nan", "\ud800", [], [[]], [None], {}, {"type": {}}]


def garbled(value, rng):
    if rng.random() < 0.15:
        return rng.choice(ODD_VALUES)
    if isinstance(value, dict):
        return {key: garbled(item, rng) for key, item in value.items() if rng.random() > 0.05}
    return [garbled(item, rng) for item in value] if isinstance(value, list) else value


@each_client
def test_odd_shapes_give_well_formed_events(name):
    rng, agent = random.Random(1), ADAPTERS[name]()
    records = [record for stream in STREAMS.values() for record in stream]
    for _ in range(5000):
        record = {key: garbled(value, rng) for key, value in rng.choice(records).items()}
        assert isinstance(agent.wrote(record), bool)
        for event in agent.read_stream(record):
            if isinstance(event, ApiError | ToolResult):
                assert isinstance(event.message if isinstance(event, ApiError) else event.output, str), record


@each_client
def test_prose_is_not_worth_decoding(name):
    line = json.dumps(claude_says({"type": "text", "text": 'The "result" of a "tool_use" is no "error" here.'}))
    markers = set(ADAPTERS[name].stream_markers)
    # These two end their streams without the text, so their prose is the only sign of an answer.
    markers.discard({"gemini": b'"assistant"', "opencode": b'"text"'}.get(name))
    assert not any(marker in line.encode() for marker in markers)


def test_claudes_limit_event_gives_the_wait():
    def limit(status):
        return {"type": "rate_limit_event", "rate_limit_info": {"status": status, "resetsAt": time.time() + 3600}}

    result = claude_result("You've hit your limit", is_error=True)
    (error,) = only(ApiError, read("claude", limit("rejected"), result))
    assert 3000 < error.retry_after <= 3600
    (error,) = only(ApiError, read("claude", limit("allowed_warning"), result))
    assert error.retry_after is None


def test_claudes_answer_may_be_structured_or_come_before_a_background_tasks_report():
    structured = claude_result("", is_error=False, structured_output={"total": 3})
    assert only(Answered, read("claude", structured))[-1].text
    results = [claude_result(said, is_error=False) for said in ("Done.", "")]
    assert only(Answered, read("claude", *results))[-1] == Answered("Done.")
