"""The regular expressions by which a command picks among file names."""

import re

LONGEST_NAME = 300  # that is searched with such a pattern, at a cost of up to its length cubed


def name_pattern(pattern: str, ignore_case: bool = False) -> re.Pattern[str] | None:
    """A basic or extended pattern, in Python's syntax. None for one that is unclear, or could backtrack for long."""
    pattern = re.sub(r"\\([|()])", r"\1", pattern)
    repeats = sum(map(pattern.count, "*+?{"))
    if repeats > 2 or pattern.count("(") > 4 or re.search(r"\)[*+{]|\[\[|\$[\w({]|--|&&|~~|\|\|", pattern):
        return None
    try:
        return re.compile(pattern, re.IGNORECASE if ignore_case else 0)
    except (re.error, OverflowError):
        return None
