"""Fractions that are set as one term over another. Without its bar, a half would read "1 2"."""

import re

from prespawn_builtin.inputs.sidecars.page.geometry import Box, Rule, Rules, around
from prespawn_builtin.inputs.sidecars.page.phrases import Word

_MOST_WORDS = 20  # of a term
_SIMPLE_TERM = re.compile(r"[\w.,]+")


def with_fractions(words: list[Word], level: Rules) -> list[Word]:
    """`words` are in the order of drawing, in which a denominator follows its numerator."""
    if not level.all:
        return words
    result: list[Word] = []
    at = 0
    while at < len(words):
        fraction = None
        if result and words[at].box.y < result[-1].box.bottom:
            fraction = _fraction(result[-_MOST_WORDS:], words[at : at + _MOST_WORDS], level)
        if fraction:
            word, above, below = fraction
            result[-above:] = [word]
            at += below
        else:
            result.append(words[at])
            at += 1
    return result


def _fraction(before: list[Word], after: list[Word], level: Rules) -> tuple[Word, int, int] | None:
    """The fraction that these end and begin with, and how many words of each it takes."""
    upper, lower = before[-1], after[0]
    if upper.box.bottom - lower.box.top > upper.size:
        return None
    for bar in level.crossing(lower.box.y, upper.box.y, lower.box.x):
        numerator, denominator = _term(before[::-1], bar, 1)[::-1], _term(after, bar, -1)
        if not numerator or not denominator:
            continue
        boxes = [around(word.box for word in term) for term in (numerator, denominator)]
        is_centred = all(abs(box.x - (bar.start + bar.end) / 2) < upper.size / 3 for box in boxes)
        fits = bar.end - bar.start < max(box.width for box in boxes) + upper.size / 2
        # The line under a column's last amount fits it too, but no text goes on at the height of that line.
        neighbours = before[: -len(numerator)][-1:] + after[len(denominator) :][:1]
        beside = [word for word in neighbours if _is_beside(word, bar)]
        if is_centred and fits and beside:
            text = f"{_written(numerator)}/{_written(denominator)}"
            box = Box(bar.start, beside[0].box.bottom, bar.end, beside[0].box.top)
            return Word(text, box, beside[0].size, upper.turns), len(numerator), len(denominator)
    return None


def _term(words: list[Word], bar: Rule, side: int) -> list[Word]:
    """The first of these, for as long as they lie along one side of the bar."""
    for count, word in enumerate(words):
        if not (bar.start < word.box.x < bar.end and 0 < side * (word.box.y - bar.at) < 1.5 * word.size):
            return words[:count]
    return words


def _is_beside(word: Word, bar: Rule) -> bool:
    gap = max(bar.start - word.box.right, word.box.left - bar.end)
    return gap < word.size and abs(word.box.y - bar.at) < word.size / 3


def _written(term: list[Word]) -> str:
    text = " ".join(word.text for word in term)
    return text if _SIMPLE_TERM.fullmatch(text) else f"({text})"
