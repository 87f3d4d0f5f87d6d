"""The numbers of clauses and list items. A document does not save them, so they are counted as Word counts them."""

import re
from collections import defaultdict
from collections.abc import Hashable, Mapping
from typing import NamedTuple

from prespawn_builtin.inputs.sidecars.office.numerals import numeral

BULLET = "-"

_PLACE = re.compile(r"%([1-9])")
_MEANINGFUL_BULLET = re.compile(r"[☐☑☒✓✔✗✘+]|[^\W\d]{2}.*")


class Level(NamedTuple):
    form: str = "bullet"  # or "none", or one of the numerals' forms
    text: str = ""  # %1 stands for the first level's number
    start: int = 1
    restarts_after: int | None = None  # how many of the top levels restart it, if not all that are above it
    is_legal: bool = False  # its label has every number in digits


class ListStyle(NamedTuple):
    identity: Hashable  # styles that share it count together
    levels: Mapping[int, Level]
    restarted: frozenset[int] = frozenset()  # the levels that begin again where this style first uses them


def has_a_meaning(bullet: str) -> bool:
    """A tick, a cross or a word does. Any other bullet is an ornament."""
    return _MEANINGFUL_BULLET.fullmatch(bullet) is not None


class Counters:
    def __init__(self) -> None:
        self._numbers: dict[Hashable, dict[int, int]] = defaultdict(dict)
        self._used: set[tuple[int, int]] = set()

    def restart(self, style: ListStyle, depth: int, number: int) -> None:
        """Make this the next item's number."""
        self._numbers[style.identity][depth] = number - 1

    def label(self, style: ListStyle, depth: int) -> str:
        """Count one more item, and give what stands before it."""
        numbers = self._count(style, depth)
        level = style.levels.get(depth, Level())
        if level.form == "bullet":
            return level.text if has_a_meaning(level.text) else BULLET

        def written(place: re.Match[str]) -> str:
            at = int(place[1]) - 1
            form = style.levels.get(at, Level()).form
            if form in ("none", "bullet") or at not in numbers:
                return ""
            return numeral(numbers[at], "decimal" if level.is_legal and form != "decimalZero" else form)

        return _PLACE.sub(written, level.text).strip()

    def _count(self, style: ListStyle, depth: int) -> dict[int, int]:
        numbers = self._numbers[style.identity]
        if depth in style.restarted and (id(style), depth) not in self._used:
            self._used.add((id(style), depth))
            numbers.pop(depth, None)
        if depth in numbers:
            numbers[depth] += 1
        for at, level in style.levels.items():
            if at <= depth:
                numbers.setdefault(at, level.start)  # an item uses up the first number of any level that it skips
            elif level.restarts_after is None or depth < level.restarts_after:
                numbers.pop(at, None)
        return numbers
