"""From words to phrases, which no wide gap or rule divides, and from phrases to lines."""

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from prespawn_builtin.inputs.sidecars.marks import HIDDEN, STRUCK, spelled_out
from prespawn_builtin.inputs.sidecars.page.geometry import Box, Rules, around

BREAK_HYPHEN = "\x02"  # ends a word that may go on in the next line
RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdcf\ufdf0-\ufefc]")

# These are shares of the height of the type.
GAP = 0.8  # between cells; justified text seldom has spaces so wide
_GAP_BETWEEN_NUMBERS = 0.4  # wider than the space that groups thousands
_GAP_AFTER_A_BULLET, _GAP_AFTER_A_CURRENCY = 4, 12
_GAP_AT_A_RULE = 0.25  # a rule that runs through an ordinary space has been painted over
_SAME_LINE = 0.4
WRAPPED = 0.7  # the lines of one cell are no further apart
OVERLAPPING = -0.3  # as a value is that is centred beside two lines

_NUMBER = re.compile(r"\W*(?:[A-Z]{1,3}\W+)?\d[\W\d]*(?:[^\W\d]{1,2}\W*)?")
_THOUSANDS = re.compile(r"(?:^|[^\d.,])\d{1,3} \d{3}(?:[.,]\d+)?\W*$")
_BULLET = re.compile("[•◦▪▫■●○‣∙·◆◇❖➢➤►\ue000-\uf8ff]|\\[symbol]")
_CURRENCY = re.compile("[$€£¥₹]")
_LIST_MARK = re.compile(r"\W|[(\[]?(?:\d{1,3}|[A-Za-z]|[ivx]{1,4})[.)\]]|\.\d{1,3}|\[[ x]]")
_WORDY = 25  # characters; a line of prose has at least so many, and most cells have fewer


class Word(NamedTuple):
    """One word, or several with only ordinary spaces between them. Its text may hold marks."""

    text: str
    box: Box
    size: float  # the height of its type
    turns: int = 0  # the quarter turns anticlockwise that make it upright; `box` has had them
    is_apart: bool = False  # as a watermark is: it belongs to no line and no cell
    is_loose: bool = False  # as a field's value is: it has a place on the page, but none in the order of drawing


def word_apart(text: str) -> Word:
    return Word(text, Box(0, 0, 0, 0), 1, is_apart=True)


class Phrase:
    __slots__ = ("bottom", "is_number", "is_wordy", "left", "order", "right", "size", "text", "top", "words", "x", "y")

    def __init__(self, words: list[Word], order: float) -> None:
        self.words = words
        self.order = order  # of drawing
        longest = words[0] if len(words) == 1 else max(words, key=lambda word: len(word.text))
        _, self.bottom, _, self.top = longest.box
        self.left, self.right = words[0].box.left, words[-1].box.right
        self.x, self.y = (self.left + self.right) / 2, (self.bottom + self.top) / 2
        self.size = longest.size
        self.text = " ".join([word.text for word in words])
        self.is_number = is_number(self.text)
        # As long as a line of prose. In Chinese that takes fewer characters, but as much room.
        is_long = len(self.text) >= _WORDY or self.right - self.left >= _WORDY / 2 * self.size
        self.is_wordy = is_long and not self.is_number and not longest.is_loose

    @property
    def box(self) -> Box:
        return Box(self.left, self.bottom, self.right, self.top)

    @property
    def is_loose(self) -> bool:
        return self.words[0].is_loose

    def is_level_with(self, other: "Phrase") -> bool:
        return _are_level(self, other)

    def cut(self, places: list[int]) -> list["Phrase"]:
        """In pieces, which begin at the words with these indexes."""
        return [Phrase(self.words[start:end], self.order) for start, end in pairwise([0, *places, len(self.words)])]


class Line:
    """Phrases that stand side by side, from left to right."""

    __slots__ = ("bottom", "left", "phrases", "right", "size", "top", "y")

    def __init__(self, phrases: list[Phrase]) -> None:
        self.phrases = phrases
        longest = phrases[0] if len(phrases) == 1 else max(phrases, key=lambda phrase: len(phrase.text))
        self.y, self.size, self.bottom, self.top = longest.y, longest.size, longest.bottom, longest.top
        self.left, self.right = phrases[0].left, phrases[-1].right

    @property
    def order(self) -> float:
        return min(phrase.order for phrase in self.phrases)

    @property
    def has_value(self) -> bool:
        """Whether a number follows its first phrase."""
        return any(phrase.is_number for phrase in self.phrases[1:])

    @property
    def is_list_item(self) -> bool:
        if len(self.phrases) != 2 or self.phrases[1].is_number:
            return False
        return bool(_LIST_MARK.fullmatch(self.phrases[0].text))

    @property
    def is_row(self) -> bool:
        """Whether it may be a row of a table."""
        return len(self.phrases) > 1 and not self.is_list_item

    def distance_to(self, other: "Line") -> float:
        """The blank space between them, in lines."""
        return max(self.bottom - other.top, other.bottom - self.top) / min(self.size, other.size)


def _are_level(one: Phrase | Line, other: Phrase | Line) -> bool:
    """A very large letter is not level with all the lines beside it."""
    small, large = sorted((one.size, other.size))
    return abs(one.y - other.y) < _SAME_LINE * min(large, 1.5 * small)


def is_number(text: str) -> bool:
    """With any signs, and a short unit or footnote mark. Dates and ranges count too."""
    return bool(_NUMBER.fullmatch(text))


def box_of(lines: Iterable[Line]) -> Box:
    return around(phrase.box for line in lines for phrase in line.phrases)


def written(text: str) -> str:
    """With its marks spelled out. A mark that runs over several words is written once."""
    if text.isascii():
        return text
    for mark in (HIDDEN, STRUCK):
        text = text.replace(f"{mark.end} {mark.start}", " ")
    return spelled_out(text)


def phrases_of(words: list[tuple[int, Word]], upright: Rules) -> list[Phrase]:
    """`words` are in the order of drawing, each with its number in that order."""
    groups: list[tuple[int, list[Word]]] = []
    for order, word in words:
        if groups and _goes_on(groups[-1][1][-1], word, upright):
            groups[-1][1].append(word)
        else:
            groups.append((order, [word]))
    return [Phrase(group, order) for order, group in groups]


def _goes_on(before: Word, word: Word, upright: Rules) -> bool:
    _, low, end, high = before.box
    start, bottom, _, top = word.box
    size = max(before.size, word.size)
    gap = (start - end) / size
    if min(high, top) - max(low, bottom) < _SAME_LINE * min(before.size, word.size):
        return False
    if not -_SAME_LINE < gap < _GAP_AFTER_A_CURRENCY or word.is_loose:
        return False
    if not 0 < gap < _GAP_AT_A_RULE and upright.crossing(end - 1, start + 1, (bottom + top) / 2):
        return False
    if gap < _GAP_BETWEEN_NUMBERS:
        return True
    if gap > GAP:  # accountants set the currency's sign at the far side of the cell
        is_bullet = gap < _GAP_AFTER_A_BULLET and _BULLET.fullmatch(before.text) and len(word.text) > 1
        return bool(is_bullet or (_CURRENCY.fullmatch(before.text) and is_number(word.text)))
    last, first = before.text.rpartition(" ")[2], word.text.partition(" ")[0]
    return not (is_number(last) and is_number(first)) or bool(_THOUSANDS.search(f"{last} {first}"))


def strokes_of(phrases: list[Phrase]) -> list[Line]:
    """A stroke is a line, or the part of one, that was drawn from left to right in one go."""
    groups: list[list[Phrase]] = []
    for phrase in phrases:
        before = groups[-1][-1] if groups else None
        if before and phrase.left > before.left and phrase.is_level_with(before):
            groups[-1].append(phrase)
        else:
            groups.append([phrase])
    return list(map(Line, groups))


def lines_of(strokes: Iterable[Line]) -> list[Line]:
    """The lines as the page shows them, from the top down."""
    groups: list[list[Line]] = []
    for stroke in sorted(strokes, key=lambda stroke: -stroke.y):
        first = groups[-1][0] if groups else None
        if first and _are_level(first, stroke):
            groups[-1].append(stroke)
        else:
            groups.append([stroke])
    return [group[0] if len(group) == 1 else _joined(group) for group in groups]


def _joined(strokes: list[Line]) -> Line:
    return Line(sorted((phrase for stroke in strokes for phrase in stroke.phrases), key=lambda phrase: phrase.left))
