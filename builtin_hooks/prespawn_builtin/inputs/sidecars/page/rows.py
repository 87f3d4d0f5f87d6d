"""Which lines of a table's body begin a row, and which only go on with a wrapped cell."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from itertools import pairwise
from statistics import median

from prespawn_builtin.inputs.sidecars.page.cells import Cell, Cells, Row
from prespawn_builtin.inputs.sidecars.page.phrases import BREAK_HYPHEN, OVERLAPPING, WRAPPED

_TIGHTER = 0.15  # lines; than the rows of the table
_TALLEST_ROW_SHARE = 0.75  # of a table's lines; if one band has more, the rules are not between rows
_ENDS_OPEN = re.compile(rf"(?:[,&/{BREAK_HYPHEN}]|\w-|\b(?:and|or|of|for|the|to|in|with|by|from))$")
_NO_VALUE = re.compile(r"\W{1,3}|(?i:n[./]?a\.?)")


class Body:
    def __init__(self, cells: Cells) -> None:
        self._cells, self._columns = cells, cells.columns
        self._value_columns = _value_columns(cells.body)
        starts = [pair for pair in pairwise(cells.body) if len(pair[1]) > 1 and _has_new_label(*pair)]
        self._spacing = median(_distance(*pair) for pair in starts) if starts else 0
        # The rules between rows cut the body into bands, which are numbered from the top.
        rules = cells.level.between(cells.box.bottom, cells.box.top)
        least = 1 if cells.is_grid else len(self._columns)
        self._depths = sorted({-rule.at for rule in rules if len(self._columns.under(rule.start, rule.end)) >= least})

    def rows(self) -> list[Row]:
        tall = self._take_tall_cells() if self._cells.is_grid else {}
        bands: dict[int, dict[int, Row]] = defaultdict(lambda: defaultdict(dict))
        for number, line in enumerate(self._cells.body):
            for at, cell in line.items():
                bands[self._band(cell)][number][at] = cell
        tallest = max(map(len, bands.values()), default=0)
        is_ruled_by_row = len(bands) > 1 and tallest < _TALLEST_ROW_SHARE * len(self._cells.body) + 1
        rows: list[Row] = []
        for band in sorted(bands.keys() | tall.keys()):
            lines = list(bands[band].values())
            is_one_row = not lines or (is_ruled_by_row and not self._has_several_rows(lines))
            found = [_joined(lines)] if is_one_row else self._by_lines(lines)
            found[0] = _joined([tall.get(band, {}), found[0]])
            rows += found
        return rows

    def _band(self, cell: Cell) -> int:
        return bisect_left(self._depths, -cell.first.y)

    def _take_tall_cells(self) -> dict[int, Row]:
        """Where the rules between rows stop short of a column, its text there is one cell. These are by first band."""
        lines = self._cells.body
        used = sorted({self._band(cell) for line in lines for cell in line.values()})
        valued = Counter(self._band(next(iter(line.values()))) for line in lines if self._values(line))
        tall: dict[int, Row] = defaultdict(dict)
        for column, (left, right) in enumerate(zip(self._columns.lefts, self._columns.rights, strict=True)):
            rules = self._cells.level.crossing(self._cells.box.bottom, self._cells.box.top, (left + right) / 2)
            starts = sorted({0, len(self._depths) + 1, *(bisect_right(self._depths, -rule.at) for rule in rules)})
            stacks: dict[int, list[Row]] = defaultdict(list)
            for line in lines:
                if column in line:
                    stacks[bisect_right(starts, self._band(line[column]))].append(line)
            for at, stack in stacks.items():
                bands = used[bisect_left(used, starts[at - 1]) : bisect_left(used, starts[at])]
                # A band has one row, and perhaps the line of a tall cell too. With more, the rules are not of rows.
                are_rows = len(bands) > 1 and all(valued[band] <= 2 for band in bands)
                if are_rows and self._is_one_text(stack, column, len(bands)):
                    tall[bands[0]].update(_joined([{column: line.pop(column)} for line in stack]))
                    tall[bands[0]][column].depth = len(bands)
        return tall

    def _is_one_text(self, lines: list[Row], column: int, bands: int) -> bool:
        """A column may also have a cell for each row, and merely lack the rules."""
        pairs = list(pairwise(line[column] for line in lines))
        for upper, lower in pairs:
            is_far = upper.first.bottom - lower.first.top > WRAPPED * lower.first.size
            if is_far or (upper.first.is_number and lower.first.is_number):
                return False
        if all(_goes_on(*pair) for pair in pairs):
            return True
        is_each_in_a_row = all(len(line) > 1 for line in lines)
        return sum(bool(self._values(line)) for line in lines) < bands and not (
            is_each_in_a_row and len(lines) >= bands
        )

    def _has_several_rows(self, lines: list[Row]) -> bool:
        valued = [line for line in lines if len(line) > 1 and self._values(line)]
        if len(valued) == 2:  # such as a count and its percentage, unless the second has a label of its own
            upper, lower = valued
            labels = [at for at in lower if at == 0 or at not in self._value_columns]
            return any(at not in upper or not _goes_on(upper[at], lower[at]) for at in labels)
        if valued or self._cells.is_grid:
            return len(valued) > 2
        full = [line for line in lines if len(line) == len(self._columns)]
        return sum(not any(_goes_on(upper[at], lower[at]) for at in lower) for upper, lower in pairwise(full)) > 1

    def _values(self, line: Row) -> set[int]:
        cells = [(at, cell.first) for at, cell in line.items() if at in self._value_columns]
        return {at for at, phrase in cells if phrase.is_number or _NO_VALUE.fullmatch(phrase.text)}

    def _by_lines(self, lines: list[Row]) -> list[Row]:
        rows = [dict(lines[0])]
        distances = [_distance(*pair) for pair in pairwise(lines)]
        for line, distance, to_next in zip(lines[1:], distances, [*distances[1:], WRAPPED], strict=False):
            is_label = line.keys() == {0} and 0 in rows[-1] and not _goes_on(rows[-1][0], line[0])
            is_nearer_the_next = is_label and to_next < distance - _TIGHTER / 2
            if self._belongs(line, rows[-1], distance) and not is_nearer_the_next:
                rows[-1] = _joined([rows[-1], line])
            else:
                rows.append(dict(line))
        return rows

    def _belongs(self, line: Row, row: Row, distance: float) -> bool:
        """Whether the line is more of the row above it."""
        shared = [(row[at], cell) for at, cell in line.items() if at in row]
        if distance > WRAPPED or any(self._cells.is_ruled_off(*pair) for pair in shared):
            return False
        if _covers(row, line) or _covers(line, row) or self._values(line) & self._values(row):
            return False
        if distance < OVERLAPPING:
            return True
        has_values = bool(self._values(line) - {0})
        if has_values and self._values(row) - {0}:
            return False
        is_tight = distance < self._spacing - _TIGHTER
        if has_values:  # beside the last line of a wrapped label, or else under the title of a group
            return all((is_tight or _goes_on(*pair)) and self._is_full(*pair) for pair in shared)
        if is_tight or (0 in line and 0 in row):
            return is_tight or _goes_on(row[0], line[0])
        has_few_cells = len(line) < max(2, len(row) - 1)
        return 0 not in line and (has_few_cells or any(_goes_on(*pair) for pair in shared))

    def _is_full(self, upper: Cell, lower: Cell) -> bool:
        """Whether the upper line is so long that the lower may have been wrapped from it."""
        at = upper.span.start
        room = self._columns.rights[at] - self._columns.lefts[at]
        return upper.last.right - upper.last.left > room / 2 or bool(_ENDS_OPEN.search(upper.last.text))


def _value_columns(lines: list[Row]) -> set[int]:
    """Those in which most cells are numbers."""
    balance: Counter[int] = Counter()
    for line in lines:
        for at, cell in line.items():
            if cell.first.is_number:
                balance[at] += 1
            elif not _NO_VALUE.fullmatch(cell.first.text):
                balance[at] -= 1
    return {at for at, surplus in balance.items() if surplus > 0}


def _distance(upper: Row, lower: Row) -> float:
    """The blank space between two lines, in lines."""
    above, below = (
        max((cell.first for cell in line.values()), key=lambda each: len(each.text)) for line in (upper, lower)
    )
    return (above.bottom - below.top) / below.size


def _has_new_label(upper: Row, lower: Row) -> bool:
    return 0 in lower and not (0 in upper and _goes_on(upper[0], lower[0]))


def _goes_on(upper: Cell, lower: Cell) -> bool:
    """Whether the words read as one text. A small letter tells nothing in a column that has only such."""
    first, last, following = upper.first.text[0], upper.last.text, lower.first.text[0]
    if following == "(":
        return first != "("
    return (following.islower() and not first.islower() and not last.endswith(":")) or bool(_ENDS_OPEN.search(last))


def _covers(one: Row, other: Row) -> bool:
    """Whether a cell of one runs on into a column in which the other has a cell."""
    return any(at in other for cell in one.values() for at in cell.span[1:])


def _joined(lines: list[Row]) -> Row:
    row: Row = {}
    for line in lines:
        for at, cell in line.items():
            if at in row:
                row[at].lines += cell.lines
            else:
                row[at] = cell
    return row
