"""What a page's shapes mean: check boxes, which are given as text, and figures, which can only be named."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from prespawn_builtin.inputs.sidecars import layout
from prespawn_builtin.inputs.sidecars.page.geometry import Box
from prespawn_builtin.inputs.sidecars.page.phrases import Word
from prespawn_builtin.inputs.sidecars.pdf.contents import LARGEST_CHECK_BOX, WHITE, PageContents

# These are in points.
_SMALLEST_CHECK_BOX = 5
_SMALLEST_FIGURE = 24
_LEAST_DIFFERENCE = 4  # between bars

_SHAPES_OF_A_FIGURE = 20
_LABEL_SHARE = 0.4  # of a bar's length
_MOST_BOXES = 500  # more are the dots of a chart
_TICKS = frozenset("xX×✓✔✗✘✕✖●•")  # noqa: RUF001


class _ByHeight:
    """Boxes, to be looked up by the height of their middles."""

    def __init__(self, boxes: list[Box]) -> None:
        self._boxes = sorted(boxes, key=lambda box: box.y)
        self._heights = [box.y for box in self._boxes]

    def level_with(self, box: Box) -> list[Box]:
        return self._boxes[bisect_left(self._heights, box.bottom) : bisect_right(self._heights, box.top)]

    def inside(self, box: Box) -> list[Box]:
        return [other for other in self.level_with(box) if box.left < other.x < box.right]


class Drawings:
    def __init__(self, contents: PageContents, words: list[Word], fields: list[Box]) -> None:
        """`fields` are the places of a form's own fields, whose values are known without looking."""
        self._contents = contents
        is_bare = not contents.shapes and not contents.paints
        self._words = {} if is_bare else {word.box.turned(-word.turns): word for word in words}
        self._text = _ByHeight(list(self._words))
        self._explained: set[Box] = set()  # the shapes that are check boxes or their ticks
        self._typed_ticks: set[Word] = set()
        by_height = _ByHeight(fields)
        self.check_boxes = [(box, text) for box, text in self._check_boxes() if not by_height.inside(box)]
        self.other_words = [word for word in words if word not in self._typed_ticks] if self._typed_ticks else words

    def _check_boxes(self) -> Iterator[tuple[Box, str]]:
        shapes = self._contents.shapes
        boxes = {shape.box for shape in shapes if shape.is_outline and shape.corners > 3 and _is_box_sized(shape.box)}
        if not 0 < len(boxes) <= _MOST_BOXES:
            return
        paints = {paint.box for paint in self._contents.paints if paint.colour != WHITE}
        marks = _ByHeight([*paints, *(shape.box for shape in shapes if not shape.is_outline)])
        for box in sorted(boxes, key=lambda box: (-box.width, box)):
            if box in self._explained or not self._has_label(box):
                continue
            typed = [self._words[place] for place in self._text.inside(box)]
            drawn = [mark for mark in marks.inside(box) if mark.width < 2 * box.width]
            is_a_key = any(mark in paints and abs(mark.width - box.width) < 0.5 for mark in drawn)  # of a chart
            if is_a_key or any(word.text not in _TICKS for word in typed):
                continue
            self._explained.update([box, *drawn], (other for other in boxes if box.holds(other.x, other.y)))
            self._typed_ticks.update(typed)
            yield box, layout.check_box(bool(typed or drawn))

    def _has_label(self, box: Box) -> bool:
        beside = self._text.level_with(box.grown(2))
        return any(not word.holds(box.x, box.y) and len(self._words[word].text) > 1 for word in beside)

    @property
    def has_figure(self) -> bool:
        shapes = [shape for shape in self._contents.shapes if shape.is_slanted and shape.box not in self._explained]
        is_large = any(max(shape.box.width, shape.box.height) >= _SMALLEST_FIGURE for shape in shapes)
        has_arrowhead = any(shape.corners in (3, 4) for shape in shapes)
        return is_large or has_arrowhead or len(shapes) >= _SHAPES_OF_A_FIGURE or self._has_bars()

    def _has_bars(self) -> bool:
        """Whether boxes stand on one base and are equally thick, but differ in length and are no text's background."""
        boxes = {paint.box for paint in self._contents.paints if paint.is_box and paint.colour != WHITE}
        outlines = {shape.box for shape in self._contents.shapes if shape.is_outline and not shape.is_slanted}
        for turns, candidates in ((0, boxes | outlines), (1, boxes)):  # outlines that lie flat are a form's blanks
            bars: dict[tuple[int, int], dict[int, Box]] = defaultdict(dict)  # by base and thickness, then by length
            for box in candidates:
                bar = box.turned(turns)
                bars[round(bar.bottom), round(bar.width)][round(bar.height / _LEAST_DIFFERENCE)] = box
            for alike in bars.values():
                if len(alike) > 1 and self._are_bars(list(alike.values())[:_MOST_BOXES]):
                    return True
        return False

    def _are_bars(self, boxes: list[Box]) -> bool:
        """A bar may hold its value. But of two such boxes, one is more likely a merged cell."""
        if any(one.overlaps(other.grown(-1)) for one, other in pairwise(boxes)):
            return False
        filled = [sum(word.width for word in self._text.inside(box)) / max(box.width, box.height) for box in boxes]
        return filled.count(0) > 1 or sum(share < _LABEL_SHARE for share in filled) > 3


def _is_box_sized(box: Box) -> bool:
    return _SMALLEST_CHECK_BOX <= box.width <= LARGEST_CHECK_BOX and abs(box.width - box.height) < 0.25 * box.width
