import json
import textwrap

import pytest

from prespawn import ApiError, Signature
from prespawn.core.failures import CLASSES
from prespawn_builtin.failures import signatures

# The identifying phrases of providers' errors, and rewordings of them. Model-labelled.
WORDINGS = {
    "400-document": [
        (400, "Could not process PDF"),
        (500, "Could not process PDF"),
        (400, "The document has no pages"),
        (400, "The document source bytes could not be parsed"),
        (400, "This model doesn't support documents"),
        (400, "Unsupported MIME type: application/msword"),
        (400, "unknown variant `file`, expected `text`"),
        (400, "the attached PDF is encrypted"),
        (400, "image.source.bytes: The PDF specified was not valid"),
        (404, "No endpoints found that support file input"),
        (400, "referenced files are too large"),
        (400, "The file is too large"),
        (400, "attachment could not be decoded"),
        (400, "无法读取文件"),
        (400, "Unsupported media type for audio"),
        (400, "mime_type: video/mp4 is not supported in function_response.parts"),
        (500, "audio input is not supported: you may need to provide the mmproj"),
        (400, "unknown variant `input_audio`, expected `text`"),
        (400, "The video is too long"),
        (400, "Too many pages: 300"),
        (400, "Only PDF files can be sent"),
        (400, "Unsupported MIME type: text/x-python"),
    ],
    "400-image": [
        (400, "Could not process image"),
        (400, "image exceeds 5 MB maximum"),
        (400, "Unsupported image. Please try another one"),
        (400, "Image format image/png not supported"),
        (400, "Unsupported MIME type: image/svg+xml"),
        (400, "media exceeds size limit"),
        (400, "input size exceed limit 2048x2048"),
        (400, "This model supports up to 5 images"),
        (400, "图片解析失败"),
        (400, "too many images and documents"),
        (400, "Multimodal data is corrupted"),
        (400, "Only png and jpeg are accepted"),
        (None, "图像过多"),
        (400, "The image was declared as image/jpeg"),
        (400, "Please resize the image"),
        (400, "Prompt tokens (9000) exceeds the cap. For such inputs, downscale the image"),
        (400, "image URLs are not supported, use base64"),
        (400, "aspect ratio must be smaller than 200"),
        (400, "Only one image fits in a message"),
        (400, "webp is not accepted"),
        (500, "png: invalid checksum"),
        (400, "Image rejected: too large"),
    ],
    "unsupported-image": [
        (400, "glm-5 is not a multimodal model"),
        (404, "No endpoints found that support image input"),
        (500, "image input is not supported"),
        (400, "unknown variant `image_url`, expected `text`"),
        (400, "Image input modality is not enabled"),
        (400, "The model is not a VLM"),
        (400, "Vision model is not loaded"),
        (400, "this model can\N{RIGHT SINGLE QUOTATION MARK}t process images"),
        (400, "该模型不支持图片"),
        (400, "image_url sent to a text-only server"),
        (422, "no_vision_model"),
        (None, "requires multimodal endpoint"),
        (400, "Images can only be sent to vision models"),
        (400, "The model is not able to read images"),
        (400, "This model is unable to see pictures"),
        (400, "The model takes text input only"),
        (400, "Images cannot be used with this model"),
        (400, "Expected 'text' but got 'image_url'"),
    ],
    "context-length": [
        (400, "model max length exceeded, max length:8192"),
        (400, "prompt is too long: 210000 tokens > 200000 maximum"),
        (413, "Prompt is too long"),
        (500, "the request exceeds the available context size"),
        (400, "exceeded model token limit: 262144 (requested: 336148)"),
        (400, "Total tokens of image and text exceed max message tokens"),
        (400, "maximum prompt length is 131072"),
        (None, "model_context_window_exceeded"),
        (422, "`inputs` must have less than 4096 tokens"),
        (400, "Token count 9000 is above the limit"),
        (400, "Sequence is too long"),
        (400, "9000 tokens, but the context size is 8192"),
        (None, "Context limited to 2048 tokens"),
        (400, "The request needs 9000 tokens, and the server has room for 8192"),
        (400, "n_ctx is 4096"),
        (400, "Please shorten your prompt"),
        (None, "Your messages exceed the limit of 8000 tokens"),
    ],
    "request-too-large": [
        (413, "<html>nginx</html>"),
        (400, "Request payload size exceeds the limit"),
        (400, "request size is over 4MB"),
        (429, "Rate limit reached on tokens per min (TPM): Limit 6,000, Requested 9,100"),
        (400, "Your request is 40MB, over the 32MB limit"),
    ],
    "429-rate-limit": [
        (429, "Rate limit reached on tokens per min (TPM): Limit 6000, Used 5000, Requested 4000"),
        (429, "You exceeded your current quota (RESOURCE_EXHAUSTED)"),
        (429, "Rate limit exceeded: free-models-per-day. Add 10 credits"),
        (None, "You've hit your usage limit. Purchase more credits or try again later"),
        (None, "Too many tokens per minute"),
        (400, "ServiceQuotaExceededException"),
        (400, "Detected high-frequency requests"),
        (None, "This key is limited to 40 calls / minute"),
        (403, "Too many parallel sessions"),
        (402, "Free quota used, resets at 10:00"),
        (403, "Quota used up, resets in 2h"),
        (402, "You have spent your 5-hour allowance"),
        (429, "No deployments available for selected model, try again in 60 seconds"),
        (429, "no comment"),
        (402, "Payment Required: rate limit exceeded"),
        (402, "Subscription quota reached. It refreshes in a rolling window"),
        (None, "You've reached your Sonnet 4.5 limit."),
        (403, "Rate exceeded"),
        (None, "Only one request at a time, please"),
        (None, "You are out of extra usage, resets 3pm"),
        (None, "Spending cap reached, resets 9pm"),
        (400, "The workspace usage limit is reached. You will regain access on 2030-07-01"),
        (429, "The monthly quota is used up. It will reset at 2030-08-29"),
        (429, "Free usage exceeded [retrying in 8h 13m]"),
        (429, "You have reached your weekly usage limit, or add extra usage"),
        (429, "Throttling.AllocationQuota: insufficient_quota"),
    ],
    "quota": [
        (429, "You exceeded your current quota, please check your plan"),
        (429, "exceeded its monthly spending cap (RESOURCE_EXHAUSTED)"),
        (429, "Quota exceeded for metric: free_tier_requests, limit: 0"),
        (400, "Budget has been exceeded"),
        (403, "You have run out of credits"),
        (429, "This key is limited to 1000 calls / month"),
        (None, "You have exceeded your request allowance"),
        (None, "organization_usage_limit_exceeded"),
        (403, "AllocationQuota.FreeTierOnly"),
        (429, "Your wallet is empty"),
        (None, "the limit of your current plan"),
        (403, "Add a credit card first"),
        (403, "exhausted all your credits"),
        (None, "Extra usage is required"),
        (403, "You need a Pro subscription"),
        (402, "no comment"),
        (500, "Payment Required"),
        (None, "Your usage limit is set to $0"),
        (400, "To go on, enable extra usage"),
        (429, "The limit was reached, so the service is paused"),
        (403, "This needs a paid plan"),
        (429, "You have run out of premium requests"),
        (403, "The allowance for this key is used up"),
        (429, "Plan limit reached. Upgrade for more"),
        (429, "Insufficient balance [retrying in 2s]"),
        (402, "Prompt tokens limit exceeded: 36163 > 29652"),
    ],
    "auth": [
        (400, "API key not valid"),
        (400, "This organization has been disabled"),
        (None, "Your refresh token has already been used"),
        (None, "you do not have access to this workspace"),
        (403, "Permission denied on models/x (or it may not exist)"),
        (403, "This login requires a quota project"),
        (500, "Could not refresh the token"),
        (None, "Your login has expired"),
        (401, "User not found"),
        (400, "Authorization header is badly formatted"),
        (None, "Failed to load models: access denied"),
        (400, "An API key must be provided"),
        (400, "Please accept the new terms"),
        (None, "Your session has expired"),
        (None, "User 4711 is suspended"),
        (None, "Failed to obtain an access token"),
    ],
    "model-not-found": [
        (404, "The model `gpt-4-vision-preview` has been deprecated"),
        (404, "model: claude-2"),
        (None, "model_is_deactivated"),
        (400, "acme/x is not a valid model ID"),
        (400, "The requested model is not supported."),
        (404, "The API deployment for this resource does not exist"),
        (400, "no endpoints available for this model"),
        (403, "This key is not allowed to use the model"),
        (403, "Model x is not included in your plan"),
        (400, "Failed to load model x"),
        (404, "Function 'a1': Not found for account"),
        (404, "This model is no longer free"),
        (400, "model x is not accessible via this endpoint"),
        (None, "The model foo-7b is not available on Example Cloud"),
        (400, "Requested model is unsupported"),
        (400, "Your plan does not include the model foo"),
        (400, "No provider serves the requested model"),
        (400, "Please select a valid model"),
    ],
    "5xx-transient": [
        (429, "The engine is currently overloaded"),
        (503, "upstream connect error: Connection refused"),
        (None, "Selected model is at capacity"),
        (None, "An internal error has occurred"),
        (None, "APIConnectionError: llama runner process has terminated"),
        (None, "The engine encountered an issue"),
        (None, "empty or malformed response"),
        (400, "DEGRADED function cannot be invoked"),
        (400, "disk storage creation failed"),
        (429, "All servers are saturated"),
        (None, "cuBLAS Error"),
        (None, "Unexpected line format in response"),
        (None, "All providers failed"),
        (None, "ended with an incomplete final response"),
        (None, "Failed to get response from the AI model"),
        (None, "server not responding"),
        (None, "provider ended the response early"),
        (520, "no comment"),
        (None, "Request failed"),
        (None, "The model is unable to handle this"),
        (None, "Model produced an invalid tool use"),
        (None, "The backend is unhealthy"),
        (None, "The worker threw an exception"),
        (None, "The stream held malformed JSON"),
        (None, "The request queue is full"),
    ],
    "network": [
        (None, "socket hang up"),
        (None, "Connection closed mid-response"),
        (500, "OpenAIException - Connection error"),
        (None, "Request timed out"),
        (None, "Response stalled mid-stream"),
        (None, "The connection was forcibly closed"),
        (None, "Upstream HTTP/2 stream failed"),
        (None, "Host is unreachable"),
        (None, "i/o timeout"),
        (None, "No connection could be made"),
        (None, "unexpected end of stream"),
        (None, "Check your internet connection"),
        (None, "stream was aborted"),
        (None, "The proxy closed the connection"),
        (None, "请求超时"),
        (None, "read ENETRESET"),
        (None, "net::ERR_NAME_NOT_RESOLVED"),
        (None, "No data received for 300 seconds"),
    ],
    "4xx-other": [
        (400, "max_tokens is too large: 32000"),
        (400, "max_tokens (10000) cannot exceed 8192. Please reduce the length of the output"),
        (400, "`max_tokens` must be greater than `thinking.budget_tokens`"),
        (400, "`temperature` is deprecated for this model"),
        (400, "llama3.2-vision does not support tools"),
        (400, "Tool names must be unique: view_image"),
        (400, "Invalid schema for function 'resize_image'"),
        (400, "InternalError.Algo.InvalidParameter: try again later"),
        (400, "invalid stop sequence, see the documentation at https://example.com/rate-limits"),
        (400, "messages[2].content must be a string"),
        (None, "messages.2.name: Extra inputs are not permitted"),
        (None, "roles must alternate"),
        (400, "a missing thought_signature may lead to degraded performance"),
        (400, "Invalid value: 'payment required'. Supported values are: 'auto'"),
        (404, "path /v1/models not found"),
        (400, "context only accepts an object"),
        (400, "Invalid arguments for tool write_file"),
        (400, "either input content or output modality must contain audio"),
        (400, "You must provide one message"),
        (501, "Not Implemented"),
        (505, "HTTP Version Not Supported"),
        (400, "5000 tokens of output is more than allowed"),
        (418, "no comment"),
        (400, "The request body is not valid JSON"),
        (400, 'Unknown name "aspectRatio"'),
        (400, "This model only supports text output"),
        (403, "The prompt contains words that are not allowed"),
        (503, "Last error: 400 Bad Request"),
        (400, "Image streaming is not supported"),
        (400, "name must be a string if it is given"),
        (400, "Streaming is not available on this model"),
        (None, "NotFoundError: no such route"),
        (None, "Prefill is not supported"),
    ],
}
CASES = [(f"api-error-{name}", *wording) for name, wordings in WORDINGS.items() for wording in wordings]


@pytest.mark.parametrize(("expected", "status", "wording"), CASES)
def test_wording_has_one_class_however_it_arrives(classify, expected, status, wording):
    body = json.dumps({"error": {"message": wording}})
    proxied = json.dumps({"error": json.dumps({"upstream": body})})
    line = f"API Error: {status} {body}" if status else f"API Error: {wording}"
    forms = {
        "event": classify(errors=(ApiError(message=wording, status=status),)),
        "nested JSON": classify(errors=(ApiError(message=proxied, status=status),)),
        "wrapped": classify("\n    ".join(textwrap.wrap(line, 33))),
        "cut at a column": classify("\r\n".join(line[start : start + 41] for start in range(0, len(line), 41))),
    }
    assert {form: failure and failure.failure_class for form, failure in forms.items()} == dict.fromkeys(
        forms, expected
    )


@pytest.mark.parametrize(
    ("media", "expected"),
    [({"image"}, "api-error-unsupported-image"), ({"pdf"}, "api-error-400-document"), (set(), "api-error-4xx-other")],
)
def test_refusal_that_names_nothing_is_about_the_media_that_was_sent(classify, media, expected):
    error = ApiError(message="messages[3].content must be a string", status=400)
    assert classify(errors=(error,), media=frozenset(media)).failure_class == expected


def test_ordinary_400_is_not_blamed_on_an_image_that_was_sent(classify):
    error = ApiError(message="temperature must be at most 1", status=400)
    assert classify(errors=(error,), media=frozenset({"image"})).failure_class == "api-error-4xx-other"


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("401 no comment", "api-error-auth"),
        ("[503]: no comment", "api-error-5xx-transient"),
        ("500 ms", "agent-exit-nonzero"),
    ],
)
def test_message_may_begin_with_its_status(classify, message, expected):
    assert classify(errors=(ApiError(message=message),)).failure_class == expected


@pytest.mark.parametrize(
    "message",
    [
        "hook request failed",
        "the command hit its timeout",
        "invalid model settings: unable to parse",
        "thread 'main' panicked at src/exec.rs",
        "no model was chosen as the default",
        "Oops",
    ],
)
def test_a_clients_own_trouble_is_not_taken_for_a_passing_fault(classify, message):
    assert classify(errors=(ApiError(message=message),)).next_action != "retry"


def test_code_beside_the_message_counts(classify):
    error = ApiError(message="Sorry.", status=429, type="insufficient_quota")
    assert classify(errors=(error,)).failure_class == "api-error-quota"


def test_limit_that_can_never_clear_says_so(classify):
    failure = classify("API Error: 429 tokens per min (TPM): Limit 6000, Requested 9100")
    assert failure.next_action == "fix-input"
    assert "needs 9,100 tokens" in failure.hint


def test_hint_names_the_buffer_of_the_claude_agent_sdk(classify):
    stderr = (
        "Traceback (most recent call last):\n"
        '  File "agent.py", line 9, in main\n'
        "Exception: Failed to decode JSON: JSON message exceeded maximum buffer size of 1048576 bytes\n"
    )
    failure = classify("", stderr)
    assert failure.failure_class == "agent-exit-nonzero"
    assert "max_buffer_size" in failure.hint


def test_plugin_signature_outranks_the_built_in_ones(classify):
    signature = Signature("gateway-closed", r"over\w+ by design", next_action="fix-setup", hint="Ask for a slot.")
    failure = classify(errors=(ApiError(message="Overloaded by design", status=529),), signatures=[signature])
    assert (failure.failure_class, failure.next_action, failure.hint) == (
        "gateway-closed",
        "fix-setup",
        "Ask for a slot.",
    )


@pytest.mark.parametrize(("status", "expected"), [(409, "gateway-closed"), (400, "api-error-4xx-other")])
def test_plugin_signature_may_demand_a_status(classify, status, expected):
    signature = Signature("gateway-closed", "lane shut", statuses=(409,))
    assert classify(f"API Error: {status} lane shut", signatures=[signature]).failure_class == expected


def test_plugin_signature_is_evidence_enough_in_plain_text(classify):
    failure = classify("working\nLANE SHUT until noon\nBye\n", signatures=[Signature("gateway-closed", "lane shut")])
    assert (failure.failure_class, failure.evidence) == ("gateway-closed", "LANE SHUT until noon")


def test_every_rule_names_a_known_class():
    assert {rule.failure_class for rule in signatures._table().rules} <= set(CLASSES)
