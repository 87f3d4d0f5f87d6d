"""What follows from where a slide's shapes lie: the order in which they are read, and which of them can be seen."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from prespawn_builtin.inputs.sidecars.office.package import Element

SOME_COLOUR = "some colour"

_ACROSS, _DOWN = 0, 1
_MARGIN = 0.1  # of a box on each side; its text seldom reaches there, so boxes often overlap by as much
_MOST_SHAPES = 1000  # beyond this a slide is a map or a drawing, and comparing each with each takes too long


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def inner(self) -> "Box":
        across, down = _MARGIN * (self.right - self.left), _MARGIN * (self.bottom - self.top)
        return Box(self.left + across, self.top + down, self.right - across, self.bottom - down)

    def overlaps(self, other: "Box") -> bool:
        is_level = self.top <= other.bottom and other.top <= self.bottom
        return is_level and self.left <= other.right and other.left <= self.right

    def holds(self, other: "Box") -> bool:
        spans_it = self.left <= other.left and other.right <= self.right
        return spans_it and self.top <= other.top and other.bottom <= self.bottom


class Shape(NamedTuple):
    element: Element
    box: Box | None
    paragraphs: int  # that have text
    fill: str | None = None  # its colour; None if nothing but its text is drawn
    is_solid: bool = False  # a rectangle through which nothing shows
    is_title: bool = False


def in_reading_order(shapes: Sequence[Shape]) -> list[Element]:
    """The title, then the text as it is laid out, then whatever has no text or no place."""
    placed = [shape for shape in shapes if shape.box and shape.paragraphs and not shape.is_title]
    if len(placed) <= _MOST_SHAPES:
        placed = _ordered(placed)
    ordered = [*(shape for shape in shapes if shape.is_title), *placed, *shapes]
    return list(dict.fromkeys(shape.element for shape in ordered))


def _ordered(shapes: list[Shape]) -> list[Shape]:
    """Columns are read one after another, except in a list of labels with their values, which is read by rows."""
    rows, columns = _cut(shapes, _DOWN), _cut(shapes, _ACROSS)
    is_a_list = len(rows) > len(columns) and all(shape.paragraphs == 1 for shape in shapes)
    if len(columns) > 1 and len(rows[0]) > 1:  # a shape that stands alone above the rest comes first
        parts = rows if is_a_list else columns
    elif len(rows) > 1:
        parts = _stretches_of_columns(rows)
    else:
        return sorted(shapes, key=lambda shape: (_extent(shape, _DOWN)[0], _extent(shape, _ACROSS)[0]))
    return [shape for part in parts for shape in _ordered(part)]


def _extent(shape: Shape, direction: int) -> tuple[float, float]:
    assert shape.box is not None
    inner = shape.box.inner()
    return inner[direction], inner[direction + 2]


def _cut(shapes: list[Shape], direction: int) -> list[list[Shape]]:
    """At each gap that runs right through them."""
    parts: list[list[Shape]] = []
    reach = float("-inf")
    for shape in sorted(shapes, key=lambda shape: _extent(shape, direction)):
        start, end = _extent(shape, direction)
        if start > reach:
            parts.append([])
        parts[-1].append(shape)
        reach = max(reach, end)
    return parts


def _stretches_of_columns(rows: list[list[Shape]]) -> list[list[Shape]]:
    """Join the rows that share their columns, between lines that span them."""
    stretches = [rows[0]]
    for row in rows[1:]:
        if len(stretches[-1]) > 1 and len(row) > 1 and len(_cut(stretches[-1] + row, _ACROSS)) > 1:
            stretches[-1] = stretches[-1] + row
        else:
            stretches.append(row)
    return stretches


def sight_of(shapes: Sequence[Shape], under: Iterable[Shape], slide: Box, background: str) -> list[str | None]:
    """For each shape, the colour behind its text, or None if it lies off the slide or under a later shape."""
    if len(shapes) > _MOST_SHAPES:
        return [SOME_COLOUR] * len(shapes)
    drawn = [shape for shape in under if shape.fill]
    colours: list[str | None] = []
    for index, shape in enumerate(shapes):
        inner = shape.box.inner() if shape.box else slide
        is_covered = any(later.is_solid and later.box and later.box.holds(inner) for later in shapes[index + 1 :])
        if shape.box and (is_covered or not shape.box.overlaps(slide)):
            colours.append(None)
        elif any(other.box is None or other.box.overlaps(inner) for other in drawn):
            colours.append(shape.fill or SOME_COLOUR)
        else:
            colours.append(shape.fill or background)
        if shape.fill:
            drawn.append(shape)
    return colours
