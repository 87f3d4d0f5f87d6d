"""Dates and times in cells. A date is always written year first, since 1/5/26 is another day in another country."""

import re
from datetime import datetime, timedelta

_DATE_TOKEN = re.compile(r"[ymdhs]|\[(h+|m+|s+)\]", re.IGNORECASE)
_SECONDS_IN_A_DAY = 86_400
_DAYS_IN_A_YEAR = 366  # a time with more days than this is part of a date, and with fewer a duration
_FALSE_LEAP_DAY = 60  # Excel counts a 29 February 1900


def code_of(tokens: list[str]) -> str:
    """The letters of a number format that stand for parts of a date or a time; empty for other formats."""
    return "".join(token for token in tokens if _DATE_TOKEN.fullmatch(token)).lower()


def shown(days: float, code: str, from_1904: bool) -> str:
    is_time_alone = bool(re.search("[hs]", code)) and not re.search("[yd]", code)
    if "[" in code or (is_time_alone and abs(days) < 1):
        return ("-" if days < 0 else "") + _clock(abs(days), code)
    if days < 0:
        raise ValueError("a date before the calendar begins")
    whole, part = divmod(round(days * _SECONDS_IN_A_DAY, 3), _SECONDS_IN_A_DAY)
    time = _clock(part / _SECONDS_IN_A_DAY, code, pad=2)
    date = (_epoch(whole, from_1904) + timedelta(whole)).date().isoformat()
    if is_time_alone:
        return f"{time} ({date})" if whole > _DAYS_IN_A_YEAR else f"{time} ({_clock(days, code)} in all)"
    return f"{date} {time}" if part else date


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
