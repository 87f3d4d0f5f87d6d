from datetime import UTC, datetime

import pytest

from prespawn import ApiError
from prespawn_builtin.failures.messages import ErrorMessage
from prespawn_builtin.failures.waits import stated_wait, wait_for_reset

NOW = datetime(2030, 1, 15, 12, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("retry-after: 20", 20),
        ("{'retry-after': '7', 'retry-after-ms': '6500'}", 6.5),
        ("Retry-After: Tue, 15 Jan 2030 12:02:00 GMT", 120),
        ("Please try again in 1m3.5s.", 63.5),
        ("Please try again in 250ms", 0.25),
        ("try again in 2 days 1 hour 5 minutes", 176_700),
        ("Please retry after 6 seconds", 6),
        ("Please wait 30 seconds before retrying", 30),
        ("Your quota will reset after 2h3m.", 7380),
        ("Please try ag\n    ain in 12s", 12),
        (r"{\\\"retryDelay\\\": \\\"23s\\\"}", 23),
        ("retry_delay {\n  seconds: 41\n}", 41),
        ('"resets_in_seconds":900', 900),
        (f"Claude AI usage limit reached|{NOW + 3600:.0f}", 3600),
        (f'"X-RateLimit-Reset":"{NOW + 60:.0f}000"', 60),
        (f'"resets_at":{NOW - 60:.0f}', 0),
        ("You will regain access on 2030-01-16 at 00:00 UTC", 43_200),
        ("resets at 2030-01-15T14:00:00+01:00", 3600),
        ("It will reset at 2030-01-15 21:00:00 +0800 CST", 3600),
        ("[retrying in 8h 13m attempt #1]", 29_580),
        ("resets 2:30pm (Europe/Berlin)", 5400),
        ("resets 12am (UTC)", 43_200),
        ("resets Jan 17, 12pm (UTC)", 172_800),
        ("try again at Feb 1st, 2030 12:00 PM (UTC)", 17 * 86_400),
        ("resets Mon 12:00am (UTC)", 5.5 * 86_400),
        ("resets Tuesday at 1pm (UTC)", 3600),
        ("resets Tue 11am (UTC)", 7 * 86_400 - 3600),
        ("resets Thu, Jan 17 at 12pm (UTC)", 172_800),
        ("resets Jan 14 at 9am (UTC)", 0),
        ("resets Feb 31 at 9am (UTC)", None),
        ("resets 2pm (Nowhere/Land)", None),
        ("resets at 2030-13-45T14:00:00Z", None),
        ("Retrying in 4 seconds", None),
        ("try again in 3 different ways", None),
        ("try again later", None),
    ],
)
def test_stated_wait(text, seconds):
    assert stated_wait(ErrorMessage(text), NOW) == seconds


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ("x-ratelimit-reset-requests: 6m0s", 360),
        ("{'x-ratelimit-reset-requests': '120ms', 'x-ratelimit-reset-tokens': '7.5s'}", 7.5),
        ("x-ratelimit-remaining-tokens: 0\nx-ratelimit-reset-tokens: 2s\nx-ratelimit-reset-requests: 9h", 2),
        ('"anthropic-ratelimit-input-tokens-reset": "2030-01-15T12:00:45Z"', 45),
        (
            "anthropic-ratelimit-requests-remaining: 0\nanthropic-ratelimit-requests-reset: 2030-01-15T12:00:05Z\n"
            "anthropic-ratelimit-tokens-remaining: 900\nanthropic-ratelimit-tokens-reset: 2030-01-15T12:01:00Z",
            5,
        ),
        ("anthropic-ratelimit-tokens-reset: 2030-13-15T12:01:00Z", None),
    ],
)
def test_wait_for_the_limit_that_is_used_up(headers, seconds):
    assert wait_for_reset(ErrorMessage(headers), NOW) == seconds


@pytest.mark.parametrize(("status", "seconds"), [(429, 360), (500, None)])
def test_reset_headers_count_only_for_a_rate_limit(classify, status, seconds):
    assert classify(f"API Error: {status} {{'x-ratelimit-reset-requests': '6m0s'}}").retry_after == seconds
    error = ApiError(message="no comment", status=status, headers={"x-ratelimit-reset-requests": "6m0s"})
    assert classify(errors=(error,)).retry_after == seconds


def test_january_is_ahead_in_december():
    assert stated_wait(ErrorMessage("resets Jan 1 at 12pm (UTC)"), NOW - 15 * 86_400) == 86_400
