"""An image as its text, for a model that sees nothing."""

from collections.abc import Callable, Sequence

from PIL import Image, ImageStat

from prespawn import Conversion
from prespawn_builtin.convert.frames import Frames
from prespawn_builtin.convert.ocr import OCR_MARK, Ocr
from prespawn_builtin.convert.tesseract import check_for_tesseract
from prespawn_builtin.inputs.faults import Fault
from prespawn_builtin.inputs.sidecars.draft import Draft
from prespawn_builtin.long_images import is_long
from prespawn_builtin.ranges import numbered

_ONLY_TEXT = "all but the text that OCR found, which may hold mistakes"
_WITHOUT_SEEING = "use a model that takes images, or list it under ignore_inputs if it is meant for tools"
_STRIP_ROWS = 2000  # about a page, which takes tesseract a second or two
_SEARCHED_ROWS = 200  # for a gap between two lines of text


def image_as_text(name: str, frames: Frames, numbers: Sequence[int], seconds: float) -> Conversion:
    """A long screenshot is read in strips, so that the start of it is kept when time runs out."""
    check_for_tesseract()
    width, height = frames.size
    if frames.count == 1 and is_long(frames.size) and height > max(width, _STRIP_ROWS):
        strips = _strips_of(frames.picture(1))
        return _read(name, "strip", range(1, len(strips) + 1), lambda number: strips[number - 1], seconds)
    return _read(name, frames.unit, numbers, frames.picture, seconds)


def _read(
    name: str, unit: str, numbers: Sequence[int], picture_of: Callable[[int], Image.Image], seconds: float
) -> Conversion:
    ocr = Ocr(seconds)
    draft = Draft()
    unread, textless = [], []
    for number in numbers:
        text = ocr.read(picture_of(number)) if ocr.has_time else None
        if text is None:
            unread.append(number)
        elif not text:
            textless.append(number)
        else:
            draft.has_text = True
            draft.add_section(f"{unit} {number}", f"{OCR_MARK}\n{text}")
    if not draft.has_text:
        if unread:
            raise Fault("check-timeout", f"OCR took more than {seconds:g} s", "raise limits.check_seconds")
        raise Fault("model-no-images", ocr.found_nothing, _WITHOUT_SEEING)
    lacks = [_ONLY_TEXT]
    if textless:
        lacks.append(f"{numbered(unit, textless)}, where OCR found no text")
    if unread:
        lacks.append(f"{numbered(unit, unread)}, for which limits.check_seconds left no time")
    for phrase in lacks:
        draft.left_out.remark(phrase)
    return Conversion(summary="was read by OCR", text=draft.finish(name), lacks=tuple(lacks), provisional=bool(unread))


def _strips_of(picture: Image.Image) -> list[Image.Image]:
    """Strips from the top down. Each is cut at the most even row near its end, so that no line of text is split."""

    def unevenness(row: int) -> float:
        return sum(ImageStat.Stat(picture.crop((0, row, picture.width, row + 1))).var)

    strips = []
    top = 0
    while top < picture.height:
        bottom = top + _STRIP_ROWS
        if bottom + _SEARCHED_ROWS < picture.height:
            bottom = min(range(bottom - _SEARCHED_ROWS, bottom), key=unevenness)
        else:
            bottom = picture.height
        strips.append(picture.crop((0, top, picture.width, bottom)))
        top = bottom
    return strips
