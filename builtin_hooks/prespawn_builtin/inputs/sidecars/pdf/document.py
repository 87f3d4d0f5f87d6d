"""A PDF, page by page, and for each page that has no text, why."""

import logging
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
from prespawn_builtin.inputs.sidecars.pdf.contents import alt_texts
from prespawn_builtin.inputs.sidecars.pdf.objects import Objects
from prespawn_builtin.inputs.sidecars.pdf.reading import Reading, read_page

# Shares of the task's caps. Past the first, pages are read the quick way; past the second, not at all.
_CLOSE_READING_SHARE, _READING_SHARE = 0.5, 0.85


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
                with closing(self._document[index]) as page:
                    self._add_page(index, page)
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
            self._left_out.remark(
                f"tables, superscripts and the marks on hidden text from page {number} on, to keep within {cap}"
            )
        cap = self._budget.exceeded(_READING_SHARE)
        if cap and number > 1:
            self._left_out.remark(f"the pages after {number - 1}, since the file is too big for {cap}")
            return False
        return True

    def _add_page(self, index: int, page: pypdfium2.PdfPage) -> None:
        number = index + 1
        found = read_page(page, self._objects, index, closely=self._closely)
        reason = None
        if found.is_garbled:
            reason = "garbled"
        elif found.is_a_scan:
            reason = "scan"
        elif not found.has_words and self._objects.is_damaged(index):
            reason = "damaged"
        elif not found.has_words and (found.pictures or found.has_figure):
            reason = "picture only"

        notes = [note.text for note in found.notes]
        if self._fill and reason not in (None, "damaged"):
            stand_in = self._fill(number, page)
            if stand_in:
                self._draft.add_page("\n".join([stand_in, *notes]), has_text=True)
                return
        if reason:
            self._left_out.page(number, reason)
        else:
            self._left_out.thing("undecodable passage", number, found.undecodable)
        marks = ["[picture]"] if reason == "scan" else list(self._figures(number, page, found))
        has_text = (found.has_words and not reason) or any(note.startswith(("[field", "[note")) for note in notes)
        unplaced = [note.text for note in found.notes if not note.place]
        self._draft.add_page("\n".join(filter(None, [found.text, *marks, *unplaced])), has_text=has_text)

    def _figures(self, number: int, page: pypdfium2.PdfPage, found: Reading) -> Iterator[str]:
        if not found.pictures and not found.has_figure:
            return
        self._left_out.thing("picture", number, found.pictures)
        self._left_out.thing("drawing", number, found.has_figure)
        descriptions = alt_texts(page)
        yield from (layout.labelled("picture", description) for description in descriptions)
        undescribed = found.pictures - len(descriptions)
        if undescribed > 0:
            yield " ".join(["[picture]"] * undescribed)
        if found.has_figure:
            yield "[drawing]"
