import copy
import json
import random

import pytest

from prespawn import UsageError, repair_history
from prespawn.history_repair.faults import complaint_in
from tests.conversation.histories import (
    FORMATS,
    Anthropic,
    Chat,
    Converse,
    Gemini,
    Responses,
    check_well_formed,
    dicts_in,
)

each_format = pytest.mark.parametrize("format", FORMATS, ids=lambda format: type(format).__name__)
ANTHROPIC, CHAT, CONVERSE, GEMINI, RESPONSES = Anthropic(), Chat(), Converse(), Gemini(), Responses()
UNVERIFIED = {"error": {"message": "The encrypted content gAAA...DQ== could not be verified."}}


def sound_history(format, rng):
    history = [format.says("user", "Begin.")]
    for turn in range(rng.randrange(5)):
        ids = [f"call{turn}x{n}" for n in range(rng.randint(1, 3))]
        history += format.exchange(ids, output=f"output of turn {turn} \N{GRINNING FACE}")
        if rng.random() < 0.4:
            history += [format.says("assistant", f"Answer {turn}."), format.says("user", f"Question {turn}.")]
    return history


def damage(format, history, rng):
    position = rng.randrange(len(history))
    message = history[position]
    blocks = message.get("tool_calls") or message.get(format.key)
    has_blocks = isinstance(blocks, list) and blocks
    match rng.choice(["lose", "repeat", "interject", "empty", "lose block", "blank", "surrogate", "unsign"]):
        case "lose" if len(history) > 1:
            del history[position]
        case "repeat":
            history.insert(position, copy.deepcopy(message))
        case "interject":
            history.insert(position, format.says("user", "Wait."))
        case "empty":
            history.insert(position, format.says(rng.choice(["user", "assistant"]), rng.choice(["", " \n"])))
        case "lose block" if has_blocks:
            del blocks[rng.randrange(len(blocks))]
        case "blank" if has_blocks and "tool_calls" not in message:
            blocks.insert(rng.randrange(len(blocks)), format.text(""))
        case "surrogate":
            for block in dicts_in(message):
                for key in {"text", "output", "content", "result"} & block.keys():
                    if isinstance(block[key], str) and block[key].strip():
                        block[key] += "\ud83d"
        case "unsign":
            for block in dicts_in(message):
                if "signature" in block:
                    block["signature"] = ""


@each_format
def test_a_history_damaged_at_random_comes_out_well_formed_and_stays_so(format):
    rng = random.Random(18)
    for _ in range(200):
        history = sound_history(format, rng)
        check_well_formed(format, history)
        messages, count = repair_history(history)
        assert count == 0
        assert [id(message) for message in messages] == [id(message) for message in history]

        for _ in range(rng.randint(1, 5)):
            damage(format, history, rng)
        damaged = copy.deepcopy(history)
        messages, count = repair_history(history)

        assert history == damaged
        check_well_formed(format, messages)
        assert bool(count) == (messages != history)
        assert repair_history(messages) == (messages, 0)
        for words in ("output of turn", "Question", "Answer", "Wait."):
            assert json.dumps(messages).count(words) == json.dumps(history).count(words)


@each_format
def test_a_garbled_field_anywhere_is_no_crash(format):
    rng = random.Random(7)

    def garbled(value):
        if rng.random() < 0.08:
            return rng.choice([None, 1, "x", [], [1], {}])
        if isinstance(value, dict):
            return {key: garbled(inner) for key, inner in value.items()}
        return [garbled(inner) for inner in value] if isinstance(value, list) else value

    for _ in range(100):
        history = [garbled(message) for message in sound_history(format, rng)]
        messages, count = repair_history(history)
        assert count or messages == history


@each_format
def test_a_call_with_no_result_gets_an_error(format):
    messages, count = repair_history([format.says("user", "Go."), *format.exchange(["c1"])[:-1]])
    assert count == 1
    assert "Error: no result" in json.dumps(messages[-1])


@each_format
def test_a_result_with_no_call_becomes_text(format):
    messages, count = repair_history([format.exchange(["c1"], output="42 rows")[-1]])
    assert count == 1
    assert "42 rows" in json.dumps(messages)
    assert "c1" not in json.dumps(messages)


def test_a_result_with_no_id_answers_the_last_call_of_its_name():
    call, result = GEMINI.exchange(["run"])
    messages, _ = repair_history([call, call, result])
    assert "error" in messages[1]["parts"][0]["functionResponse"]["response"]
    assert messages[2:] == [call, result]


def test_a_stray_result_keeps_its_image():
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "PIXELS"}}
    stray = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": [image]}]}
    assert repair_history([stray]).messages[0]["content"][1] is image


def test_an_error_result_goes_before_what_the_user_typed():
    call, _ = ANTHROPIC.exchange(["c1"])
    result, text = repair_history([call, {"role": "user", "content": "Stop."}]).messages[1]["content"]
    assert (result["tool_use_id"], result["is_error"], text) == ("c1", True, ANTHROPIC.text("Stop."))


@pytest.mark.parametrize("status", [{}, {"status": "success"}])
def test_bedrock_gets_a_status_only_where_the_history_shows_that_the_model_takes_one(status):
    call, results = CONVERSE.exchange(["c1", "c2"])
    results["content"] = [{"toolResult": results["content"][0]["toolResult"] | status}]
    added = repair_history([call, results]).messages[1]["content"][1]["toolResult"]
    assert added.get("status") == ("error" if status else None)


@pytest.mark.parametrize(
    "history",
    [
        [{"role": "model", "parts": [{"text": "Done."}, {"text": "", "thoughtSignature": "signed"}]}],
        [{"role": "model", "parts": [{"text": "hm", "thought": True}]}],
        ["a bare prompt", {"text": "a bare part"}],
        [{"role": "assistant", "content": [{"type": "server_tool_use", "id": "s1", "input": {}}]}],
        [{"role": "assistant", "content": [{"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]}]}],
        [{"role": "assistant", "content": None, "refusal": "No."}],
        [{"role": "user", "content": "", "images": ["PIXELS"]}],
        [{"role": "user", "content": [{"type": "input_audio", "input_audio": {"data": "AA", "format": "wav"}}]}],
        [{"type": "item_reference", "id": "fc_1"}, RESPONSES.exchange(["c1"])[-1]],
        [{"type": "web_search_call", "id": "ws_1"}, {"type": "mcp_call", "id": "mcp_1"}],
        CHAT.exchange(["c1"], output=""),
        ANTHROPIC.exchange(["c1"], {"content": [{"type": "text", "text": ""}, {"type": "tool_use", "id": "x"}]}),
        [
            ANTHROPIC.exchange(["c1", "c2"])[0],
            *({"role": "user", "content": [ANTHROPIC.result(id, "ok")]} for id in ("c2", "c1")),
        ],
    ],
)
def test_what_is_unusual_but_sound_stays(history):
    assert repair_history(history) == (history, 0)


SOUND_ELSEWHERE = {
    "a tool that Bedrock runs itself": [
        {"role": "assistant", "content": [{"toolUse": {"toolUseId": "1", "type": "server_tool_use"}}, {"text": "Hi"}]}
    ],
    "an empty answer after reasoning": [
        {"type": "reasoning", "id": "rs_1", "summary": []},
        {"type": "message", "id": "msg_1", "role": "assistant", "content": [{"type": "output_text", "text": ""}]},
    ],
    "LangChain's streamed message": [
        {"type": "AIMessageChunk", "content": "", "tool_calls": [{"id": "1", "name": "run", "args": {}}]},
        {"type": "tool", "tool_call_id": "1", "content": "ok"},
    ],
    "LangChain's spoken answer": [{"type": "ai", "content": "", "additional_kwargs": {"audio": {"id": "a1"}}}],
    "content under an unknown key": [{"type": "human", "text": "Go."}],
    "Vercel's AI SDK": [
        {"role": "assistant", "content": [{"type": "tool-call", "toolCallId": "1"}]},
        {"role": "tool", "content": [{"type": "tool-result", "toolCallId": "1"}]},
    ],
    "OpenAI's JavaScript agents": [
        {"type": "function_call", "id": "fc_1", "callId": "1"},
        {"type": "function_call_result", "callId": "1"},
    ],
}


@pytest.mark.parametrize("case", SOUND_ELSEWHERE)
def test_what_only_looks_like_a_fault_stays(case):
    assert repair_history(SOUND_ELSEWHERE[case]) == (SOUND_ELSEWHERE[case], 0)


def test_thinking_is_not_left_alone_in_its_message():
    history = [{"role": "assistant", "content": [ANTHROPIC.thinking("signed"), ANTHROPIC.text("")]}]
    assert repair_history(history) == ([], 1)


def test_an_empty_error_result_gets_words():
    call, reply = ANTHROPIC.exchange(["c1"])
    reply["content"][0] |= {"content": "", "is_error": True}
    error = "messages.2.content.0.tool_result: content cannot be empty if `is_error` is true"
    (_, repaired), count = repair_history([call, reply], error=error)
    assert (count, repaired["content"][0]["content"]) == (1, "(no output)")


def test_a_continued_history_may_answer_calls_that_the_provider_holds():
    history = RESPONSES.exchange(["c1"])[-1:]
    assert repair_history(history, continued=True) == (history, 0)


@pytest.mark.parametrize("format", [CONVERSE, GEMINI])
def test_roles_still_take_turns_where_the_provider_asks_for_that(format):
    empty, first, second = format.says("user", ""), format.says("assistant", "a"), format.says("assistant", "b")
    opening, joined = repair_history([empty, first, empty, second]).messages
    assert (opening["role"], joined[format.key]) == ("user", [{"text": "a"}, {"text": "b"}])


def test_only_the_lone_half_of_a_surrogate_pair_is_replaced():
    (message,), _ = repair_history([{"role": "user", "content": "a\ud83db \ud83d\ude00 \ude00"}])
    assert message["content"] == "a\ufffdb \N{GRINNING FACE} \ufffd"


def test_thinking_after_the_first_edit_goes_since_its_signature_no_longer_holds():
    history = [*ANTHROPIC.exchange(["c1"]), *ANTHROPIC.exchange(["c2"])[:1], *ANTHROPIC.exchange(["c3"])]
    messages, _ = repair_history(history)
    assert [message["content"][0]["type"] for message in messages[::2]] == ["thinking", "thinking", "text"]


@each_format
@pytest.mark.parametrize("arguments", [{"path": "a", "text": "A" + " " * 2**20 + "Z"}, {"rows": ["A", "Z"] * 2**18}])
def test_overlong_arguments_are_cut_in_the_middle_and_stay_json(format, arguments):
    messages, count = repair_history(format.exchange(["c1"], arguments))
    (cut,) = (block[key] for block in dicts_in(messages) for key in ("input", "args", "arguments") if key in block)
    cut = json.loads(cut) if isinstance(cut, str) else cut
    assert (count, cut.get("path")) == (1, arguments.get("path"))
    assert len(cut["text"]) < 50_000
    head, note, tail = cut["text"].split("\n")
    assert ("A" in head, "characters cut" in note, "Z" in tail) == (True, True, True)


@each_format
def test_an_overlong_result_is_cut_at_the_limit_that_the_error_gives(format):
    history = format.exchange(["c1"], output="A" + "x" * 9_000 + "Z")
    error = "Invalid 'input[2].output': string too long. Expected a string with maximum length 4096, but got 9002."
    assert repair_history(history).count == 0
    messages, count = repair_history(history, error=error)
    assert count == 1
    assert all(part in json.dumps(messages) for part in ("Axx", "characters cut", "xxZ"))
    assert len(json.dumps(messages[-1])) < 4096
    assert repair_history(messages, error=error) == (messages, 0)


def test_a_large_image_in_a_result_is_not_cut():
    image = {"type": "input_image", "image_url": "data:image/png;base64," + "A" * 11 * 2**20}
    assert repair_history(RESPONSES.exchange(["c1"], output=[image])).count == 0


def test_encrypted_reasoning_goes_only_when_the_provider_cannot_verify_it():
    history = RESPONSES.exchange(["c1"])
    assert repair_history(history).count == 0
    (call, result), count = repair_history(history, error=UNVERIFIED)
    assert (count, call["call_id"], "id" in call, result) == (1, "c1", False, history[-1])


def test_signed_thinking_goes_when_the_provider_refuses_its_signature():
    error = RuntimeError("messages.1.content.0: Invalid `signature` in `thinking` block")
    messages, count = repair_history(ANTHROPIC.exchange(["c1"]), error=error)
    assert (count, "signed" in json.dumps(messages)) == (1, False)


def test_refused_audio_becomes_a_note_and_video_stays():
    parts = [{"inlineData": {"mimeType": kind, "data": "AA"}} for kind in ("audio/mpeg", "video/mp4")]
    error = b"Unable to submit request because the mime_type: audio/mpeg is not supported"
    (message,), count = repair_history([{"role": "user", "parts": parts}], error=error)
    assert (count, message["parts"][1]) == (1, parts[1])
    assert message["parts"][0]["text"].startswith("[Audio removed")


def test_an_ordinary_error_repairs_nothing():
    history = ANTHROPIC.exchange(["c1"])[:1]
    assert repair_history(history, error="temperature: must be at most 1") == (history, 0)


@pytest.mark.parametrize(
    ("fault", "error"),
    [
        ("pairing", "messages.4: `tool_use` ids were found without `tool_result` blocks immediately after"),
        ("pairing", "unexpected `tool_use_id` found in `tool_result` blocks"),
        ("pairing", "An assistant message with 'tool_calls' must be followed by tool messages"),
        ("pairing", "messages with role 'tool' must be a response to a preceeding message"),
        ("pairing", "No tool output found for function call call_1."),
        ("pairing", "No tool call found for function call output with call_id call_1."),
        ("pairing", "the number of function response parts\\n is equal to the number of function call parts"),
        ("pairing", "Expected toolResult blocks at messages.2.content"),
        ("pairing", "The number of toolResult blocks at messages.2.content exceeds the number of toolUse blocks"),
        ("pairing", "API Error: 400 due to tool use concurrency issues."),
        ("empty", "messages: text content blocks must be non-empty"),
        ("empty", "messages.3: all messages must have non-empty content"),
        ("empty", "The text field in the ContentBlock object at messages.1.content.0 is blank."),
        ("empty", "contents.parts must not be empty."),
        ("surrogate", "The request body is not valid JSON: no low surrogate in string"),
        ("thinking", "messages.1.content.0.thinking.signature: Field required"),
        ("thinking", "messages.1: The final block in an assistant message cannot be `thinking`."),
        ("thinking", "`thinking` or `redacted_thinking` blocks in the latest assistant message cannot be modified."),
        ("encrypted", '{"code": "invalid_encrypted_content"}'),
        ("length", "Invalid 'input[15].arguments': string too long."),
        ("length", "Invalid 'messages[3].tool_calls[0].function.arguments': string too long."),
        ("audio", "This model does not support audio input"),
        ("video", "No endpoints found that support input video"),
        (None, "Invalid 'input[95].call_id': string too long."),
        (None, "Invalid 'tools[0].function.description': string too long."),
        (None, "prompt is too long: 207791 tokens > 200000 maximum"),
        (None, "Invalid value: file. Supported values are: 'text','image_url','video_url'"),
        (None, "Failed to load image or audio file"),
        (None, "Invalid schema for function 'convert_video_to_images'"),
        (None, "This model does not support tool use"),
    ],
)
def test_an_error_is_known_by_its_words(fault, error):
    assert complaint_in(error).faults == {fault} - {None}


def test_an_sdks_objects_come_back_untouched_where_they_can():
    class SdkObject:
        def __init__(self, fields):
            self.model_dump = lambda exclude_none: fields

    history = [SdkObject(GEMINI.says("user", "Go.")), SdkObject(GEMINI.exchange(["c1"])[0])]
    messages, count = repair_history(history)
    assert (messages[:2], len(messages), count) == (history, 3, 1)


@pytest.mark.parametrize("messages", [{"messages": []}, None, [object()]])
def test_what_cannot_be_read_is_refused(messages):
    with pytest.raises(UsageError, match="repair_history"):
        repair_history(messages)
