"""What a page draws besides its text: pictures, figures, and the lines that strike text out."""

import ctypes
from collections.abc import Iterator
from typing import Any, NamedTuple

import pypdfium2
from pypdfium2 import PdfMatrix, raw

_SMALLEST_PICTURE = 12  # points; anything thinner is a bullet or a rule
_THICKEST_LINE = 3.5  # points, as pdfium measures a stroke with its margins
_SEGMENTS_OF_A_BOX = 5
_DEEPEST = 20  # levels of forms or tags
_ON_THE_PAGE = PdfMatrix()  # for what lies in no form, and so needs no transforming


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


class PageContents:
    def __init__(self, page: pypdfium2.PdfPage) -> None:
        self.pictures: list[Box] = []
        self.picture_area = 0.0  # thin pictures count too, since a scan may be cut into strips
        self.rules: list[Box] = []  # thin level lines
        self.curves = 0
        self.is_bare = True  # the page draws nothing but text
        self._colour = [ctypes.c_uint() for _ in "rgba"]  # for pdfium to write into
        self._texts: list[tuple[Any, PdfMatrix]] = []
        count = raw.FPDFPage_CountObjects(page.raw)
        self._take([raw.FPDFPage_GetObject(page.raw, index) for index in range(count)], _ON_THE_PAGE, 0)
        self.unseen_text = [_bounds(text, matrix) for text, matrix in self._texts if self._is_unseen(text)]

    @property
    def has_ocr(self) -> bool:
        """Unseen text on a page with a picture is taken for the text of that picture, and not for a secret."""
        return bool(self.unseen_text and self.picture_area)

    def _take(self, objects: list[Any], matrix: PdfMatrix, depth: int) -> None:
        for each in objects:
            kind = raw.FPDFPageObj_GetType(each)
            if kind == raw.FPDF_PAGEOBJ_TEXT:
                self._texts.append((each, matrix))
            elif kind == raw.FPDF_PAGEOBJ_FORM and depth < _DEEPEST:
                own = raw.FS_MATRIX()
                raw.FPDFPageObj_GetMatrix(each, own)
                inside = [raw.FPDFFormObj_GetObject(each, index) for index in range(raw.FPDFFormObj_CountObjects(each))]
                self._take(inside, PdfMatrix.from_raw(own).multiply(matrix), depth + 1)
            else:
                self.is_bare = False
                self._take_graphic(each, kind, matrix)

    def _take_graphic(self, graphic: Any, kind: int, matrix: PdfMatrix) -> None:
        if kind == raw.FPDF_PAGEOBJ_PATH and raw.FPDFPath_CountSegments(graphic) > _SEGMENTS_OF_A_BOX:
            self.curves += 1
            return
        box = _bounds(graphic, matrix)
        if kind == raw.FPDF_PAGEOBJ_IMAGE:
            self.picture_area += box.width * box.height
            if min(box.width, box.height) >= _SMALLEST_PICTURE:
                self.pictures.append(box)
        elif box.height <= _THICKEST_LINE < box.width:
            self.rules.append(box)

    def _is_unseen(self, text: Any) -> bool:
        """Whether it is drawn with no ink, or in white on a bare page."""
        mode = raw.FPDFTextObj_GetTextRenderMode(text)
        if mode != raw.FPDF_TEXTRENDERMODE_FILL or not self.is_bare:
            return bool(mode == raw.FPDF_TEXTRENDERMODE_INVISIBLE)
        red, green, blue, alpha = self._colour
        raw.FPDFPageObj_GetFillColor(text, red, green, blue, alpha)
        return red.value == green.value == blue.value == 255


def _bounds(page_object: Any, matrix: PdfMatrix) -> Box:
    left, bottom, right, top = ctypes.c_float(), ctypes.c_float(), ctypes.c_float(), ctypes.c_float()
    raw.FPDFPageObj_GetBounds(page_object, left, bottom, right, top)
    box = Box(left.value, bottom.value, right.value, top.value)
    return box if matrix is _ON_THE_PAGE else Box(*matrix.on_rect(*box))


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
