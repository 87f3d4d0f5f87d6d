"""A region's lines cut into cells, and its headings joined into rows."""

import re

from prespawn_builtin.inputs.sidecars.page.columns import Columns, by_blank_space, by_rules, join_headings_to_values
from prespawn_builtin.inputs.sidecars.page.geometry import Rule, Ruling
from prespawn_builtin.inputs.sidecars.page.phrases import Line, Phrase, box_of
from prespawn_builtin.inputs.sidecars.page.regions import Region

_MOST_HEADING_LINES = 8
_MOST_LABELLED_LINES = 3
_YEAR = re.compile(r"^\D*(?:19|20)\d\d(?:[-\u2013/]\d{2,4})?\D*$")
_OFF_CENTRE = 0.15  # of a cell's width


class Cell:
    def __init__(self, phrase: Phrase, span: range) -> None:
        self.lines = [[phrase]]
        self.span = span  # of columns
        self.depth = 1  # in rows

    @property
    def first(self) -> Phrase:
        return self.lines[0][0]

    @property
    def last(self) -> Phrase:
        return self.lines[-1][-1]


Row = dict[int, Cell]  # by the column at which each cell starts


class Cells:
    def __init__(self, region: Region, ruling: Ruling) -> None:
        self.level, self._upright = ruling
        self._walls, self.is_grid = region.walls, bool(region.walls)
        self.box = box_of(region.lines)
        count = self._heading_count(region.lines)
        headings, body = region.lines[:count], region.lines[count:]
        self.columns = by_rules(region.lines, region.walls) if region.walls else _columns(headings, body)
        self.headings = self._heading_rows([self._cut(line, is_heading=True) for line in headings])
        self.body = [self._cut(line, is_heading=False) for line in body]  # one for each line

    def is_ruled_off(self, upper: Cell, lower: Cell) -> bool:
        return bool(self.level.crossing(lower.first.y, upper.last.y, lower.first.x))

    def _heading_count(self, lines: list[Line]) -> int:
        """The headings end at the first rule across the table, or else before the first label with a value.

        Their lines are joined, so where they may as well be rows of text, there are said to be none.
        """
        labels_end = min(line.phrases[0].right for line in lines)
        labelled: list[Line] = []  # those so far that have a label and more
        has_row = False
        for count, line in enumerate(lines[: None if self.is_grid else _MOST_HEADING_LINES + 1]):
            if has_row and any(map(self._runs_across, self.level.between(line.y, lines[count - 1].y))):
                is_short = self.is_grid or len(labelled) <= min(_MOST_LABELLED_LINES, len(lines) - count)
                return count if is_short and not _are_pairs(labelled) else 0
            has_row |= len(line.phrases) > 1
            if len(line.phrases) > 1 and line.left < labels_end:
                if labelled and (_has_amount(line) or _has_amount(labelled[0])):
                    break
                labelled.append(line)
        count = next((at for at, line in enumerate(lines) if line.left < labels_end and _has_amount(line)), 0)
        labelled = [line for line in labelled if line in lines[:count]]
        most = _MOST_LABELLED_LINES if len(lines[count].phrases) > 3 else 1
        if count > _MOST_HEADING_LINES or len(labelled) > most or _are_pairs(labelled):
            return 0
        while count and len(lines[count - 1].phrases) == 1 and lines[count - 1].left < labels_end:
            count -= 1  # the title of the first group of rows, or the start of a wrapped label
        return count

    def _runs_across(self, rule: Rule) -> bool:
        return rule.runs_across(self.box.left, self.box.right)

    def _cut(self, line: Line, *, is_heading: bool) -> Row:
        line = self.columns.parted(line)
        cells: list[Cell] = []
        for phrase in line.phrases:
            span = self._span(phrase, line, is_heading)
            before = cells[-1] if cells else None
            if before and span.start < before.span.stop:  # they overlap, and the wider gives way
                start = max(before.span.start + 1, span.start)
                if start >= span.stop:
                    before.lines[0].append(phrase)
                    continue
                before.span, span = range(before.span.start, start), range(start, span.stop)
            cells.append(Cell(phrase, span))
        return {cell.span.start: cell for cell in cells}

    def _span(self, phrase: Phrase, line: Line, is_heading: bool) -> range:
        columns = self.columns
        span = columns.under(phrase.left, phrase.right)
        is_value = phrase.is_number and not is_heading
        if is_value and len(span) == 1:
            return span
        room = self._room(phrase, line.phrases, is_heading=is_heading)
        if room:
            inside = columns.under(*room)
            is_centred = abs(phrase.x - (room[0] + room[1]) / 2) < _OFF_CENTRE * (room[1] - room[0])
            if inside and (is_centred or span.start == inside.start):
                return inside
        if is_heading and any(phrase.left < wall < phrase.right for wall in self._walls):
            walls = [self.box.left, *self._walls, self.box.right]  # it stands over the grid, astride a wall
            left = max((wall for wall in walls if wall <= phrase.left), default=phrase.left)
            right = min((wall for wall in walls if wall >= phrase.right), default=phrase.right)
            span = columns.under(left, right) or span
        if span and not is_value:
            return span
        near = span or range(max(span.start - 1, 0), min(span.start + 1, len(columns)))
        if is_heading and near.start > 0:
            return near
        nearest = min(near, key=lambda at: max(columns.lefts[at] - phrase.x, phrase.x - columns.rights[at]))
        return range(nearest, nearest + 1)

    def _room(self, phrase: Phrase, line: list[Phrase], *, is_heading: bool) -> tuple[float, float] | None:
        """How far the rules say that its cell reaches: those at its sides, or a short one under a heading."""
        rooms = []
        if self.is_grid:
            before = self._upright.crossing(self.box.left, phrase.x, phrase.y)
            after = self._upright.crossing(phrase.x, self.box.right, phrase.y)
            rooms.append((before[-1].at if before else self.box.left, after[0].at if after else self.box.right))
        if is_heading:
            under = self.level.crossing(phrase.bottom - phrase.size, phrase.y, phrase.x)
            rooms += [(rule.start, rule.end) for rule in under[-1:] if not self._runs_across(rule)]
        own = [(left, right) for left, right in rooms if sum(left < other.x < right for other in line) == 1]
        return min(own, key=lambda room: room[1] - room[0], default=None)

    def _heading_rows(self, lines: list[Row]) -> list[Row]:
        """A heading's lines are joined, and it stands in the row after the headings that are over it."""
        fullest = max(lines, key=len, default={})
        for line in lines[: lines.index(fullest)] if lines and not self.is_grid else ():
            self._widen(line, fullest)
        rows: list[Row] = []
        lowest: dict[int, tuple[Cell, int]] = {}  # for each column, the last heading over it and that one's row
        for cell in (cell for line in lines for cell in line.values()):
            over = {lowest[at] for at in cell.span if at in lowest}
            if len(over) == 1:
                ((above, _),) = over
                if len(above.span) <= len(cell.span) and not self.is_ruled_off(above, cell):
                    above.lines += cell.lines
                    continue
            level = max((at + 1 for _, at in over), default=0)
            if level == len(rows):
                rows.append({})
            rows[level][cell.span.start] = cell
            lowest.update(dict.fromkeys(cell.span, (cell, level)))
        return rows

    def _widen(self, upper: Row, lower: Row) -> None:
        """A heading over a group of headings is centred on it, and so covers as many on one side as on the other."""
        taken = {0}.union(*(cell.span for cell in upper.values()))
        phrases = [cell.first for cell in upper.values()]
        growing = []
        for at, cell in upper.items():
            is_over_a_group = len(cell.span) > 1 or (at in lower and self.is_ruled_off(cell, lower[at]))
            if is_over_a_group and not self._room(cell.first, phrases, is_heading=True):
                growing.append(cell)
        while growing:
            cell = growing.pop(0)
            sides = {cell.span.start - 1, cell.span.stop}
            if sides <= lower.keys() and taken.isdisjoint(sides):
                cell.span = range(min(sides), max(sides) + 1)
                taken |= sides
                growing.append(cell)


def _has_amount(line: Line) -> bool:
    """Whether a number follows its first phrase, other than a year, which a heading may well have."""
    return any(phrase.is_number and not _YEAR.search(phrase.text) for phrase in line.phrases[1:])


def _are_pairs(lines: list[Line]) -> bool:
    return sum(line.phrases[0].text.endswith(":") for line in lines) > 1


def _columns(headings: list[Line], body: list[Line]) -> Columns:
    fullest = max(range(len(headings)), key=lambda at: len(headings[at].phrases), default=0)
    headings = headings[fullest:]  # those higher up may span columns
    columns = by_blank_space(body + headings)
    join_headings_to_values(columns, headings, body)
    return columns
