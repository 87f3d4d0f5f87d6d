"""How long a provider asked its client to wait."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from prespawn_builtin.failures.messages import ErrorMessage

_RATE_LIMIT = "api-error-429-rate-limit"

_NUMBER = r"\d{1,9}(?:\.\d{1,12})?"
_UNIT = r"(?:ms|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?)(?![a-z])"
_DURATION = rf"((?:{_NUMBER} ?{_UNIT},? ?(?:and )?){{1,4}})"
_IS = r"""["']?\s?[:=,]\s?["']?"""  # between a key and its value, in headers, JSON or a repr
_AGAIN = r"(?:try again|retry|resets?|renews?|refreshes|regain access|available again)"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DAY = rf"({'|'.join(_MONTHS)})[a-z]* (\d\d?)(?:st|nd|rd|th)?,? (?:\d{{4}},? )?(?:at )?"
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_WEEKDAY = rf"({'|'.join(_WEEKDAYS)})[a-z]*,? (?:at )?"
_CLOCK = r"(\d\d?)(?::(\d\d))? ?([ap])m(?: \(([\w/+-]{3,40})\))?"

_RESET_HEADER = (
    rf"(?P<header>ratelimit[a-z-]{{0,20}}-reset[a-z-]{{0,20}}){_IS}"
    rf"(?:(?P<date>\d{{4}}-\d\d-\d\dT[\d:.]{{8,18}}(?:Z|[+-]\d\d:\d\d))|(?P<duration>{_DURATION}))"
)
_NONE_REMAINING = rf"(?P<header>ratelimit[a-z-]{{0,20}}-remaining[a-z-]{{0,20}}){_IS}0(?![\d.])"

_SECONDS = {"ms": 0.001, "mil": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}


def _duration(found: re.Match[str], now: float) -> float:
    return _seconds_in(found[1])


def _seconds_in(duration: str) -> float:
    parts = re.findall(rf"({_NUMBER}) ?(ms|mil|[smhd])", duration.lower())
    return sum(float(number) * _SECONDS[unit] for number, unit in parts)


def _until_date(found: re.Match[str], now: float) -> float:
    return _until(f"{found[1]}T{found[2]}{found[3].replace(' +', '+').replace(' -', '-')}", now)


def _until(iso_date: str, now: float) -> float:
    moment = datetime.fromisoformat(iso_date.upper().removesuffix(" UTC"))
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - now


def _until_http_date(found: re.Match[str], now: float) -> float:
    from email.utils import parsedate_to_datetime

    return parsedate_to_datetime(found[1]).timestamp() - now


def _until_time_of_day(found: re.Match[str], now: float) -> float:
    """Clients print this in the machine's own zone, unless they name one."""
    from zoneinfo import ZoneInfo

    weekday, month, day, hour, minute, half, zone = found.groups()
    start = datetime.fromtimestamp(now, ZoneInfo(zone) if zone else None)
    hour_of_day = int(hour) % 12 + (12 if half.lower() == "p" else 0)
    reset = start.replace(hour=hour_of_day, minute=int(minute or 0), second=0, microsecond=0)
    if month:
        month_number = _MONTHS.index(month.lower()) + 1
        new_year = (start.month, month_number) == (12, 1)
        reset = reset.replace(year=start.year + new_year, month=month_number, day=int(day))
    elif weekday:
        reset += timedelta(days=(_WEEKDAYS.index(weekday.lower()) - start.weekday()) % 7)
        if reset < start:
            reset += timedelta(weeks=1)
    elif reset < start:
        reset += timedelta(days=1)
    return reset.timestamp() - now


# The most exact forms come first.
_FORMS: tuple[tuple[str, Callable[[re.Match[str], float], float]], ...] = (
    (rf"retry[-_]?after[-_]?ms{_IS}({_NUMBER})", lambda found, _: float(found[1]) / 1000),
    (rf"(?:retry[-_]?after(?:_seconds)?|resets_in_seconds){_IS}({_NUMBER})(?![\d-])", lambda found, _: float(found[1])),
    (rf"retry_delay ?\{{\s{{0,9}}seconds: ({_NUMBER})", lambda found, _: float(found[1])),
    (rf"(?:{_AGAIN} (?:in|after)|wait(?: for)?) (?:about |~)?{_DURATION}", _duration),
    (rf"retrying in (?=\d+ ?[hd]){_DURATION}", _duration),
    (rf"(?:retry|reset)_?delay{_IS}{_DURATION}", _duration),
    # Seconds since 1970, or milliseconds.
    (rf"(?:limit reached\||reset(?:s_?at)?{_IS})(\d{{10}})(?:\d{{3}})?\b", lambda found, now: int(found[1]) - now),
    (rf"retry-after{_IS}(\w{{3}}, \d\d \w{{3}} \d{{4}} [\d:]{{8}} GMT)", _until_http_date),
    (
        rf"{_AGAIN} (?:at|on|after) (\d{{4}}-\d\d-\d\d)(?:T| at | )([\d:.]{{4,14}}\d)(Z| ?[+-]\d\d:?\d\d| UTC)",
        _until_date,
    ),
    (rf"{_AGAIN} (?:at |on )?(?:{_WEEKDAY})?(?:{_DAY})?{_CLOCK}", _until_time_of_day),
)


def wait_after(message: ErrorMessage, failure_class: str, now: float) -> float | None:
    wait = stated_wait(message, now)
    if wait is None and failure_class == _RATE_LIMIT:
        return wait_for_reset(message, now)
    return wait


def wait_in_headers(headers: Mapping[str, str], failure_class: str, now: float) -> float | None:
    """Every response says when its limits reset, but that is a wait only after a rate limit."""
    wanted = ("retry-after", "ratelimit") if failure_class == _RATE_LIMIT else ("retry-after",)
    lines = [f"{name}: {value}" for name, value in headers.items() if any(word in name for word in wanted)]
    return wait_after(ErrorMessage("\n".join(lines)), failure_class, now)


def stated_wait(message: ErrorMessage, now: float) -> float | None:
    """The seconds from `now` until the request may be made again, if `message` says."""
    for pattern, seconds in _FORMS:
        for found in message.find(pattern):
            with suppress(ValueError, KeyError, OSError):  # a date or a zone that does not exist
                return _rounded(seconds(found, now))
    return None


def wait_for_reset(message: ErrorMessage, now: float) -> float | None:
    """The seconds until a rate limit is lifted, by the headers that OpenAI and Anthropic put on every response.

    Each limit has its own header. The wait is for those that are used up or, if none is shown to be, for all of them.
    """
    waits = {}
    for found in message.find(_RESET_HEADER):
        limit = _limit_named_by(found["header"])
        with suppress(ValueError):  # a date that does not exist
            waits[limit] = _until(found["date"], now) if found["date"] else _seconds_in(found["duration"])
    used_up = {_limit_named_by(found["header"]) for found in message.find(_NONE_REMAINING)}
    awaited = [waits[limit] for limit in waits.keys() & used_up] or list(waits.values())
    return _rounded(max(awaited)) if awaited else None


def _limit_named_by(header: str) -> str:
    return re.sub("-reset|-remaining", "", header.lower())


def _rounded(seconds: float) -> float:
    return round(max(seconds, 0.0), 3)
