"""Copies of a PDF: its text, with a picture or OCR for each page that has none; or chosen pages as pictures."""

import os
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import pypdfium2
from msgspec.structs import replace
from PIL import Image

from prespawn import Conversion, Copy, Target
from prespawn_builtin.convert.encoding import encode
from prespawn_builtin.convert.ocr import OCR_MARK, Ocr
from prespawn_builtin.convert.pages import beyond_the_cap, check_the_cap, chosen_pages
from prespawn_builtin.convert.tesseract import check_for_tesseract, has_tesseract
from prespawn_builtin.inputs.faults import Fault
from prespawn_builtin.inputs.formats import FORMATS
from prespawn_builtin.inputs.sidecars.budget import Budget
from prespawn_builtin.inputs.sidecars.members import finish_with_members
from prespawn_builtin.inputs.sidecars.pdf.document import read_pdf
from prespawn_builtin.ranges import numbered

# Pixels on a page's longer side.
_PICTURE_SIDE = 2000  # 170 dpi on A4; most clients shrink anything larger
_OCR_SIDE = 3500  # 300 dpi on A4, which tesseract reads best
_TOO_BIG = ("pdf-too-many-pages", "file-too-large")
_SEE_IT = "use a model that takes PDFs or images"


def convert_pdf(path: Path, target: Target, seconds: float, memory: float) -> Conversion | None:
    if target.pages:
        return _chosen_pages(path, target)
    is_too_big = any(code in _TOO_BIG for code in target.codes) and _is_over_limits(path, target)
    unread = _count_not_blank(path, target.pages_without_text) if target.pages_without_text else 0
    if not (is_too_big or unread) or (target.lossless and not (unread and "image" in target.input)):
        return None
    check_the_cap("page", unread, target)
    filler = _PagePictures(target) if "image" in target.input else _Readings(seconds)
    budget = Budget(seconds, memory)
    draft = read_pdf(path, budget, filler.fill)
    if not draft.has_text or not (is_too_big or filler.filled):
        filler.give_up()
        return None
    extract = finish_with_members(draft, path, FORMATS["pdf"], budget)
    summary = "is given as its text"
    if filler.filled:
        summary += f", with {filler.summary()}"
    return Conversion(
        summary=summary,
        copies=tuple(filler.copies),
        text=replace(extract, text=extract.text.replace(filler.mark, "\0")),
        lacks=(*(["its layout"] if is_too_big else []), *extract.left_out, *filler.lacks()),
        lacks_pages=bool(filler.passed_over) or f"--- page {draft.count} ---" not in extract.text,
        provisional=filler.is_provisional(),
    )


def _is_over_limits(path: Path, target: Target) -> bool:
    """A PDF that is past only the provider's limits is left to a client that pages it."""
    limits = target.limits
    if limits.pdf_bytes is not None and path.stat().st_size > limits.pdf_bytes:
        return True
    with path.open("rb") as file, closing(pypdfium2.PdfDocument(file)) as document:
        return limits.pdf_pages is not None and len(document) > limits.pdf_pages


def _count_not_blank(path: Path, numbers: Sequence[int]) -> int:
    """A book's blank pages are no reason to read all of it again."""
    with path.open("rb") as file, closing(pypdfium2.PdfDocument(file)) as document:
        return sum(next(document[number - 1].get_objects(), None) is not None for number in numbers)


class _PageFiller:
    """Gives the text that stands for a page which has none of its own."""

    def __init__(self) -> None:
        self.copies: list[Copy] = []
        # In a Conversion's text, a NUL comes before each copy's name. Extraction drops NULs, so this stands in for it.
        self.mark = os.urandom(16).hex()
        self.filled: list[int] = []
        self.passed_over: list[int] = []

    def is_provisional(self) -> bool:
        return False

    def give_up(self) -> None:
        """Raise the reason, if there is one, why no page was filled."""


class _PagePictures(_PageFiller):
    """Draws such a page, and names the picture."""

    def __init__(self, target: Target) -> None:
        super().__init__()
        self._target = target

    def fill(self, number: int, page: pypdfium2.PdfPage) -> str | None:
        if len(self.copies) == self._target.most_copies:
            self.passed_over.append(number)
            return None
        self.copies.append(_picture_of(page, number, self._target))
        self.filled.append(number)
        return f"[this page has no text; view it as a picture: {self.mark}{self.copies[-1].name}]"

    def summary(self) -> str:
        return _as_pictures(self.filled)

    def lacks(self) -> list[str]:
        return [beyond_the_cap("page", self.passed_over, self._target)] if self.passed_over else []


class _Readings(_PageFiller):
    """Reads such a page by OCR."""

    def __init__(self, seconds: float) -> None:
        super().__init__()
        self._ocr = Ocr(seconds)

    def fill(self, number: int, page: pypdfium2.PdfPage) -> str | None:
        text = self._ocr.read(_render(page, _OCR_SIDE)) if has_tesseract() and self._ocr.has_time else None
        if text is None:
            self.passed_over.append(number)
        if not text:
            return None
        self.filled.append(number)
        return f"{OCR_MARK}\n{text}"

    def summary(self) -> str:
        return f"{numbered('page', self.filled)} read by OCR"

    def lacks(self) -> list[str]:
        lacks = [f"whatever OCR missed or misread on {numbered('page', self.filled)}"] if self.filled else []
        if self.passed_over:
            cause = "limits.check_seconds left no time" if has_tesseract() else "tesseract is not on PATH"
            lacks.append(f"OCR of {numbered('page', self.passed_over)}, since {cause}")
        return lacks

    def is_provisional(self) -> bool:
        return bool(self.passed_over)

    def give_up(self) -> None:
        if not self.passed_over:
            raise Fault("pdf-no-text", self._ocr.found_nothing, _SEE_IT)
        check_for_tesseract()
        raise Fault("check-timeout", "OCR ran out of time", "raise limits.check_seconds")


def _chosen_pages(path: Path, target: Target) -> Conversion:
    if "image" not in target.input:
        raise Fault("model-no-images", "the model cannot be shown its pages as pictures", _SEE_IT)
    with path.open("rb") as file, closing(pypdfium2.PdfDocument(file)) as document:
        document.init_forms()  # without this, a form's values are not drawn
        numbers: Sequence[int] = chosen_pages(target, len(document))
        kept, rest = numbers[: target.most_copies], numbers[target.most_copies :]
        copies = tuple(_picture_of(document[number - 1], number, target) for number in kept)
    lacks = (beyond_the_cap("page", rest, target),) if rest else ()
    summary = f"was drawn, with {_as_pictures(kept)}"
    return Conversion(summary=summary, copies=copies, lacks=lacks, lacks_pages=bool(rest))


def _as_pictures(pages: Sequence[int]) -> str:
    pictures = "pictures" if len(pages) > 1 else "a picture"
    return f"{numbered('page', pages)} as {pictures}"


def _picture_of(page: pypdfium2.PdfPage, number: int, target: Target) -> Copy:
    encoded = encode(_render(page, _PICTURE_SIDE), target, is_photo=True)
    return Copy(f"page-{number}.{encoded.extension}", encoded.data)


def _render(page: pypdfium2.PdfPage, side: int) -> Image.Image:
    picture: Image.Image = page.render(scale=(side - 1) / max(page.get_size())).to_pil()
    return picture.convert("RGB")
