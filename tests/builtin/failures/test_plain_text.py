import json
import tracemalloc

import pytest

from prespawn_builtin.failures.blocks import BLOCK_BYTES

BODY = {"type": "error", "error": {"message": "Could not process PDF", "type": "invalid_request_error"}}
LIMIT = "You've hit your limit · resets 1pm (Europe/Lisbon)"
REFUSAL = f"API Error: 400 {json.dumps(BODY)}"
DOCUMENT = "api-error-400-document"

PYTHON_SDK = f"""\
Traceback (most recent call last):
  File "agent.py", line 429, in <module>
    retry_on(openai.RateLimitError, ask)
anthropic.BadRequestError: Error code: 400 - {BODY}
"""
PYTHON_TRANSPORT = """\
Traceback (most recent call last):
  File "/venv/lib/site-packages/{package}/_client.py", line 12, in _request
    response = self._client.send(request)
httpx.ConnectError: [Errno 111] Connection refused
"""
NODE_SDK = """\
/app/node_modules/openai/error.js:41
      return new BadRequestError(status, error, message, headers);
             ^

BadRequestError: 400 seed must be a number
    at APIError.generate (/app/node_modules/openai/error.js:41:14)
    at async main (/app/image.js:3:1) {
  status: 400,
  headers: { 'x-ratelimit-limit-tokens': '30000' },
  type: 'invalid_request_error'
}

Node.js v22.1.0
"""
BOX = """\
╭──────────────────────────────────────╮
│ API Error: 400 {"message":"Could no  │
│ t process PDF"}                      │
╰──────────────────────────────────────╯
"""
GOOGLE_QUOTA = 'Error: {{"message": "Quota of service \'{service}.googleapis.com\'", "status": "RESOURCE_EXHAUSTED"}}'
CURL = 'HTTP/2 429\r\ncontent-type: application/json\r\nretry-after: 17\r\n\r\n{"error":{"type":"rate_limit_error"}}'


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (PYTHON_SDK, DOCUMENT),
        (PYTHON_SDK + "\nDuring handling, another exception occurred:\n\nRuntimeError: gave up\n", DOCUMENT),
        (PYTHON_TRANSPORT.format(package="ollama"), "api-error-network"),
        (NODE_SDK, "api-error-4xx-other"),
        (BOX, DOCUMENT),
        (REFUSAL.replace(" ", "\N{NO-BREAK SPACE}"), DOCUMENT),
        (json.dumps(BODY, indent=2), DOCUMENT),
        (
            json.dumps({"session_id": "a1", "error": {"message": "[API Error: bad PDF]", "code": 400}}, indent=2),
            DOCUMENT,
        ),
        (json.dumps({"level": "error", "msg": REFUSAL}), DOCUMENT),
        (f"\x1b[1;31m{REFUSAL[:4]}\x1b[0m{REFUSAL[4:]}\x1b[0m\r\n", DOCUMENT),
        (f"50%\r100%\r{REFUSAL}", DOCUMENT),
        (f"2030-01-15 12:00:00,429 - agent - ERROR - {REFUSAL}", DOCUMENT),
        ("12:00:00 [job] API Error: 400 Could not pro\n12:00:00 [job]     cess PDF\n12:00:01 [job] Done", DOCUMENT),
        ("● Read(bad.png)\n  ⎿  Read image: too large\n  ⎿  API Error: 529 Overloaded", "api-error-5xx-transient"),
        (b"\xff\xfe\x00 noise\n" + REFUSAL[:-30].encode() + b"\xe2\x80", DOCUMENT),
        (f"API Error: 529 Overloaded\n{REFUSAL}\n", DOCUMENT),
        ("API Error: 400 something new and unknown\nCould not read image a.png\n", "api-error-4xx-other"),
        ("API Error (Connection error.) · Retrying in 8 seconds… (attempt 5/10)\n", "api-error-network"),
        (GOOGLE_QUOTA.format(service="generativelanguage"), "api-error-429-rate-limit"),
        ("ERROR: unexpected status 401 Unauthorized: no", "api-error-auth"),
        ("An error occurred (ThrottlingException) when calling the Converse operation", "api-error-429-rate-limit"),
        ("503 Server Error: Oops for url: https://api.openai.com/v1/chat/completions", "api-error-5xx-transient"),
        ("Invalid API key · Please run /login", "api-error-auth"),
        ("Error: Reached max turns (2)", "agent-max-rounds"),
    ],
)
def test_providers_error_is_found_in_text(classify, output, expected):
    assert classify(output).failure_class == expected


@pytest.mark.parametrize(
    "output",
    [
        "",
        PYTHON_TRANSPORT.format(package="redis"),
        PYTHON_SDK.replace(f"anthropic.BadRequestError: Error code: 400 - {BODY}", "KeyError: 'x'"),
        f"E   AssertionError: assert None == '{REFUSAL}'",
        f"src/client.py:12:    # {REFUSAL}",
        "I have added handling for API Error: 429 in the client.",
        "I fixed the error where the prompt is too long for the widget.",
        "The log said `API Error: 529 Overloaded` twice.",
        '{"type":"tool_result","content":"API Error: 400 Could not process PDF"}',
        "GitHub API error: 403 rate limit exceeded",
        GOOGLE_QUOTA.format(service="sheets"),
        "gspread.exceptions.APIError: 429 Quota exceeded",
        "docker.errors.APIError: 500 Server Error: Internal Server Error",
        "HTTPError: 429 Client Error: Too Many Requests for url: https://example.com/items",
        "ImportError: cannot import name 'RateLimitError' from 'openai'",
        "API Error (529) · Retrying in 1 seconds…\nEdited a.py\nEdited b.py\nRan the tests\nTwo of them fail\n",
    ],
)
def test_look_alike_is_not_a_providers_error(classify, output):
    assert classify(output) is None


def test_headers_belong_to_the_body_that_follows(classify):
    failure = classify(CURL)
    assert (failure.failure_class, failure.retry_after) == ("api-error-429-rate-limit", 17)


def test_evidence_is_the_error_alone_on_one_line(classify):
    assert classify("Reading\nAPI Error: 400 Could not\n    process PDF\nBye\n").evidence == (
        "API Error: 400 Could not process PDF"
    )


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (f"{REFUSAL}\n", DOCUMENT),
        (f"Warning: no stdin\n{REFUSAL}\n", DOCUMENT),
        (json.dumps(BODY), DOCUMENT),
        ("Prompt is too long\n", "api-error-context-length"),
        (f"The log ends with this line:\n\n{REFUSAL}\n", None),
        (f"{REFUSAL}\n\nThis means that the file is damaged.\n", None),
        ("Prompt is too long, so I shortened it.\n", None),
        ("API Error handling is now in place.\n", None),
        (f"acme-agent v2.1.0\n{LIMIT}\n", "api-error-429-rate-limit"),
        ("You've reached your Sonnet 4.5 limit.\n", "api-error-429-rate-limit"),
        (f"Starting the agent in /work/project with model sonnet\n{LIMIT}\n", "api-error-429-rate-limit"),
        (f"Loaded cached credentials.\nModel: acme-1\n\n{REFUSAL}\n", DOCUMENT),
        ("Error: AI_APICallError: No auth credentials found\n", "api-error-auth"),
        (f"I will read the file.\n{LIMIT}\n", "api-error-429-rate-limit"),
        (
            "Git repo: none\n\nlitellm.AuthenticationError: Incorrect \nAPI key provided.\nCheck your API key.\n",
            "api-error-auth",
        ),
        ("litellm.RateLimitError: slow down\nRetrying in 0.2 seconds...\nApplied edit to a.py\n", None),
        (f"Here it is.\n```\n{REFUSAL}\n```\n", None),
        (f"## Cause\n\n{REFUSAL}\n", None),
        (f"Using grep, the last line is:\n{REFUSAL}\n", None),
        ("Applied edit to llm.py\nCommit 3fa9c1 fix: handle anthropic.RateLimitError: 429 with backoff\n", None),
        ("All 12 tests pass.\nCovered: maximum context length, invalid x-api-key.\n", None),
        ("The retries work.\nAPI Error: 529 Overloaded is now retried three times.\n", None),
        ("API Error: 429 means that the rate is limited.\n", None),
        ("Request timed out. I tried again, and it worked.\n", None),
    ],
)
def test_exit_0_fails_only_when_the_output_ends_on_an_error(classify, output, expected):
    failure = classify(output, exit_code=0)
    assert (failure and failure.failure_class) == expected


@pytest.mark.parametrize("later_lines", [5_000, 400_000])
def test_error_is_found_behind_later_lines(classify, later_lines):
    assert (
        classify(f"{REFUSAL}\n" + "cleanup: removed one more temporary file\n" * later_lines).failure_class == DOCUMENT
    )


def test_error_that_straddles_two_blocks_stays_whole(classify):
    first, second = "API Error: 400 Could not\n", "    process PDF\n"
    assert classify(f"start\n{first}{second}".ljust(BLOCK_BYTES + 6 + 20, "\n")).failure_class == DOCUMENT


def test_huge_line_takes_little_memory_and_hides_nothing(classify):
    huge = b"x" * 50_000_000
    outputs = [REFUSAL.encode() + b"\n" + huge, huge + b" " + REFUSAL.encode()]
    tracemalloc.start()
    classes = [classify(output).failure_class for output in outputs]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert classes == [DOCUMENT, DOCUMENT]
    assert peak < 10_000_000


def test_end_of_a_huge_event_is_not_taken_for_text(classify):
    event = json.dumps({"type": "user", "result": "x" * 3 * BLOCK_BYTES + f" {REFUSAL}"})
    assert classify(event, agent="claude") is None


@pytest.mark.parametrize("exit_code", [0, 1])
def test_pretty_printed_result_is_judged_without_its_statistics(classify, exit_code):
    result = {"type": "result", "is_error": True, "concurrency_limit": 0, "api_error_status": 401, "result": "No"}
    assert classify(json.dumps(result, indent=2), exit_code=exit_code).failure_class == "api-error-auth"
