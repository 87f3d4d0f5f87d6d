"""What a page draws, in plain terms: text, patches of paint, ruling lines and other shapes."""

import ctypes
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import pypdfium2
from pypdfium2 import PdfMatrix, raw

from prespawn_builtin.inputs.sidecars.page.geometry import Box

# These are in points.
_SMALLEST_PICTURE = 12  # anything thinner is a bullet or a rule
_THICKEST_RULE = 3.5
LARGEST_CHECK_BOX = 17
_ASKEW = 0.6  # a line whose ends differ by less is level, or upright

_SEGMENTS_OF_A_BOX = 5
_SEGMENTS_OF_A_ROUND_BOX = 18
_MOST_GRAPHICS = 20_000  # no table has so many, and a map has far more
_DEEPEST = 20  # levels of forms or tags
_ON_THE_PAGE = PdfMatrix()  # for what lies in no form, and so needs no transforming

Colour = tuple[int, int, int]
Point = tuple[float, float]
WHITE = (255, 255, 255)


class Text(NamedTuple):
    handle: Any
    box: Box
    colour: Colour | None  # None unless it is simply filled
    has_ink: bool
    paints_before: int
    is_clipped: bool
    layer: str | None  # a name for what may be a layer that is switched off


class Paint(NamedTuple):
    box: Box
    colour: Colour | None  # None for a picture or a gradient
    is_picture: bool = False
    is_box: bool = False


class Shape(NamedTuple):
    """A path that is no mere rule or patch of paint."""

    box: Box
    is_outline: bool  # closed, and blank inside
    is_slanted: bool  # mostly slants or curves
    corners: int


class _Place(NamedTuple):
    """What an object inherits from the forms that it lies in."""

    matrix: PdfMatrix = _ON_THE_PAGE
    clip: Box | None = None
    layer: str | None = None
    depth: int = 0


class PageContents:
    def __init__(self, page: pypdfium2.PdfPage, *, has_layers_off: bool) -> None:
        self.box = Box(*page.get_bbox())
        self.texts: list[Text] = []
        self.paints: list[Paint] = []  # in the order of drawing
        self.rules: list[Box] = []
        self.shapes: list[Shape] = []
        self._graphics = 0
        self._has_layers_off = has_layers_off
        # For pdfium to write into:
        self._channels = [ctypes.c_uint() for _ in "rgba"]
        self._numbers = [ctypes.c_float() for _ in Box._fields]
        self._modes = ctypes.c_int(), ctypes.c_int()
        count = raw.FPDFPage_CountObjects(page.raw)
        self._take([raw.FPDFPage_GetObject(page.raw, index) for index in range(count)], _Place())
        pictures = [paint.box for paint in self.paints if paint.is_picture]
        self.pictures = [box for box in pictures if min(box.width, box.height) >= _SMALLEST_PICTURE]
        # Thin pictures count too, since a scan may be cut into strips.
        self.picture_share = sum(box.width * box.height for box in pictures) / max(self.box.width * self.box.height, 1)

    def _take(self, objects: list[Any], place: _Place) -> None:
        for each in objects:
            kind = raw.FPDFPageObj_GetType(each)
            if kind == raw.FPDF_PAGEOBJ_TEXT:
                self._take_text(each, place)
            elif kind == raw.FPDF_PAGEOBJ_PATH:
                self._graphics += 1
                if self._graphics <= _MOST_GRAPHICS:
                    self._take_path(each, place)
            elif kind != raw.FPDF_PAGEOBJ_FORM:
                self._paint(each, place, [Paint(self._bounds(each, place), None, kind == raw.FPDF_PAGEOBJ_IMAGE)])
            elif place.depth < _DEEPEST:
                inside = [raw.FPDFFormObj_GetObject(each, index) for index in range(raw.FPDFFormObj_CountObjects(each))]
                # pdfium does not tell whether a form as a whole is on a layer.
                layer = f"form {len(self.texts)}" if self._has_layers_off else None
                self._take(inside, _Place(_matrix(each, place), self._clip(each, place), layer, place.depth + 1))

    def _take_text(self, text: Any, place: _Place) -> None:
        mode = raw.FPDFTextObj_GetTextRenderMode(text)
        colour, opacity = self._fill(text)
        is_filled = mode == raw.FPDF_TEXTRENDERMODE_FILL
        has_ink = opacity > 0 if is_filled else mode != raw.FPDF_TEXTRENDERMODE_INVISIBLE
        box, clip = self._bounds(text, place), self._clip(text, place)
        is_clipped = bool(clip and not (clip.grown(1).holds(box.left, box.y) and clip.grown(1).holds(box.right, box.y)))
        layer = (_layer(text) or place.layer) if self._has_layers_off else None
        self.texts.append(Text(text, box, colour if is_filled else None, has_ink, len(self.paints), is_clipped, layer))

    def _take_path(self, path: Any, place: _Place) -> None:
        box, count = self._bounds(path, place), raw.FPDFPath_CountSegments(path)
        thickness, length = sorted((box.right - box.left, box.top - box.bottom))
        if thickness <= _THICKEST_RULE and count <= _SEGMENTS_OF_A_BOX:
            if length > _THICKEST_RULE:
                self.rules.append(box)
            return
        is_filled, is_stroked = self._modes
        raw.FPDFPath_GetDrawMode(path, is_filled, is_stroked)
        colour, opacity = self._fill(path) if is_filled else (None, 0)
        # Most paths are a cell's shading, and reading their points would take most of the time.
        if count == _SEGMENTS_OF_A_BOX and not is_stroked and length > LARGEST_CHECK_BOX:
            paints = [Paint(box, colour, is_box=True)]
        else:
            parts = self._subpaths(path, count, _matrix(path, place))
            is_blank = not opacity or colour == WHITE
            taken = [self._take_subpath(*part, is_stroked=bool(is_stroked), is_blank=is_blank) for part in parts]
            paints = [paint._replace(colour=colour) for paint in taken if paint]
        if opacity:
            self._paint(path, place, paints)

    def _take_subpath(self, points: list[Point], is_curved: bool, *, is_stroked: bool, is_blank: bool) -> Paint | None:
        """Returns the area inside it, unless it is only a rule."""
        xs, ys = zip(*points, strict=True)
        box = Box(min(xs), min(ys), max(xs), max(ys))
        is_thin = min(box.width, box.height) <= _THICKEST_RULE
        straight = slanted = 0.0  # the lengths of its sides
        for (x, y), (next_x, next_y) in pairwise(points):
            across, up = abs(next_x - x), abs(next_y - y)
            if across > _ASKEW and up > _ASKEW:
                slanted += across + up
                continue
            straight += across + up
            if (is_stroked or is_thin) and across + up > _THICKEST_RULE and len(points) <= _SEGMENTS_OF_A_ROUND_BOX:
                self.rules.append(Box(min(x, next_x), min(y, next_y), max(x, next_x), max(y, next_y)))
        is_box = not slanted and not is_curved
        if is_box and is_thin:
            return None
        is_outline = is_stroked and is_blank and points[0] == points[-1]
        is_slanted = slanted > straight / 2 or (is_curved and box.width <= LARGEST_CHECK_BOX)
        if is_outline or is_slanted:
            self.shapes.append(Shape(box, is_outline, is_slanted, len(set(points))))
        return Paint(box, None, is_box=is_box)

    def _paint(self, graphic: Any, place: _Place, paints: list[Paint]) -> None:
        clip = self._clip(graphic, place)
        for paint in paints:
            box = _shared(paint.box, clip)
            if box.left < box.right and box.bottom < box.top:
                self.paints.append(paint._replace(box=box) if clip else paint)

    def _subpaths(self, path: Any, count: int, matrix: PdfMatrix) -> Iterator[tuple[list[Point], bool]]:
        """The points of each, and whether it curves. A long path of curves is a figure, and is given as a diagonal."""
        a, b, c, d, e, f = matrix.get()
        x, y = self._numbers[:2]
        points: list[Point] = []
        curves = 0
        for index in range(count):
            segment = raw.FPDFPath_GetPathSegment(path, index)
            kind = raw.FPDFPathSegment_GetType(segment)
            if kind == raw.FPDF_SEGMENT_MOVETO:
                if len(points) > 1:
                    yield points, curves > 0
                points, curves = [], 0
            curves += kind == raw.FPDF_SEGMENT_BEZIERTO
            raw.FPDFPathSegment_GetPoint(segment, x, y)
            points.append((a * x.value + c * y.value + e, b * x.value + d * y.value + f))
            if len(points) > 2 * _SEGMENTS_OF_A_ROUND_BOX:
                yield points, True
                return
        if len(points) > 1:
            yield points, curves > 0

    def _fill(self, page_object: Any) -> tuple[Colour, int]:
        red, green, blue, alpha = self._channels
        if not raw.FPDFPageObj_GetFillColor(page_object, red, green, blue, alpha):
            return (0, 0, 0), 255
        return (red.value, green.value, blue.value), alpha.value

    def _bounds(self, page_object: Any, place: _Place) -> Box:
        left, bottom, right, top = self._numbers
        raw.FPDFPageObj_GetBounds(page_object, left, bottom, right, top)
        return _on_the_page(Box(left.value, bottom.value, right.value, top.value), place)

    def _clip(self, page_object: Any, place: _Place) -> Box | None:
        """The box outside which nothing of it is shown."""
        clip, paths = place.clip, raw.FPDFPageObj_GetClipPath(page_object)
        for path in range(raw.FPDFClipPath_CountPaths(paths)):
            x, y = self._numbers[:2]
            count = raw.FPDFClipPath_CountPathSegments(paths, path)
            if not 0 < count <= _SEGMENTS_OF_A_ROUND_BOX:
                continue
            xs, ys = [], []
            for index in range(count):
                raw.FPDFPathSegment_GetPoint(raw.FPDFClipPath_GetPathSegment(paths, path, index), x, y)
                xs.append(x.value)
                ys.append(y.value)
            clip = _shared(_on_the_page(Box(min(xs), min(ys), max(xs), max(ys)), place), clip)
        return clip


def _shared(box: Box, other: Box | None) -> Box:
    if other is None:
        return box
    return Box(*map(max, box[:2], other[:2]), *map(min, box[2:], other[2:]))


def _on_the_page(box: Box, place: _Place) -> Box:
    return box if place.matrix is _ON_THE_PAGE else Box(*place.matrix.on_rect(*box))


def _matrix(page_object: Any, place: _Place) -> PdfMatrix:
    own = raw.FS_MATRIX()
    raw.FPDFPageObj_GetMatrix(page_object, own)
    matrix = PdfMatrix.from_raw(own)
    return matrix if place.matrix is _ON_THE_PAGE else matrix.multiply(place.matrix)


def _layer(page_object: Any) -> str | None:
    """The names of the layers that it is on."""
    names = []
    buffer, length = (ctypes.c_ushort * 256)(), ctypes.c_ulong()
    for index in range(raw.FPDFPageObj_CountMarks(page_object)):
        mark = raw.FPDFPageObj_GetMark(page_object, index)
        raw.FPDFPageObjMark_GetName(mark, buffer, ctypes.sizeof(buffer), length)
        if bytes(buffer)[: length.value].decode("utf-16-le", "replace") == "OC\0":
            raw.FPDFPageObjMark_GetParamStringValue(mark, b"Name", buffer, ctypes.sizeof(buffer), length)
            names.append(bytes(buffer)[: length.value].hex())
    return " ".join(names) or None


def alt_texts(page: pypdfium2.PdfPage) -> list[str]:
    """The descriptions of the figures on a tagged page."""
    tree = raw.FPDF_StructTree_GetForPage(page.raw)
    if not tree:
        return []
    try:
        count = raw.FPDF_StructTree_CountChildren(tree)
        return list(_alt_texts([raw.FPDF_StructTree_GetChildAtIndex(tree, index) for index in range(count)], 0))
    finally:
        raw.FPDF_StructTree_Close(tree)


def _alt_texts(elements: list[Any], depth: int) -> Iterator[str]:
    for element in filter(None, elements):
        if _text_of(element, raw.FPDF_StructElement_GetType) == "Figure":
            yield from filter(None, [_text_of(element, raw.FPDF_StructElement_GetAltText)])
        elif depth < _DEEPEST:
            count = raw.FPDF_StructElement_CountChildren(element)
            children = [raw.FPDF_StructElement_GetChildAtIndex(element, index) for index in range(count)]
            yield from _alt_texts(children, depth + 1)


def _text_of(element: Any, getter: Any) -> str:
    buffer = ctypes.create_string_buffer(getter(element, None, 0))
    getter(element, buffer, len(buffer))
    return buffer.raw.decode("utf-16-le", "replace").strip("\0")
