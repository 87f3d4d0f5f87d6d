"""Which patch of paint is uppermost at each point of a page."""

from array import array
from collections.abc import Iterator

from prespawn_builtin.inputs.sidecars.page.geometry import Box
from prespawn_builtin.inputs.sidecars.pdf.contents import WHITE, Colour, Paint

_LONGEST_SIDE = 900  # pixels; an ordinary page has one for each point
_BESIDE_AN_EDGE = 1.5  # points


class Surface:
    def __init__(self, page: Box, paints: list[Paint]) -> None:
        self._left, self._bottom = page.left, page.bottom
        self._scale = min(1, _LONGEST_SIDE / max(page.width, page.height, 1))
        self._width, self._height = int(page.width * self._scale) + 1, int(page.height * self._scale) + 1
        self.paints = [Paint(page, WHITE), *paints]  # the paper comes first
        # For each pixel, the number of its paint.
        self._rows = [array("I", [0]) * self._width for _ in range(self._height)] if paints else []
        for number, (box, *_) in enumerate(paints, 1):
            left, right = self._column(box.left), self._column(box.right)
            stripe = array("I", [number]) * (right - left)
            for row in self._rows[self._row(box.bottom) : self._row(box.top)]:
                row[left:right] = stripe

    def _column(self, x: float) -> int:
        """The nearest that is on the page."""
        column = int((x - self._left) * self._scale + 0.5)
        return column if 0 <= column < self._width else (column > 0) * (self._width - 1)

    def _row(self, y: float) -> int:
        row = int((y - self._bottom) * self._scale + 0.5)
        return row if 0 <= row < self._height else (row > 0) * (self._height - 1)

    def along(self, box: Box) -> set[int]:
        """The numbers of the paints that are uppermost along its middle."""
        if not self._rows:
            return {0}
        left = self._column(box.left)
        return set(self._rows[self._row(box.y - 0.5)][left : max(left + 1, self._column(box.right - 1)) : 2])

    def _colour(self, x: float, y: float) -> Colour | None:
        return self.paints[self._rows[self._row(y - 0.5)][self._column(x - 0.5)]].colour

    def edges(self) -> Iterator[Box]:
        """The sides of painted boxes at which the colour changes. They divide cells as well as rules do."""
        step = _BESIDE_AN_EDGE
        for left, bottom, right, top in {paint.box for paint in self.paints if paint.is_box}:
            across, up = (left + right) / 2, (bottom + top) / 2
            for x in (left, right):
                if self._colour(x - step, up) != self._colour(x + step, up):
                    yield Box(x, bottom, x, top)
            for y in (bottom, top):
                if self._colour(across, y - step) != self._colour(across, y + step):
                    yield Box(left, y, right, y)
