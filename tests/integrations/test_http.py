"""The clients by themselves, with a transport that reaches no network."""

import asyncio
import json
import logging

import httpx2
import pytest

from prespawn import Guard, UsageError
from prespawn.integrations.http import AsyncClient, Client
from tests.builtin.convert import inbox
from tests.integrations.api import CLAUDE, CUT_PDF, PDF, PNG, encoded

URL = "http://api.test"
REFUSAL = {"error": {"message": "Could not process image"}}


def block(kind, media_type, data):
    return {"type": kind, "source": {"type": "base64", "media_type": media_type, "data": encoded(data)}}


def body_with(*blocks, model=CLAUDE):
    """In a layout that no encoder would choose."""
    return json.dumps({"model": model, "messages": [{"role": "user", "content": blocks}]}, indent=3).encode()


FIT, UNFIT = body_with(block("image", "image/png", PNG)), body_with(block("document", "application/pdf", CUT_PDF))


@pytest.fixture
def guard(project):
    with Guard() as guard:
        yield guard


@pytest.fixture(params=["sync", "async"])
def post(request, guard):
    """Returns the response, and the requests that went out for it."""

    def post(body, path="/v1/messages", status=200, reply=None, url=URL, **keywords):
        sent = []

        def answer(request):
            sent.append(request)
            return httpx2.Response(status, json=reply)

        transport = httpx2.MockTransport(answer)
        if request.param == "sync":
            return Client(guard, transport=transport).post(url + path, content=body, **keywords), sent
        return asyncio.run(AsyncClient(guard, transport=transport).post(url + path, content=body, **keywords)), sent

    return post


@pytest.mark.parametrize("body", [FIT, b"not JSON"], ids=["fit", "not JSON"])
def test_a_body_that_needs_no_edit_goes_out_byte_for_byte(post, body):
    _, (sent,) = post(body)
    assert sent.content == body


def test_an_edited_request_keeps_its_headers_and_timeout(post):
    _, (sent,) = post(UNFIT, "/v1/messages?beta=true", headers={"x-api-key": "dummy"}, timeout=7)
    assert b"pdf-truncated" in sent.content
    assert sent.headers.get_list("content-length") == [str(len(sent.content))]
    assert (sent.headers["x-api-key"], sent.url.query, sent.extensions["timeout"]["read"]) == ("dummy", b"beta=true", 7)


def test_a_body_in_chunks_is_screened(guard):
    echo = httpx2.MockTransport(lambda request: httpx2.Response(200, content=request.content))
    response = Client(guard, transport=echo).post(f"{URL}/v1/messages", content=iter([UNFIT[:50], UNFIT[50:]]))
    assert "pdf-truncated" in response.text and "transfer-encoding" not in response.request.headers


def test_only_conversations_are_edited(post):
    guarded = [
        "/gateway/v1/messages/count_tokens",
        "/openai/deployments/mine/chat/completions?api-version=1",
        "/v1/responses/compact",
        f"/v1/projects/p/locations/l/publishers/anthropic/models/{CLAUDE}@20250929:streamRawPredict",
        "/v1/projects/p/locations/l/endpoints/123:generateContent",
        "/v1beta/tunedModels/mine:generateContent",
        "/v1beta/cachedContents",
        "/model/us.anthropic.claude-sonnet-4-5-20250929-v1:0/invoke",
    ]
    others = ["/v1/files", "/v1/embeddings", "/v1/messages/batches", "/v1beta/models/m:batchGenerateContent"]
    assert [path for path in guarded + others if post(UNFIT, path)[1][0].content != UNFIT] == guarded


def test_a_signed_body_is_left_alone(post):
    _, (sent,) = post(UNFIT, headers={"authorization": "AWS4-HMAC-SHA256 Credential=dummy"})
    assert sent.content == UNFIT


def test_media_is_judged_against_each_requests_own_model(post):
    image = block("image", "image/png", PNG)
    assert b"takes no images" in post(body_with(image, model="deepseek-chat"))[1][0].content
    assert post(FIT)[1][0].content == FIT


def test_a_second_refusal_is_passed_on(post):
    response, sent = post(FIT, status=400, reply=REFUSAL)
    assert (response.status_code, response.json(), len(sent)) == (400, REFUSAL, 2)


@pytest.mark.parametrize("status", [400, 401, 404, 429, 500, 529])
def test_other_errors_pass_through_once(post, status):
    response, sent = post(FIT, status=status, reply={"error": {"message": "No."}})
    assert (response.status_code, response.json(), len(sent)) == (status, {"error": {"message": "No."}}, 1)


def test_no_key_or_body_is_logged(post, caplog):
    caplog.set_level(logging.DEBUG, "prespawn")
    body = body_with({"type": "text", "text": "Between us."}, block("image", "image/png", PNG))
    post(body, status=400, reply=REFUSAL, headers={"x-api-key": "dummy-key"})
    assert "input-dropped" in caplog.text
    assert not any(private in caplog.text for private in ("dummy-key", "Between us.", encoded(PNG)[:20]))


def test_a_guard_that_was_not_entered_sends_nothing(project):
    with pytest.raises(UsageError, match="has not been entered"):
        Client(Guard(), transport=httpx2.MockTransport(pytest.fail)).post(f"{URL}/v1/messages", content=FIT)


def test_a_refusal_that_leads_to_no_edit_is_sent_once(post, monkeypatch):
    monkeypatch.setattr(Guard, "note_refusal", lambda *arguments, **keywords: True)
    response, sent = post(FIT, status=400, reply=REFUSAL)
    assert (response.status_code, len(sent)) == (400, 1)


def test_requests_at_the_same_time_each_recover(guard):
    async def answer(request):
        await asyncio.sleep(0)
        has_image = encoded(PNG).encode() in request.content
        return httpx2.Response(400, json=REFUSAL) if has_image else httpx2.Response(200, content=request.content)

    async def post_many():
        client = AsyncClient(guard, transport=httpx2.MockTransport(answer))
        return await asyncio.gather(*(client.post(f"{URL}/v1/messages", content=FIT) for _ in range(8)))

    responses = asyncio.run(post_many())
    assert [response.status_code for response in responses] == [200] * 8
    assert len({response.content for response in responses}) == 1


def test_images_past_the_tasks_count_are_not_sent(project):
    transport = httpx2.MockTransport(lambda request: httpx2.Response(200, content=request.content))
    with Guard({"limits": {"image_count": 2}}) as guard, Client(guard, transport=transport) as client:
        sent = client.post(URL + "/v1/messages", content=body_with(*[block("image", "image/png", PNG)] * 3)).json()
    assert [part["type"] for part in sent["messages"][0]["content"]] == ["image", "image", "text"]


@pytest.mark.parametrize(
    ("model", "media", "takes_it", "does_not"),
    [
        ("qwen/qwen3.5-27b", ("document", "application/pdf", PDF), "openrouter.ai", "api.groq.com"),
        ("gpt-4", ("image", "image/png", PNG), "mine.openai.azure.com", "api.openai.com"),
        (CLAUDE, ("image", "image/png", PNG + bytes(4_800_000)), "api.anthropic.com", "bedrock-mantle.eu.api.aws"),
    ],
    ids=["OpenRouter", "Azure", "Bedrock"],
)
@pytest.mark.parametrize("is_the_tasks", [False, True])
def test_the_host_tells_the_provider(project, model, media, takes_it, does_not, is_the_tasks):
    echo = httpx2.MockTransport(lambda request: httpx2.Response(200, content=request.content))
    body = body_with(block(*media), model=model)
    with Guard(model=model if is_the_tasks else None) as guard, Client(guard, transport=echo) as client:
        sent = [client.post(f"https://{host}/v1/messages", content=body).content for host in (takes_it, does_not) * 2]
    assert [each == body for each in sent] == [True, False] * 2


def test_what_a_refusal_teaches_holds_at_its_own_host_and_keeps_no_password(project, post):
    refusal = {"error": {"message": "mine is not a multimodal model"}}
    body = body_with(block("image", "image/png", PNG), model="mine")
    post(body, url="http://me:hunter2@one.test", status=400, reply=refusal)
    with Guard() as guard:
        assert guard.screen(body, base_url="http://one.test") != body
        assert guard.screen(body, base_url="http://two.test") == body
    assert "hunter2" not in project.cli("models", "show", "mine").stdout


def test_a_continued_thread_keeps_the_result_of_a_call_that_the_provider_holds(post):
    result = {"type": "tool_result", "tool_use_id": "earlier", "content": "42"}
    body = json.loads(body_with(result, {"type": "text", "text": ""}))
    body["thread"] = {"type": "continue", "previous_message_id": "msg_1"}
    reply = {"error": {"message": "messages: text content blocks must be non-empty"}}
    _, (_, resent) = post(json.dumps(body), status=400, reply=reply)
    assert json.loads(resent.content)["messages"][0]["content"] == [result]


def input_image(data, media_type="image/png"):
    return {"type": "input_image", "image_url": f"data:{media_type};base64,{encoded(data)}"}


def test_the_variables_of_a_saved_prompt_are_screened(post):
    variables = {"name": "Ada", "good": input_image(PNG), "cut": input_image(PNG[:60])}
    variables["fax"] = input_image(inbox.tiff(2), "image/tiff")
    body = {"model": "gpt-5.5", "prompt": {"id": "p", "variables": variables}, "input": "Look."}
    sent = json.loads(post(json.dumps(body), "/v1/responses")[1][0].content)
    kept = sent["prompt"]["variables"]
    assert (kept["name"], kept["good"]) == ("Ada", variables["good"])
    assert "withheld" in kept["cut"]["text"] and "converted" in kept["fax"]["text"]
    copies, own = sent["input"]
    assert [part["type"] for part in copies["content"]] == ["input_image"] * 2
    assert own == {"role": "user", "content": "Look."}


@pytest.mark.parametrize("is_listed", [False, True])
def test_the_copies_of_a_bare_block_stand_in_its_place(post, is_listed):
    fax = {"type": "image", "mime_type": "image/tiff", "data": encoded(inbox.tiff(2))}
    body = {"model": "gpt-5.5", "input": [fax] if is_listed else fax}
    sent = json.loads(post(json.dumps(body), "/v1beta/interactions")[1][0].content)
    assert [part["type"] for part in sent["input"]] == ["text", "image", "image"]
