import copy
import json
import random

import pytest

from prespawn import UsageError, strip_media

NOTE = "(gone)"
PNG, PDF = "data:image/png;base64,PIXELS", "data:application/pdf;base64,PAGES"
IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "PIXELS"}}
DOCUMENT = {"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": "PAGES"}}
THINKING = {"type": "thinking", "thinking": "hm", "signature": "s"}
TEXT = {"type": "text", "text": NOTE}
GEMINI_IMAGE = {"inlineData": {"mimeType": "image/png", "data": "PIXELS", "displayName": "a.png"}}
GEMINI_PDF = {"inline_data": {"mime_type": "application/pdf", "data": "PAGES"}}
CONVERSE_IMAGE = {"image": {"format": "png", "source": {"bytes": "PIXELS"}}}
CONVERSE_PDF = {"document": {"format": "pdf", "name": "q3", "source": {"bytes": "PAGES"}}}
INPUT_IMAGE, INPUT_FILE = {"type": "input_image", "image_url": PNG}, {"type": "input_file", "file_data": PDF}


def user(*blocks):
    return {"role": "user", "content": list(blocks)}


def assistant(*blocks):
    return {"role": "assistant", "content": list(blocks)}


def result(*blocks):
    return {"type": "tool_result", "tool_use_id": "t1", "content": list(blocks)}


def stripped(*messages, **options):
    return strip_media(messages, placeholder=NOTE, **options).messages


@pytest.mark.parametrize(
    ("block", "modality", "text_type"),
    [
        (IMAGE, "image", "text"),
        ({"type": "image", "source": {"type": "file", "file_id": "f"}}, "image", "text"),
        (DOCUMENT, "pdf", "text"),
        ({"type": "document", "source": {"type": "url", "url": "https://example.com/q3"}}, "pdf", "text"),
        ({"type": "image_url", "image_url": {"url": PNG}}, "image", "text"),
        ({"type": "image_url", "image_url": {"url": PDF}}, "pdf", "text"),
        ({"type": "file", "file": {"file_id": "f"}}, "pdf", "text"),
        ({"type": "file", "file": {"file_data": PNG}}, "image", "text"),
        (INPUT_IMAGE, "image", "input_text"),
        ({"type": "input_image", "image_url": "data:application/octet-stream;base64,AA"}, "image", "input_text"),
        (INPUT_FILE, "pdf", "input_text"),
        ({"type": "document", "mime_type": "application/pdf", "uri": "files/1"}, "pdf", "text"),
        (GEMINI_IMAGE, "image", None),
        (GEMINI_PDF, "pdf", None),
        ({"fileData": {"mimeType": "application/msword", "fileUri": "files/1"}}, "pdf", None),
        ({"file_data": {"file_uri": "gs://bucket/a.JPG"}}, "image", None),
        (CONVERSE_IMAGE, "image", None),
        ({"guardContent": CONVERSE_IMAGE}, "image", None),
        ({"name": "files/1", "uri": "https://example.com/1", "mime_type": "application/pdf"}, "pdf", None),
        ({"type": "input_file", "filename": "a.png", "file_id": "f"}, "image", "input_text"),
        ({"type": "input_audio", "input_audio": {"data": "AA", "format": "wav"}}, "audio", "text"),
        ({"type": "video_url", "video_url": {"url": "https://example.com/a"}}, "video", "text"),
        ({"inlineData": {"mimeType": "audio/wav", "data": "AA"}}, "audio", None),
        ({"video": {"format": "mp4", "source": {"bytes": b"x"}}}, "video", None),
        ({"document": {"format": "xlsx", "name": "q3", "source": {"bytes": b"\xff"}}}, "pdf", None),
    ],
)
def test_media_becomes_text_of_the_same_format_when_its_modality_is_named(block, modality, text_type):
    text = {"type": text_type, "text": NOTE} if text_type else {"text": NOTE}
    assert stripped(user(block), modalities=[modality]) == [user(text)]
    assert stripped(user(block), modalities={"image", "pdf", "audio", "video"} - {modality}) == [user(block)]


@pytest.mark.parametrize(
    "message",
    [
        {"role": "user", "content": PNG},
        {"role": "assistant", "content": None, "tool_calls": [{"function": {"arguments": IMAGE}}]},
        assistant({"type": "tool_use", "id": "t1", "name": "post", "input": {"content": [IMAGE]}}),
        assistant({"toolUse": {"toolUseId": "t1", "input": CONVERSE_IMAGE}}),
        {"role": "model", "parts": [{"functionCall": {"args": {"parts": [GEMINI_IMAGE]}}, "thoughtSignature": "s"}]},
        {"parts": [{"functionResponse": {"name": "f", "response": {"content": [IMAGE]}}}]},
        user({"toolResult": {"toolUseId": "t1", "content": [{"json": CONVERSE_IMAGE}]}}),
        user({"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": "words"}}),
        user({"document": {"format": "csv", "name": "rows", "source": {"bytes": b"a,b"}}}),
        user({"type": "input_file", "file_data": "data:text/plain;base64,AA"}),
        {"parts": [{"inlineData": {"mimeType": "audio/wav", "data": "AA"}}, {"fileData": {"fileUri": "a-video"}}]},
        user({"type": "input_file", "filename": "rows.csv", "file_id": "f"}),
        user({"type": "file", "file": {"filename": "rows.CSV", "file_data": "YSxi"}}),
        user({"guardContent": {"text": {"text": "words"}}}),
        assistant(THINKING),
        user(),
        user(None, 3, "text", {"type": ["image"]}, {"image": "a.png"}),
        "a bare prompt",
    ],
)
def test_what_is_not_media_is_left_alone(message):
    (kept,), count = strip_media([message])
    assert kept is message
    assert count == 0


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (user(result(IMAGE)), user(result(TEXT) | {"is_error": True})),
        (user(IMAGE | {"cache_control": {"ttl": "1h"}}), user(TEXT | {"cache_control": {"ttl": "1h"}})),
        (
            user({"type": "document", "source": {"type": "content", "content": [IMAGE]}}),
            user({"type": "document", "source": {"type": "content", "content": [TEXT]}}),
        ),
        (
            assistant({"type": "web_fetch_tool_result", "content": {"type": "web_fetch_result", "content": DOCUMENT}}),
            assistant(
                {
                    "type": "web_fetch_tool_result",
                    "content": {
                        "type": "web_fetch_result",
                        "content": DOCUMENT | {"source": {"type": "text", "media_type": "text/plain", "data": NOTE}},
                    },
                }
            ),
        ),
        (
            {"type": "custom_tool_call_output", "call_id": "c", "output": [INPUT_IMAGE]},
            {"type": "custom_tool_call_output", "call_id": "c", "output": [{"type": "input_text", "text": NOTE}]},
        ),
        (
            {"type": "function_result", "call_id": "c", "result": [{"type": "image", "data": "PIXELS"}]},
            {"type": "function_result", "call_id": "c", "result": [TEXT], "is_error": True},
        ),
        (
            user({"toolResult": {"toolUseId": "t", "content": [CONVERSE_PDF], "status": "success"}}),
            user({"toolResult": {"toolUseId": "t", "content": [{"text": NOTE}], "status": "error"}}),
        ),
        (
            user({"toolResult": {"toolUseId": "t", "content": [CONVERSE_PDF]}}),
            user({"toolResult": {"toolUseId": "t", "content": [{"text": NOTE}]}}),
        ),
        (
            {
                "parts": [
                    {"functionResponse": {"id": "c", "response": {"a": {"$ref": "a.png"}}, "parts": [GEMINI_IMAGE]}}
                ]
            },
            {"parts": [{"functionResponse": {"id": "c", "response": {"a": NOTE, "error": NOTE}}}]},
        ),
        (
            {"parts": [{"function_response": {"name": "f", "parts": [GEMINI_PDF]}}]},
            {"parts": [{"function_response": {"name": "f", "response": {"error": NOTE}}}]},
        ),
        ({"role": "user", "content": "Look", "images": ["PIXELS"]}, {"role": "user", "content": f"Look\n\n{NOTE}"}),
    ],
)
def test_what_holds_the_media_stays_valid(before, after):
    assert strip_media([before], placeholder=NOTE) == ([after], 1)


def test_a_result_that_still_holds_media_is_not_marked_since_claude_would_refuse_it():
    assert stripped(user(result(IMAGE, DOCUMENT)), modalities="document") == [user(result(IMAGE, TEXT))]


def test_a_screenshot_and_its_call_become_a_function_call_and_its_text():
    reasoning, call = {"type": "reasoning", "id": "rs_1"}, {"type": "computer_call", "call_id": "c", "action": {"x": 1}}
    output = {
        "type": "computer_call_output",
        "call_id": "c",
        "output": {"type": "computer_screenshot", "image_url": PNG},
    }
    assert stripped(reasoning, call, output) == [
        {"type": "function_call", "call_id": "c", "name": "computer", "arguments": '{"x": 1}'},
        {"type": "function_call_output", "call_id": "c", "output": [{"type": "input_text", "text": NOTE}]},
    ]
    assert strip_media([output]) == ([output], 0)  # its call is on the server, out of reach


def test_only_thinking_after_the_first_edit_goes_and_no_message_is_left_empty():
    history = [
        assistant(THINKING, TEXT),
        user(IMAGE),
        assistant(THINKING, {"type": "redacted_thinking", "data": "x"}, TEXT),
        assistant(THINKING),
        assistant({"reasoningContent": {"reasoningText": {"signature": "s"}}}),
        assistant(TEXT) | {"thinking_blocks": [THINKING]},
    ]
    assert stripped(*history) == [
        history[0],
        user(TEXT),
        assistant(TEXT),
        assistant({"type": "text", "text": "[Thinking removed]"}),
        assistant({"text": "[Thinking removed]"}),
        assistant(TEXT),
    ]
    assert stripped(*history, keep_thinking=True)[2:] == history[2:]


def test_citations_of_documents_go_with_the_document():
    answer = assistant(TEXT | {"citations": [{"type": "page_location", "document_index": 0}]})
    assert stripped(user(DOCUMENT), answer)[1] == assistant(TEXT)
    assert stripped(user(IMAGE, DOCUMENT), answer, modalities=["image"])[1] == answer


def test_an_sdks_objects_are_read_and_come_back_untouched_where_they_can():
    class SdkObject:
        def __init__(self, fields):
            self.model_dump = lambda exclude_none: fields

    text = SdkObject(TEXT)
    history = [SdkObject({"role": "user", "parts": [GEMINI_IMAGE]}), assistant(SdkObject(THINKING), text)]
    assert stripped(*history) == [{"role": "user", "parts": [{"text": NOTE}]}, assistant(text)]


def test_the_placeholder_names_the_file_and_tells_the_model_not_to_read_it_again():
    (message,), _ = strip_media([user(DOCUMENT | {"title": "q3\n.pdf"})])
    assert message["content"][0]["text"].startswith('[Document "q3\\n.pdf" removed')
    assert "Do not read or attach this file again" in message["content"][0]["text"]


def test_mistakes_are_named():
    with pytest.raises(UsageError, match="unknown modality 'images'"):
        strip_media([], modalities=["images"])
    with pytest.raises(UsageError, match="list of messages, not a dict"):
        strip_media({"messages": []})


def anthropic_turn(call_id, media):
    blocks = [{"image": IMAGE, "pdf": DOCUMENT}[modality] for modality in media]
    return [assistant(THINKING, {"type": "tool_use", "id": call_id}), user(result(*blocks) | {"tool_use_id": call_id})]


def chat_turn(call_id, media):
    blocks = {"image": {"type": "image_url", "image_url": {"url": PNG}}, "pdf": {"type": "file", "file_data": PDF}}
    call = {"role": "assistant", "tool_calls": [{"id": call_id}]}
    return [call, {"role": "tool", "tool_call_id": call_id, "content": "ok"}, user(TEXT, *map(blocks.get, media))]


def responses_turn(call_id, media):
    output = [{"image": INPUT_IMAGE, "pdf": INPUT_FILE}[modality] for modality in media]
    return [{"type": "function_call", "call_id": call_id}, {"call_id": call_id, "output": output}]


def gemini_turn(call_id, media):
    parts = [{"image": GEMINI_IMAGE, "pdf": GEMINI_PDF}[modality] for modality in media]
    response = {"functionResponse": {"id": call_id, "response": {}, "parts": parts[1:]}}
    return [{"role": "model", "parts": [{"functionCall": {"id": call_id}}]}, {"parts": [response, *parts[:1]]}]


def converse_turn(call_id, media):
    content = [{"image": CONVERSE_IMAGE, "pdf": CONVERSE_PDF}[modality] for modality in media]
    call = assistant({"reasoningContent": {}}, {"toolUse": {"toolUseId": call_id}})
    return [call, user({"toolResult": {"toolUseId": call_id, "content": content}})]


@pytest.mark.parametrize("turn", [anthropic_turn, chat_turn, responses_turn, gemini_turn, converse_turn])
def test_any_history_loses_exactly_the_named_media_and_keeps_its_calls_paired(turn):
    rng = random.Random(5)
    for _ in range(200):
        media = [rng.choices(["image", "pdf"], k=rng.randrange(4)) for _ in range(rng.randrange(6))]
        history = [message for n, files in enumerate(media) for message in turn(f"call-{n}", files)]
        modalities, original = rng.sample(["image", "pdf"], rng.randint(1, 2)), copy.deepcopy(history)

        messages, count = strip_media(history, modalities=modalities)

        before, after = json.dumps(original), json.dumps(messages)
        payloads = {"image": "PIXELS", "pdf": "PAGES"}
        assert history == original
        assert count == sum(before.count(payloads[modality]) for modality in modalities)
        assert all(
            after.count(data) == (0 if name in modalities else before.count(data)) for name, data in payloads.items()
        )
        assert all(after.count(f'"call-{n}"') == 2 for n in range(len(media)))
        assert len(messages) == len(history)
        assert strip_media(messages, modalities=modalities) == (messages, 0)
