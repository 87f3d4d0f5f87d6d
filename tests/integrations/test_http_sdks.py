"""The clients inside the providers' own SDKs: four formats, sync and async, streamed or not."""

import asyncio
import itertools
from typing import NamedTuple

import pytest

from tests.agents.stage import IMAGE_BYTES, PDF_BYTES, PDF_TEXT, refusal
from tests.integrations.api import CLAUDE, CUT_PDF, GEMINI, GPT, PDF, PNG, REFUSES_IMAGES, encoded, needs
from tests.integrations.scenarios import codes_of, task
from tests.project import FIXTURES

needs("anthropic", "openai", "google")

import anthropic
import httpx2
import openai
from google import genai

from prespawn import Guard, NotReady
from prespawn.integrations.http import AsyncClient, Client

IMAGE, DOCUMENT, BROKEN = ("image/png", PNG), ("application/pdf", PDF), ("application/pdf", CUT_PDF)


def data_url(media_type, data):
    return f"data:{media_type};base64,{encoded(data)}"


class Messages:
    model = CLAUDE
    unanswered = ({"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "ls", "input": {}}]},)
    complaint = "messages.1: `tool_use` ids were found without `tool_result` blocks immediately after: a"

    def message(self, files):
        return {"role": "user", "content": [{"type": "text", "text": "Look."}, *itertools.starmap(self.block, files)]}

    def block(self, media_type, data):
        source = {"type": "base64", "media_type": media_type, "data": encoded(data)}
        return {"type": "image" if "image" in media_type else "document", "source": source}

    def send(self, history, way, client):
        sdk = (anthropic.AsyncAnthropic if way.is_async else anthropic.Anthropic)(http_client=client)
        return sdk.messages.create(model=self.model, max_tokens=99, messages=history, stream=way.streams)


class Chat(Messages):
    model = GPT
    unanswered = (
        {
            "role": "assistant",
            "tool_calls": [{"id": "a", "type": "function", "function": {"name": "ls", "arguments": "{}"}}],
        },
    )
    complaint = "An assistant message with 'tool_calls' must be followed by tool messages responding to each id."

    def block(self, media_type, data):
        if "image" in media_type:
            return {"type": "image_url", "image_url": {"url": data_url(media_type, data)}}
        return {"type": "file", "file": {"filename": "a.pdf", "file_data": data_url(media_type, data)}}

    def send(self, history, way, client):
        sdk = (openai.AsyncOpenAI if way.is_async else openai.OpenAI)(http_client=client)
        return sdk.chat.completions.create(model=self.model, messages=history, stream=way.streams)


class Responses:
    model = GPT
    unanswered = ({"type": "function_call", "call_id": "a", "name": "ls", "arguments": "{}"},)
    complaint = "No tool output found for function call a."

    def message(self, files):
        text = {"type": "input_text", "text": "Look."}
        return {"role": "user", "content": [text, *itertools.starmap(self.block, files)]}

    def block(self, media_type, data):
        if "image" in media_type:
            return {"type": "input_image", "image_url": data_url(media_type, data)}
        return {"type": "input_file", "filename": "a.pdf", "file_data": data_url(media_type, data)}

    def send(self, history, way, client):
        sdk = (openai.AsyncOpenAI if way.is_async else openai.OpenAI)(http_client=client)
        return sdk.responses.create(model=self.model, input=history, stream=way.streams)


class Gemini:
    model = GEMINI
    unanswered = ({"role": "model", "parts": [{"function_call": {"name": "ls", "args": {}}}]},)
    complaint = (
        "Please ensure that the number of function response parts is equal to the number of function call parts."
    )

    def message(self, files):
        parts = [{"inline_data": {"mime_type": media_type, "data": data}} for media_type, data in files]
        return {"role": "user", "parts": [{"text": "Look."}, *parts]}

    def send(self, history, way, client):
        options = genai.types.HttpOptions(**{"httpx_async_client" if way.is_async else "httpx_client": client})
        self.sdk = genai.Client(http_options=options)  # it closes when it is collected
        models = self.sdk.aio.models if way.is_async else self.sdk.models
        generate = models.generate_content_stream if way.streams else models.generate_content
        return generate(model=self.model, contents=history)


class Way(NamedTuple):
    is_async: bool = False
    streams: bool = False


WAYS = {"sync": Way(), "sync stream": Way(streams=True), "async": Way(True), "async stream": Way(True, True)}
each_format = pytest.mark.parametrize(
    "sdk", [Messages(), Chat(), Responses(), Gemini()], ids=lambda sdk: type(sdk).__name__
)
each_way = pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)


def ask(sdk, history, guard=None, way=WAYS["sync"]):
    """The whole answer, as text."""

    async def ask_with_asyncio():
        answer = await sdk.send(history, way, guard and AsyncClient(guard))
        return [event async for event in answer] if way.streams else answer

    if way.is_async:
        return str(asyncio.run(ask_with_asyncio()))
    answer = sdk.send(history, way, guard and Client(guard))
    return str(list(answer) if way.streams else answer)


@each_format
@each_way
def test_a_broken_pdf_is_replaced_in_the_same_words_each_time(api, sdk, way):
    history = [sdk.message([BROKEN, IMAGE])]
    ask(sdk, history, way=way)
    with Guard(task()) as guard:
        assert "'ok'" in ask(sdk, history, guard, way)
        ask(sdk, history, guard, way)
    control, first, second = api.requests
    assert PDF_BYTES.search(control)
    assert not PDF_BYTES.search(first) and IMAGE_BYTES.search(first) and "pdf-truncated" in first
    assert first == second
    assert codes_of(guard) == ["input-dropped"]


@each_format
@each_way
def test_a_refused_image_costs_one_refusal(api, sdk, way):
    history = [sdk.message([IMAGE, DOCUMENT])]
    api.play(rules=[REFUSES_IMAGES])
    with pytest.raises(Exception, match="Could not process image"):
        ask(sdk, history, way=way)
    with Guard(task()) as guard:
        assert "'ok'" in ask(sdk, history, guard, way)
        assert "'ok'" in ask(sdk, [*history, sdk.message([])], guard, way)
    assert [bool(IMAGE_BYTES.search(request)) for request in api.requests] == [True, True, False, False]
    assert PDF_BYTES.search(api.last)


@each_format
def test_fit_media_goes_out_as_the_sdk_wrote_it(api, sdk):
    history = [sdk.message([IMAGE, DOCUMENT])]
    ask(sdk, history)
    with Guard(task()) as guard:
        ask(sdk, history, guard)
    assert api.bodies[0] == api.bodies[1]


@each_format
def test_a_models_lack_of_images_is_remembered(api, sdk):
    other_image = ("image/jpeg", (FIXTURES / "files/good.jpg").read_bytes())
    api.play(rules=[refusal("image/", 400, "invalid_request_error", "This model does not support image input.")])
    with Guard(task()) as guard:
        ask(sdk, [sdk.message([IMAGE])], guard)
        ask(sdk, [sdk.message([other_image])], guard)
    assert ["image/" in request for request in api.requests] == [True, False, False]


@each_format
def test_a_call_with_no_result_is_repaired_once(api, sdk):
    history = [sdk.message([]), *sdk.unanswered, sdk.message([])]
    has_no_result = '^(?!.*(tool_result|"tool"|function_call_output|functionResponse))'
    api.play(rules=[refusal(has_no_result, 400, "invalid_request_error", sdk.complaint)])
    with pytest.raises(Exception, match="400"):
        ask(sdk, history)
    with Guard(task()) as guard:
        assert "'ok'" in ask(sdk, history, guard)
        assert "'ok'" in ask(sdk, history, guard)
    control, refused, repaired, next_time = api.requests
    assert control == refused != repaired == next_time


@each_format
def test_a_complaint_about_a_sound_history_is_sent_once(api, sdk):
    api.play(rules=[refusal(".", 400, "invalid_request_error", sdk.complaint)])
    with pytest.raises(Exception, match="400"), Guard(task()) as guard:
        ask(sdk, [sdk.message([IMAGE])], guard)
    assert len(api.requests) == 1
    assert guard.record.failure_class == "api-error-4xx-other"


@each_format
@pytest.mark.parametrize("way", [WAYS["sync"], WAYS["async stream"]], ids=["sync", "async stream"])
def test_a_drop_that_is_raised_to_block_sends_nothing(api, sdk, way):
    with pytest.raises(NotReady, match="pdf-truncated"), Guard(task(severity={"input-dropped": "block"})) as guard:
        ask(sdk, [sdk.message([BROKEN])], guard, way)
    assert api.requests == []
    assert guard.record.status == "blocked_on_input"


@each_format
def test_an_image_is_converted_if_the_task_says_so(api, sdk):
    with Guard(task(convert=True, limits={"image_formats": ["png"]})) as guard:
        ask(sdk, [sdk.message([("image/tiff", (FIXTURES / "files/good.tiff").read_bytes())])], guard)
    assert IMAGE_BYTES.search(api.last) and "image/tiff" not in api.last
    assert codes_of(guard) == ["input-converted"]


@each_format
def test_a_model_that_takes_no_pdfs_gets_the_text(api, sdk):
    with Guard(task(), model=sdk.model, model_input="text") as guard:
        ask(sdk, [sdk.message([DOCUMENT])], guard)
    assert PDF_TEXT in api.last and not PDF_BYTES.search(api.last)


@each_format
def test_proxy_variables_hold(api, sdk, monkeypatch):
    """A proxy is asked for the whole URL, and a server only for its path."""
    monkeypatch.setenv("HTTP_PROXY", api.url)
    with Guard(task()) as guard:
        ask(sdk, [sdk.message([BROKEN])], guard)
    assert api.paths[0].startswith(api.url)


@pytest.mark.parametrize("sdk", [anthropic.Anthropic, openai.OpenAI])
def test_the_sdks_timeouts_hold(api, sdk):
    client = Client(Guard())
    assert sdk(http_client=client).timeout == sdk().timeout
    assert sdk(http_client=client, timeout=3).timeout == 3


@pytest.mark.parametrize("sdk", [Messages(), Chat()], ids=["anthropic", "openai"])
def test_the_sdks_retries_hold(api, sdk):
    api.play(rules=[refusal(".", 500, "api_error", "Internal server error")])
    with pytest.raises(Exception, match="500"), Guard(task()) as guard:
        ask(sdk, [sdk.message([IMAGE, BROKEN])], guard)
    assert len(api.requests) == 1 + anthropic.DEFAULT_MAX_RETRIES
    assert len(set(api.requests)) == 1


def google_sdk(client):
    return genai.Client(api_key="dummy", http_options=genai.types.HttpOptions(httpx_client=client))


def openai_sdk(client):
    return openai.OpenAI(api_key="dummy", http_client=client)


ITEMS, CONTENTS = [Responses().message([BROKEN])], [Gemini().message([BROKEN])]
BLOCK = {"type": "document", "mime_type": "application/pdf", "data": encoded(CUT_PDF)}
OTHER_ENDPOINTS = {
    "conversation": (openai_sdk, lambda sdk: sdk.conversations.create(items=ITEMS)),
    "items": (openai_sdk, lambda sdk: sdk.conversations.items.create("conv_1", items=ITEMS)),
    "interaction": (google_sdk, lambda sdk: sdk.interactions.create(model=GEMINI, input=[BLOCK])),
    "cache": (google_sdk, lambda sdk: sdk.caches.create(model=GEMINI, config={"contents": CONTENTS})),
    "tuned": (google_sdk, lambda sdk: sdk.models.generate_content(model="tunedModels/mine", contents=CONTENTS)),
}


@pytest.mark.parametrize(("connect", "send"), OTHER_ENDPOINTS.values(), ids=OTHER_ENDPOINTS)
def test_other_endpoints_that_take_media_are_screened(project, connect, send):
    sent = []

    def answer(request):
        sent.append(request.content.decode())
        return httpx2.Response(200, json={"id": "1", "status": "completed"})

    with Guard() as guard:
        send(connect(Client(guard, transport=httpx2.MockTransport(answer))))
    assert "pdf-truncated" in sent[0] and not PDF_BYTES.search(sent[0])
