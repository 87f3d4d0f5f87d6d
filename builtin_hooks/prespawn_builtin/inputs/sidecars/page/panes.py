"""The parts of a page that are read one after another though they stand side by side, such as columns of prose."""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from statistics import median_high

from prespawn_builtin.inputs.sidecars.page.geometry import Rules, around
from prespawn_builtin.inputs.sidecars.page.phrases import WRAPPED, Line, Phrase, strokes_of

_LINES_OF_A_PARAGRAPH = 3
_LINES_OF_A_COLUMN = 6  # a table's cells seldom have so many
_TALLEST_ROW = 20  # lines
_FAR = 4  # lines
_NARROWEST_COLUMN, _USUAL_COLUMN = 6, 12  # times the height of the type
_UNEVEN, _WIDEST_SPACE = 0.25, 6  # likewise
_RAGGED = 0.15  # of a line's length
_MOST_RETURNS = 3  # from one side to the other, as for footnotes; a table is drawn with one or more for each row
_MOST_GUTTERS = 8

Sides = tuple[list[Phrase], list[Phrase]]  # what stands on the left and on the right of a stretch of gutter


def panes_of(phrases: list[Phrase], level: Rules) -> list[list[Line]]:
    """The strokes of each pane. Only a gutter beside prose divides a page, so that a table stays whole."""
    strokes = _with_justified_joined(strokes_of(phrases))
    phrases = [phrase for stroke in strokes for phrase in stroke.phrases]
    places: dict[Phrase, list[int]] = defaultdict(list)  # the sides of gutters on which each stands
    sides: list[list[Phrase]] = []
    for x in _likely_gutters(strokes):
        for left, right in _stretches(strokes, x, level):
            if _are_drawn_apart(left, right):
                sides += left, right
        for left, right in (
            _stretches([Line([phrase]) for phrase in phrases], x, level) if _cuts_prose(strokes, x) else ()
        ):
            sides += _untangled(left, right)
    if not sides:
        return [strokes]
    for number, side in enumerate(sides):
        for phrase in side:
            places[phrase].append(number)
    panes: dict[tuple[int, ...], list[Phrase]] = defaultdict(list)
    for phrase in sorted(phrases, key=lambda phrase: phrase.order):
        panes[tuple(places[phrase])].append(phrase)
    return list(map(strokes_of, panes.values()))


def _with_justified_joined(strokes: list[Line]) -> list[Line]:
    """The spaces of a narrow column may be as wide as a table's gaps. But they are even, and fill out the line."""
    for places in (range(1, len(strokes)), range(len(strokes) - 2, -1, -1)):
        for at in places:
            stroke, neighbour = strokes[at], strokes[at - places.step]
            if stroke.is_row and _is_justified(stroke, neighbour):
                words = [word for phrase in stroke.phrases for word in phrase.words]
                strokes[at] = Line([Phrase(words, stroke.order)])
    return strokes


def _is_justified(stroke: Line, neighbour: Line) -> bool:
    size = stroke.size
    is_flush = abs(stroke.right - neighbour.right) < size / 4 and abs(stroke.left - neighbour.left) < 2 * size
    if not is_flush or stroke.distance_to(neighbour) > WRAPPED:
        return False
    if neighbour.is_row and not (stroke.phrases[0].text.islower() and neighbour.phrases[0].text.islower()):
        return False
    gaps = [(after.left - before.right) / size for before, after in pairwise(stroke.phrases)]
    numbers = sum(phrase.is_number for phrase in stroke.phrases)
    return max(gaps) < min(min(gaps) + _UNEVEN, _WIDEST_SPACE) and 2 * numbers < len(stroke.phrases)


def _likely_gutters(strokes: list[Line]) -> list[int]:
    """Just before where many long lines begin, and just after where paragraphs end."""
    votes = Counter(round(each.left) - 2 for stroke in strokes for each in stroke.phrases if each.is_wordy)
    for paragraph in paragraphs_of(strokes):
        votes[round(min(stroke.left for stroke in paragraph)) - 2] += len(paragraph)
        votes[round(max(stroke.right for stroke in paragraph)) + 2] += len(paragraph)
    low = min((stroke.phrases[0].right for stroke in strokes), default=0)
    high = max((stroke.phrases[-1].left for stroke in strokes), default=0)
    return [x for x, count in votes.most_common() if count > _LINES_OF_A_PARAGRAPH and low < x < high][:_MOST_GUTTERS]


def _stretches(strokes: list[Line], x: float, level: Rules) -> Iterator[Sides]:
    """The text on each side, from one stroke or rule that crosses `x` to the next, unless that is a row of a table."""
    ruled = {rule.at for rule in level.all if rule.start < x < rule.end}
    across = {stroke for stroke in strokes if stroke.left < x < stroke.right}
    # The rows of a table have a cell that begins where the right side does.
    starts = {stroke.y: [phrase.left for phrase in stroke.phrases[1:]] for stroke in across}
    ends = [-math.inf, *sorted(ruled.union(stroke.y for stroke in across)), math.inf]
    found: dict[int, Sides] = defaultdict(lambda: ([], []))
    for stroke in strokes:
        if stroke not in across:
            found[bisect_left(ends, stroke.y)][stroke.left >= x].extend(stroke.phrases)
    for at, (left, right) in found.items():
        if not left or not right or len(left) + len(right) <= _LINES_OF_A_COLUMN:
            continue
        box, size = around(phrase.box for phrase in left + right), left[0].size
        near = {end for end in ends[at - 1 : at + 1] if box.bottom - _FAR * size < end < box.top + _FAR * size}
        edge = min(phrase.left for phrase in right)
        is_a_row = len(near & ruled) == 2 or any(abs(each - edge) < size for y in near for each in starts.get(y, ()))
        if not is_a_row or box.height > _TALLEST_ROW * size:
            yield left, right


def _are_drawn_apart(left: list[Phrase], right: list[Phrase]) -> bool:
    """Whether one side was drawn after the other, and has paragraphs, or long lines as the other has."""
    strokes = strokes_of(left), strokes_of(right)
    wordy = [[stroke.phrases[0] for stroke in side if _is_wordy(stroke)] for side in strokes]
    most_returns = max(_MOST_RETURNS, max(map(len, strokes)) / (2 * _LINES_OF_A_COLUMN))
    if min(map(len, wordy)) >= _LINES_OF_A_COLUMN - 1:  # their formulas may have been drawn later
        return _returns(*wordy) <= most_returns
    if _returns(left, right) > most_returns:
        return False
    for one, other in (strokes, strokes[::-1]):
        prose = sorted(stroke.y for paragraph in paragraphs_of(one) for stroke in paragraph)
        beside = sum(bisect_left(prose, each.y - each.size) < bisect_left(prose, each.y + each.size) for each in other)
        if len(prose) >= _LINES_OF_A_COLUMN and 4 * beside > len(other):
            return True
    return False


def _returns(left: list[Phrase], right: list[Phrase]) -> int:
    on_the_left = set(left)
    in_order = sorted((each for each in left + right if not each.is_loose), key=lambda phrase: phrase.order)
    return sum((one in on_the_left) != (other in on_the_left) for one, other in pairwise(in_order))


def _cuts_prose(strokes: list[Line], x: float) -> bool:
    """Whether columns of prose may have been drawn a line at a time, right across the page."""
    pairs = (pair for stroke in strokes for pair in pairwise(stroke.phrases))
    return any(one.right < x < other.left and one.is_wordy and other.is_wordy for one, other in pairs)


def _untangled(left: list[Phrase], right: list[Phrase]) -> list[list[Phrase]]:
    """If both sides are mostly prose, they are returned, with the right one put after the left in the order."""
    for side in (left, right):
        strokes = strokes_of(side)
        prose = sum(map(len, paragraphs_of(strokes)))
        if prose < max(_LINES_OF_A_COLUMN, len(strokes) / 2):
            return []
    if max(len(left), len(right)) < _TALLEST_ROW:
        return []
    sides = [sorted(side, key=lambda phrase: phrase.order) for side in (left, right)]
    in_order = sides[0] + sides[1]
    for phrase, order in zip(in_order, sorted(phrase.order for phrase in in_order), strict=True):
        phrase.order = order
    return sides


def paragraphs_of(strokes: list[Line]) -> list[list[Line]]:
    runs: list[list[Line]] = []
    for stroke in strokes:
        if runs and _is_under(stroke, runs[-1][-1]) and _is_full(runs[-1][-1], _NARROWEST_COLUMN):
            runs[-1].append(stroke)
        else:
            runs.append([stroke])
    return [run for run in runs if len(run) >= _LINES_OF_A_PARAGRAPH and _is_running_text(run)]


def _is_running_text(strokes: list[Line]) -> bool:
    """Whether many of these lines go on with a sentence, and most are about as long as one another."""
    widths = [stroke.right - stroke.left for stroke in strokes]
    usual = median_high(widths)
    is_even = sum(abs(width - usual) < _RAGGED * usual for width in widths) > len(strokes) / 2
    return is_even and sum(map(_goes_on, strokes[1:])) >= max(_LINES_OF_A_PARAGRAPH - 1, len(strokes) / 3)


def _goes_on(stroke: Line) -> bool:
    letter = stroke.phrases[0].text[0]
    return letter.isalpha() and not letter.isupper()


def _is_wordy(stroke: Line) -> bool:
    return _is_full(stroke, _USUAL_COLUMN) if stroke.is_row else stroke.phrases[-1].is_wordy


def _is_full(stroke: Line, width: float) -> bool:
    """Whether it may be a line of prose that is so wide. If loosely justified, it falls into several phrases."""
    inked = sum(phrase.right - phrase.left for phrase in stroke.phrases if not phrase.is_number)
    return stroke.right - stroke.left > width * stroke.size and inked > 0.6 * (stroke.right - stroke.left)


def _is_under(stroke: Line, before: Line) -> bool:
    return 0 < before.y - stroke.y < 2.5 * before.size and stroke.left < before.right and before.left < stroke.right
