"""Where a table's columns are, by the blank space that runs down all its lines and by its upright rules."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise

from prespawn_builtin.inputs.sidecars.page.phrases import Line, Phrase, is_number

_SLACK = 0.5  # points by which the text of neighbouring columns may overlap
_WIDER_THAN_A_SPACE = 1.15  # times the width of an average letter
_CLEAN_SHARE = 0.8


class Columns:
    """The stretches of x that the columns' text takes, from left to right. No two overlap."""

    def __init__(self, stretches: Iterable[tuple[float, float]] = ()) -> None:
        ordered = sorted(stretches)
        self.lefts = [left for left, _ in ordered]
        self.rights = [right for _, right in ordered]

    def __len__(self) -> int:
        return len(self.lefts)

    def under(self, left: float, right: float) -> range:
        """The columns that this stretch overlaps. If there are none, the range starts at the next one."""
        first = bisect_right(self.rights, left + _SLACK)
        return range(first, max(first, bisect_left(self.lefts, right - _SLACK)))

    def take(self, line: Line) -> None:
        """Make room for each of its phrases that does not span columns."""
        for phrase in self.parted(line).phrases:
            found = self.under(phrase.left, phrase.right)
            at = found.start
            if not found:
                self.lefts.insert(at, phrase.left)
                self.rights.insert(at, phrase.right)
            elif len(found) == 1:
                self.lefts[at] = min(self.lefts[at], phrase.left)
                self.rights[at] = max(self.rights[at], phrase.right)

    def join(self, at: int) -> None:
        """Make one column of this one and the next."""
        del self.rights[at], self.lefts[at + 1]

    def parted(self, line: Line) -> Line:
        """The line with its phrases cut where one cell comes as near to the next as a word would."""
        phrases: list[Phrase] = []
        for phrase in line.phrases:
            places = self._places_to_cut(phrase) if len(phrase.words) > 1 else []
            phrases += phrase.cut(places) if places else [phrase]
        return line if len(phrases) == len(line.phrases) else Line(phrases)

    def _places_to_cut(self, phrase: Phrase) -> list[int]:
        if len(self.under(phrase.left, phrase.right)) < 2:
            return []
        places = []
        letter = sum(word.box.width for word in phrase.words) / sum(len(word.text) for word in phrase.words)
        for at, (before, word) in enumerate(pairwise(phrase.words), 1):
            last = self.under(phrase.left, before.box.right).stop - 1
            following = self.under(word.box.left, phrase.right)
            if not following or not 0 <= last < following.start:
                continue
            gap = word.box.left - before.box.right
            if all(is_number(each.text) for each in phrase.words[at : at + 3]):
                gap *= 4 if is_number(before.text) else 1.5  # prose has few numbers in a row
            if gap > _WIDER_THAN_A_SPACE * letter:
                places.append(at)
        return places

    def spanning(self, line: Line) -> list[Phrase]:
        return [phrase for phrase in line.phrases if len(self.under(phrase.left, phrase.right)) > 1]


def by_blank_space(lines: list[Line]) -> Columns:
    """The fullest lines come first, so that a heading over several columns does not join them."""
    columns = Columns()
    for line in sorted(lines, key=lambda line: -len(line.phrases)):
        if len(line.phrases) > 1 or not columns:
            columns.take(line)
    _join_overlapped(columns, lines)
    return columns


def _join_overlapped(columns: Columns, lines: list[Line]) -> None:
    """A gap that more lines cross than keep is only a wide space in a cell."""
    balance = [0] * (len(columns) + 1)  # for the gap before each column
    for line in lines:
        if len(line.phrases) < 2:
            continue
        found = [columns.under(phrase.left, phrase.right) for phrase in columns.parted(line).phrases]
        for before, after in pairwise(found):
            if before.stop == after.start:
                balance[after.start] += 1
        for gap in (gap for span in found for gap in span[1:]):
            balance[gap] -= 1
    for gap in reversed(range(1, len(columns))):
        if balance[gap] < 0:
            columns.join(gap - 1)


def by_rules(lines: list[Line], walls: list[float]) -> Columns:
    """Between two walls there is one column, unless blank space divides most of the lines there in the same way."""
    rooms: dict[int, list[Line]] = defaultdict(list)
    for line in lines:
        parts: dict[int, list[Phrase]] = defaultdict(list)
        for phrase in line.phrases:
            room = bisect_right(walls, phrase.left + phrase.size / 3)
            if room >= bisect_left(walls, phrase.right - phrase.size / 3):
                parts[room].append(phrase)
        for room, phrases in parts.items():
            rooms[room].append(Line(phrases))
    stretches: list[tuple[float, float]] = []
    for room, inside in rooms.items():
        inner = _divided(inside)
        low = walls[room - 1] if room else float("-inf")
        high = walls[room] if room < len(walls) else float("inf")
        stretches += [(max(left, low), min(right, high)) for left, right in inner]
    return Columns(stretches) or by_blank_space(lines)


def _divided(lines: list[Line]) -> list[tuple[float, float]]:
    """The stretches of the columns between two walls."""
    divided = [line for line in lines if line.is_row]
    if divided:
        columns = by_blank_space(lines)
        is_divided = len(divided) >= max(3, len(lines) / 2)
        if not divided[0].has_value:  # a heading, under which each row may have an amount on only one side
            body = [line for line in lines if line.y < divided[0].y and line.phrases[0].is_number]
            for line in body:
                columns.take(line)
            join_headings_to_values(columns, divided[:1], body)
            is_divided |= len({columns.under(each.x, each.x).start for line in body for each in line.phrases}) > 1
        is_clean = sum(not columns.spanning(columns.parted(line)) for line in lines) >= _CLEAN_SHARE * len(lines)
        if is_divided and is_clean:
            return list(zip(columns.lefts, columns.rights, strict=True))
    return [(min(line.left for line in lines), max(line.right for line in lines))]


def join_headings_to_values(columns: Columns, headings: list[Line], body: list[Line]) -> None:
    """A heading that is set left and its amounts that are set right may not overlap, but are one column."""

    def used_by(lines: list[Line]) -> set[int]:
        found = (columns.under(phrase.left, phrase.right) for line in lines for phrase in line.phrases)
        return {span.start for span in found if len(span) == 1}

    headed, filled = used_by(headings), used_by(body)
    runs: list[list[int]] = []  # of columns that have by turns only a heading and only values
    for at in sorted(headed ^ filled):
        if runs and runs[-1][-1] == at - 1 and (at in headed) != (at - 1 in headed):
            runs[-1].append(at)
        else:
            runs.append([at])
    for run in reversed(runs):
        if run[0] in filled and (len(run) % 2 or run[0] == 0):  # the rows' labels often have no heading
            del run[0]
        for at in reversed(run[:-1:2]):
            columns.join(at)
