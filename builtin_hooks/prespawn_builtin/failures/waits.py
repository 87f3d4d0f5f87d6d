"""How long a provider asked its client to wait."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from prespawn_builtin.failures.messages import Message

_NUMBER = r"\d{1,9}(?:\.\d{1,12})?"
_UNIT = r"(?:ms|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?)(?![a-z])"
_DURATION = rf"((?:{_NUMBER} ?{_UNIT},? ?(?:and )?){{1,4}})"
_IS = r"""["']?\s?[:=,]\s?["']?"""  # between a key and its value, in headers, JSON or a repr
_AGAIN = r"(?:try again|retry|resets?|regain access|available again)"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DAY = rf"({'|'.join(_MONTHS)})[a-z]* (\d\d?)(?:st|nd|rd|th)?,? (?:\d{{4}},? )?(?:at )?"
_CLOCK = r"(\d\d?)(?::(\d\d))? ?([ap])m(?: \(([\w/+-]{3,40})\))?"

_SECONDS = {"ms": 0.001, "mil": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}


def _duration(found: re.Match[str], now: float) -> float:
    parts = re.findall(rf"({_NUMBER}) ?(ms|mil|[smhd])", found[1].lower())
    return sum(float(number) * _SECONDS[unit] for number, unit in parts)


def _until_date(found: re.Match[str], now: float) -> float:
    moment = datetime.fromisoformat(f"{found[1]}T{found[2]}{found[3]}".upper().removesuffix(" UTC"))
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - now


def _until_http_date(found: re.Match[str], now: float) -> float:
    from email.utils import parsedate_to_datetime

    return parsedate_to_datetime(found[1]).timestamp() - now


def _until_time_of_day(found: re.Match[str], now: float) -> float:
    """Clients print this in the machine's own zone, unless they name one."""
    from zoneinfo import ZoneInfo

    month, day, hour, minute, half, zone = found.groups()
    start = datetime.fromtimestamp(now, ZoneInfo(zone) if zone else None)
    hour_of_day = int(hour) % 12 + (12 if half.lower() == "p" else 0)
    reset = start.replace(hour=hour_of_day, minute=int(minute or 0), second=0, microsecond=0)
    if month:
        month_number = _MONTHS.index(month.lower()) + 1
        new_year = (start.month, month_number) == (12, 1)
        reset = reset.replace(year=start.year + new_year, month=month_number, day=int(day))
    elif reset < start:
        reset += timedelta(days=1)
    return reset.timestamp() - now


# The most exact forms come first.
_FORMS: tuple[tuple[str, Callable[[re.Match[str], float], float]], ...] = (
    (rf"retry[-_]?after[-_]?ms{_IS}({_NUMBER})", lambda found, _: float(found[1]) / 1000),
    (rf"(?:retry[-_]?after(?:_seconds)?|resets_in_seconds){_IS}({_NUMBER})(?![\d-])", lambda found, _: float(found[1])),
    (rf"retry_delay ?\{{\s{{0,9}}seconds: ({_NUMBER})", lambda found, _: float(found[1])),
    (rf"(?:{_AGAIN} (?:in|after)|wait(?: for)?) (?:about |~)?{_DURATION}", _duration),
    (rf"(?:retry|reset)_?delay{_IS}{_DURATION}", _duration),
    # Seconds since 1970, or milliseconds.
    (rf"(?:limit reached\||reset(?:s_?at)?{_IS})(\d{{10}})(?:\d{{3}})?\b", lambda found, now: int(found[1]) - now),
    (rf"retry-after{_IS}(\w{{3}}, \d\d \w{{3}} \d{{4}} [\d:]{{8}} GMT)", _until_http_date),
    (rf"{_AGAIN} (?:at|on|after) (\d{{4}}-\d\d-\d\d)(?:T| at | )([\d:.]{{4,14}}\d)(Z|[+-]\d\d:\d\d| UTC)", _until_date),
    (rf"{_AGAIN} (?:at |on )?(?:{_DAY})?{_CLOCK}", _until_time_of_day),
)


def stated_wait(message: Message, now: float) -> float | None:
    """The seconds from `now` until the request may be made again, if `message` says."""
    for pattern, seconds in _FORMS:
        for found in message.find(pattern):
            with suppress(ValueError, KeyError, OSError):  # a date or a zone that does not exist
                return round(max(seconds(found, now), 0.0), 3)
    return None
