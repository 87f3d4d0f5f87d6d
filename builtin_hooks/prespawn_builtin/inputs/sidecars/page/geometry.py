"""Boxes and ruling lines. As in a PDF, y grows upwards."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

TOUCHING = 2.5  # points; lines that are nearer than this are one line, or meet
_JOINT = 3.6  # points; the pieces of a rule stop short of one that crosses it
_MOST_RULES = 2000  # in one direction; more are a drawing, and looking through them would be slow


class Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.top - self.bottom

    @property
    def x(self) -> float:
        return (self.left + self.right) / 2

    @property
    def y(self) -> float:
        return (self.bottom + self.top) / 2

    def holds(self, x: float, y: float) -> bool:
        return self.left <= x <= self.right and self.bottom <= y <= self.top

    def overlaps(self, other: "Box") -> bool:
        is_level = self.bottom <= other.top and other.bottom <= self.top
        return is_level and self.left <= other.right and other.left <= self.right

    def grown(self, margin: float) -> "Box":
        return Box(self.left - margin, self.bottom - margin, self.right + margin, self.top + margin)

    def moved(self, x: float, y: float) -> "Box":
        return Box(self.left + x, self.bottom + y, self.right + x, self.top + y)

    def scaled(self, factor: float) -> "Box":
        return Box(*(side * factor for side in self))

    def mirrored(self) -> "Box":
        return Box(-self.right, self.bottom, -self.left, self.top)

    def turned(self, turns: int) -> "Box":
        """Where it lies after so many quarter turns anticlockwise."""
        box = self
        for _ in range(turns % 4):
            box = Box(-box.top, box.left, -box.bottom, box.right)
        return box


def around(boxes: Iterable[Box]) -> Box:
    lefts, bottoms, rights, tops = zip(*boxes, strict=True)
    return Box(min(lefts), min(bottoms), max(rights), max(tops))


class Rule(NamedTuple):
    """A ruling line. A level one is `at` a height and runs along x; an upright one is the other way round."""

    at: float
    start: float
    end: float

    def runs_across(self, low: float, high: float) -> bool:
        """Whether it is as long as nearly all of this stretch."""
        return min(self.end, high) - max(self.start, low) > 0.9 * (high - low)


class Rules:
    """Parallel rules. Programs draw a rule in pieces, such as one for each cell, and those are joined here."""

    def __init__(self, pieces: Iterable[tuple[float, float, float]]) -> None:
        by_place: dict[float, list[tuple[float, float]]] = defaultdict(list)
        place = float("-inf")
        for at, start, end in sorted(pieces):
            if at - place > TOUCHING:
                place = at
            by_place[place].append((start, end))
        self.all: list[Rule] = []
        for at, stretches in by_place.items():
            for start, end in sorted(stretches):
                if self.all and self.all[-1].at == at and start <= self.all[-1].end + _JOINT:
                    self.all[-1] = Rule(at, self.all[-1].start, max(end, self.all[-1].end))
                else:
                    self.all.append(Rule(at, start, end))
        if len(self.all) > _MOST_RULES:
            self.all.clear()
        self._places = [rule.at for rule in self.all]

    def between(self, low: float, high: float) -> list[Rule]:
        return self.all[bisect_left(self._places, low) : bisect_right(self._places, high)]

    def crossing(self, low: float, high: float, through: float) -> list[Rule]:
        """Those that are met on the straight way from `low` to `high`, which runs at `through`."""
        return [rule for rule in self.between(low, high) if rule.start <= through <= rule.end]


class Ruling(NamedTuple):
    level: Rules
    upright: Rules


def ruling_of(lines: list[Box]) -> Ruling:
    level, upright = [], []
    for left, bottom, right, top in lines:
        if right - left >= top - bottom:
            level.append(((bottom + top) / 2, left, right))
        else:
            upright.append(((left + right) / 2, bottom, top))
    return Ruling(Rules(level), Rules(upright))


class Rulings(dict[int, Ruling]):
    """A page's rules, by the number of quarter turns anticlockwise that it is given."""

    def __init__(self, lines: list[Box]) -> None:
        self.lines = lines

    def __missing__(self, turns: int) -> Ruling:
        self[turns] = ruling_of([line.turned(turns) for line in self.lines] if turns else self.lines)
        return self[turns]
