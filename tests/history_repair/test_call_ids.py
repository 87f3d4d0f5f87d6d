"""Two calls with one id."""

import pytest

from prespawn import repair_history

UNIQUE = "messages.1.content.1: `tool_use` ids must be unique"


def anthropic(*ids):
    return [
        {"role": "assistant", "content": [{"type": "tool_use", "id": each, "name": "ls", "input": {}} for each in ids]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": each, "content": "x"} for each in ids]},
    ]


def converse(*ids):
    return [
        {"role": "assistant", "content": [{"toolUse": {"toolUseId": each, "name": "ls"}} for each in ids]},
        {"role": "user", "content": [{"toolResult": {"toolUseId": each, "content": [{"text": "x"}]}} for each in ids]},
    ]


def chat(*ids):
    calls = [{"id": each, "type": "function", "function": {"name": "ls", "arguments": "{}"}} for each in ids]
    results = [{"role": "tool", "tool_call_id": each, "content": "x"} for each in ids]
    return [{"role": "assistant", "tool_calls": calls}, *results]


def responses(*ids):
    calls = [{"type": "function_call", "call_id": each, "name": "ls", "arguments": "{}"} for each in ids]
    return calls + [{"type": "function_call_output", "call_id": each, "output": "x"} for each in ids]


@pytest.mark.parametrize("turn", [anthropic, converse, chat])
def test_an_id_twice_in_one_message_is_always_a_fault(turn):
    assert repair_history(turn("a", "a")) == (turn("a", "a_2"), 1)


@pytest.mark.parametrize("turn", [anthropic, converse, chat, responses])
def test_an_id_that_comes_again_later_is_one_only_if_the_provider_says_so(turn):
    history = turn("a") + turn("a")
    assert repair_history(history) == (history, 0)
    assert repair_history(history, error=UNIQUE) == (turn("a") + turn("a_2"), 1)
