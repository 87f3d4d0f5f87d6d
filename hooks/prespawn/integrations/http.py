"""HTTP clients that guard each request to a model: `Anthropic(http_client=Client(guard))`.

They override `send` rather than bring a transport, because a client that is given a transport ignores proxy variables.
"""

import asyncio
import re
import sys
from typing import Any

from prespawn import Guard, NotReady, UsageError

try:
    import httpx2
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(f"{error}: run `pip install --upgrade httpx2`", name=error.name) from error

# The settings that the providers' SDKs give their own clients. httpx's five seconds would cut most answers short.
_DEFAULTS: dict[str, Any] = {
    "timeout": httpx2.Timeout(600, connect=5),
    "limits": httpx2.Limits(max_connections=1000, max_keepalive_connections=100),
    "follow_redirects": True,
}
# How the path of a request that holds a conversation ends.
_CONVERSATION = re.compile(
    r"""(?: /messages (?:/count_tokens)?
          | /chat/completions
          | /responses (?:/input_tokens | /compact)?
          | /conversations (?:/[^/]+/items)?
          | /interactions
          | /cachedContents
          | : (?:(?:stream)? (?:GenerateContent|RawPredict) | countTokens)
          | /model/.+/invoke (?:-with-response-stream)?
        ) /?$""",
    re.VERBOSE | re.IGNORECASE,
)
# Google and Bedrock name the model in the path, and the others in the body. A tuned model has only a number.
_MODEL_IN_PATH = re.compile(r"/models/([^:]+):|/model/(.+)/invoke")
# OpenRouter refuses an image with 404, and llama.cpp with 500. The body of any other error is left for the SDK to read.
_REFUSALS = (400, 404, 413, 415, 422, 500)
# These SDKs let their own errors through. They would retry any other, and then report it as a failed connection.
_SDK_ERRORS = {"anthropic": "AnthropicError", "openai": "OpenAIError"}


class Client(httpx2.Client):
    """Screens the media in each request to a model, and sends a refused request once more if it can be repaired.

    It takes the keywords of `httpx2.Client`. Sending raises NotReady if the task has raised `input-dropped` to `block`.
    """

    def __init__(self, guard: Guard, **keywords: Any) -> None:
        super().__init__(**_DEFAULTS | keywords)
        self._guard = guard

    def send(self, request: httpx2.Request, **keywords: Any) -> httpx2.Response:
        if not _is_guarded(request):
            return super().send(request, **keywords)
        request.read()
        sent = _screened(request, self._guard)
        response = super().send(sent, **keywords)
        if response.status_code not in _REFUSALS:
            return response
        response.read()
        repaired = _repaired(request, sent, response, self._guard)
        return super().send(repaired, **keywords) if repaired else response


class AsyncClient(httpx2.AsyncClient):
    """`Client` for asyncio. It never blocks the event loop."""

    def __init__(self, guard: Guard, **keywords: Any) -> None:
        super().__init__(**_DEFAULTS | keywords)
        self._guard = guard

    async def send(self, request: httpx2.Request, **keywords: Any) -> httpx2.Response:
        if not _is_guarded(request):
            return await super().send(request, **keywords)
        await request.aread()
        sent = await asyncio.to_thread(_screened, request, self._guard)
        response = await super().send(sent, **keywords)
        if response.status_code not in _REFUSALS:
            return response
        await response.aread()
        repaired = await asyncio.to_thread(_repaired, request, sent, response, self._guard)
        return await super().send(repaired, **keywords) if repaired else response


def _is_guarded(request: httpx2.Request) -> bool:
    """AWS signs the body before it gets here, so an edit would turn a request into a 403."""
    is_signed = request.headers.get("authorization", "").startswith("AWS4-")
    return request.method == "POST" and not is_signed and _CONVERSATION.search(request.url.path) is not None


def _destination(request: httpx2.Request) -> dict[str, Any]:
    """The keywords that tell a Guard where the request goes. The address has no path, password or query."""
    found = _MODEL_IN_PATH.search(request.url.path)
    model = (found[1] or found[2]) if found else None
    return {"model": model, "base_url": f"{request.url.scheme}://{request.url.netloc.decode()}"}


def _screened(request: httpx2.Request, guard: Guard) -> httpx2.Request:
    try:
        body = guard.screen(request.content, **_destination(request))
    except (NotReady, UsageError) as error:
        raise _as_sdk_error(error) from None
    if body is request.content:
        return request
    headers = request.headers.copy()
    for stale in ("content-length", "transfer-encoding"):
        headers.pop(stale, None)
    return httpx2.Request(request.method, request.url, headers=headers, content=body, extensions=request.extensions)


def _repaired(
    request: httpx2.Request, sent: httpx2.Request, response: httpx2.Response, guard: Guard
) -> httpx2.Request | None:
    """The request to send in place of the one that was refused, if there is a different one."""
    if not guard.note_refusal(sent.content, response.status_code, response.text, **_destination(request)):
        return None
    repaired = _screened(request, guard)
    return None if repaired.content == sent.content else repaired


def _as_sdk_error(error: Exception) -> Exception:
    """A copy of the error whose class also derives from the base error of each SDK that is loaded."""
    bases = [type(error)]
    for sdk, name in _SDK_ERRORS.items():
        if hasattr(sys.modules.get(sdk), name):
            bases.append(getattr(sys.modules[sdk], name))
    combined: type[Exception] = type(type(error).__name__, tuple(bases), {"__module__": "prespawn"})
    return combined(*error.args)
