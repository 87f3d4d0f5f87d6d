"""The stretches of a page that may be tables: the text in a grid of rules, and lines whose gaps line up."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from statistics import median
from typing import NamedTuple

from prespawn_builtin.inputs.sidecars.page.columns import Columns, by_blank_space, by_rules
from prespawn_builtin.inputs.sidecars.page.geometry import TOUCHING, Box, Ruling, around
from prespawn_builtin.inputs.sidecars.page.panes import panes_of, paragraphs_of
from prespawn_builtin.inputs.sidecars.page.phrases import (
    OVERLAPPING,
    WRAPPED,
    Line,
    Phrase,
    box_of,
    lines_of,
    strokes_of,
)

# These are distances in lines.
_NEAR = 1.6
_FAR = 4

_MOST_INTERRUPTIONS = 2  # lines that run across the columns, such as the title of a group of rows
_MOST_LONE_LINES = 12  # between two rows, such as the rest of a long cell
_LINES_OF_A_HEADING = 4
_MOST_GRIDS = 100
_WALL_SHARE = 0.3  # of a grid's height
_TALLEST_CELL = 12  # lines; more prose than this on each side of a rule is a page in two columns


class Region(NamedTuple):
    lines: list[Line]
    walls: list[float]  # the places of its upright rules, if it lies in a grid


class _Grid(NamedTuple):
    box: Box
    walls: list[float]


def regions_of(phrases: list[Phrase], ruling: Ruling) -> Iterator[Region]:
    """Each phrase is in one region. A line that is in no table is a region by itself."""
    free = _Free(phrases)
    for grid in sorted(_grids(ruling), key=lambda grid: grid.box.width * grid.box.height)[-_MOST_GRIDS:]:
        lines = _in_grid(grid, free, ruling)
        if lines:
            free.taken.update(phrase for line in lines for phrase in line.phrases)
            yield Region(lines, grid.walls)
    for pane in panes_of([phrase for phrase in phrases if phrase not in free.taken], ruling.level):
        yield from (Region(lines, []) for lines in _by_gaps(lines_of(pane), ruling))


# Grids


class _Free:
    """The phrases that no grid has taken."""

    def __init__(self, phrases: list[Phrase]) -> None:
        self.taken: set[Phrase] = set()
        self._phrases = sorted(phrases, key=lambda phrase: phrase.y)
        self._heights = [phrase.y for phrase in self._phrases]

    def between(self, low: float, high: float) -> list[Phrase]:
        found = self._phrases[bisect_left(self._heights, low) : bisect_right(self._heights, high)]
        return [phrase for phrase in found if phrase not in self.taken]


def _grids(ruling: Ruling) -> Iterator[_Grid]:
    """Each set of rules that meet one another."""
    met: dict[Box, list[Box]] = defaultdict(list)
    for x, low, high in ruling.upright.all:
        upright = Box(x, low, x, high)
        for y, start, end in ruling.level.between(low - TOUCHING, high + TOUCHING):
            if start - TOUCHING <= x <= end + TOUCHING:
                level = Box(start, y, end, y)
                met[upright].append(level)
                met[level].append(upright)
    while met:
        found = [next(iter(met))]
        for line in found:
            found += met.pop(line, [])
        box = around(set(found))
        lengths: dict[float, float] = defaultdict(float)
        for line in set(found):
            if line.height and box.left < line.left < box.right:
                lengths[line.left] += line.height
        # The boxes of a diagram or a form meet too, but most of their sides are short.
        if lengths and median(lengths.values()) > _WALL_SHARE * box.height:
            yield _Grid(box, sorted(lengths))


def _in_grid(grid: _Grid, free: _Free, ruling: Ruling) -> list[Line]:
    """The lines of its table, if it has one. The rules may leave out the labels, the headings or the last rows."""
    box = grid.box
    level = free.between(box.bottom, box.top)
    inside = [phrase for phrase in level if box.left <= phrase.x <= box.right]
    if len({bisect_left(grid.walls, phrase.x) for phrase in inside}) < 2 or _is_a_page(inside, ruling):
        return []
    orders = sorted(phrase.order for phrase in inside if not phrase.is_loose) or [0]
    beside = [phrase for phrase in level if phrase.right < box.left and orders[0] < phrase.order < orders[-1]]
    lines = _as_lines(inside + beside)
    if len(beside) < len(lines) / 2:
        lines = _as_lines(inside)
    columns = by_rules(lines, grid.walls)
    reach = around([box, box_of(lines)])

    def nearby(low: float, high: float) -> list[Line]:
        return _as_lines(
            each for each in free.between(low, high) if each.right > reach.left and each.left < reach.right
        )

    is_only_a_heading = not any(line.has_value for line in lines) and len(lines) <= _LINES_OF_A_HEADING
    above = _headings(nearby(box.top + 0.01, box.top + _FAR * lines[0].size)[::-1], lines[0], columns)
    below = nearby(float("-inf"), box.bottom - 0.01) if is_only_a_heading else []
    return above[::-1] + lines + _rows(below, lines[-1], columns, ruling)


def _as_lines(phrases: Iterable[Phrase]) -> list[Line]:
    return lines_of(strokes_of(sorted(phrases, key=lambda phrase: phrase.order)))


def _is_a_page(phrases: list[Phrase], ruling: Ruling) -> bool:
    """Whether the rules frame a page and divide its columns of prose, and hardly any run across it."""
    strokes = strokes_of(sorted(phrases, key=lambda phrase: phrase.order))
    prose = [stroke for paragraph in paragraphs_of(strokes) for stroke in paragraph]
    if len(prose) < 2 * _TALLEST_CELL:
        return False
    box = box_of(prose)
    across = ruling.level.crossing(box.bottom, box.top, box.x)
    return len(across) < 2 and box.height > _TALLEST_CELL * phrases[0].size


def _headings(lines: list[Line], first: Line, columns: Columns) -> list[Line]:
    """Those of `lines`, which lead up from a grid, that have a phrase over each of several columns."""
    found = [first]
    for line in lines:
        is_caption = {0, 1} <= set(columns.under(line.left, line.phrases[0].right))
        fits = line.is_row and not is_caption and len(line.phrases) >= min(3, len(columns) - 1)
        if not fits or line.distance_to(found[-1]) > 1:
            break
        found.append(line)
    return found[1:]


# Lines with gaps


def _by_gaps(lines: list[Line], ruling: Ruling) -> Iterator[list[Line]]:
    """A table grows up and down from its fullest line, for as long as the lines keep to its columns."""
    is_taken = [False] * len(lines)

    def free(places: range) -> Iterator[Line]:
        for at in places:
            if is_taken[at]:
                return
            yield lines[at]

    def fullness(at: int) -> tuple[bool, int]:
        return lines[at].has_value, len(lines[at].phrases)

    for seed in sorted((at for at, line in enumerate(lines) if line.is_row), key=fullness, reverse=True):
        if is_taken[seed]:
            continue
        columns = by_blank_space([lines[seed]])
        end = seed + 1 + len(_rows(free(range(seed + 1, len(lines))), lines[seed], columns, ruling))
        start = seed - len(_rows(free(range(seed - 1, -1, -1)), lines[seed], columns, ruling))
        if end - start > 1:
            start -= len(_top_lines(free(range(start - 1, -1, -1)), lines[start], columns, ruling))
        is_taken[start:end] = [True] * (end - start)
        yield lines[start:end]
    yield from ([line] for line, taken in zip(lines, is_taken, strict=True) if not taken)


def _rows(lines: Iterable[Line], last_row: Line, columns: Columns, ruling: Ruling) -> list[Line]:
    """Those of `lines`, which lead away from a row, that belong to its table. `columns` grow to hold them."""
    passed: list[Line] = []
    kept = interruptions = 0
    before = last_row
    for line in lines:
        distance = line.distance_to(before)
        parted = columns.parted(line)
        spanning = columns.spanning(parted)
        is_row = _fits(parted, spanning, columns)
        interruptions += (bool(spanning) and not is_row) + (distance > _NEAR)
        if distance > _FAR or interruptions > _MOST_INTERRUPTIONS or len(passed) - kept > _MOST_LONE_LINES:
            break
        passed.append(line)
        if is_row:
            is_next = len(passed) == kept + 1 and distance < 2 * _NEAR
            if interruptions and not is_next and not _resumes(parted, last_row):
                break
            columns.take(parted)
            kept, interruptions, last_row = len(passed), 0, parted
        elif kept == len(passed) - 1 and not spanning and _is_wrapped(line, before, columns, ruling):
            kept += 1
        before = line
    return passed[:kept]


def _fits(line: Line, spanning: list[Phrase], columns: Columns) -> bool:
    """Whether it is a row in these columns. The label of a total may span some."""
    places = [columns.under(phrase.left, phrase.right) for phrase in line.phrases]
    if line.is_list_item:
        return len(columns) == 2 and all(len(place) == 1 for place in places)
    is_a_total = line.phrases[-1].is_number and all(len(place) == 1 for place in places[1:])
    return len(places) > 1 and (is_a_total or 4 * len(spanning) < len(places))


def _resumes(row: Line, last_row: Line) -> bool:
    """After a caption comes the heading of another table. After the title of a group come more values."""
    lower = min(row, last_row, key=lambda line: line.y)
    return lower.has_value


def _is_wrapped(line: Line, neighbour: Line, columns: Columns, ruling: Ruling) -> bool:
    """Whether a lone phrase at a table's edge is part of a cell in the neighbouring line."""
    phrase = line.phrases[0]
    lower, upper = sorted((line, neighbour), key=lambda each: each.y)
    if line.distance_to(neighbour) > WRAPPED or ruling.level.crossing(lower.y, upper.y, phrase.x):
        return False
    if phrase.left > columns.rights[0]:
        return phrase.left < columns.rights[-1]
    return lower.phrases[0].text.lstrip("(")[:1].islower() or line.distance_to(neighbour) < OVERLAPPING


def _top_lines(lines: Iterable[Line], first_row: Line, columns: Columns, ruling: Ruling) -> list[Line]:
    """The headings that span columns. They end at the table's top rule, or at a caption, which begins at its left."""

    def has_rule(low: float, high: float) -> bool:
        return any(rule.runs_across(columns.lefts[0], columns.rights[-1]) for rule in ruling.level.between(low, high))

    passed: list[Line] = []
    kept = 0
    before = first_row
    for line in lines:
        spans = [columns.under(phrase.left, phrase.right) for phrase in columns.parted(line).phrases]
        is_caption = len(spans[0]) > 1 and spans[0].start == 0
        is_outside = spans[0].start == len(columns) or spans[-1].stop == 0
        if is_caption or is_outside or line.distance_to(before) > _NEAR or len(passed) > _MOST_LONE_LINES:
            break
        is_the_last_heading = not passed and before.has_value and len(spans) > 1
        if has_rule(before.y, line.y) and not is_the_last_heading:
            break
        passed.append(line)
        if spans[-1].start > 0:  # a line that has only the first column may be a title, unless the top rule is over it
            kept = len(passed)
        before = line
    return passed if has_rule(before.y, before.y + _NEAR * before.size) else passed[:kept]
