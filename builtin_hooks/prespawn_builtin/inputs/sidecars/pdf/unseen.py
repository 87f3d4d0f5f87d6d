"""The characters that a viewer does not show: covered, clipped, cropped, without contrast, or on a layer that is off.

Geometry only finds suspects. The page is then drawn with and without them, and a character is unseen if that makes
no difference where it stands. So blending, masks and the rules for layers are left to pdfium.
"""

import ctypes
import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import pypdfium2
from PIL import Image, ImageChops
from pypdfium2 import raw

from prespawn_builtin.inputs.sidecars.page.geometry import Box, around
from prespawn_builtin.inputs.sidecars.pdf.contents import Colour, PageContents, Text
from prespawn_builtin.inputs.sidecars.pdf.surface import Surface

SCAN_SHARE = 0.5  # of a page that pictures must cover for it to be a scan
_FAINTEST = 6  # of 255; a smaller difference cannot be seen
_SCALE = 1.5
_LONGEST_SIDE = 1500  # pixels
_MOST_TRIALS = 6
_LIFTS = (0.08, 0.16, -0.08)  # of the size of the type; pdfium takes characters within 0.07 for one


class Sight:
    def __init__(self, contents: PageContents, surface: Surface) -> None:
        self._page_box, self._is_a_scan = contents.box, contents.picture_share > SCAN_SHARE
        self._texts, self._surface = contents.texts, surface
        self.has_ocr = False  # whether text that has no ink lies on a picture, or any text under a scan
        # Texts that may share a place are tried apart: those of each layer, and those under and over a cover.
        groups: dict[tuple[str | None, bool], list[Text]] = defaultdict(list)
        for text in contents.texts:
            is_suspect, is_covered = self._judge(text)
            if is_suspect:
                groups[text.layer, is_covered].append(text)
        self._trials: list[list[Text]] = [[] for _ in range(min(len(groups), _MOST_TRIALS))]
        for number, group in enumerate(groups.values()):
            self._trials[number % _MOST_TRIALS] += group

    def _judge(self, text: Text) -> tuple[bool, bool]:
        """Whether it is suspect, and whether that is for something drawn over it."""
        left, bottom, right, top = text.box
        if left >= right or bottom >= top:
            return False, False
        page = self._page_box
        is_cropped = left < page.left or bottom < page.bottom or right > page.right or top > page.top
        is_covered = lacks_contrast = False
        for number in self._surface.along(text.box):
            paint = self._surface.paints[number]
            is_covered |= number > text.paints_before
            lacks_contrast |= _are_alike(text.colour, paint.colour)
            if paint.is_picture and (not text.has_ink or (number > text.paints_before and self._is_a_scan)):
                self.has_ocr = True
                return False, False
        causes = is_covered, is_cropped, lacks_contrast, text.is_clipped, text.layer, not text.has_ink
        return any(causes), is_covered

    def text_page(self, page: pypdfium2.PdfPage) -> pypdfium2.PdfTextPage:
        """pdfium drops a character that stands just where a like one does, even if that one cannot be seen.

        An amount would lose digits to the one that it replaces, so suspects are lifted a little while it looks.
        """
        lifts = [(text, _lift(text, number)) for number, trial in enumerate(self._trials) for text in trial]
        for text, (x, y) in lifts:
            raw.FPDFPageObj_Transform(text.handle, 1, 0, 0, 1, x, y)
        try:
            return page.get_textpage()
        finally:
            for text, (x, y) in lifts:
                raw.FPDFPageObj_Transform(text.handle, 1, 0, 0, 1, -x, -y)

    def unseen(self, page: pypdfium2.PdfPage, text_page: pypdfium2.PdfTextPage) -> set[int]:
        """Their indexes in the page's text."""
        if not self._trials:
            return set()
        characters: dict[int, list[int]] = defaultdict(list)
        for at in range(text_page.count_chars()):
            handle = raw.FPDFText_GetTextObject(text_page.raw, at)
            if handle:
                characters[_address(handle)].append(at)
        # pdfium gives text that is drawn twice in one place only once, and so the copy is tried with the original.
        copies = [text for text in self._texts if _address(text.handle) not in characters]
        unseen: set[int] = set()
        for number, trial in enumerate(self._trials):
            boxes = {}
            for text in trial:
                indexes = characters.get(_address(text.handle), [])
                if not text.has_ink:
                    unseen.update(indexes)
                elif indexes:
                    x, y = _lift(text, number, text_page, indexes[0])
                    boxes.update({at: Box(*text_page.get_charbox(at)).moved(-x, -y) for at in indexes})
            unseen.update(self._without_effect(page, trial + copies, boxes))
        return unseen

    def _without_effect(self, page: pypdfium2.PdfPage, texts: list[Text], boxes: dict[int, Box]) -> Iterator[int]:
        shown = {at: box for at, box in boxes.items() if self._page_box.overlaps(box)}
        yield from boxes.keys() - shown.keys()
        shown = {at: box for at, box in shown.items() if box.width > 0 and box.height > 0}
        if not shown:
            return
        area = around(shown.values()).grown(2)
        scale = min(_SCALE, _LONGEST_SIDE / max(area.width, area.height))
        with_them = self._drawn(page, area, scale)
        modes = [raw.FPDFTextObj_GetTextRenderMode(text.handle) for text in texts]
        for text in texts:
            raw.FPDFTextObj_SetTextRenderMode(text.handle, raw.FPDF_TEXTRENDERMODE_INVISIBLE)
        without_them = self._drawn(page, area, scale)
        for text, mode in zip(texts, modes, strict=True):
            raw.FPDFTextObj_SetTextRenderMode(text.handle, mode)
        effect = ImageChops.difference(with_them, without_them).point(lambda value: value >= _FAINTEST)
        for at, box in shown.items():
            left, top = (box.left - area.left) * scale, (area.top - box.top) * scale
            pixels = int(left), int(top), math.ceil(left + box.width * scale), math.ceil(top + box.height * scale)
            if not effect.crop(pixels).getbbox():
                yield at

    def _drawn(self, page: pypdfium2.PdfPage, area: Box, scale: float) -> Image.Image:
        whole = self._page_box
        bitmap = pypdfium2.PdfBitmap.new_native(
            math.ceil(area.width * scale), math.ceil(area.height * scale), raw.FPDFBitmap_BGR
        )
        raw.FPDFBitmap_FillRect(bitmap.raw, 0, 0, bitmap.width, bitmap.height, 0xFFFFFFFF)
        place = whole.left - area.left, area.top - whole.top, whole.width, whole.height
        turns_back = -page.get_rotation() // 90 % 4
        raw.FPDF_RenderPageBitmap(
            bitmap.raw, page.raw, *(round(each * scale) for each in place), turns_back, raw.FPDF_ANNOT
        )
        picture: Image.Image = bitmap.to_pil()
        return picture


def _lift(text: Text, trial: int, text_page: pypdfium2.PdfTextPage | None = None, at: int = 0) -> tuple[float, float]:
    """How far it is moved: within its form, or on the page if one of its characters is given."""
    size, matrix = ctypes.c_float(), raw.FS_MATRIX()
    raw.FPDFTextObj_GetFontSize(text.handle, size)
    if text_page is None:
        raw.FPDFPageObj_GetMatrix(text.handle, matrix)
    else:
        raw.FPDFText_GetMatrix(text_page.raw, at, matrix)
    lift = _LIFTS[trial % len(_LIFTS)] * size.value
    return lift * matrix.c, lift * matrix.d


def _are_alike(one: Colour | None, other: Colour | None) -> bool:
    if one is None or other is None:
        return False
    return math.dist(one, other) < 2 * _FAINTEST


def _address(handle: Any) -> int:
    return ctypes.addressof(handle.contents)
