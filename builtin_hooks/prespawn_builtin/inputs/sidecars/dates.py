"""Dates and times in cells. A date is always written year first, since 1/5/26 is another day in another country."""

import re
from datetime import datetime, timedelta
from functools import lru_cache

_DATE_TOKEN = re.compile(r"[ymdhs]|\[(h+|m+|s+)\]", re.IGNORECASE)
# East Asian and Thai formats have their own letters for the weekday, and for the era and its year.
_OTHER_LETTERS = {"aaa": "ddd", "aaaa": "dddd", "ge": "y", "gge": "y", "ggge": "y", "bb": "y", "bbbb": "y"}
_NUMBER_PLACE = re.compile(r"[#0?]|general")
_SURELY_A_DATE = re.compile(r"yy|h\]?:|s\]?[.,]0")  # though it has a zero, as in h:00 or ss.00
_MINUTES = re.compile("hm+|m+s")
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_SECONDS_IN_A_DAY = 86_400
_DAYS_IN_A_YEAR = 366  # a time with more days than this is part of a date, and with fewer a duration
_FALSE_LEAP_DAY = 60  # Excel counts a 29 February 1900


def code_of(tokens: list[str]) -> str:
    """The letters of a number format that stand for parts of a date or a time; empty for other formats."""
    tokens = [_OTHER_LETTERS.get(token.lower(), token.lower()) for token in tokens]
    bare = "".join(token for token in tokens if token[0] not in '"\\_*[' or _DATE_TOKEN.fullmatch(token))
    if _NUMBER_PLACE.search(bare) and not _SURELY_A_DATE.search(bare):  # as in `0.0 mm`, whose letters are a unit
        return ""
    return "".join(token for token in tokens if _DATE_TOKEN.fullmatch(token) or token in _OTHER_LETTERS.values())


@lru_cache(maxsize=4096)  # a column of dates has the same ones again and again
def shown(days: float, code: str, from_1904: bool) -> str:
    has_time = "h" in code or "s" in code
    is_day_alone = "d" in code and "y" not in code and "m" not in _MINUTES.sub("", code)
    is_duration = is_day_alone and "ddd" not in code and abs(days) <= _DAYS_IN_A_YEAR
    if "[" in code or (has_time and (abs(days) < 1 or is_duration)):
        return ("-" if days < 0 else "") + _clock(abs(days), code)
    if days < 0 or is_duration or (days < 1 and not from_1904):
        raise ValueError("no day of the calendar")
    whole, part = divmod(round(days * _SECONDS_IN_A_DAY, 3), _SECONDS_IN_A_DAY)
    time = _clock(part / _SECONDS_IN_A_DAY, code, pad=2) if part or has_time else ""
    date = (_epoch(whole, from_1904) + timedelta(whole)).date().isoformat()
    if has_time and "y" not in code and "d" not in code:
        return f"{time} ({date})" if whole > _DAYS_IN_A_YEAR else f"{time} ({_clock(days, code)} in all)"
    if part:
        date += f" {time}"
    if is_day_alone and "ddd" in code:
        weekday = _WEEKDAYS[(int(whole) + (4 if from_1904 else 5)) % 7]
        return f"{weekday} ({date if whole > _DAYS_IN_A_YEAR else format(days, 'g')})"
    return date


def _epoch(days: float, from_1904: bool) -> datetime:
    if from_1904:
        return datetime(1904, 1, 1)
    return datetime(1899, 12, 31 if days < _FALSE_LEAP_DAY else 30)


def _clock(days: float, code: str, pad: int = 1) -> str:
    """Hours and minutes, and seconds if the format shows them or there are any."""
    minutes, seconds = divmod(round(days * _SECONDS_IN_A_DAY, 3), 60)
    hours, minutes = divmod(int(minutes), 60)
    text = f"{hours:0{pad}}:{minutes:02}"
    if seconds or "s" in code:
        text += f":{seconds:06.3f}".rstrip("0").removesuffix(".")
    return text
