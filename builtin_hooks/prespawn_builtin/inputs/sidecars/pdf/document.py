"""A PDF, page by page, and for each page that has no text, why."""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import BinaryIO

import pikepdf
import pypdfium2

from prespawn_builtin.inputs.faults import pdf_password
from prespawn_builtin.inputs.sidecars import layout
from prespawn_builtin.inputs.sidecars.budget import Budget
from prespawn_builtin.inputs.sidecars.draft import Draft
from prespawn_builtin.inputs.sidecars.pdf.contents import Box, PageContents, alt_texts
from prespawn_builtin.inputs.sidecars.pdf.lines import LineReader
from prespawn_builtin.inputs.sidecars.pdf.nonsense import UNREADABLE, length, without_nonsense
from prespawn_builtin.inputs.sidecars.pdf.objects import Objects
from prespawn_builtin.inputs.sidecars.pdf.tables import laid_out

# Shares of the task's caps. Past the first, pages are read the quick way; past the second, not at all.
_CLOSE_READING_SHARE, _READING_SHARE = 0.5, 0.85

_SCAN_SHARE = 0.5  # of a page that pictures must cover for it to be a scan
_WORDS_OF_A_STAMP = 25  # a scanner's name, a date, a case number
_MARGIN_SHARE = 0.12
_CURVES_OF_A_FIGURE = 20
_READABLE_SHARE = 0.1  # of its text; a page with less is all nonsense but for a number or a heading


# Given a page that shows something but has no text, and its number, it may give a text to stand for it.
Filler = Callable[[int, pypdfium2.PdfPage], str | None]


def read_pdf(path: Path, budget: Budget, fill: Filler | None = None) -> Draft:
    with ExitStack() as stack:
        # Each library has a file of its own, since both read from it as they go.
        pages = stack.enter_context(path.open("rb"))
        objects = stack.enter_context(path.open("rb"))
        try:
            pdf = stack.enter_context(pikepdf.open(objects, inherit_page_attributes=False))
        except pikepdf.PasswordError:
            raise pdf_password() from None
        except (pikepdf.PdfError, ValueError, RuntimeError):  # it refuses a few files that pdfium opens
            pdf = None
        try:
            document = stack.enter_context(closing(pypdfium2.PdfDocument(pages)))
        except pypdfium2.PdfiumError:
            return _by_pypdf(pages)
        return _PageReader(document, pdf, budget, fill).read()


def _by_pypdf(file: BinaryIO) -> Draft:
    """pypdf takes ten times as long as pdfium, but opens some files that pdfium refuses."""
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    draft = Draft("page")
    for page in pypdf.PdfReader(file).pages:
        text = page.extract_text()
        draft.add_page(text, has_text=bool(text.strip()))
    draft.left_out.remark("any pictures, form values, links and layout, since only the bare text could be read")
    return draft


class _PageReader:
    def __init__(
        self, document: pypdfium2.PdfDocument, pdf: pikepdf.Pdf | None, budget: Budget, fill: Filler | None
    ) -> None:
        self._fill = fill
        self._document, self._budget = document, budget
        self._draft = Draft("page")
        self._left_out = self._draft.left_out
        self._objects = Objects(pikepdf.new() if pdf is None else pdf)
        self._closely = True
        if pdf is None:
            self._left_out.remark("any form values, comments, links and attachments, which could not be read")

    def read(self) -> Draft:
        for index in range(len(self._document)):
            if not self._has_time_for(index + 1):
                break
            try:
                with closing(self._document[index]) as page, closing(page.get_textpage()) as text_page:
                    self._add_page(index, page, text_page)
            except pypdfium2.PdfiumError:
                self._left_out.page(index + 1, "damaged")
                self._draft.add_page("", has_text=False)
        self._draft.count = len(self._document)
        fields = list(self._objects.other_fields())
        if self._objects.is_xfa:
            self._left_out.remark("the labels and layout of its XFA form")
            fields += self._objects.xfa_values()
        self._draft.add_section("form fields", "\n".join(fields))
        for name in dict.fromkeys(self._objects.attachments):
            self._left_out.attachment(name)
        return self._draft

    def _has_time_for(self, number: int) -> bool:
        cap = self._budget.exceeded(_CLOSE_READING_SHARE)
        if cap is None:
            return True
        if self._closely:
            self._closely = False
            self._left_out.remark(f"table cells and superscripts from page {number} on, to keep within {cap}")
        cap = self._budget.exceeded(_READING_SHARE)
        if cap and number > 1:
            self._left_out.remark(f"the pages after {number - 1}, since the file is too big for {cap}")
            return False
        return True

    def _add_page(self, index: int, page: pypdfium2.PdfPage, text_page: pypdfium2.PdfTextPage) -> None:
        number, contents, box = index + 1, PageContents(page), Box(*page.get_bbox())
        rules = contents.rules + self._objects.strike_outs(index)
        hidden = [] if contents.has_ocr else contents.unseen_text
        found = LineReader(text_page, rules, hidden).lines(closely=self._closely)
        lines = without_nonsense(found)
        readable = [line for line in lines if line is not UNREADABLE]
        undecodable = len(lines) - len(readable)
        is_garbled = undecodable and length(readable) < _READABLE_SHARE * length(found)
        text = "\n".join(laid_out(readable if is_garbled else lines))

        def text_in(area: Box) -> str:
            return "" if undecodable else str(text_page.get_text_bounded(*area))

        notes = list(self._objects.notes(index, text_in))
        reason = None
        if is_garbled:
            reason = "garbled"
        elif _is_covered(contents, box) and _is_only_a_stamp(text, text_page, box):
            reason = "scan"
        elif not lines and self._objects.is_damaged(index):
            reason = "damaged"
        elif not lines and (contents.pictures or contents.curves):
            reason = "picture only"

        if self._fill and reason not in (None, "damaged"):
            stand_in = self._fill(number, page)
            if stand_in:
                self._draft.add_page("\n".join([stand_in, *notes]), has_text=True)
                return
        if reason:
            self._left_out.page(number, reason)
        else:
            self._left_out.thing("undecodable passage", number, undecodable)
        marks = ["[picture]"] if reason == "scan" else list(self._figures(number, page, contents))
        has_text = (bool(lines) and not reason) or any(note.startswith(("[field", "[note")) for note in notes)
        self._draft.add_page("\n".join(filter(None, [text, *marks, *notes])), has_text=has_text)

    def _figures(self, number: int, page: pypdfium2.PdfPage, contents: PageContents) -> Iterator[str]:
        is_drawn_on = contents.curves >= _CURVES_OF_A_FIGURE
        if not contents.pictures and not is_drawn_on:
            return
        self._left_out.thing("picture", number, len(contents.pictures))
        self._left_out.thing("drawing", number, is_drawn_on)
        descriptions = alt_texts(page)
        yield from (layout.labelled("picture", description) for description in descriptions)
        undescribed = len(contents.pictures) - len(descriptions)
        if undescribed > 0:
            yield " ".join(["[picture]"] * undescribed)
        if is_drawn_on:
            yield "[drawing]"


def _is_covered(contents: PageContents, page: Box) -> bool:
    """Whether the page is mostly a picture that has no layer of OCR text."""
    return contents.picture_area > _SCAN_SHARE * page.width * page.height and not contents.has_ocr


def _is_only_a_stamp(text: str, text_page: pypdfium2.PdfTextPage, page: Box) -> bool:
    """Whether the text on a page-sized picture is too little to be its content. A slide may have as few words."""
    if len(re.findall(r"\w{1,12}", text)) > _WORDS_OF_A_STAMP:
        return False
    margin = _MARGIN_SHARE * page.height
    in_the_middle = text_page.get_text_bounded(page.left, page.bottom + margin, page.right, page.top - margin)
    return page.height > page.width or not in_the_middle.strip()
